//go:build !linux

package job

// affinity is the same for every process where ranks are not bound to cores.
func affinity() uint64 { return 0 }
