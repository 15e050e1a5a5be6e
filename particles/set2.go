package particles

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
)

// A Locator2 says which cell a particle belongs in, or with keep false that it is to be removed.
// It is a plain value, such as a struct with the size of a cell, and its method is kernel code.
type Locator2[T any] interface {
	Cell(p T) (i, j int, keep bool)
}

// A Set2 is a set of particles on a 2-dimensional grid.
type Set2[T any] struct {
	*set[T]
	table buffer.Buffer2[cell]
}

// New2 makes an empty set on a grid of the given lengths.
func New2[T any, L Locator2[T]](q *celerity.Queue, rows, columns int, locator L) Set2[T] {
	q.Helper()
	s := newSet[T](q, grid.Size(rows, columns), finder2[T, L]{locator, [2]int{rows, columns}})
	table := buffer.Zeros2[cell](q, s.cells.Len(0), s.cells.Len(1)).Named(tableName)
	s.setTable(table)
	s.index = func(from indexer) {
		q.Helper()
		celerity.For3(q, grid.Size(q.AllDevices(), s.mostRows, s.cells.Len(1)), index2{from, table.Overwrite(s.mapper(s.t.Each, s.rows))})
	}
	return Set2[T]{s, table}
}

type finder2[T any, L Locator2[T]] struct {
	Locator L
	Lengths [2]int
}

func (f finder2[T, L]) find(p T) int {
	i, j, keep := f.Locator.Cell(p)
	switch {
	case !keep:
		return removed
	case uint(i) >= uint(f.Lengths[0]) || uint(j) >= uint(f.Lengths[1]):
		return outside
	}
	return i*f.Lengths[1] + j
}

func (f finder2[T, L]) indices(p T) []int {
	i, j, _ := f.Locator.Cell(p)
	return []int{i, j}
}

//celerity:kernel
type index2 struct {
	indexer
	Table buffer.Write2[cell]
}

func (k *index2) Run(device, row, j int) {
	if slab := k.Slabs.At(device); row < slab.Rows.Count {
		k.Table.Set(slab.Rows.First+row, j, k.cell(device, row*k.Table.Len(1)+j))
	}
}

// A Read2 lets a kernel read particles. Its indices wrap round the grid.
type Read2[T any] struct {
	cells buffer.Read2[cell]
	list  buffer.Read1[T]
	moves int32
}

// Read lets each item of a kernel over the cells read the particles of its own.
func (s Set2[T]) Read() Read2[T] {
	return Read2[T]{s.table.Read(ownCell), s.held.Read(s.byRows), s.moves}
}

// Neighbours lets each item read the particles up to radius cells from its own, corners included,
// and across the edges of the grid. It sees a copy of them as they are at this call, so the kernel
// may change its own through another accessor. With several devices, the first call after a Move
// waits for the sizes of the halos.
func (s Set2[T]) Neighbours(radius int) Read2[T] {
	s.q.Helper()
	cells, list := s.neighbours(radius)
	return Read2[T]{s.table.Read(cells), list, s.moves}
}

// Len returns the number of particles in a cell.
func (r *Read2[T]) Len(i, j int) int { return r.cells.Wrapped(i, j).length(r.moves) }

// At returns particle n of a cell.
func (r *Read2[T]) At(i, j, n int) T { return r.list.At(r.cells.Wrapped(i, j).slot(n, r.moves)) }

// A ReadWrite2 lets a kernel read and change particles.
type ReadWrite2[T any] struct {
	cells buffer.Read2[cell]
	list  buffer.ReadWrite1[T]
	moves int32
}

// ReadWrite lets each item of a kernel over the cells read and change the particles of its own.
func (s Set2[T]) ReadWrite() ReadWrite2[T] {
	return ReadWrite2[T]{s.table.Read(ownCell), s.held.ReadWrite(s.byRows), s.moves}
}

// Len returns the number of particles in a cell.
func (r *ReadWrite2[T]) Len(i, j int) int { return r.cells.At(i, j).length(r.moves) }

// At returns particle n of a cell.
func (r *ReadWrite2[T]) At(i, j, n int) T { return r.list.At(r.cells.At(i, j).slot(n, r.moves)) }

// Set changes particle n of a cell.
func (r *ReadWrite2[T]) Set(i, j, n int, p T) { r.list.Set(r.cells.At(i, j).slot(n, r.moves), p) }
