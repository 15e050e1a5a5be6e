package decompose

import (
	"slices"

	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/model/storage"
)

// A library may dictate uneven slabs for kernels that also use ordinary buffers, as particles do
// that read fields and deposit on them. If the other kernels on those buffers keep their even cuts,
// the rows between the two cuts travel in each step. If they follow the slabs, only halos do, but
// their own work is uneven. So a few light kernels follow, and an iterative solver does not.
//
// Both costs grow with the rows between the cuts, so the choice does not depend on where those
// are. To follow is a tilt, and so changes no result.

// SetSlabs tells where a library now cuts the ranges of its length. It reports whether that changes
// the splits of other tasks.
func (c *Chooser) SetSlabs(cuts []int) (changed bool) {
	length := cuts[len(cuts)-1]
	frame := split.Row(len(cuts)-1, length)
	if c.slabs == nil {
		c.slabs = map[int]*split.Tilt{}
	}
	c.slabs[length], c.everTilted = new(frame.Tilt([3][]int{cuts})), true
	for _, m := range c.families {
		changed = changed || m.leader == length
	}
	return changed
}

// ForgetSlabs has all tasks that follow slabs go back to their own cuts. The splits of tasks change.
func (c *Chooser) ForgetSlabs() { clear(c.slabs) }

// Rounded reports whether a reduction that rounds may have gone into a buffer.
func (c *Chooser) Rounded(b *storage.Buffer) bool { return c.rounded[b.Slot] }

// A place is the even cuts of a family, or the slabs.
type place uint8

const (
	inEvenCuts place = 1 << iota
	inSlabs
)

// leader returns the length of the slabs that the family should follow, or 0.
func (h *hearing) leader() int {
	i := slices.IndexFunc(h.forms, h.cutsAlongHome)
	if i < 0 {
		return 0
	}
	length := h.forms[i].slabs
	if h.costWith(inSlabs, length) < h.costWith(inEvenCuts, length) {
		return length
	}
	return 0
}

// cutsAlongHome reports whether a task has dictated slabs that lie as those of the family's home do.
func (h *hearing) cutsAlongHome(f *form) bool {
	return f.slabs > 0 && slices.ContainsFunc(f.uses, func(u use) bool {
		if !u.aligned || !h.concerns(&u) || u.following(0) < 0 {
			return false
		}
		x := h.families[u.Bounds].links[u.following(0)].axis
		return x >= 0 && h.family.home[x] == h.topology.Devices()
	})
}

// costWith returns what the tasks would cost if the two cuts had no row in common, and the tasks
// that are free to choose ran in some place.
func (h *hearing) costWith(chosen place, length int) (cost float64) {
	lacking := map[*storage.Buffer]place{}
	for _, f := range h.forms {
		at := inEvenCuts
		if f.slabs == length {
			at = inSlabs
		} else if !f.rigid && !f.rounds && h.anchors(f) && chosen == inSlabs {
			at, cost = inSlabs, cost+float64(f.bytes*workCost)
		}
		for i := range f.uses {
			u := &f.uses[i]
			if !h.concerns(u) || 8*u.touched.Count() < u.Bounds.Count() {
				continue
			}
			// A Write may have to keep old values too, but most leave none.
			if (u.mode == access.Read || u.mode == access.ReadWrite) && lacking[u.Buffer] == at {
				cost, lacking[u.Buffer] = cost+u.bytes(), 0
			}
			if u.mode != access.Read {
				lacking[u.Buffer] = (inEvenCuts | inSlabs) &^ at
			}
		}
	}
	return cost
}
