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

// prefetched returns how many items one prefetch serves: a power of two that fills two cache
// lines or more of the widest stream.
func (e *emitter) prefetched() int {
	const leastItems, bytes = 16, 128
	widest := slices.MaxFunc(e.streams, func(a, b *stream) int { return a.field.ElemSize - b.field.ElemSize }).field.ElemSize
	items := leastItems
	for items*max(widest, 1) < bytes {
		items *= 2
	}
	return items
}

// prefetch asks for the foremost streams' memory before it is needed, which the
// hardware does too late to saturate the bus from one core. Many streams look
// less far ahead, lest they push each other out of the cache.
func (e *emitter) prefetch() {
	const fewPlanes, fewStreams, far, near = 6, 12, 4096, 1024 // the last two in bytes
	foremost := slices.DeleteFunc(slices.Clone(e.streams), func(s *stream) bool {
		staysInRow := e.kernel.Dims > 1 && !slices.ContainsFunc(s.index, e.changesWithRows)
		return staysInRow || slices.ContainsFunc(e.streams, func(other *stream) bool { return e.comesAfter(s, other) })
	})
	if len(foremost) > fewPlanes { // those behind have been fetched before, and asking again takes longer than it saves
		foremost = slices.DeleteFunc(foremost, func(s *stream) bool {
			return slices.ContainsFunc(e.streams, func(other *stream) bool { return other.field == s.field && isPlanesAhead(other, s) })
		})
	}
	distance := far
	if len(foremost) > fewStreams {
		distance = near
	}
	for _, s := range foremost {
		ahead := fmt.Sprint(distance)
		if slices.ContainsFunc(s.index, mayRepeat) {
			ahead = unlessSmall(s.field, distance)
		}
		e.line("prefetch(%s + t * %ss + %s, %d, %d);", s.first(), s.name, ahead, e.prefetched(), s.spacing)
	}
}

// mayRepeat reports whether an index may go round and round a small table, however large the range is.
func mayRepeat(index *ir.Value) bool {
	inner, _ := unmoved(index)
	_, affine := ir.AffineOf(inner)
	return !affine || index.Op == ir.Wrap
}

// unlessSmall returns the C of a distance to prefetch at, which is 0 in a small buffer. There may
// be no memory beyond that, and the processor is slow to find out.
func unlessSmall(f *ir.Field, distance int) string {
	const small = 1 << 18 // bytes
	return fmt.Sprintf("(%s.extent * %[1]s.stride * %d > %d ? %d : 0)", axisOf(f, 0), f.ElemSize, small, distance)
}

func (e *emitter) changesWithRows(index *ir.Value) bool {
	inner, _, _ := e.folded(index)
	return dependsOn(inner, 0, e.rowAxis)
}

// isPlanesAhead reports whether two streams of a 3D range follow its first axis, and a is further on.
func isPlanesAhead(a, b *stream) bool {
	first, _ := unmoved(a.index[0])
	second, _ := unmoved(b.index[0])
	x, okX := ir.AffineOf(first)
	y, okY := ir.AffineOf(second)
	return len(a.index) == 3 && okX && okY && x.Factors == [3]int64{1} && y.Factors == x.Factors && x.Const > y.Const
}

// comesAfter reports whether s comes to elements that another has had a few items or
// rows before, and so finds them in the cache.
func (e *emitter) comesAfter(s, other *stream) bool {
	const few = 4
	if s.row != "" && s.row == other.row {
		return s.column < other.column
	}
	if s.field != other.field || len(s.index) != len(other.index) {
		return false
	}
	var lag int64 // on the first axis where there is one
	for axis := range s.index {
		mine, _ := unmoved(s.index[axis])
		theirs, _ := unmoved(other.index[axis])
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
