//go:build mpi && cgo

package mpi

/*
#cgo nocallback cel_team_start
#cgo nocallback cel_team_test
#include "binding.h"
#include "collectives.h"
*/
import "C"

import (
	"cmp"
	"errors"
	"time"
	"unsafe"

	"github.com/celerity-go/celerity/internal/model/reduce"
	"github.com/celerity-go/celerity/internal/transport"
	"github.com/celerity-go/celerity/internal/transport/collective"
	"github.com/celerity-go/celerity/internal/transport/offload"
)

// Integers are added as unsigned ones, whose overflow is defined.
var types = [...]C.int{reduce.Int8: C.CEL_BYTE, reduce.Int32: C.CEL_UINT32, reduce.Int64: C.CEL_UINT64, reduce.Float32: C.CEL_FLOAT, reduce.Float64: C.CEL_DOUBLE}

// How a call goes to MPI whole, and in pieces.
var kinds = [...]struct{ whole, piece C.int }{
	collective.AllGather:     {C.CEL_ALL_GATHER, C.CEL_BROADCAST},
	collective.ReduceScatter: {C.CEL_REDUCE_SCATTER, C.CEL_REDUCE},
	collective.AllReduce:     {C.CEL_ALL_REDUCE, C.CEL_ALL_REDUCE},
}

// A team is a offload.Communicator.
type team struct {
	c *C.cel_team
	// mostBytes keeps counts and offsets within an int, also inside the library.
	mostBytes int
	started   int
	call      *offload.Call
	left      []offload.Piece // of that call, not started yet
	broken    error
}

// HasCollectives says why a transport's ranks cannot use MPI's collectives, if
// they cannot. A single rank needs none.
func HasCollectives(net transport.Transport) error {
	if _, ok := net.(*link); !ok && net.Info().Ranks > 1 {
		return errors.New("the ranks share a process: start them with mpirun or srun")
	}
	return nil
}

// Collectives returns a communicator of the ranks that give the same colour, in
// their order. It is called by every rank or by none, before any host task runs.
func Collectives(net transport.Transport, colour int) (offload.Communicator, error) {
	t := &team{mostBytes: transport.MaxBytes}
	if err := check(C.cel_team_open(net.(*link).c.lent, C.int(colour), &t.c)); err != nil {
		return nil, err
	}
	return t, nil
}

func (t *team) Start(p offload.Posting) error {
	t.started++
	t.call = p.Call
	if most := t.mostBytes / p.Number.Size(); p.Count() > most {
		t.left = p.Pieces(int(t.c.member), most)
		return t.startPiece()
	}
	counts := unsafe.Slice(t.c.counts, t.c.members)
	for m, count := range p.Counts {
		counts[m] = C.int(count)
	}
	return t.start(kinds[p.Kind].whole, offload.Piece{Count: p.Counts[0], Src: p.Src, Dst: p.Dst})
}

func (t *team) startPiece() error {
	next := t.left[0]
	t.left = t.left[1:]
	return t.start(kinds[t.call.Kind].piece, next)
}

func (t *team) start(kind C.int, p offload.Piece) error {
	return t.check(C.cel_team_start(t.c, kind, types[t.call.Number], C.uintptr_t(uintptr(p.Src)), C.uintptr_t(uintptr(p.Dst)), C.int(p.Count), C.int(p.Root)))
}

func (t *team) check(code C.int) error {
	t.broken = cmp.Or(t.broken, check(code))
	return t.broken
}

func (t *team) Done() (bool, error) {
	if err := t.check(C.cel_team_test(t.c)); err != nil || t.c.done == 0 {
		return false, err
	}
	if len(t.left) > 0 {
		return false, t.startPiece()
	}
	return true, nil
}

// Close finishes a call that any member has started, since MPI cannot cancel it.
// If that fails or takes too long, the job is aborted.
func (t *team) Close(offered offload.Posting, failure error) error {
	if failure != nil {
		start := time.Now()
		await := func(condition func() (bool, error)) {
			for ; ; pause(start) {
				met, err := condition()
				if err != nil || !met && time.Since(start) > settlingTime {
					Abort(failure)
				}
				if met {
					return
				}
			}
		}
		await(func() (bool, error) {
			err := t.check(C.cel_team_compare(t.c, C.int64_t(t.started)))
			return t.c.done != 0, err
		})
		if int(t.c.most) > t.started && t.Start(offered) != nil {
			Abort(failure)
		}
		await(t.Done)
	}
	return check(C.cel_team_free(t.c))
}

// settlingTime is how long a failed run waits for a collective that is under way.
const settlingTime = 2 * time.Second
