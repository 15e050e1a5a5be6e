//go:build gc && (amd64 || arm64)

package storage

// ReadTrail fills in the trail of its caller, which must be at least three
// frames from the start of its goroutine.
//
//go:noescape
func ReadTrail(t *Trail)

// Goroutine returns a number that no other living goroutine has.
func Goroutine() uintptr
