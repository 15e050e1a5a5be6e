package region

import (
	"slices"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/base/digest"
)

// Old stands for every node before the horizon that is in effect. A node that
// depends on Old depends on that horizon. Real nodes count from 1.
const Old = 0

// Nobody is the writer of what has not been touched. It is no dependency.
const Nobody = -1

// A Tracker remembers, for each part of a buffer, the node of a graph that last
// wrote it and the nodes that have read it since.
type Tracker struct {
	uses Map[uses]
	// If active is set, recent covers all the parts that name a real node.
	active bool
	recent corners
	spare  []int // memory for lists of readers
}

type uses struct {
	writer  int
	readers []int // shared between entries, so never changed in place
}

// NewTracker returns a tracker for which one node has written all of bounds.
func NewTracker(bounds grid.Box, writer int) Tracker {
	return Tracker{active: writer > Old, recent: cornersOf(bounds), uses: NewMap(bounds, uses{writer: writer}, func(a, b uses) bool {
		return a.writer == b.writer && slices.Equal(a.readers, b.readers)
	})}
}

// Before appends the nodes that must precede a read or a write of a region.
func (t *Tracker) Before(deps []int, r grid.Region, write bool) []int {
	for box := range r.Boxes() {
		c := cornersOf(box)
		t.uses.root.visit(&c, func(e *entry[uses]) bool {
			if e.value.writer != Nobody {
				deps = append(deps, e.value.writer)
			}
			if write {
				deps = append(deps, e.value.readers...)
			}
			return true
		})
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

// Record notes that a node reads or writes a region. Reads come in the order of their nodes.
func (t *Tracker) Record(node int, r grid.Region, write bool) {
	for box := range r.Boxes() {
		c := cornersOf(box)
		t.activate(&c)
		if write {
			t.uses.set(c, uses{writer: node})
		} else {
			t.read(node, &c)
		}
	}
}

func (t *Tracker) read(node int, box *corners) {
	var before, after []int // the latest list that has been extended, which the next part may share
	t.uses.root.remove(box, func(e *entry[uses]) bool {
		u := e.value
		if u.writer == node || len(u.readers) > 0 && u.readers[len(u.readers)-1] == node {
			return false
		}
		if after == nil || !slices.Equal(u.readers, before) {
			before, after = u.readers, t.extended(u.readers, node)
		}
		if box.covers(&e.corners) { // parts that differed still do, so there is nothing to join
			e.value.readers = after
			return false
		}
		inside := t.uses.cut(*e, box)
		t.uses.changed = append(t.uses.changed, entry[uses]{inside, uses{u.writer, after}})
		return true
	})
	t.uses.insertChanged()
}

func (t *Tracker) activate(c *corners) {
	if !t.active {
		t.active, t.recent = true, *c
	}
	t.recent.cover(c)
}

// extended returns a new list of readers. Lists are cut from blocks that double
// up to a limit, since a program may have many buffers that are read once.
func (t *Tracker) extended(readers []int, node int) []int {
	if n := len(readers) + 1; len(t.spare)+n > cap(t.spare) {
		t.spare = make([]int, 0, max(n, min(2*cap(t.spare), 256)))
	}
	start := len(t.spare)
	t.spare = append(append(t.spare, readers...), node)
	return t.spare[start:]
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
	t.uses.root.visit(&t.recent, func(e *entry[uses]) bool {
		u := &e.value
		if u.writer > Old {
			u.writer += n
		}
		u.readers = slices.Clone(u.readers)
		for r := range u.readers {
			u.readers[r] += n
		}
		return true
	})
}

// Forget replaces the nodes before a horizon by Old, and reports whether any
// newer ones are left. Old readers can go altogether: the writer before them is
// older still, and stands for them.
func (t *Tracker) Forget(horizon int) (anyLeft bool) {
	if !t.active {
		return false
	}
	t.uses.update(&t.recent, func(u uses) uses {
		if u.writer != Nobody && u.writer < horizon {
			u.writer = Old
		}
		for len(u.readers) > 0 && u.readers[0] < horizon {
			u.readers = u.readers[1:]
		}
		return u
	})
	was := t.recent
	t.active = false
	t.uses.root.visit(&was, func(e *entry[uses]) bool {
		if e.value.writer > Old || len(e.value.readers) > 0 {
			t.activate(&e.corners)
		}
		return true
	})
	return t.active
}
