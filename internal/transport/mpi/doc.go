// Package mpi is the transport between processes. It needs the build tag mpi
// and cgo; without them it compiles, and Open fails.
//
// Each transport works on three duplicates of its communicator: one for
// messages, one for notices of failure, and one that it lends to host tasks. A
// receive for a notice is always posted, and is tested in the same call as the
// messages, so that watching for failures costs nothing.
//
// MPI can cancel neither a send nor a collective. So Exchange is made of plain
// messages, and Close counts what was sent and receives whatever is left. That
// leaves MPI clean for another run, even after a failure. Only if some rank does
// not answer a failure does the job end by MPI_Abort.
//
// MPI starts at most once in a process, and Go runs nothing when main returns.
// A process for which this package has started MPI must end by calling Exit.
package mpi
