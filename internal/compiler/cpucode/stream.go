package cpucode

import (
	"fmt"
	"slices"
	"strings"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// A stream is an element whose address moves evenly over a patch: a run of items
// in each row of a band of rows. It is worked out once for the patch, with all
// clamping, wrapping and gaps, and the patch is cut short where that would stop
// being true.
type stream struct {
	field  *ir.Field
	index  []*ir.Value
	name   string // of its address at the start of the run, or of its leader's
	start  string
	stride string  // in bytes, for a step of 1
	pitch  string  // in bytes, from row to row; empty if it stays
	fringe *fringe // or nil
	stores bool
	// spacing is the stride, if only the buffer's last index moves, and else 0.
	spacing int
	// transposed is set if the run goes down a column, and the next row takes the next column.
	transposed bool

	// Streams that go along one row, a constant distance apart, share the address of the first.
	row    string // is the same for all of those
	column int64  // the constant in the last index
	last   string // the name of the last index's term
	leader *stream
}

// first returns the address at the start of the run.
func (s *stream) first() string {
	if s.leader == nil {
		return s.name
	}
	return fmt.Sprintf("(%s + %d * (%s - %s))", s.name, s.field.ElemSize, s.last, s.leader.last)
}

// current returns the address for the item t, in any copy of the body.
func (s *stream) current() string {
	first := s.name
	if s.leader != nil {
		first = fmt.Sprintf("(plain ? %s + %d : %s)", s.name, int64(s.field.ElemSize)*(s.column-s.leader.column), s.first())
	}
	return fmt.Sprintf("%s + t * step * %ss", first, s.name)
}

// A term is the part of a stream's offset that one index contributes.
type term struct {
	name, value string
	inRun       bool // it is worked out for each run, and else for each band
	endsBand    bool // it holds for one row only
	mixed       bool // it is worked out for each run, and depends on another axis too
	side        side // of its fringe, if it has one
}

const maxSlope = 1 << 16

// isOfItem reports whether a value follows from the item's indices and the kernel's fields, with
// nothing from memory or from a variable.
func isOfItem(v *ir.Value, depth int) bool {
	const maxDepth = 8
	if v.Free() {
		return true
	}
	return depth <= maxDepth && v.Harmless() && v.Op != ir.Get && v.Op != ir.Counter && v.Op != ir.Near &&
		!slices.ContainsFunc(v.Args, func(arg *ir.Value) bool { return !isOfItem(arg, depth+1) })
}

// atRunStart spells out a value that isOfItem for the first item of a patch.
func (e *emitter) atRunStart(v *ir.Value) string {
	switch {
	case v.Op == ir.Index && v.Axis == e.rowAxis:
		return "start"
	case v.Free():
		return e.scalar(v)
	case v.Op == ir.Quotient:
		return e.quotient(v)
	}
	return fmt.Sprintf("(%s)(%s)", held(v.Type), scalarOp(v, apply(e.atRunStart, v.Args)))
}

// slopeOf returns how much a value grows with the item's index on an axis, if that
// is a constant and not negative.
func slopeOf(v *ir.Value, axis int) (slope int64, ok bool) {
	if !isOfItem(v, 0) {
		return 0, false
	}
	if v.Op == ir.Index && v.Axis == axis {
		return 1, true
	}
	var slopes [3]int64
	for i, arg := range v.Args {
		slopes[i], ok = slopeOf(arg, axis)
		if !ok {
			return 0, false
		}
	}
	switch {
	case slopes == [3]int64{}, v.Op == ir.Quotient:
	case v.Op == ir.Add:
		slope = slopes[0] + slopes[1]
	case v.Op == ir.Sub && slopes[1] == 0:
		slope = slopes[0]
	case v.Op == ir.Mul && v.Args[1].Op == ir.Const && v.Args[1].Bits > 0 && v.Args[1].Bits < maxSlope:
		slope = slopes[0] * int64(v.Args[1].Bits)
	default:
		return 0, false
	}
	return slope, slope < maxSlope
}

// dependsOn reports whether a value may change with anything but the fields, or with the item's
// index on the axes [from, to).
func dependsOn(v *ir.Value, from, to int) bool {
	for axis := from; axis < to; axis++ {
		if slope, even := slopeOf(v, axis); !even || slope > 0 {
			return true
		}
	}
	return false
}

// stream returns the stream of an access, or nil if it is not one.
func (e *emitter) stream(f *ir.Field, index []*ir.Value) *stream {
	if len(index) > f.Dims {
		return nil
	}
	starts, slopes, moving := make([]string, len(index)), make([]int64, len(index)), 0
	for a, i := range index {
		inner, _, _ := e.folded(i)
		slope, ok := slopeOf(inner, e.rowAxis)
		if !ok {
			return nil
		}
		starts[a], slopes[a] = e.atRunStart(inner), slope
		if slopes[a] > 0 {
			moving++
		}
	}
	if moving == 0 {
		return nil
	}

	s := &stream{field: f, index: index, name: fmt.Sprint("a", len(e.streams))}
	if moving == 1 {
		s.spacing = int(slopes[len(index)-1]) * f.ElemSize
	}
	var offsets, strides, pitches []string
	for a, i := range index {
		inner, along, how := e.folded(i)
		axis := axisOf(f, a)
		bytes := func(slope int64) string { return fmt.Sprintf("%d * %s.stride", slope*int64(f.ElemSize), axis) }
		down, evenDown := slopeOf(inner, e.rowAxis-1)
		t := term{inRun: slopes[a] > 0, endsBand: !evenDown || down > 0 && slopes[a] > 0}
		switch {
		case t.inRun:
			t.value = fmt.Sprintf("%s(%s, %s, %s, %d * stride, &n)", along, axis, how, starts[a], slopes[a])
			strides = append(strides, bytes(slopes[a]))
			t.mixed = dependsOn(inner, 0, e.rowAxis)
			if moving == 1 && (!e.single || e.inFringeCopy()) {
				t.side = sideOf(i)
			}
		case down > 0 && evenDown:
			t.value = fmt.Sprintf("%s(%s, %s, %s, %d * row_step, &rows)", along, axis, how, starts[a], down)
			pitches = append(pitches, bytes(down))
		case inner != i:
			t.value = fmt.Sprintf("%s(%s, %s, %s, 1, &(u64){1})", along, axis, how, starts[a])
		default:
			t.value = fmt.Sprintf("offset(%s, 1, %s)", axis, starts[a])
		}
		known := e.term(t)
		offsets = append(offsets, known.name)
		if known.side != "" {
			s.fringe = &fringe{known, how, s}
		}
	}
	s.transposed = s.spacing == 0 && slopes[len(index)-1] == 0 && e.movesWithRows(index[len(index)-1])
	s.start, s.stride, s.pitch = address(f, offsets), strings.Join(strides, " + "), strings.Join(pitches, " + ")
	if i := slices.IndexFunc(e.streams, func(other *stream) bool { return other.start == s.start }); i >= 0 {
		return e.streams[i]
	}
	if s.spacing > 0 {
		e.findLeader(s, offsets)
	}
	e.streams = append(e.streams, s)
	return s
}

// folded is unmoved for a stream, which also follows an index that the kernel wraps by itself,
// as in (i+1) % n. It returns the function of the prelude that does so, and its second argument.
func (e *emitter) folded(index *ir.Value) (inner *ir.Value, along, how string) {
	if isWrappedByHand(index) && !dependsOn(index.Args[1], 0, e.kernel.Dims) {
		return index.Args[0], "along_rem", e.atRunStart(index.Args[1])
	}
	inner, how = unmoved(index)
	return inner, "along", how
}

func isWrappedByHand(index *ir.Value) bool {
	return index.Op == ir.Rem && index.Args[0].Op == ir.Add && isLongPeriod(index.Args[1])
}

// findLeader lets a stream along the buffer's last axis share the address of an earlier one.
func (e *emitter) findLeader(s *stream, offsets []string) {
	last := len(offsets) - 1
	s.row, s.last = address(s.field, offsets[:last]), offsets[last]
	var add func(v *ir.Value)
	add = func(v *ir.Value) {
		switch {
		case v.Op == ir.Const && -maxSlope < int64(v.Bits) && int64(v.Bits) < maxSlope:
			s.column += int64(v.Bits)
		case v.Op == ir.Add:
			add(v.Args[0])
			add(v.Args[1])
		default:
			s.row += " " + e.atRunStart(v)
		}
	}
	inner, _, _ := e.folded(s.index[last])
	add(inner)
	if i := slices.IndexFunc(e.streams, func(other *stream) bool { return other.row == s.row }); i >= 0 {
		s.leader, s.name = e.streams[i], e.streams[i].name
	}
}

func (e *emitter) movesWithRows(index *ir.Value) bool {
	inner, _, _ := e.folded(index)
	slope, even := slopeOf(inner, e.rowAxis-1)
	return even && slope > 0
}

// term returns the one term with a value, so that streams share it.
func (e *emitter) term(t term) *term {
	if i := slices.IndexFunc(e.terms, func(other *term) bool { return other.value == t.value && other.side == t.side }); i >= 0 {
		return e.terms[i]
	}
	t.name = fmt.Sprint("o", len(e.terms))
	e.terms = append(e.terms, &t)
	return &t
}
