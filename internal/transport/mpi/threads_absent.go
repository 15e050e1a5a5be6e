//go:build !mpi || !cgo

package mpi

// Threads is never called, since MPI is never running.
func Threads() (support string, ours bool) { return "", false }
