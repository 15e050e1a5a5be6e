//go:build mpi && cgo && unix

package main

/*
#include <mpi.h>

static void start_with(int level) {
	int provided;
	MPI_Init_thread(NULL, NULL, level, &provided);
}

static int reversed_world(void) {
	int rank;
	MPI_Comm reversed;
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
	return MPI_Comm_c2f(reversed);
}

static void meet(void) { MPI_Barrier(MPI_COMM_WORLD); }
*/
import "C"

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/celerity-go/celerity/celerity"
)

func init() {
	scenarios["hosts-two"] = func() { asMPIProgram(C.MPI_THREAD_MULTIPLE, hostsTwo) }
	scenarios["hosts-funneled"] = func() {
		asMPIProgram(C.MPI_THREAD_FUNNELED, func() error {
			fmt.Println(hosting(healthy))
			return nil
		})
	}
	scenarios["opens-twice"] = func() {
		exitWith(hosting(func(q *celerity.Queue) error {
			fmt.Println(hosting(healthy))
			return healthy(q)
		}))
	}
}

func asMPIProgram(threads C.int, host func() error) {
	runtime.LockOSThread()
	C.start_with(threads)
	err := host()
	C.MPI_Finalize()
	exitWith(err)
}

// hostsTwo steps two runtimes in turn, one on a communicator of its own, and calls MPI meanwhile.
func hostsTwo() error {
	return hosting(func(first *celerity.Queue) error {
		return hosting(func(second *celerity.Queue) error {
			f, g := newField(first), newField(second)
			for range 3 {
				f.advance(1)
				C.meet()
				g.advance(2)
			}
			fmt.Println("the ranks add up to", first.Rank()+second.Rank())
			return errors.Join(f.verify(3), g.verify(6))
		}, celerity.WithCommunicator(int(C.reversed_world())))
	})
}
