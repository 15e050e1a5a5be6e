package sorting

import (
	"errors"
	"fmt"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/radix"
	"github.com/celerity-go/celerity/rangemapper"
)

// An Index is any type of integer.
type Index interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// Scatter sets element targets[i] of dst to element i of src, for every i. The buffers have the
// same length, and dst may be src.
//
// It waits until it has checked the targets. One that is repeated, or lies outside dst, is an
// error, which names the least such. Then dst is as it was, and the run can go on.
func Scatter[I Index, T any](q *celerity.Queue, dst, src buffer.Buffer1[T], targets buffer.Buffer1[I]) error {
	q.Helper()
	n := src.Bounds().Len(0)
	if dst.Bounds() != src.Bounds() || targets.Bounds() != src.Bounds() {
		return fmt.Errorf("sorting.Scatter has %d elements, %d targets and a destination of %d", n, targets.Bounds().Len(0), dst.Bounds().Len(0))
	}
	copies := pile[I, T]{buffer.New1[I](q, n).Named("sorted targets"), buffer.New1[T](q, n).Named("scattered elements"), true}
	defer copies.keys.Free()
	defer copies.values.Free()
	same := radix.Identity(rangemapper.EvenShares(n, q.AllDevices()))
	copies.exchange(q, pile[I, T]{targets, src, true}, same)
	if err := sortPile(q, copies); err != nil {
		return err
	}
	if err := checkTargets(q, copies.keys); err != nil {
		return err
	}
	celerity.Exchange(q, dst, copies.values, same)
	return nil
}

//celerity:kernel
type findMisfit[I Index] struct {
	Sorted buffer.Read1[I]
	First  buffer.Min[int]
}

func (k *findMisfit[I]) Run(i int) {
	if t := k.Sorted.At(i); uint64(t) >= uint64(k.Sorted.Len(0)) || i > 0 && t == k.Sorted.At(i-1) {
		k.First.Add(i)
	}
}

var withPrevious = rangemapper.Axes(rangemapper.Along(0).Halo(1, 0))

// checkTargets reports why some sorted targets are no permutation.
func checkTargets[I Index](q *celerity.Queue, sorted buffer.Buffer1[I]) error {
	q.Helper()
	n, misfit := sorted.Bounds().Len(0), buffer.NewScalar[int](q)
	defer misfit.Free()
	celerity.For1(q, sorted.Bounds(), findMisfit[I]{sorted.Read(withPrevious), misfit.Reduce()})
	first, err := celerity.FenceCounts(q, misfit).Wait()
	if errors.Is(err, celerity.ErrDryRun) || err == nil && first[0] >= n {
		return nil
	} else if err != nil {
		return err
	}
	target, err := celerity.FenceBox(q, sorted, grid.Span(first[0], first[0]+1)).Wait()
	switch {
	case err != nil:
		return err
	case uint64(target[0]) >= uint64(n):
		return fmt.Errorf("sorting.Scatter: the target %d lies outside a destination of %d elements", target[0], n)
	}
	return fmt.Errorf("sorting.Scatter: the target %d is repeated", target[0])
}
