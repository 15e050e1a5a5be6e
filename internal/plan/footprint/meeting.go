package footprint

import (
	"math/bits"
	"slices"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/device/abi"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/plan/task"
)

// A meeting is an item that touches an element, and another item that writes it.
type meeting struct {
	item, writer [3]int
	element
	surely bool // or else only if conditions on data allow it
}

// keepApart reports whether two different items never meet at an element, one by each access.
func (s *Study) keepApart(a, b *abi.Access) bool {
	return s.keepApartIn([2]grid.Box{s.split.Range, s.split.Range}, a, b)
}

// keepApartIn is keepApart for an item from each of two boxes.
func (s *Study) keepApartIn(items [2]grid.Box, a, b *abi.Access) bool {
	p := &s.prover
	return p.refutes(func() {
		p.anyItem(0, items[0], s.split.Step)
		p.anyItem(1, items[1], s.split.Step)
		s.assumeMeeting(a, b, 1, func() {
			x, y := &p.items[0], &p.items[1]
			p.requireAny(-1, p.excess(x[0], y[0]), p.excess(y[0], x[0]), p.excess(x[1], y[1]), p.excess(y[1], x[1]), p.excess(x[2], y[2]), p.excess(y[2], x[2]))
		})
	})
}

// assumeMeeting assumes that the access a in frame 0 and b in another have the same
// element, and what else the caller adds.
func (s *Study) assumeMeeting(a, b *abi.Access, f frame, more func()) {
	p, varying := &s.prover, itemBits|s.code.sourcesOf(a.Index).varying|s.code.sourcesOf(b.Index).varying
	first, second := p.assumeMade(0, a, varying), p.assumeMade(f, b, varying)
	for d := range a.Index {
		p.requireZero(p.plus(p.value(0, a.Index[d]), -1, p.value(f, b.Index[d])))
	}
	more()
	p.resume(first)
	p.resume(second)
}

// searchMeeting halves the range of either item in turn, and drops each half in which
// they are proved to keep apart. For linear indices that leads straight to a meeting,
// wherever in the range it lies. For others, such as i^bit, it tries the first items.
//
// A sorting network has many values, and no meeting. So where the program has asked for
// the sharing, the searches for a kernel stop once they have taken some milliseconds.
func (s *Study) searchMeeting(r rivalry) (m meeting, found bool) {
	const detours, patience = 32, 600
	a, store, budget := r.other, r.store, detours+4*bits.Len(uint(s.split.Range.Count()))
	if r.sharing != undeclared {
		if s.code.searched > patience {
			return m, false
		}
		defer func(before int) { s.code.searched += before - budget }(budget)
	}
	var search func(items [2]grid.Box) bool
	search = func(items [2]grid.Box) bool {
		budget--
		if budget < 0 || s.keepApartIn(items, a, store) {
			return false
		}
		for side, box := range items {
			if halves, ok := s.halve(box); ok {
				return slices.ContainsFunc(halves[:], func(half grid.Box) bool {
					items[side] = half
					return search(items)
				})
			}
		}
		m, found = s.meetingOf(firstItem(items[0]), firstItem(items[1]), a, store)
		return found
	}
	search([2]grid.Box{s.split.Range, s.split.Range})
	return m, found
}

// halve cuts the first axis that has several items.
func (s *Study) halve(items grid.Box) (halves [2]grid.Box, ok bool) {
	for axis := range items.Dims() {
		if step := s.split.Step[axis]; items.Len(axis) > step {
			middle := items.Lo(axis) + (items.Len(axis)+step-1)/step/2*step
			return [2]grid.Box{items.With(axis, items.Lo(axis), middle), items.With(axis, middle, items.Hi(axis))}, true
		}
	}
	return halves, false
}

func firstItem(b grid.Box) [3]int { return [3]int{b.Lo(0), b.Lo(1), b.Lo(2)} }

// meetingOf tries two items in some turns of their loops.
func (s *Study) meetingOf(item, writer [3]int, a, store *abi.Access) (meeting, bool) {
	p := &s.prover
	for _, turn := range turnsOf(a) {
		p.pin(item, turn)
		surelyTouches, touches := p.made(a)
		touched := p.element(a)
		for _, turn := range turnsOf(store) {
			p.pin(writer, turn)
			surelyWrites, writes := p.made(store)
			if item != writer && touches && writes && touched.exact() && touched == p.element(store) {
				return meeting{item, writer, touched, surelyTouches && surelyWrites}, true
			}
		}
	}
	return meeting{}, false
}

// race describes a meeting at an access.
func (s *Study) race(t *task.Task, a *abi.Access, m meeting, advice string) error {
	field, dims, verb := s.code.fieldOf(a), s.split.Range.Dims(), access.Verb(a.Writes)
	if !m.surely {
		verb = "perhaps " + verb
	}
	return t.Errorf(field, "at %s: item %v %s element %s of %s, which item %v of the same task writes; items run in no order, so %s",
		s.code.Sites[a.Site].Line, m.item[:dims], verb, m.format(len(a.Index)), t.Accesses[field].Buffer, m.writer[:dims], advice)
}
