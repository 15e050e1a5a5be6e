package main

import (
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/npy"
)

func init() { register("churn", churn) }

// churn sends data along every path that leads to MPI, and then lets go of the
// memory, in turn after turn.
func churn(q *celerity.Queue) error {
	for range 3 {
		if err := churnOnce(q); err != nil {
			return err
		}
		if err := q.Barrier(); err != nil {
			return err
		}
		debug.FreeOSMemory() // as Go's scavenger does in its own time
	}
	return nil
}

func churnOnce(q *celerity.Queue) error {
	f := &field{q, buffer.From1(q, make([]int, cells)), buffer.New1[int](q, cells)}
	defer f.cur.Free()
	defer f.next.Free()
	f.advance(1)
	npy.Save(q, "field.npy", f.cur)
	loaded, err := npy.Load1[int](q, "field.npy")
	if err != nil {
		return err
	}
	defer loaded.Free()
	if err := (&field{q: q, cur: loaded}).verify(1); err != nil {
		return err
	}

	parts, sum := buffer.From2(q, slices.Repeat([]int{1}, q.Ranks()*cells), q.Ranks(), cells), buffer.New1[int](q, cells)
	defer parts.Free()
	defer sum.Free()
	for _, add := range []func(*celerity.Queue, buffer.Buffer1[int], buffer.Buffer2[int]){celerity.AllReduce[int], celerity.ReduceScatter[int]} {
		add(q, sum, parts)
		sums, err := celerity.Fence(q, sum).Wait()
		if err != nil {
			return err
		}
		if slices.Min(sums) != q.Ranks() || slices.Max(sums) != q.Ranks() {
			return fmt.Errorf("the sums lie between %d and %d", slices.Min(sums), slices.Max(sums))
		}
	}
	return nil
}
