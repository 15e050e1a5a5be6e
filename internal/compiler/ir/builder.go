package ir

import "math"

// A Builder makes a block. It folds constants, and returns an earlier value
// where one that is visible computes the same. The zero Builder is ready.
type Builder struct {
	block Block
	free  map[key]*Value
	made  map[key]*Value // the pure values that are visible here
	log   []key          // the keys of made, in order
}

type key struct {
	op    Op
	t     Type
	args  [3]*Value
	bits  uint64
	v     *Var
	field *Field
	axis  int
	call  *Function
}

// Nested returns the statements that build appends, instead of appending them.
func (b *Builder) Nested(build func()) Block {
	outer, mark := b.block, len(b.log)
	b.block = nil
	build()
	inner := b.block
	for _, k := range b.log[mark:] {
		delete(b.made, k)
	}
	b.block, b.log = outer, b.log[:mark]
	return inner
}

// Append adds statements as they are, unless control cannot reach them.
func (b *Builder) Append(statements ...Stmt) {
	for _, s := range statements {
		if !b.block.Ends() {
			b.block = append(b.block, s)
		}
	}
}

// Ended reports whether control cannot reach what is appended next.
func (b *Builder) Ended() bool { return b.block.Ends() }

// If appends a branch, or just the arm that a constant condition chooses.
// An arm may be nil.
func (b *Builder) If(cond *Value, then, otherwise func()) {
	arms := [2]func(){otherwise, then}
	for i := range arms {
		if arms[i] == nil {
			arms[i] = func() {}
		}
	}
	if cond.Op == Const {
		arms[cond.Bits]()
		return
	}
	b.Append(&If{cond, b.Nested(arms[1]), b.Nested(arms[0])})
}

// Value returns a value that computes v, which it may simplify.
func (b *Builder) Value(v Value) *Value {
	if simpler := b.simplify(&v); simpler != nil {
		return simpler
	}
	if v.Op == Load || v.Op.Atomic() || v.Op == Get && v.Var.Class != Param && v.Var.Class != Table {
		b.Append(&v)
		return &v
	}
	if b.free == nil {
		b.free, b.made = map[key]*Value{}, map[key]*Value{}
	}
	k := key{op: v.Op, t: v.Type, bits: v.Bits, v: v.Var, field: v.Field, axis: v.Axis, call: v.Function}
	copy(k.args[:], v.Args)
	switch {
	case v.Free():
		if b.free[k] == nil {
			b.free[k] = &v
		}
		return b.free[k]
	case b.made[k] == nil:
		b.made[k], b.log = &v, append(b.log, k)
		b.Append(&v)
	}
	return b.made[k]
}

// Op returns the result of an operation whose type follows from its arguments.
func (b *Builder) Op(op Op, args ...*Value) *Value {
	t := args[len(args)-1].Type
	if op >= Eq && op <= Le || op == Near {
		t = Bool
	}
	return b.Value(Value{Op: op, Type: t, Args: args})
}

// Convert returns v as a number of another type.
func (b *Builder) Convert(t Type, v *Value) *Value {
	return b.Value(Value{Op: Convert, Type: t, Args: []*Value{v}})
}

// Bitcast returns the bits of a float, or the float with the given bits.
func (b *Builder) Bitcast(v *Value) *Value {
	t := map[Type]Type{F32: U32, U32: F32, F64: U64, U64: F64}[v.Type]
	return b.Value(Value{Op: Bitcast, Type: t, Args: []*Value{v}})
}

// Get reads a variable. The index is nil for a scalar.
func (b *Builder) Get(v *Var, index *Value) *Value {
	get := Value{Op: Get, Type: v.Type.Wide(), Var: v}
	if index != nil {
		get.Args = []*Value{index}
	}
	return b.Value(get)
}

// Const returns the constant with the given bits, cut down to its type.
func (b *Builder) Const(t Type, bits uint64) *Value {
	switch t {
	case Bool:
		bits &= 1
	case I32:
		bits = uint64(int32(bits))
	case U32, F32:
		bits = uint64(uint32(bits))
	}
	return b.Value(Value{Op: Const, Type: t, Bits: bits})
}

// Int returns an I64 constant.
func (b *Builder) Int(n int) *Value { return b.Const(I64, uint64(n)) }

// Bool returns a Bool constant.
func (b *Builder) Bool(truth bool) *Value {
	if truth {
		return b.Const(Bool, 1)
	}
	return b.Const(Bool, 0)
}

// Float returns the F32 or F64 constant that is nearest to x.
func (b *Builder) Float(t Type, x float64) *Value {
	if t == F32 {
		return b.Const(t, uint64(math.Float32bits(float32(x))))
	}
	return b.Const(t, math.Float64bits(x))
}

// Float returns the number that a float constant stands for.
func (v *Value) Float() float64 {
	if v.Type == F32 {
		return float64(math.Float32frombits(uint32(v.Bits)))
	}
	return math.Float64frombits(v.Bits)
}

// Is reports whether v is the constant with the given bits.
func (v *Value) Is(bits uint64) bool { return v.Op == Const && v.Bits == bits }
