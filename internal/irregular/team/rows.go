package team

import (
	"cmp"
	"slices"

	"github.com/celerity-go/celerity/internal/base/scratch"
)

// A Shape cuts a list into rows.
type Shape struct {
	// Starts has the index of each row's first item, and the end of the last. It is nil if all
	// rows have one width.
	Starts       []int
	count, width int
}

// Ragged returns the shape with some starts.
func Ragged(starts []int) Shape { return Shape{Starts: starts, count: len(starts) - 1} }

// Equal returns the shape of so many rows of one width.
func Equal(rows, width int) Shape { return Shape{count: rows, width: width} }

// Len returns the number of rows.
func (s *Shape) Len() int { return s.count }

// Start returns the index at which row i starts, and the one before it ends.
func (s *Shape) Start(i int) int {
	if s.Starts == nil {
		return i * s.width
	}
	return s.Starts[i]
}

// Pick returns the shape of some of the rows.
func (s *Shape) Pick(rows []int32) Shape {
	if s.Starts == nil {
		return Equal(len(rows), s.width)
	}
	starts := make([]int, len(rows)+1)
	for i, row := range rows {
		starts[i+1] = starts[i] + s.Starts[row+1] - s.Starts[row]
	}
	return Ragged(starts)
}

// Rows are lists that lie one after another.
type Rows[T any] struct {
	Shape
	Items []T
}

// Row returns a row, in place.
func (r *Rows[T]) Row(i int) []T { return r.Items[r.Start(i):r.Start(i+1)] }

// Drop gives up the rows.
func (r *Rows[T]) Drop() {
	scratch.Drop(r.Starts)
	scratch.Drop(r.Items)
}

// Pick returns a copy of some rows.
func (r *Rows[T]) Pick(rows []int32) Rows[T] {
	shape := r.Shape.Pick(rows)
	return Rows[T]{shape, r.pickItems(rows, shape.Start(len(rows)))}
}

func (r *Rows[T]) pickItems(rows []int32, count int) []T {
	items := make([]T, 0, count)
	for _, row := range rows {
		items = append(items, r.Row(int(row))...)
	}
	return items
}

// Stack takes two lists of rows of one kind, and returns those of the first and then those of the second.
func Stack[T any](a, b Rows[T]) Rows[T] {
	shape := Equal(a.count+b.count, a.width)
	if a.Starts != nil {
		for i := range b.Starts {
			b.Starts[i] += len(a.Items)
		}
		shape = Ragged(scratch.Concat(a.Starts[:a.count], b.Starts))
	}
	return Rows[T]{shape, scratch.Concat(a.Items, b.Items)}
}

// Join sorts each row of ragged ones by a key, and joins the items with the same key, in their order.
func (r *Rows[T]) Join(key func(T) int32, join func(a, b T) T) {
	joined, start := r.Items[:0], 0
	for i := range r.Len() {
		row := r.Items[start:r.Starts[i+1]]
		slices.SortStableFunc(row, func(a, b T) int { return cmp.Compare(key(a), key(b)) })
		for j, item := range row {
			if last := len(joined) - 1; j > 0 && key(joined[last]) == key(item) {
				joined[last] = join(joined[last], item)
			} else {
				joined = append(joined, item)
			}
		}
		start, r.Starts[i+1] = r.Starts[i+1], len(joined)
	}
	scratch.Drop(r.Items[len(joined):])
	r.Items = joined
}

// A Cargo is a list of any type, with an item beside each of those of some rows. It travels with them.
type Cargo interface {
	// Send does to the items what SendRows does to rows of that shape.
	Send(p *Post, shape Shape)
	// Reorder puts the rows of that shape into a new order.
	Reorder(shape Shape, order []int32)
}

// A List is the Cargo of one type.
type List[T any] struct{ Items []T }

// Send implements Cargo.
func (l *List[T]) Send(p *Post, shape Shape) { l.Items = sendItems(p, Rows[T]{shape, l.Items}) }

// Reorder implements Cargo.
func (l *List[T]) Reorder(shape Shape, order []int32) {
	old := Rows[T]{shape, l.Items}
	l.Items = old.pickItems(order, len(old.Items))
	scratch.Drop(old.Items)
}

// Count returns the numbers [lo, hi).
func Count(lo, hi int) []int32 {
	numbers := make([]int32, hi-lo)
	for i := range numbers {
		numbers[i] = int32(lo + i)
	}
	return numbers
}

// Group sorts items into so many rows, and keeps their order within each. It calls each twice, which
// must both times give add the same items.
func Group[T any](rows int, each func(add func(row int32, item T))) Rows[T] {
	g := newGrouping[T](rows)
	each(g.count)
	g.allocate()
	each(g.add)
	return g.rows()
}

// A grouping is a counting sort: it counts all items, allocates, and then adds them.
type grouping[T any] struct {
	next  []int
	items []T
}

func newGrouping[T any](rows int) *grouping[T] { return &grouping[T]{next: make([]int, rows+2)} }

func (g *grouping[T]) count(row int32, _ T) { g.next[int(row)+2]++ }

func (g *grouping[T]) allocate() {
	for i := 2; i < len(g.next); i++ {
		g.next[i] += g.next[i-1]
	}
	g.items = make([]T, g.next[len(g.next)-1])
}

func (g *grouping[T]) add(row int32, item T) {
	next := &g.next[int(row)+1]
	g.items[*next] = item
	*next++
}

func (g *grouping[T]) rows() Rows[T] { return Rows[T]{Ragged(g.next[:len(g.next)-1]), g.items} }

// Map returns the results of a function for a list of values.
func Map[T, R any](values []T, f func(T) R) []R {
	results := make([]R, len(values))
	for i, v := range values {
		results[i] = f(v)
	}
	return results
}
