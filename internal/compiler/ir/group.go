package ir

// A Group is the shape of a work group. In a kernel that has one, the body is the
// work of a whole group, and the Loops with Items set are that of its items.
//
// Such a loop has constant bounds, and covers either all items or just the first.
// They run in no order, and all end before what follows begins. No item loop is
// inside another, and no Break leaves one.
//
// Outside item loops there is no Store, Accumulate or atomic operation, and only
// Local variables are Set, which no item loop then sets. So every thread of a GPU
// may run that code for itself.
type Group struct{ Rows, Columns int }

// Size returns the number of items, which is 0 for a kernel without groups.
func (g Group) Size() int { return g.Rows * g.Columns }

// Len returns the rows for axis 0, and the columns for axis 1.
func (g Group) Len(axis int) int { return [...]int{g.Rows, g.Columns}[axis] }

// Atomic reports whether op changes a variable.
func (op Op) Atomic() bool { return op >= AtomicAdd && op <= AtomicMax }

// ItemLoop returns a statement if it is a loop over a group's items, or else nil.
func ItemLoop(s Stmt) *Loop {
	if loop, ok := s.(*Loop); ok && loop.Items {
		return loop
	}
	return nil
}
