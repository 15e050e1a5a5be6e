//go:build mpi && cgo

package mpi

// #include <mpi.h>
import "C"

// Threads returns the support for threads of an MPI that is running: "multiple",
// "serialized", or "" for less. Ours says that this package has started it. MPI allows
// this question on any thread.
func Threads() (support string, ours bool) {
	process.Lock()
	defer process.Unlock()
	var level C.int
	C.MPI_Query_thread(&level)
	return map[C.int]string{C.MPI_THREAD_MULTIPLE: "multiple", C.MPI_THREAD_SERIALIZED: "serialized"}[level], process.ours
}
