package particles

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
)

// A Locator1 says which cell a particle belongs in, or with keep false that it is to be removed.
// It is a plain value, such as a struct with the size of a cell, and its method is kernel code.
type Locator1[T any] interface {
	Cell(p T) (i int, keep bool)
}

// A Set1 is a set of particles on a 1-dimensional grid.
type Set1[T any] struct {
	*set[T]
	table buffer.Buffer1[cell]
}

// New1 makes an empty set on a grid of the given lengths.
func New1[T any, L Locator1[T]](q *celerity.Queue, n int, locator L) Set1[T] {
	q.Helper()
	s := newSet[T](q, grid.Size(n), finder1[T, L]{locator, [1]int{n}})
	table := buffer.Zeros1[cell](q, s.cells.Len(0)).Named(tableName)
	s.setTable(table)
	s.index = func(from indexer) {
		q.Helper()
		celerity.For2(q, grid.Size(q.AllDevices(), s.mostRows), index1{from, table.Overwrite(s.mapper(s.t.Each, s.rows))})
	}
	return Set1[T]{s, table}
}

type finder1[T any, L Locator1[T]] struct {
	Locator L
	Lengths [1]int
}

func (f finder1[T, L]) find(p T) int {
	i, keep := f.Locator.Cell(p)
	switch {
	case !keep:
		return removed
	case uint(i) >= uint(f.Lengths[0]):
		return outside
	}
	return i
}

func (f finder1[T, L]) indices(p T) []int {
	i, _ := f.Locator.Cell(p)
	return []int{i}
}

//celerity:kernel
type index1 struct {
	indexer
	Table buffer.Write1[cell]
}

func (k *index1) Run(device, row int) {
	if slab := k.Slabs.At(device); row < slab.Rows.Count {
		k.Table.Set(slab.Rows.First+row, k.cell(device, row))
	}
}

// A Read1 lets a kernel read particles. Its indices wrap round the grid.
type Read1[T any] struct {
	cells buffer.Read1[cell]
	list  buffer.Read1[T]
	moves int32
}

// Read lets each item of a kernel over the cells read the particles of its own.
func (s Set1[T]) Read() Read1[T] {
	return Read1[T]{s.table.Read(ownCell), s.held.Read(s.byRows), s.moves}
}

// Neighbours lets each item read the particles up to radius cells from its own, corners included,
// and across the edges of the grid. It sees a copy of them as they are at this call, so the kernel
// may change its own through another accessor. With several devices, the first call after a Move
// waits for the sizes of the halos.
func (s Set1[T]) Neighbours(radius int) Read1[T] {
	s.q.Helper()
	cells, list := s.neighbours(radius)
	return Read1[T]{s.table.Read(cells), list, s.moves}
}

// Len returns the number of particles in a cell.
func (r *Read1[T]) Len(i int) int { return r.cells.Wrapped(i).length(r.moves) }

// At returns particle n of a cell.
func (r *Read1[T]) At(i, n int) T { return r.list.At(r.cells.Wrapped(i).slot(n, r.moves)) }

// A ReadWrite1 lets a kernel read and change particles.
type ReadWrite1[T any] struct {
	cells buffer.Read1[cell]
	list  buffer.ReadWrite1[T]
	moves int32
}

// ReadWrite lets each item of a kernel over the cells read and change the particles of its own.
func (s Set1[T]) ReadWrite() ReadWrite1[T] {
	return ReadWrite1[T]{s.table.Read(ownCell), s.held.ReadWrite(s.byRows), s.moves}
}

// Len returns the number of particles in a cell.
func (r *ReadWrite1[T]) Len(i int) int { return r.cells.At(i).length(r.moves) }

// At returns particle n of a cell.
func (r *ReadWrite1[T]) At(i, n int) T { return r.list.At(r.cells.At(i).slot(n, r.moves)) }

// Set changes particle n of a cell.
func (r *ReadWrite1[T]) Set(i, n int, p T) { r.list.Set(r.cells.At(i).slot(n, r.moves), p) }
