package cpucode

import (
	"fmt"
	"slices"
	"strings"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// A stream is an element whose address moves evenly along a run of items. It is
// worked out once for the run, with all clamping, wrapping and gaps, and the run
// is cut short where that would stop being true.
type stream struct {
	field  *ir.Field
	name   string // of its address at the start of the run
	start  string
	stride string // in bytes, for a step of 1
	stores bool
}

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

// atRunStart spells out a value for the first item of a run, if it is slope times
// the lanes' index plus something that is the same all along the row.
func (e *emitter) atRunStart(v *ir.Value, depth int) (expression string, slope int64, ok bool) {
	const maxDepth, maxSlope = 8, 1 << 16
	switch {
	case v.Op == ir.Index && v.Axis == e.laneAxis:
		return "start", 1, true
	case v.Free():
		return e.scalar(v), 0, true
	case depth > maxDepth || !v.Harmless() || v.Op == ir.Get || v.Op == ir.Counter || v.Op == ir.Near:
		return "", 0, false
	}
	args, slopes := make([]string, len(v.Args)), [3]int64{}
	for i, arg := range v.Args {
		if args[i], slopes[i], ok = e.atRunStart(arg, depth+1); !ok {
			return "", 0, false
		}
	}
	switch {
	case slopes == [3]int64{}:
	case v.Op == ir.Add:
		slope = slopes[0] + slopes[1]
	case v.Op == ir.Sub && slopes[1] == 0:
		slope = slopes[0]
	case v.Op == ir.Mul && v.Args[1].Op == ir.Const && v.Args[1].Bits < maxSlope:
		slope = slopes[0] * int64(v.Args[1].Bits)
	default:
		return "", 0, false
	}
	return fmt.Sprintf("(%s)(%s)", held(v.Type), scalarOp(v, args)), slope, slope < maxSlope
}

// stream returns the stream of an access, or nil if it is not one.
func (e *emitter) stream(f *ir.Field, index []*ir.Value) *stream {
	var offsets, strides []string
	for a, i := range index {
		inner, how := unmoved(i)
		at, slope, ok := e.atRunStart(inner, 0)
		switch {
		case !ok:
			return nil
		case slope > 0:
			offsets = append(offsets, fmt.Sprintf("along(%s, %s, %s, %d * stride, &n)", axisOf(f, a), how, at, slope))
			strides = append(strides, fmt.Sprintf("%d * %s.stride", slope*int64(f.ElemSize), axisOf(f, a)))
		case inner != i:
			at = scalarOp(i, []string{at})
			fallthrough
		default:
			offsets = append(offsets, fmt.Sprintf("offset(%s, 1, %s)", axisOf(f, a), at))
		}
	}
	if strides == nil {
		return nil
	}
	start := address(f, offsets)
	if i := slices.IndexFunc(e.streams, func(s *stream) bool { return s.start == start }); i >= 0 {
		return e.streams[i]
	}
	s := &stream{field: f, name: fmt.Sprint("a", len(e.streams)), start: start, stride: strings.Join(strides, " + ")}
	e.streams = append(e.streams, s)
	return s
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
}

func (e *emitter) locate(f *ir.Field, index []*ir.Value) location {
	if s := e.stream(f, index); s != nil {
		return location{base: fmt.Sprintf("%s + t * step * %[1]ss", s.name), stride: "step * " + s.name + "s"}
	}
	var fixed, firsts, strides, evens []string
	offsets, regular := "", true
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
		if regular = regular && e.shape(inner) == linear; regular {
			firsts = append(firsts, fmt.Sprintf("offset(%s, %s)", axis, e.scalar(inner)))
			strides = append(strides, fmt.Sprintf("%d * %s.stride * %s", f.ElemSize, axisOf(f, a), e.step(inner)))
			evens = append(evens, fmt.Sprintf("even(%s, %s, %s, %s)", axis, how, e.scalar(inner), e.step(inner)))
		}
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

// gaps says whether an access must mind the gap of an axis. The quick copy of a
// kernel minds only those that are expected, and does not run if there are others.
func (e *emitter) gaps(f *ir.Field, axis int) string {
	if e.wrapped[axisOf(f, axis)] {
		return "1"
	}
	if gap := "!" + axisOf(f, axis) + ".gap"; !slices.Contains(e.quickIf, gap) {
		e.quickIf = append(e.quickIf, gap)
	}
	return "!quick"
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
	return fromMemory(v.Type, e.move("load", "gather", v.Mem, at, v.Offset, ""))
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
