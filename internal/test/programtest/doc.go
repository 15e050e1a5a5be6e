// Package programtest holds tests of what a whole program asks of the stand-in driver,
// and of mocks of GPU-aware MPI libraries. They need the tag mpi, and cuda or hip.
package programtest
