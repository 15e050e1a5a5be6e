//go:build !gc || !(amd64 || arm64)

package callsite

// ReadFrames leaves the frames unknown, since Go keeps no frame pointers here.
func ReadFrames(*Frames) {}

// Goroutine returns 0, since goroutines cannot be told apart cheaply here.
func Goroutine() uintptr { return 0 }
