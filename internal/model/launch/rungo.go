package launch

import (
	"slices"
	"unsafe"

	"github.com/celerity-go/celerity/internal/model/access"
)

// ReadsOwnWrites reports whether an accessor of the launch has an Owner. Vector
// code cannot serve that, since each lane would read from a place of its own.
func (l *Launch) ReadsOwnWrites() bool {
	return slices.ContainsFunc(l.Checks, func(c access.Check) bool { return c.Owner != 0 })
}

// RunGo runs some of the launch's items as Go, on a bound copy of its Args, and
// makes the launch's checks. While there are any, it keeps the current item in *at.
func (l *Launch) RunGo(bound unsafe.Pointer, items Items, at *[3]int) {
	if l.Checks == nil {
		l.Kernel.RunGo(bound, items)
		return
	}
	l.Follow(bound, at)
	for at[0] = items.Lo[0]; at[0] < items.Hi[0]; at[0] += items.Step[0] {
		for at[1] = items.Lo[1]; at[1] < items.Hi[1]; at[1] += items.Step[1] {
			for at[2] = items.Lo[2]; at[2] < items.Hi[2]; at[2] += items.Step[2] {
				l.Kernel.RunGo(bound, Single(*at))
			}
		}
	}
}

// Follow has the accessors of a bound copy make the launch's checks for the item in *at.
func (l *Launch) Follow(bound unsafe.Pointer, at *[3]int) {
	for i := range l.Views {
		a := l.Kernel.Accessor(bound, i)
		a.Field, a.Item = int32(i), at
		if l.Checks == nil {
			continue
		}
		c := &l.Checks[i]
		a.Examined, a.Rule = c.Unproved != 0 || c.Owner != 0, c.Rule
		if c.Owner != 0 {
			a.Owner = l.Kernel.Accessor(bound, c.Owner-1)
		}
	}
}

// Single returns one item.
func Single(item [3]int) Items {
	return Items{Lo: item, Hi: [3]int{item[0] + 1, item[1] + 1, item[2] + 1}, Step: [3]int{1, 1, 1}}
}

// InOrder reports whether the items must run one after another, in row-major order.
func (l *Launch) InOrder() bool {
	return slices.ContainsFunc(l.Checks, func(c access.Check) bool { return c.InOrder })
}
