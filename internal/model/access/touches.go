package access

import (
	"sync"

	"github.com/celerity-go/celerity/grid"
)

// Touches is what one rank's chunks of a checked kernel did where they could
// race with other chunks.
type Touches struct {
	Pairs []Pair
	// Complete is closed once all the rank's items have been added.
	Complete chan struct{}

	mu   sync.Mutex
	left int
}

// A Pair is a field that reads a buffer and a field that writes it.
type Pair struct {
	Reader, Writer int
	Contested      grid.Region // what the task reads through the one and writes through the other
	// Reads leaves out those that their own chunk has judged.
	Reads, Writes []Touch
}

// A Touch is an item's access to an element.
type Touch struct{ Item, Element [3]int }

// NewTouches returns the record for a rank that has so many items.
func NewTouches(pairs []Pair, items int) *Touches {
	t := &Touches{Pairs: pairs, Complete: make(chan struct{}), left: items}
	if items == 0 {
		close(t.Complete)
	}
	return t
}

// Add adds the reads and writes of a chunk, for each pair. Any goroutine may call it.
func (t *Touches) Add(items int, pairs []Pair) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i, p := range pairs {
		t.Pairs[i].Reads = append(t.Pairs[i].Reads, p.Reads...)
		t.Pairs[i].Writes = append(t.Pairs[i].Writes, p.Writes...)
	}
	t.left -= items
	if t.left == 0 && items > 0 {
		close(t.Complete)
	}
}
