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
	name   string // of its address at the start of the run
	start  string
	stride string // in bytes, for a step of 1
	pitch  string // in bytes, from row to row; empty if it stays
	fringe string // the last arguments of load_fringed, if it has one
	stores bool
	// spacing is the stride, if only the buffer's last index moves, and else 0.
	spacing int
}

// A term is the part of a stream's offset that one index contributes.
type term struct {
	name, value string
	inRun       bool // it is worked out for each run, and else for each band
	endsBand    bool // it holds for one row only
	mixed       bool // it is worked out for each run, and depends on another axis too
	side        side // of its fringe, if it has one
}

// A side is the end of a run that has a fringe: items whose index is clamped or
// wrapped there. They stay in the run and are loaded apart, so that a stencil's
// row is one run of whole, aligned vectors.
type side string

const low, high side = "low", "high"

const maxSlope = 1 << 16

// atRunStart spells out a value for the first item of a patch, if it needs nothing
// from memory or from a variable.
func (e *emitter) atRunStart(v *ir.Value, depth int) (expression string, ok bool) {
	const maxDepth = 8
	switch {
	case v.Op == ir.Index && v.Axis == e.laneAxis:
		return "start", true
	case v.Free():
		return e.scalar(v), true
	case depth > maxDepth || !v.Harmless() || v.Op == ir.Get || v.Op == ir.Counter || v.Op == ir.Near:
		return "", false
	}
	args := make([]string, len(v.Args))
	for i, arg := range v.Args {
		args[i], ok = e.atRunStart(arg, depth+1)
		if !ok {
			return "", false
		}
	}
	return fmt.Sprintf("(%s)(%s)", held(v.Type), scalarOp(v, args)), true
}

// slopeOf returns how much a value grows with the item's index on an axis, if that
// is a constant and not negative. The value is one that atRunStart accepts.
func slopeOf(v *ir.Value, axis int) (slope int64, ok bool) {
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
	case slopes == [3]int64{}:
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

// stream returns the stream of an access, or nil if it is not one.
func (e *emitter) stream(f *ir.Field, index []*ir.Value) *stream {
	if len(index) > f.Dims {
		return nil
	}
	starts, slopes, moving := make([]string, len(index)), make([]int64, len(index)), 0
	for a, i := range index {
		inner, _ := unmoved(i)
		ok := false
		starts[a], ok = e.atRunStart(inner, 0)
		if ok {
			slopes[a], ok = slopeOf(inner, e.laneAxis)
		}
		if !ok {
			return nil
		}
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
		inner, how := unmoved(i)
		axis := axisOf(f, a)
		bytes := func(slope int64) string { return fmt.Sprintf("%d * %s.stride", slope*int64(f.ElemSize), axis) }
		down, evenDown := slopeOf(inner, e.laneAxis-1)
		t := term{inRun: slopes[a] > 0, endsBand: !evenDown || down > 0 && slopes[a] > 0}
		switch {
		case t.inRun:
			t.value = fmt.Sprintf("along(%s, %s, %s, %d * stride, &n)", axis, how, starts[a], slopes[a])
			strides = append(strides, bytes(slopes[a]))
			for other := range e.laneAxis {
				slope, even := slopeOf(inner, other)
				t.mixed = t.mixed || !even || slope > 0
			}
			if moving == 1 {
				t.side = sideOf(i)
			}
		case down > 0 && evenDown:
			t.value = fmt.Sprintf("along(%s, %s, %s, %d * row_step, &rows)", axis, how, starts[a], down)
			pitches = append(pitches, bytes(down))
		case inner != i:
			t.value = fmt.Sprintf("offset(%s, 1, %s)", axis, scalarOp(i, starts[a:a+1]))
		default:
			t.value = fmt.Sprintf("offset(%s, 1, %s)", axis, starts[a])
		}
		known := e.term(t)
		offsets = append(offsets, known.name)
		if known.side != "" {
			s.fringe = known.fringeArguments(s, how)
		}
	}
	s.start, s.stride, s.pitch = address(f, offsets), strings.Join(strides, " + "), strings.Join(pitches, " + ")
	if i := slices.IndexFunc(e.streams, func(other *stream) bool { return other.start == s.start }); i >= 0 {
		return e.streams[i]
	}
	e.streams = append(e.streams, s)
	return s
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

// sideOf returns the end of its axis that an index is expected to pass.
func sideOf(index *ir.Value) side {
	inner, _ := unmoved(index)
	switch form, ok := ir.AffineOf(inner); {
	case !ok || inner == index || form.Const == 0 || form.Const <= -maxSlope || form.Const >= maxSlope:
		return ""
	case form.Const < 0:
		return low
	}
	return high
}

func (t *term) fringeArguments(s *stream, how string) string {
	own, lanes := "HEAD", fmt.Sprintf("lanes_below(%sf.at - t)", t.name)
	if t.side == high {
		own, lanes = "TAIL", "~"+lanes
	}
	shift := fmt.Sprintf("%d * %sf.shift", s.field.ElemSize, t.name)
	if how == "CLAMP" {
		shift += fmt.Sprintf(" - t * step * %ss", s.name)
	}
	return fmt.Sprintf("plain && copy != %s, %s, plain ? %sm : %s, %s", own, how, t.name, lanes, shift)
}
