// Package region attaches values to the parts of a buffer: who wrote them,
// who holds them, and where they lie in memory.
package region

import (
	"iter"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/digest"
)

// A Map gives every point of a box a value.
//
// It is a flat list of disjoint boxes in which equal neighbours are joined. A
// tree was rejected: horizons keep the lists at a handful of entries, where a
// scan is faster and allocates nothing. The list depends only on the sequence
// of calls, so ranks that make the same calls see the same boxes in the same order.
type Map[V any] struct {
	entries []entry[V]
	changed []entry[V] // spare capacity for Update
	equal   func(a, b V) bool
}

type entry[V any] struct {
	box   grid.Box
	value V
}

// NewMap returns a map that gives all of bounds the same value.
func NewMap[V any](bounds grid.Box, value V, equal func(a, b V) bool) Map[V] {
	m := Map[V]{equal: equal}
	if !bounds.Empty() {
		m.entries = []entry[V]{{bounds, value}}
	}
	return m
}

// All yields every entry.
func (m *Map[V]) All() iter.Seq2[grid.Box, V] {
	return func(yield func(grid.Box, V) bool) {
		for i := range m.entries {
			if !yield(m.entries[i].box, m.entries[i].value) {
				return
			}
		}
	}
}

// In yields the parts of a region with their values. The map must not change meanwhile.
func (m *Map[V]) In(r grid.Region) iter.Seq2[grid.Box, V] {
	return func(yield func(grid.Box, V) bool) {
		for box := range r.Boxes() {
			for i := range m.entries {
				if e := &m.entries[i]; e.box.Overlaps(box) && !yield(e.box.Intersect(box), e.value) {
					return
				}
			}
		}
	}
}

// Where returns the part of a region whose values satisfy keep.
func (m *Map[V]) Where(r grid.Region, keep func(V) bool) grid.Region {
	var stack [8]grid.Box
	boxes := stack[:0]
	for box, v := range m.In(r) {
		if keep(v) {
			boxes = append(boxes, box)
		}
	}
	return grid.Union(boxes...)
}

// Hash adds the entries, in their order, to a hash.
func (m *Map[V]) Hash(hash uint64, value func(uint64, V) uint64) uint64 {
	for i := range m.entries {
		hash = value(digest.Box(hash, m.entries[i].box), m.entries[i].value)
	}
	return digest.Ints(hash, len(m.entries))
}

// Set gives a region one value.
func (m *Map[V]) Set(r grid.Region, value V) { m.Update(r, func(V) V { return value }) }

// Update replaces each value in a region by f of it.
func (m *Map[V]) Update(r grid.Region, f func(V) V) {
	for box := range r.Boxes() {
		m.update(box, f)
	}
}

func (m *Map[V]) update(box grid.Box, f func(V) V) {
	changed, kept := m.changed[:0], 0
	for i := range m.entries {
		e := &m.entries[i]
		if e.box.Overlaps(box) {
			if value := f(e.value); !m.equal(value, e.value) {
				changed = appendCut(changed, *e, box, value)
				continue
			}
		}
		if kept != i {
			m.entries[kept] = *e
		}
		kept++
	}
	clear(m.entries[kept:])
	m.entries = m.entries[:kept]
	for _, e := range changed {
		m.insert(e)
	}
	clear(changed)
	m.changed = changed
}

// appendCut appends the pieces of e once its part inside box has a new value.
func appendCut[V any](dst []entry[V], e entry[V], box grid.Box, value V) []entry[V] {
	rest := e.box
	for a := range rest.Dims() {
		if rest.Lo(a) < box.Lo(a) {
			dst = append(dst, entry[V]{rest.With(a, rest.Lo(a), box.Lo(a)), e.value})
			rest = rest.With(a, box.Lo(a), rest.Hi(a))
		}
		if rest.Hi(a) > box.Hi(a) {
			dst = append(dst, entry[V]{rest.With(a, box.Hi(a), rest.Hi(a)), e.value})
			rest = rest.With(a, rest.Lo(a), box.Hi(a))
		}
	}
	return append(dst, entry[V]{rest, value})
}

// insert adds an entry, joined with all the equal neighbours that it can be.
func (m *Map[V]) insert(e entry[V]) {
	for i := len(m.entries) - 1; i >= 0; i-- {
		if joined, ok := join(&m.entries[i].box, &e.box); ok && m.equal(m.entries[i].value, e.value) {
			last := len(m.entries) - 1
			m.entries[i], m.entries[last] = m.entries[last], entry[V]{}
			m.entries, e.box, i = m.entries[:last], joined, last
		}
	}
	m.entries = append(m.entries, e)
}

// join returns the union of two disjoint boxes, if that is a box.
func join(a, b *grid.Box) (grid.Box, bool) {
	axis := -1
	for d := range a.Dims() {
		if a.Lo(d) == b.Lo(d) && a.Hi(d) == b.Hi(d) {
			continue
		}
		if axis >= 0 || a.Hi(d) != b.Lo(d) && b.Hi(d) != a.Lo(d) {
			return grid.Box{}, false
		}
		axis = d
	}
	return a.With(axis, min(a.Lo(axis), b.Lo(axis)), max(a.Hi(axis), b.Hi(axis))), true
}
