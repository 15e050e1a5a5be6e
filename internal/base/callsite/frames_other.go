//go:build !gc || !(amd64 || arm64)

package callsite

// ownRecord returns nil, since Go keeps no frame pointers here.
func ownRecord() *record { return nil }

// Goroutine returns 0, since goroutines cannot be told apart cheaply here.
func Goroutine() uintptr { return 0 }
