//go:build gc && (amd64 || arm64)

package callsite

// ReadFrames fills in the frames of its caller, which must be at least three
// frames from the start of its goroutine.
//
//go:noescape
func ReadFrames(t *Frames)

// Goroutine returns a number that no other living goroutine has.
func Goroutine() uintptr
