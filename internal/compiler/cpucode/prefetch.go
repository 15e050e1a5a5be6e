package cpucode

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// isLarge returns the condition under which the streams outgrow a core's share of
// the caches. It takes their buffers to be all of the first one's size.
func (e *emitter) isLarge() string {
	const uncached = 2 << 20 // bytes, in each of two buffers
	fields := map[*ir.Field]bool{}
	for _, s := range e.streams {
		fields[s.field] = true
	}
	f := e.streams[0].field
	return fmt.Sprintf("%s.extent * %[1]s.stride >= %d", axisOf(f, 0), uncached/max(len(fields)/2, 1)/f.ElemSize)
}

// prefetch asks for the leading streams' memory before it is needed, which the
// hardware does too late to saturate the bus from one core. Many streams look
// less far ahead, lest they push each other out of the cache.
func (e *emitter) prefetch() {
	const fewPlanes, fewStreams, far, near = 6, 12, 4096, 1024 // the last two in bytes
	leaders := slices.DeleteFunc(slices.Clone(e.streams), func(s *stream) bool {
		return slices.ContainsFunc(e.streams, func(other *stream) bool { return e.comesAfter(s, other) })
	})
	if len(leaders) > fewPlanes { // those behind have been fetched before, and asking again takes longer than it saves
		leaders = slices.DeleteFunc(leaders, func(s *stream) bool {
			return slices.ContainsFunc(e.streams, func(other *stream) bool { return other.field == s.field && isPlanesAhead(other, s) })
		})
	}
	ahead := far
	if len(leaders) > fewStreams {
		ahead = near
	}
	for _, s := range leaders {
		e.line("prefetch(%s + t * %ss + %d, %d);", s.first(), s.name, ahead, s.spacing)
	}
}

// isPlanesAhead reports whether two streams of a 3D range follow its first axis, and a is further on.
func isPlanesAhead(a, b *stream) bool {
	first, _ := unmoved(a.index[0])
	second, _ := unmoved(b.index[0])
	x, okX := ir.AffineOf(first)
	y, okY := ir.AffineOf(second)
	return len(a.index) == 3 && okX && okY && x.Factors == [3]int64{1} && y.Factors == x.Factors && x.Const > y.Const
}

// comesAfter reports whether s comes to elements that leader has had a few items or
// rows before, and so finds them in the cache.
func (e *emitter) comesAfter(s, leader *stream) bool {
	const few = 4
	if s.row != "" && s.row == leader.row {
		return s.column < leader.column
	}
	if s.field != leader.field || len(s.index) != len(leader.index) {
		return false
	}
	var lag int64 // on the first axis where there is one
	for axis := range s.index {
		mine, _ := unmoved(s.index[axis])
		theirs, _ := unmoved(leader.index[axis])
		a, okA := ir.AffineOf(mine)
		b, okB := ir.AffineOf(theirs)
		if !okA || !okB || a.Factors != b.Factors {
			return false
		}
		passes := a.Factors[e.rowAxis] == 1 || e.rowAxis > 0 && a.Factors[e.rowAxis-1] == 1
		if d := b.Const - a.Const; d == 0 || passes && -few <= d && d <= few {
			lag = cmp.Or(lag, d)
		} else {
			return false
		}
	}
	return lag > 0
}
