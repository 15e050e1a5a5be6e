package gen

import (
	"slices"

	"github.com/celerity-go/celerity/internal/compiler/ir"
	"github.com/celerity-go/celerity/internal/device/abi"
)

// A counter counts the work of a kernel's items.
type counter struct {
	kernel *ir.Kernel
	varies map[*ir.Value]bool // from one item to its neighbour on the last axis
	vars   map[*ir.Var]bool   // the same
}

func countWork(k *ir.Kernel) *abi.Work {
	w := &abi.Work{Threads: k.Group.Size()}
	newCounter(k, k.Body, map[*ir.Var]bool{}).block(k.Body, 1, w)
	return w
}

// newCounter finds all that varies in a body, given the variables that do at its start.
func newCounter(k *ir.Kernel, body ir.Block, vars map[*ir.Var]bool) *counter {
	c := &counter{k, map[*ir.Value]bool{}, vars}
	for known := -1; known != len(c.varies)+len(c.vars); {
		known = len(c.varies) + len(c.vars)
		c.spread(body, false)
	}
	return c
}

func (c *counter) varying(v *ir.Value) bool {
	return c.varies[v] || v.Op == ir.Index && v.Axis == c.kernel.Dims-1 && c.kernel.Group.Size() == 0
}

// spread marks what depends on something that varies. Only some items run a
// block that is divergent.
func (c *counter) spread(b ir.Block, divergent bool) {
	for _, s := range b {
		varies := slices.ContainsFunc(ir.Operands(s), c.varying)
		switch s := s.(type) {
		case *ir.Value:
			if varies || s.Op == ir.Item || s.Op.Atomic() || s.Op == ir.Get && (c.vars[s.Var] || s.Var.Class == ir.Partial) {
				c.varies[s] = true
			}
		case *ir.Set:
			if varies || divergent {
				c.vars[s.Var] = true
			}
		case *ir.Loop:
			if s.Counter != nil && (s.Items || c.varying(s.From)) {
				c.varies[s.Counter] = true
			}
		}
		for _, inner := range ir.Blocks(s) {
			c.spread(*inner, divergent || varies)
		}
	}
}

func (c *counter) block(b ir.Block, times int, w *abi.Work) {
	for _, s := range b {
		switch s := s.(type) {
		case *ir.Value:
			c.value(s, times, w)
		case *ir.Store:
			c.access(s.Field, s.Index, s.Mem, times, w)
		case *ir.Accumulate:
			w.Wide += times
		case *ir.Loop:
			c.loop(s, times, w)
		default:
			for _, inner := range ir.Blocks(s) {
				c.block(*inner, times, w)
			}
		}
	}
}

func (c *counter) value(v *ir.Value, times int, w *abi.Work) {
	if v.Op == ir.Load {
		c.access(v.Field, v.Args, v.Mem, times, w)
		return
	}
	if f := v.Function; f != nil {
		params := map[*ir.Var]bool{}
		for i, arg := range v.Args {
			params[f.Params[i]] = c.varying(arg)
		}
		newCounter(c.kernel, f.Body, params).block(f.Body, times, w)
		return
	}
	if _, isIndex := c.stride(v); isIndex || v.Op == ir.Get && len(v.Args) == 0 || v.Op == ir.Bitcast {
		return
	}
	size, fast := v.Type.Size(), c.kernel.FastMath && v.Type.Float()
	if v.Type == ir.Bool && len(v.Args) > 0 {
		size = v.Args[0].Type.Size()
	}
	switch divides := v.Op == ir.Sqrt || (v.Op == ir.Div || v.Op == ir.Rem) && (v.Type.Float() || v.Args[1].Op != ir.Const); {
	case divides && !fast:
		w.Divisions += times * size / 4
	case fast && (v.Op == ir.Add || v.Op == ir.Sub) && (v.Args[0].Op == ir.Mul || v.Args[1].Op == ir.Mul): // fused
	case size == 8:
		w.Wide += times
	default:
		w.Narrow += times
	}
}

// stride returns how much a value grows from one item to the next, if that is constant.
func (c *counter) stride(v *ir.Value) (step int64, ok bool) {
	if !c.varying(v) {
		return 0, true
	}
	switch v.Op {
	case ir.Index:
		return 1, true
	case ir.Item:
		return int64(v.Axis), true
	case ir.Clamp, ir.Wrap:
		return c.stride(v.Args[0])
	case ir.Add, ir.Sub, ir.Mul:
		a, okA := c.stride(v.Args[0])
		b, okB := c.stride(v.Args[1])
		ok = okA && okB && v.Type == ir.I64
		switch v.Op {
		case ir.Add:
			return a + b, ok
		case ir.Sub:
			return a - b, ok
		}
		return a * int64(v.Args[1].Bits), ok && v.Args[1].Op == ir.Const
	}
	return 0, false
}

func (c *counter) access(f *ir.Field, index []*ir.Value, mem ir.Type, times int, w *abi.Work) {
	for len(w.Bytes) <= f.Index {
		w.Bytes = append(w.Bytes, 0)
	}
	w.Bytes[f.Index] += times * mem.Size()
	for axis, i := range index {
		if step, ok := c.stride(i); !ok || step != 0 && (step*step != 1 || axis != f.Dims-1) {
			w.Scattered += times
			return
		}
	}
}

func (c *counter) loop(l *ir.Loop, times int, w *abi.Work) {
	var loop abi.Loop
	if l.Counter != nil {
		if l.From.Op == ir.Const && l.To.Op == ir.Const {
			c.block(l.Body, times*max(int(l.To.Bits-l.From.Bits), 0), w)
			return
		}
		loop.Trips = countOf(l.To)
		fromZero := l.From.Op == ir.Const && l.From.Bits == 0
		if !fromZero {
			loop.Trips = combine("-", loop.Trips, countOf(l.From))
		}
	}
	c.block(l.Body, times, &loop.Work)
	w.Loops = append(w.Loops, loop)
}

var countOps = map[ir.Op]string{ir.Add: "+", ir.Sub: "-", ir.Mul: "*", ir.Div: "/"}

// countOf returns an integer as a launch can work it out, or nil if it cannot.
func countOf(v *ir.Value) *abi.Count {
	switch {
	case !v.Type.Integer():
		return nil
	case v.Op == ir.Const:
		return &abi.Count{Op: "const", Value: int(v.Bits)}
	case v.Op == ir.Index:
		return &abi.Count{Op: "index", Axis: v.Axis}
	case v.Op == ir.Len:
		return &abi.Count{Op: "len", Field: v.Field.Index, Axis: v.Axis}
	case v.Op == ir.Get && v.Var.Class == ir.Param && len(v.Args) == 0 && v.Var.Type.Size() >= 4:
		return &abi.Count{Op: "param", Value: v.Var.Offsets[0], Size: v.Var.Type.Size()}
	case v.Op == ir.Convert:
		return countOf(v.Args[0])
	case v.Op == ir.Shr && v.Args[1].Op == ir.Const:
		return combine("/", countOf(v.Args[0]), &abi.Count{Op: "const", Value: 1 << v.Args[1].Bits})
	case countOps[v.Op] != "":
		return combine(countOps[v.Op], countOf(v.Args[0]), countOf(v.Args[1]))
	}
	return nil
}

func combine(op string, a, b *abi.Count) *abi.Count {
	if a == nil || b == nil {
		return nil
	}
	return &abi.Count{Op: op, Args: []abi.Count{*a, *b}}
}
