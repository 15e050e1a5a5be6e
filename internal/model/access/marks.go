package access

import (
	"fmt"
	"iter"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/storage"
)

// Marks says, in a checked run, which elements of a buffer have never been set, of
// those that one rank touches in one task.
type Marks struct {
	// Ready is closed once the marks that earlier tasks have left are in place.
	Ready chan struct{}

	box   grid.Box
	unset []bool
}

// NewMarks returns marks with room for the elements of a box. All count as set.
func NewMarks(box grid.Box) *Marks {
	return &Marks{Ready: make(chan struct{}), box: box, unset: make([]bool, box.Count())}
}

// at returns the mark of an element, or nil if there is no room for it.
func (m *Marks) at(index [3]int) *bool {
	offset := 0
	for d, i := range index {
		if i < m.box.Lo(d) || i >= m.box.Hi(d) {
			return nil
		}
		offset = offset*m.box.Len(d) + i - m.box.Lo(d)
	}
	return &m.unset[offset]
}

// Unset reports whether an element has never been set.
func (m *Marks) Unset(index [3]int) bool {
	mark := m.at(index)
	return mark != nil && *mark
}

// Mark notes whether an element has been set.
func (m *Marks) Mark(index [3]int, set bool) {
	if mark := m.at(index); mark != nil && *mark == set {
		*mark = !set
	}
}

// Note marks a write, and returns the error for a read of an element that was never set.
func (m *Marks) Note(b *storage.Buffer, index [3]int, write bool) error {
	if write {
		m.Mark(index, true)
	} else if m.Unset(index) {
		return NeverSet(b, index)
	}
	return nil
}

// NeverSet describes a read of an element that every Write has left out.
func NeverSet(b *storage.Buffer, index [3]int) error {
	return fmt.Errorf("it reads element %v of %s, which no task has set; set it, or make the buffer with Zeros if 0 is what you mean", index[:b.Bounds.Dims()], b)
}

// LeftOut describes an element that an Overwrite has not set.
func LeftOut(field string, b *storage.Buffer, index [3]int) error {
	return fmt.Errorf("field %s: Overwrite promises to set its whole region, and element %v of %s is left out, so its value is lost; use Write, which keeps it",
		field, index[:b.Bounds.Dims()], b)
}

// Elements yields the indices of a region.
func Elements(r grid.Region) iter.Seq[[3]int] {
	return func(yield func([3]int) bool) {
		for b := range r.Boxes() {
			for i := b.Lo(0); i < b.Hi(0); i++ {
				for j := b.Lo(1); j < b.Hi(1); j++ {
					for k := b.Lo(2); k < b.Hi(2); k++ {
						if !yield([3]int{i, j, k}) {
							return
						}
					}
				}
			}
		}
	}
}
