// Package bell lets goroutines wake one that sleeps until it has something to do.
package bell

// A Bell is received from to sleep. It keeps one ring that nobody has heard, so
// none is lost, and the sleeper must check why it woke.
type Bell chan struct{}

// New returns a bell that has not been rung.
func New() Bell { return make(Bell, 1) }

// Ring wakes the sleeper. It does not block.
func (b Bell) Ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}
