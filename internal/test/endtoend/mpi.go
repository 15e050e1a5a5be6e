//go:build mpi && cgo

package main

/*
#cgo linux,amd64 CFLAGS: -isystem /usr/include/x86_64-linux-gnu/mpi
#cgo linux,arm64 CFLAGS: -isystem /usr/include/aarch64-linux-gnu/mpi
#cgo darwin,arm64 CFLAGS: -isystem /opt/homebrew/include
#cgo LDFLAGS: -lmpi
#include <mpi.h>

static long sum_over(int handle, long value) {
	MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_LONG, MPI_SUM, MPI_Comm_f2c(handle));
	return value;
}

static int world(void) { return MPI_Comm_c2f(MPI_COMM_WORLD); }

// start_and_split returns the communicator of the even ranks, or of the odd ones.
static int start_and_split(void) {
	int provided, rank;
	MPI_Comm half;
	MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
	return MPI_Comm_c2f(half);
}
*/
import "C"

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/rangemapper"
)

func init() {
	register("collective", collective)
	register("collective-deserted", midway(func(f *field) error {
		celerity.HostCollective(f.q, f.cur.Bounds(), census{Cells: f.cur.Read(rangemapper.OneToOne()), Want: 5, Deserter: culprit})
		return nil
	}))
	scenarios["embedded"] = embedded
}

// census adds up a buffer by calling MPI itself.
type census struct {
	Cells    buffer.Read1[int]
	Want     int // pairs of steps so far
	Deserter int // a rank that fails instead, and leaves the others inside MPI
}

func (t *census) Run(h *celerity.Host) error {
	handle, ok := h.Communicator()
	if !ok {
		return errors.New("there is no communicator")
	}
	if h.Rank() == t.Deserter {
		return errors.New("the file is locked")
	}
	mine := 0
	for i := h.Chunk().Lo(0); i < h.Chunk().Hi(0); i++ {
		mine += t.Cells.At(i)
	}
	if all := int(C.sum_over(C.int(handle), C.long(mine))); all != t.Want*(cells+1)*cells {
		return fmt.Errorf("the sum after %d pairs of steps is %d", t.Want, all)
	}
	return nil
}

// collective calls MPI from host tasks while the runtime's own messages travel.
func collective(q *celerity.Queue) error {
	f := newField(q)
	for pairs := 1; pairs <= 5; pairs++ {
		f.advance(1)
		celerity.HostCollective(q, f.cur.Bounds(), census{Cells: f.cur.Read(rangemapper.OneToOne()), Want: pairs, Deserter: -1})
	}
	return healthy(q)
}

// embedded is an MPI program of its own, whose halves each run Celerity twice.
func embedded() {
	runtime.LockOSThread()
	half := celerity.WithCommunicator(int(C.start_and_split()))
	for _, program := range []func(*celerity.Queue) error{healthy, collective} {
		if err := celerity.Run(context.Background(), program, half); err != nil {
			fmt.Fprintln(os.Stderr, err)
			celerity.Exit(1)
		}
	}
	fmt.Printf("the world still has %d ranks\n", C.sum_over(C.world(), 1))
	C.MPI_Finalize()
	celerity.Exit(0)
}
