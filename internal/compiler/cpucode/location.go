package cpucode

import (
	"fmt"
	"slices"
	"strings"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// viewOf returns the name of a field's view, which must not hide a float type.
func viewOf(f *ir.Field) string {
	name := fmt.Sprint("f", f.Index)
	if name == ir.F32.String() || name == ir.F64.String() {
		name += "_"
	}
	return name
}

func axisOf(f *ir.Field, axis int) string { return fmt.Sprintf("%s.axes[%d]", viewOf(f), axis) }

// unmoved strips the Clamp or Wrap from an index.
func unmoved(index *ir.Value) (inner *ir.Value, how string) {
	if index.Op == ir.Clamp || index.Op == ir.Wrap {
		return index.Args[0], strings.ToUpper(index.Op.String())
	}
	return index, "PLAIN"
}

func address(f *ir.Field, offsets []string) string {
	if len(offsets) == 0 {
		return viewOf(f) + ".data"
	}
	return fmt.Sprintf("%s.data + %d * (%s)", viewOf(f), f.ElemSize, strings.Join(offsets, " + "))
}

// A location says where the lanes' elements lie: at base + lane·stride if even
// holds, and otherwise at origin + offsets. Either half may be missing, and
// without a stride all lanes have the same element.
type location struct {
	base, stride, even string
	origin, offsets    string
	fringe             *fringe // see stream
	spacing            int     // see stream
	across             bool    // the lanes lie in different rows of the buffer
	// phase is set if the elements at base serve two lanes each. It is the C of a number
	// that is odd if the first one serves only the first lane.
	phase string
}

func (e *emitter) locate(f *ir.Field, index []*ir.Value) location {
	if s := e.stream(f, index); s != nil {
		return location{base: s.current(), stride: "step * " + s.name + "s", fringe: s.fringe, spacing: s.spacing, across: s.spacing == 0}
	}
	index, inside := f.Split(index)
	if inside == nil {
		return e.locateElement(f, index, true)
	}
	at := e.locateElement(f, index, false)
	switch {
	case e.shape(inside) != uniform && at.offsets == "":
		return location{origin: at.base, offsets: e.vector(inside)}
	case e.shape(inside) != uniform:
		at.offsets = fmt.Sprintf("add_u64(%s, %s)", at.offsets, e.vector(inside))
	case at.offsets == "":
		at.base += " + " + e.scalar(inside)
	default:
		at.origin += " + " + e.scalar(inside)
	}
	return at
}

// locateElement gives a location a stride only if regular is set.
func (e *emitter) locateElement(f *ir.Field, index []*ir.Value, regular bool) (at location) {
	var fixed, nearby, firsts, strides, evens []string
	offsets := ""
	for a, i := range index {
		gaps := e.gaps(f, a)
		axis := axisOf(f, a) + ", " + gaps
		if e.shape(i) == uniform {
			fixed = append(fixed, fmt.Sprintf("offset(%s, %s)", axis, e.scalar(i)))
			continue
		}
		term := fmt.Sprintf("offsets(%s, %s)", axis, e.vector(i))
		if i.Op == ir.Add && e.shape(i.Args[1]) == uniform {
			// The neighbours of an index from data share its offsets, unless a gap may lie between.
			term = fmt.Sprintf("offsets(%s, %s ? %s : %s)", axis, gaps, e.vector(i), e.vector(i.Args[0]))
			nearby = append(nearby, fmt.Sprintf("(%s ? 0 : %s * %s.stride)", gaps, e.scalar(i.Args[1]), axisOf(f, a)))
		}
		if offsets != "" {
			term = fmt.Sprintf("add_u64(%s, %s)", offsets, term)
		}
		offsets = term
		inner, how := unmoved(i)
		var first, step string
		switch whole, added := e.halved(inner); {
		case e.shape(inner) == linear:
			first, step = e.scalar(inner), e.step(inner)
		case whole != nil && len(strides) == 0 && a == len(index)-1:
			at.phase, first, step = e.scalar(whole), e.scalar(whole)+" / 2", "1"
			if added != nil {
				first += " + " + e.scalar(added)
			}
			evens = append(evens, fmt.Sprintf("%s == 1 && %s >> 62 == 0", e.step(whole), at.phase))
		case e.follows(i, 0):
			first, step, how = e.vector(i)+".lo[0]", "1", "PLAIN"
			evens = append(evens, fmt.Sprintf("consecutive(%s, m)", e.vector(i)))
		default:
			regular = false
			continue
		}
		at.across = at.across || a < len(index)-1
		firsts = append(firsts, fmt.Sprintf("offset(%s, %s)", axis, first))
		strides = append(strides, fmt.Sprintf("%d * %s.stride * %s", f.ElemSize, axisOf(f, a), step))
		evens = append(evens, fmt.Sprintf("even(%s, %s, %s, %s)", axis, how, first, step))
	}
	if offsets == "" {
		return location{base: address(f, fixed)}
	}
	at.origin, at.offsets = address(f, slices.Concat(fixed, nearby)), fmt.Sprintf("mul_u64(%s, splat_u64(%d))", offsets, f.ElemSize)
	if !regular {
		return location{origin: at.origin, offsets: at.offsets}
	}
	at.base, at.stride, at.even = address(f, append(fixed, firsts...)), strings.Join(strides, " + "), strings.Join(evens, " && ")
	return at
}

// gaps says whether an access must mind the gap of an axis. The plain copies of a
// kernel mind only those that are expected, and do not run if there are others.
func (e *emitter) gaps(f *ir.Field, axis int) string {
	if e.wrapped[axisOf(f, axis)] {
		return "1"
	}
	if gap := "!" + axisOf(f, axis) + ".gap"; !slices.Contains(e.plainIf, gap) {
		e.plainIf = append(e.plainIf, gap)
	}
	return "!plain"
}

// A need says which copies of a body use a value, other than in a stream's address.
type need uint8

const (
	unused need = iota
	inAny       // only the checks that the plain copies do without
	inEvery
)

func (e *emitter) need(where need, values ...*ir.Value) {
	for _, v := range values {
		if e.needed[v] < where {
			e.needed[v] = where
			if !e.isOfRun(v) && (v.Op != ir.Load || e.stream(v.Field, v.Args) == nil) {
				e.need(where, v.Args...)
			}
		}
	}
}

// isOfRun reports whether a value is worked out once for each run, so that no item needs its arguments.
func (e *emitter) isOfRun(v *ir.Value) bool {
	_, isBorder := borderOf(v, e.rowAxis)
	return isBorder || v.Op == ir.Quotient
}

// findNeeded goes through a block before it is written, and finds its streams and its needs.
func (e *emitter) findNeeded(block ir.Block) {
	block.Walk(func(s ir.Stmt) {
		switch s := s.(type) {
		case *ir.Value:
			if s.Op.Atomic() {
				e.need(inEvery, s)
			}
			if s.Op == ir.Wrap {
				e.wrapped[axisOf(s.Field, s.Axis)] = true
			}
			if s.Op == ir.Load && len(s.Args) > s.Field.Dims {
				e.gathered = append(e.gathered, s.Args...)
			}
		case *ir.Touch:
			if e.testsInLine(s) || e.rowAxis == noAxis {
				e.need(inEvery, s.Index...)
			}
			e.need(inAny, s.Index...)
		case *ir.Loop:
			e.loops[s.Counter] = s
			e.need(inEvery, ir.Operands(s)...)
		case *ir.Store:
			if stream := e.stream(s.Field, s.Index); stream != nil {
				stream.stores = true
			} else {
				e.need(inEvery, s.Index...)
			}
			e.need(inEvery, s.Value)
		default:
			e.need(inEvery, ir.Operands(s)...)
		}
	})
}
