//go:build !linux

package hostmem

// Limits leaves it to the system, which refuses or swaps rather than kills.
func Limits() []Limit { return nil }
