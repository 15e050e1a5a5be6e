package modeltest

import (
	"slices"
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
)

// partlySet returns a buffer that was made where a freed one lay, and then set in part.
func partlySet(q *celerity.Queue, options ...celerity.TaskOption) buffer.Buffer1[int] {
	old := buffer.New1[int](q, length)
	celerity.For1(q, old.Bounds(), shiftByField{counting(q).Read(oneToOne), old.Write(oneToOne), 0})
	old.Free()
	_ = q.Barrier() // a failure shows in the run's error
	b := buffer.New1[int](q, length).Named("b")
	celerity.For1(q, b.Bounds(), setInside{b.Write(oneToOne), 7}, options...)
	return b
}

func TestWhatAWriteLeavesOutIsZeroAndTheCheckFindsItsRead(t *testing.T) {
	for _, step := range []int{1, 2} {
		want := make([]int, length)
		for i := step; i < length-1; i += step {
			want[i] = 7
		}
		fenced := func(q *celerity.Queue) ([]int, error) {
			return celerity.Fence(q, partlySet(q, celerity.Stride(step))).Wait()
		}
		copied := func(q *celerity.Queue) ([]int, error) {
			out := zeros(q)
			celerity.For1(q, out.Bounds(), shiftByField{partlySet(q, celerity.Stride(step)).Read(oneToOne), out.Write(oneToOne), 0})
			return celerity.Fence(q, out).Wait()
		}
		for _, program := range []func(*celerity.Queue) ([]int, error){fenced, copied} {
			check(t, want, program, unchecked()...)
			refused(t, `reads element \[\d+\] of buffer "b", which no task has set`, program, celerity.WithCheck(true))
		}
	}
}

func TestTheCheckPassesAReadOfWhatAPartialWriteHasSet(t *testing.T) {
	check(t, slices.Concat([]int{0, 0}, slices.Repeat([]int{7}, length-2)), func(q *celerity.Queue) ([]int, error) {
		out := zeros(q)
		celerity.For1(q, out.Bounds().With(0, 2, length), shiftByField{partlySet(q).Read(halo(1, 0)), out.Write(oneToOne), 1})
		return celerity.Fence(q, out).Wait()
	})
}

func TestTheCheckFindsWhatAnOverwriteLeavesOut(t *testing.T) {
	refused(t, `Overwrite promises.*element \[(0|255)\] of buffer "in" is left out`, func(q *celerity.Queue) ([]int, error) {
		b := counting(q)
		celerity.For1(q, b.Bounds(), setInside{b.Overwrite(oneToOne), 7})
		return celerity.Fence(q, b).Wait()
	}, celerity.WithCheck(true))
}
