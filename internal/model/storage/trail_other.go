//go:build !gc || !(amd64 || arm64)

package storage

// ReadTrail leaves the trail empty, since Go keeps no frame pointers here.
func ReadTrail(*Trail) {}

// Goroutine returns 0, since goroutines cannot be told apart cheaply here.
func Goroutine() uintptr { return 0 }
