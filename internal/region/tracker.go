package region

import (
	"slices"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/digest"
)

// Old stands for every node before the horizon that is in effect. A node that
// depends on Old depends on that horizon. Real nodes count from 1.
const Old = 0

// Nobody is the writer of what has not been touched. It is no dependency.
const Nobody = -1

// A Tracker remembers, for each part of a buffer, the node of a graph that last
// wrote it and the nodes that have read it since.
type Tracker struct {
	bounds grid.Box
	uses   Map[uses]
}

type uses struct {
	writer  int
	readers []int // shared between entries, so never changed in place
}

// NewTracker returns a tracker for which one node has written all of bounds.
func NewTracker(bounds grid.Box, writer int) Tracker {
	return Tracker{bounds, NewMap(bounds, uses{writer: writer}, func(a, b uses) bool {
		return a.writer == b.writer && slices.Equal(a.readers, b.readers)
	})}
}

// Before appends the nodes that must precede a read or a write of a region.
func (t *Tracker) Before(deps []int, r grid.Region, write bool) []int {
	for _, u := range t.uses.In(r) {
		if u.writer != Nobody {
			deps = append(deps, u.writer)
		}
		if write {
			deps = append(deps, u.readers...)
		}
	}
	return deps
}

// ByWriter cuts a region into the parts that different nodes wrote last.
func (t *Tracker) ByWriter(r grid.Region) []grid.Region {
	var writers []int
	var parts []grid.Region
	for box, u := range t.uses.In(r) {
		if i := slices.Index(writers, u.writer); i >= 0 {
			parts[i] = parts[i].Union(box.Region())
		} else {
			writers, parts = append(writers, u.writer), append(parts, box.Region())
		}
	}
	return parts
}

// Record notes that a node reads or writes a region.
func (t *Tracker) Record(node int, r grid.Region, write bool) {
	if write {
		t.uses.Set(r, uses{writer: node})
		return
	}
	t.uses.Update(r, func(u uses) uses {
		if u.writer != node && !slices.Contains(u.readers, node) {
			u.readers = append(slices.Clip(u.readers), node)
		}
		return u
	})
}

// Hash adds the tracker to a hash, with the nodes counted back from the latest.
func (t *Tracker) Hash(hash uint64, latest int) uint64 {
	return t.uses.Hash(hash, func(hash uint64, u uses) uint64 {
		hash = digest.Ints(hash, min(u.writer, 1), len(u.readers))
		if u.writer > Old {
			hash = digest.Ints(hash, latest-u.writer)
		}
		for _, r := range u.readers {
			hash = digest.Ints(hash, latest-r)
		}
		return hash
	})
}

// Shift adds n to the number of every node.
func (t *Tracker) Shift(n int) {
	for i := range t.uses.entries {
		u := &t.uses.entries[i].value
		if u.writer > Old {
			u.writer += n
		}
		u.readers = slices.Clone(u.readers)
		for r := range u.readers {
			u.readers[r] += n
		}
	}
}

// Forget replaces the nodes before a horizon by Old, and reports whether any
// newer ones are left. Old readers can go altogether: the writer before them is
// older still, and stands for them.
func (t *Tracker) Forget(horizon int) (anyLeft bool) {
	t.uses.Update(t.bounds.Region(), func(u uses) uses {
		if u.writer != Nobody && u.writer < horizon {
			u.writer = Old
		}
		for len(u.readers) > 0 && u.readers[0] < horizon {
			u.readers = u.readers[1:]
		}
		anyLeft = anyLeft || u.writer > Old || len(u.readers) > 0
		return u
	})
	return anyLeft
}
