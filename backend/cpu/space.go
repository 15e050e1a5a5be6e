package cpu

import "github.com/celerity-go/celerity/internal/model/launch"

// vectorItems is a multiple of every vector loop's width, unrolled.
const vectorItems = 64

// A space numbers a box of items from 0, in row-major order, so that a share of
// the work is just a range of numbers.
type space struct {
	items launch.Items
	lens  [3]int
	count int
	row   int // the length of the last axis that is longer than 1
}

func newSpace(items launch.Items) space {
	s := space{items: items, count: 1, row: 1}
	for axis := range s.lens {
		n := items.Len(axis)
		s.lens[axis] = n
		s.count *= n
		if n > 1 {
			s.row = n
		}
	}
	return s
}

// boundary returns where part i of n begins: at the start of a row, or else of
// a vector, unless that would make the parts very unequal.
func (s *space) boundary(i, n int) int {
	share := s.count / n
	at := i*share + min(i, s.count%n)
	switch {
	case share >= 4*s.row:
		return at - at%s.row
	case share >= 2*vectorItems:
		return at - at%s.row%vectorItems
	}
	return at
}

// cut returns the end of a slice of about want items: whole rows, or whole
// vectors of one row. It is after from, and not after limit.
func (s *space) cut(from, want, limit int) int {
	switch {
	case want >= limit-from:
		return limit
	case want >= s.row:
		return (from + want) / s.row * s.row
	case want > vectorItems:
		want -= want % vectorItems
	}
	return min(from+want, (from/s.row+1)*s.row)
}

// box returns the largest box of items that begins at from and ends by to, and
// the number after its last.
func (s *space) box(from, to int) (launch.Items, int) {
	if to-from == s.count {
		return s.items, to
	}
	box, whole := s.items, false
	sizes := [3]int{s.lens[1] * s.lens[2], s.lens[2], 1}
	next := from
	for axis := 0; !whole; axis++ {
		size := sizes[axis]
		first, n := from/size%s.lens[axis], 1
		whole = from%size == 0 && to-from >= size
		if whole {
			n = min((to-from)/size, s.lens[axis]-first)
			next += n * size
		}
		box.Lo[axis] += first * box.Step[axis]
		box.Hi[axis] = box.Lo[axis] + (n-1)*box.Step[axis] + 1
	}
	return box, next
}
