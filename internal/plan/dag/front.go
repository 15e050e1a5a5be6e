package dag

import "slices"

// A Front is the set of nodes that nothing depends on yet. A horizon depends
// on all of them, and thereby on every node before it.
type Front struct{ nodes []int }

// Add notes a new node, with an ID above all others, and its sorted dependencies.
func (f *Front) Add(node int, deps []int) {
	for _, d := range deps {
		if i, found := slices.BinarySearch(f.nodes, d); found {
			f.nodes = slices.Delete(f.nodes, i, i+1)
		}
	}
	f.nodes = append(f.nodes, node)
}

// Nodes returns the front, in order. It is valid until the next Add.
func (f *Front) Nodes() []int { return f.nodes }

// Shift adds n to the ID of every node.
func (f *Front) Shift(n int) {
	for i := range f.nodes {
		f.nodes[i] += n
	}
}

// Tidy sorts dependencies and drops repeats, and those on no node at all.
func Tidy(deps []int) []int {
	slices.Sort(deps)
	deps = slices.Compact(deps)
	if len(deps) > 0 && deps[0] == 0 {
		return slices.Delete(deps, 0, 1)
	}
	return deps
}
