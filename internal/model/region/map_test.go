package region

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/celerity-go/celerity/grid"
)

func randomBox(r *rand.Rand, bounds grid.Box, longest int) grid.Box {
	for a := range bounds.Dims() {
		lo := r.IntN(bounds.Len(a))
		bounds = bounds.With(a, lo, min(lo+1+r.IntN(longest), bounds.Len(a)))
	}
	return bounds
}

// eachCell calls f with the row-major number of each point of a box.
func eachCell(box, bounds grid.Box, f func(cell int)) {
	for n := range box.Count() {
		i, j, k := box.Lo(0)+n/box.Len(2)/box.Len(1), box.Lo(1)+n/box.Len(2)%box.Len(1), box.Lo(2)+n%box.Len(2)
		f((i*bounds.Len(1)+j)*bounds.Len(2) + k)
	}
}

func entriesOf[V any](m *Map[V]) (all []entry[V]) {
	m.root.visit(&m.bounds, func(e *entry[V]) bool { all = append(all, *e); return true })
	return all
}

func TestAMapBehavesAsAnArrayWhateverTheShapeOfItsTree(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, bounds := range []grid.Box{grid.Size(2000), grid.Size(40, 50), grid.Size(12, 13, 14)} {
		m, cells, most := NewMap(bounds, 0, func(a, b int) bool { return a == b }), make([]int, bounds.Count()), 0
		for step := range 1500 {
			longest, k := 3, r.IntN(5)
			f := func(v int) int { return (v*k + step) % 7 }
			if step%500 >= 490 {
				longest, k = bounds.Len(0), 0
			}
			changed := grid.Union(randomBox(r, bounds, longest), randomBox(r, bounds, longest))
			for box := range changed.Boxes() {
				eachCell(box, bounds, func(cell int) { cells[cell] = f(cells[cell]) })
			}
			if step%25 != 17 {
				m.Update(changed, f)
				continue
			}
			// The same entries in one leaf, as if they had been reached in another way.
			flat := m
			flat.root = node[int]{entries: entriesOf(&m)}
			most = max(most, len(flat.root.entries))
			m.Update(changed, f)
			flat.Update(changed, f)
			if !slices.Equal(entriesOf(&m), entriesOf(&flat)) {
				t.Fatalf("%s, step %d: the entries depend on the tree", bounds, step)
			}
			asked, seen := randomBox(r, bounds, bounds.Len(0)), map[int]bool{}
			for box, v := range m.In(asked.Region()) {
				eachCell(box, bounds, func(cell int) {
					if cells[cell] != v || seen[cell] || !asked.Covers(box) {
						t.Fatalf("%s, step %d: %s of %s is %d, and cell %d is %d", bounds, step, box, asked, v, cell, cells[cell])
					}
					seen[cell] = true
				})
			}
			if len(seen) != asked.Count() {
				t.Fatalf("%s, step %d: %d of the cells of %s", bounds, step, len(seen), asked)
			}
		}
		if most <= fanOut*fanOut {
			t.Errorf("%s: %d entries need no third level", bounds, most)
		}
	}
}

func TestRowsThatAreSetInAnyOrderEndAsOneEntry(t *testing.T) {
	bounds := grid.Size(1000, 4)
	m := NewMap(bounds, false, func(a, b bool) bool { return a == b })
	for _, row := range rand.New(rand.NewPCG(3, 4)).Perm(bounds.Len(0)) {
		m.Set(bounds.With(0, row, row+1).Region(), true)
	}
	if all := entriesOf(&m); len(all) != 1 || !all[0].value {
		t.Error(all)
	}
}
