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
	fringe             string // see stream
	spacing            int    // see stream
}

func (e *emitter) locate(f *ir.Field, index []*ir.Value) location {
	if s := e.stream(f, index); s != nil {
		return location{base: fmt.Sprintf("%s + t * step * %[1]ss", s.name), stride: "step * " + s.name + "s", fringe: s.fringe, spacing: s.spacing}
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
func (e *emitter) locateElement(f *ir.Field, index []*ir.Value, regular bool) location {
	var fixed, firsts, strides, evens []string
	offsets := ""
	for a, i := range index {
		axis := axisOf(f, a) + ", " + e.gaps(f, a)
		if e.shape(i) == uniform {
			fixed = append(fixed, fmt.Sprintf("offset(%s, %s)", axis, e.scalar(i)))
			continue
		}
		if term := fmt.Sprintf("offsets(%s, %s)", axis, e.vector(i)); offsets == "" {
			offsets = term
		} else {
			offsets = fmt.Sprintf("add_u64(%s, %s)", offsets, term)
		}
		inner, how := unmoved(i)
		var first, step string
		switch {
		case e.shape(inner) == linear:
			first, step = e.scalar(inner), e.step(inner)
		case e.trendOf(i, 0) == following:
			first, step, how = e.vector(i)+".lo[0]", "1", "PLAIN"
			evens = append(evens, fmt.Sprintf("consecutive(%s, m)", e.vector(i)))
		default:
			regular = false
			continue
		}
		firsts = append(firsts, fmt.Sprintf("offset(%s, %s)", axis, first))
		strides = append(strides, fmt.Sprintf("%d * %s.stride * %s", f.ElemSize, axisOf(f, a), step))
		evens = append(evens, fmt.Sprintf("even(%s, %s, %s, %s)", axis, how, first, step))
	}
	if offsets == "" {
		return location{base: address(f, fixed)}
	}
	at := location{origin: address(f, fixed), offsets: fmt.Sprintf("mul_u64(%s, splat_u64(%d))", offsets, f.ElemSize)}
	if regular {
		at.base, at.stride, at.even = address(f, append(fixed, firsts...)), strings.Join(strides, " + "), strings.Join(evens, " && ")
	}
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

// moved returns the type that the prelude's loads and stores move mem as.
func moved(mem ir.Type) string {
	if mem.Size() >= 4 {
		return fmt.Sprint("u", 8*mem.Size())
	}
	return stored(mem)
}

func fromMemory(t ir.Type, loaded string) string {
	switch {
	case t == ir.Bool:
		return fmt.Sprintf("ne_u32(%s, splat_u32(0))", loaded)
	case t.Float():
		return fmt.Sprintf("bitcast_%s(%s)", t, loaded)
	}
	return loaded
}

func toMemory(t ir.Type, vector string) string {
	switch {
	case t == ir.Bool:
		return fmt.Sprintf("select_u32(%s, splat_u32(1), splat_u32(0))", vector)
	case t.Float():
		return fmt.Sprintf("bitcast_%s(%s)", moved(t), vector)
	}
	return vector
}

// full says whether every lane is known to be active.
func (e *emitter) full() string {
	if len(e.waits) == 0 {
		return "quick"
	}
	return "0"
}

// move returns the call that loads or stores at a location.
func (e *emitter) move(evenly, anyhow string, mem ir.Type, at location, offset int, extra string) string {
	even := fmt.Sprintf("%s_%s(%s + %d, %s, m, %s%s)", evenly, moved(mem), at.base, offset, at.stride, e.full(), extra)
	uneven := fmt.Sprintf("%s_%s(%s + %d, %s, m%s)", anyhow, moved(mem), at.origin, offset, at.offsets, extra)
	switch {
	case at.fringe != "":
		return fmt.Sprintf("load_fringed_%s(%s + %d, %s, m, %s, %s)", moved(mem), at.base, offset, at.stride, e.full(), at.fringe)
	case at.offsets == "":
		return even
	case at.base == "":
		return uneven
	}
	return fmt.Sprintf("%s ? %s : %s", at.even, even, uneven)
}

func (e *emitter) load(v *ir.Value) string {
	at := e.locate(v.Field, v.Args)
	if e.shape(v) == uniform {
		return fmt.Sprintf("AT(%s, %s + %d)", stored(v.Mem), at.base, v.Offset)
	}
	evenly, anyhow := "load", "gather"
	if size := v.Mem.Size(); size >= 4 && at.spacing == 2*size {
		evenly = "load_alternate"
	} else if size >= 4 && v.Field.ElemSize == size && e.trendOf(v.Args[len(v.Args)-1], 0) == lagging {
		anyhow = "gather_close"
	}
	return fromMemory(v.Type, e.move(evenly, anyhow, v.Mem, at, v.Offset, ""))
}

// loadPair loads two neighbouring 32-bit fields as one, if that is what they are.
// Vectors of three fields are quicker to pick apart.
func (e *emitter) loadPair(low *ir.Value, next ir.Stmt) bool {
	high, ok := next.(*ir.Value)
	if !ok || low.Op != ir.Load || high.Op != ir.Load || e.shape(low) == uniform || low.Field != high.Field || low.Field.ElemSize == 12 ||
		low.Mem.Size() != 4 || high.Mem.Size() != 4 || high.Offset != low.Offset+4 || !slices.Equal(low.Args, high.Args) {
		return false
	}
	pair := e.names.of("pair", low)
	e.line("vu64 %s = %s;", pair, e.move("load", "gather", ir.U64, e.locate(low.Field, low.Args), low.Offset, ""))
	e.define(low, fromMemory(low.Type, fmt.Sprintf("u64_to_u32(%s)", pair)))
	e.define(high, fromMemory(high.Type, fmt.Sprintf("upper_halves(%s)", pair)))
	return true
}

func (e *emitter) store(s *ir.Store) {
	at := e.locate(s.Field, s.Index)
	if at.stride == "" && at.offsets == "" {
		at.stride = "0"
	}
	if !s.Add {
		e.line("%s;", e.move("store", "scatter", s.Mem, at, s.Offset, ", "+toMemory(s.Mem, e.vector(s.Value))))
		return
	}
	if s.Field.Windows {
		e.noteTerms(s, at)
		return
	}
	t := strings.Replace(stored(s.Mem), "i", "u", 1)
	if at.offsets == "" {
		e.line("ACTIVE(l, m) AT(%s, %s + l * (u64)(%s)) += %s;", t, at.base, at.stride, e.lane(s.Value))
		return
	}
	offsets := e.names.of("x", s)
	e.line("vu64 %s = %s;", offsets, at.offsets)
	e.line("ACTIVE(l, m) AT(%s, %s + LANE(u64, %s, l)) += %s;", t, at.origin, offsets, e.lane(s.Value))
}

// findNeeded finds the values that are used other than in a stream's address.
func (e *emitter) findNeeded(block ir.Block) {
	var need func(values ...*ir.Value)
	need = func(values ...*ir.Value) {
		for _, v := range values {
			if !e.needed[v] {
				e.needed[v] = true
				if v.Op != ir.Load || e.stream(v.Field, v.Args) == nil {
					need(v.Args...)
				}
			}
		}
	}
	block.Walk(func(s ir.Stmt) {
		switch s := s.(type) {
		case *ir.Value:
			if s.Op.Atomic() {
				need(s)
			}
			if s.Op == ir.Wrap {
				e.wrapped[axisOf(s.Field, s.Axis)] = true
			}
			if s.Op == ir.Load && len(s.Args) > s.Field.Dims {
				e.gathered = append(e.gathered, s.Args...)
			}
		case *ir.Store:
			if stream := e.stream(s.Field, s.Index); stream != nil {
				stream.stores = true
			} else {
				need(s.Index...)
			}
			need(s.Value)
		default:
			need(ir.Operands(s)...)
		}
	})
}
