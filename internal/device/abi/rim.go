package abi

import (
	"slices"
	"unsafe"

	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/launch"
)

// Generated C is much faster where it need not test its accesses. So if only the rim of the range
// needs some tests, the arguments are packed twice, and the items inside it get the second copy.

// hasInner is the flag of a block that has such a copy. The C does not look at it.
const hasInner = 1 << 7

// appendInner appends, if the launch has a rim, a copy of its block without the tests of the
// rim, and then the items that the copy is for.
func (c *code) appendInner(block []byte, l *launch.Launch) []byte {
	i := slices.IndexFunc(l.Checks, func(c access.Check) bool { return c.OnRim != 0 })
	if i < 0 || c.Groups {
		return block
	}
	size, table := len(block), c.recordAt()+int(unsafe.Sizeof(launch.FaultRecord{}))
	block = append(block, block...)
	block[c.recordAt()-1] |= hasInner
	for field, check := range l.Checks {
		at := size + table + 8*field
		appendWords(block[at:at], int(check.Unproved&^check.OnRim))
	}
	inner := l.Checks[i].Inner
	for axis := range 3 {
		if axis < inner.Dims() {
			block = appendWords(block, inner.Lo(axis), inner.Hi(axis))
		} else {
			block = appendWords(block, l.Items.Lo[axis], l.Items.Hi[axis])
		}
	}
	return block
}

// runRimApart cuts the rim off some items, one axis after another. Their step is 1.
func (c *code) runRimApart(block []byte, items launch.Items) error {
	size := (len(block) - 3*2*8) / 2
	for axis, inner := range (*[3][2]int)(unsafe.Pointer(&block[2*size])) {
		before, after := items, items
		items.Lo[axis] = min(max(inner[0], items.Lo[axis]), items.Hi[axis])
		items.Hi[axis] = max(min(inner[1], items.Hi[axis]), items.Lo[axis])
		before.Hi[axis], after.Lo[axis] = items.Lo[axis], items.Hi[axis]
		for _, rim := range [...]launch.Items{before, after} {
			if rim.Count() == 0 {
				continue
			}
			if err := c.run(block, &rim); err != nil {
				return err
			}
		}
	}
	if items.Count() == 0 {
		return nil
	}
	return c.run(block[size:], &items)
}
