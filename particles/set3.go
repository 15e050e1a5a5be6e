package particles

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
)

// A Locator3 says which cell a particle belongs in, or with keep false that it is to be removed.
// It is a plain value, such as a struct with the size of a cell, and its method is kernel code.
type Locator3[T any] interface {
	Cell(p T) (i, j, k int, keep bool)
}

// A Set3 is a set of particles on a 3-dimensional grid.
type Set3[T any] struct {
	*set[T]
	table buffer.Buffer3[cell]
}

// New3 makes an empty set on a grid of the given lengths.
func New3[T any, L Locator3[T]](q *celerity.Queue, planes, rows, columns int, locator L) Set3[T] {
	q.Helper()
	s := newSet[T](q, grid.Size(planes, rows, columns), finder3[T, L]{locator, [3]int{planes, rows, columns}})
	table := buffer.Zeros3[cell](q, s.cells.Len(0), s.cells.Len(1), s.cells.Len(2)).Named(tableName)
	s.setTable(table)
	s.index = func(from indexer) {
		q.Helper()
		celerity.For3(q, grid.Size(q.AllDevices(), s.mostRows, s.cells.Len(1)), index3{from, table.Overwrite(s.mapper(s.t.Each, s.rows))})
	}
	return Set3[T]{s, table}
}

type finder3[T any, L Locator3[T]] struct {
	Locator L
	Lengths [3]int
}

func (f finder3[T, L]) find(p T) int {
	i, j, k, keep := f.Locator.Cell(p)
	switch {
	case !keep:
		return removed
	case uint(i) >= uint(f.Lengths[0]) || uint(j) >= uint(f.Lengths[1]) || uint(k) >= uint(f.Lengths[2]):
		return outside
	}
	return (i*f.Lengths[1]+j)*f.Lengths[2] + k
}

func (f finder3[T, L]) indices(p T) []int {
	i, j, k, _ := f.Locator.Cell(p)
	return []int{i, j, k}
}

//celerity:kernel
type index3 struct {
	indexer
	Table buffer.Write3[cell]
}

func (k *index3) Run(device, row, j int) {
	if slab := k.Slabs.At(device); row < slab.Rows.Count {
		for l := range k.Table.Len(2) {
			k.Table.Set(slab.Rows.First+row, j, l, k.cell(device, (row*k.Table.Len(1)+j)*k.Table.Len(2)+l))
		}
	}
}

// A Read3 lets a kernel read particles. Its indices wrap round the grid.
type Read3[T any] struct {
	cells buffer.Read3[cell]
	list  buffer.Read1[T]
	moves int32
}

// Read lets each item of a kernel over the cells read the particles of its own.
func (s Set3[T]) Read() Read3[T] {
	return Read3[T]{s.table.Read(ownCell), s.held.Read(s.byRows), s.moves}
}

// Neighbours lets each item read the particles up to radius cells from its own, corners included,
// and across the edges of the grid. It sees a copy of them as they are at this call, so the kernel
// may change its own through another accessor. With several devices, the first call after a Move
// waits for the sizes of the halos.
func (s Set3[T]) Neighbours(radius int) Read3[T] {
	s.q.Helper()
	cells, list := s.neighbours(radius)
	return Read3[T]{s.table.Read(cells), list, s.moves}
}

// Len returns the number of particles in a cell.
func (r *Read3[T]) Len(i, j, k int) int { return r.cells.Wrapped(i, j, k).length(r.moves) }

// At returns particle n of a cell.
func (r *Read3[T]) At(i, j, k, n int) T { return r.list.At(r.cells.Wrapped(i, j, k).slot(n, r.moves)) }

// A ReadWrite3 lets a kernel read and change particles.
type ReadWrite3[T any] struct {
	cells buffer.Read3[cell]
	list  buffer.ReadWrite1[T]
	moves int32
}

// ReadWrite lets each item of a kernel over the cells read and change the particles of its own.
func (s Set3[T]) ReadWrite() ReadWrite3[T] {
	return ReadWrite3[T]{s.table.Read(ownCell), s.held.ReadWrite(s.byRows), s.moves}
}

// Len returns the number of particles in a cell.
func (r *ReadWrite3[T]) Len(i, j, k int) int { return r.cells.At(i, j, k).length(r.moves) }

// At returns particle n of a cell.
func (r *ReadWrite3[T]) At(i, j, k, n int) T { return r.list.At(r.cells.At(i, j, k).slot(n, r.moves)) }

// Set changes particle n of a cell.
func (r *ReadWrite3[T]) Set(i, j, k, n int, p T) { r.list.Set(r.cells.At(i, j, k).slot(n, r.moves), p) }
