package picture

//go:generate go tool celerity gen

import (
	"errors"
	"fmt"
	"math/bits"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/output"
	"github.com/celerity-go/celerity/rangemapper"
)

// Each cell adds its level, from 0 to topLevel, to the sum of the block that it lies in.
// One that is not finite adds notFinite, which is more than all of a block's levels.
//
// A kernel over the blocks would be quicker. But blocks do not end where the devices' shares
// do, so a device would have to reallocate its share with a wider halo, and hold it twice.
const (
	topLevel      = 4 * (shades - 1)
	notFinite     = 1 << 37
	maxBlockCells = 1<<27 - 1 // with more, a sum could overflow
)

// A sketch is a field that has been shrunk.
type sketch struct {
	style
	up, right side
	// A host task fills these in on rank 0. The sums are those of the blocks, row by row.
	sums            []uint64
	lowest, highest float64 // are in the wrong order if no cell is finite
}

// A side is an axis of the field as the picture shows it. Block b has the cells from
// b·block up to (b+1)·block, as far as those lie between lo and hi.
type side struct{ axis, lo, hi, block, pixels int }

func newSide(box grid.Box, axis, longest int) side {
	pixels := max(int(float64(box.Len(axis))/float64(longest)*longSide), shortSide)
	s := side{axis, box.Lo(axis), box.Hi(axis), 1, pixels}
	for s.endBlock()-s.firstBlock() > pixels {
		s.block *= 2 // so that the kernels need no division
	}
	return s
}

func (s side) firstBlock() int { return s.lo / s.block }
func (s side) endBlock() int   { return (s.hi-1)/s.block + 1 }

// shrink submits the tasks that make a sketch. A later save finds it filled in.
func shrink[T buffer.Number](q *celerity.Queue, field buffer.Of[T], options []Option) (*sketch, error) {
	q.Helper()
	if field == nil {
		return nil, errors.New("the buffer has not been made")
	}
	how, err := newStyle(field.Bounds(), options)
	if err != nil {
		return nil, err
	}
	up, right := 0, how.box.Dims()-1
	if how.across == 0 {
		up = 1
	} else if how.across == 2 {
		right = 1
	}
	longest := max(how.box.Len(up), how.box.Len(right))
	s := &sketch{style: how, up: newSide(how.box, up, longest), right: newSide(how.box, right, longest)}
	if s.up.block > maxBlockCells/s.right.block {
		return nil, fmt.Errorf("%s has too many cells for one picture", how.box)
	}
	switch field := field.(type) {
	case plane[T]:
		shrinkPlane(q, s, field)
	case volume[T]:
		shrinkVolume(q, s, field)
	default:
		return nil, fmt.Errorf("a %T is not a buffer", field)
	}
	return s, nil
}

// A plane is a Buffer2, and a volume is a Buffer3. A pointer to one, or a struct that embeds one, serves too.
type (
	plane[T any] interface {
		Read(rangemapper.Mapper) buffer.Read2[T]
	}
	volume[T any] interface {
		Read(rangemapper.Mapper) buffer.Read3[T]
	}
)

func shrinkPlane[T buffer.Number](q *celerity.Queue, s *sketch, field plane[T]) {
	q.Helper()
	cells, e := field.Read(rangemapper.OneToOne()), newExtremes(q, s)
	if !s.fixed {
		celerity.For2(q, s.box, survey2[T]{Cells: cells, Lo: e.lo.Reduce(), Hi: e.hi.Reduce()})
	}
	shifts, lengths, blocks, mapper := s.blocks()
	sums := buffer.New2[uint64](q, lengths[0], lengths[1]).Named("picture")
	celerity.For2(q, s.box, shade2[T]{Cells: cells, Lo: e.lo.Read(), Hi: e.hi.Read(), Sums: sums.Reduce(mapper), Y: shifts[0], X: shifts[1]})
	celerity.HostOnce(q, fetch2{sums.Read(rangemapper.Fixed(blocks)), e.lo.Read(), e.hi.Read(), s, blocks}, output.Lane())
	sums.Free()
	e.free(q)
}

func shrinkVolume[T buffer.Number](q *celerity.Queue, s *sketch, field volume[T]) {
	q.Helper()
	cells, e := field.Read(rangemapper.OneToOne()), newExtremes(q, s)
	if !s.fixed {
		celerity.For3(q, s.box, survey3[T]{Cells: cells, Lo: e.lo.Reduce(), Hi: e.hi.Reduce()})
	}
	shifts, lengths, blocks, mapper := s.blocks()
	sums := buffer.New3[uint64](q, lengths[0], lengths[1], lengths[2]).Named("picture")
	celerity.For3(q, s.box, shade3[T]{
		Cells: cells, Lo: e.lo.Read(), Hi: e.hi.Read(), Sums: sums.Reduce(mapper), Z: shifts[0], Y: shifts[1], X: shifts[2],
	})
	celerity.HostOnce(q, fetch3{sums.Read(rangemapper.Fixed(blocks)), e.lo.Read(), e.hi.Read(), s, blocks}, output.Lane())
	sums.Free()
	e.free(q)
}

// blocks returns the shift from a cell to its block on each axis, the lengths of a buffer of
// sums, the part of it that the picture uses, and the mapper from cells to sums. The rest of
// the buffer takes no memory.
func (s *sketch) blocks() (shifts [3]uint, lengths [3]int, used grid.Box, mapper rangemapper.Mapper) {
	used = s.box
	for _, side := range []side{s.up, s.right} {
		shifts[side.axis], used = uint(bits.TrailingZeros(uint(side.block))), used.With(side.axis, side.firstBlock(), side.endBlock())
	}
	axes := make([]rangemapper.Axis, used.Dims())
	for d := range axes {
		lengths[d], axes[d] = used.Hi(d), rangemapper.Along(d).Scale(1, 1<<shifts[d])
	}
	return shifts, lengths, used, rangemapper.Axes(axes...)
}

// Extremes holds the values that the colours span.
type extremes struct{ lo, hi buffer.Scalar[float64] }

// newExtremes sets the values if they are fixed.
func newExtremes(q *celerity.Queue, s *sketch) extremes {
	q.Helper()
	e := extremes{buffer.NewScalar[float64](q).Named("lowest in picture"), buffer.NewScalar[float64](q).Named("highest in picture")}
	if s.fixed {
		celerity.For1(q, grid.Size(1), pin{Lo: e.lo.Write(), Hi: e.hi.Write(), From: s.lo, To: s.hi})
	}
	return e
}

func (e extremes) free(q *celerity.Queue) {
	q.Helper()
	e.lo.Free()
	e.hi.Free()
}

type fetch2 struct {
	Sums   buffer.Read2[uint64]
	Lo, Hi buffer.Read0[float64]
	into   *sketch
	blocks grid.Box
}

func (t *fetch2) Run(*celerity.Host) error {
	s, b := t.into, t.blocks
	s.lowest, s.highest, s.sums = t.Lo.At(), t.Hi.At(), make([]uint64, 0, b.Count())
	for i := b.Lo(0); i < b.Hi(0); i++ {
		s.sums = append(s.sums, t.Sums.Row(i, b.Lo(1), b.Hi(1))...)
	}
	return nil
}

type fetch3 struct {
	Sums   buffer.Read3[uint64]
	Lo, Hi buffer.Read0[float64]
	into   *sketch
	blocks grid.Box
}

func (t *fetch3) Run(*celerity.Host) error {
	s, b := t.into, t.blocks
	s.lowest, s.highest, s.sums = t.Lo.At(), t.Hi.At(), make([]uint64, 0, b.Count())
	for i := b.Lo(0); i < b.Hi(0); i++ {
		for j := b.Lo(1); j < b.Hi(1); j++ {
			s.sums = append(s.sums, t.Sums.Row(i, j, b.Lo(2), b.Hi(2))...)
		}
	}
	return nil
}
