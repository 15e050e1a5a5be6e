//go:build !mpi || !cgo

package mpi

import (
	"errors"
	"os"
	"sync/atomic"

	"github.com/celerity-go/celerity/internal/transport"
)

// Built reports whether this build has MPI.
const Built = false

// Initialized reports whether MPI is running.
func Initialized() bool { return false }

// Open fails, and says how to build with MPI.
func Open(*int, Startup) (transport.Transport, error) {
	return nil, errors.New("this program was built without MPI: build it with `celerity build`, or with `go build -tags mpi` and cgo enabled")
}

// GPUMemoryObstacle is never called, since no job has opened MPI.
func GPUMemoryObstacle(string) string { return "there is no MPI" }

// Borrowings is never called, since no job has opened MPI.
func Borrowings(transport.Transport) *atomic.Int64 { return nil }

// Straggling does nothing.
func Straggling(wait func()) {}

// Finalize does nothing.
func Finalize() {}

// Exit ends the process.
func Exit(code int) { os.Exit(code) }

// Abort is never called, since no job has opened MPI.
func Abort(error) {}
