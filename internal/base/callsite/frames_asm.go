//go:build gc && (amd64 || arm64)

package callsite

// ownRecord returns the frame pointer of its caller.
func ownRecord() *record

// Goroutine returns a number that no other living goroutine has.
func Goroutine() uintptr
