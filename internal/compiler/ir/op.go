package ir

// A Type is a scalar type. Go's int is I64.
type Type uint8

const (
	Bool Type = iota // one byte in memory, 0 or 1
	I32
	U32
	I64
	U64
	F32
	F64
	// The narrow types exist only in memory. Their values are I32 or U32.
	I8
	U8
	I16
	U16
)

func (t Type) String() string {
	return [...]string{"bool", "i32", "u32", "i64", "u64", "f32", "f64", "i8", "u8", "i16", "u16"}[t]
}

// Size returns the size in memory, in bytes.
func (t Type) Size() int { return [...]int{1, 4, 4, 8, 8, 4, 8, 1, 1, 2, 2}[t] }

// Float reports whether t is F32 or F64.
func (t Type) Float() bool { return t == F32 || t == F64 }

// Integer reports whether t is neither a float nor Bool.
func (t Type) Integer() bool { return t != Bool && !t.Float() }

// Signed reports whether t is a signed integer.
func (t Type) Signed() bool { return t == I8 || t == I16 || t == I32 || t == I64 }

// Wide returns the type of the values that are stored as t.
func (t Type) Wide() Type {
	switch t {
	case I8, I16:
		return I32
	case U8, U16:
		return U32
	}
	return t
}

// An Op is an operation. Unless it says otherwise, its arguments have the type
// of its result. Integers wrap around, and each float operation rounds once.
type Op uint8

const (
	Const   Op = iota
	Index      // the item's index on Axis; I64
	Counter    // see Loop
	Get        // Var, or Var[Args[0]] with an I64 that is in range
	Load       // a scalar of the element of Field at Args; see Field.Split
	Len        // the extent of Field on Axis; I64
	Clamp      // Args[0] moved into [0, Len); I64
	Wrap       // Args[0] modulo Len, never negative; I64

	Add
	Sub
	Mul
	Div // an integer divisor is neither 0 nor −1
	Rem // integers; the same
	Neg
	And // integers and Bool
	Or
	Xor
	Not
	Shl // the count is in [0, width)
	Shr // the same; arithmetic if the type is signed

	Eq // two of one type, to Bool; only Eq and Ne take Bools
	Ne
	Lt
	Le
	Select // Args[1] if Args[0], else Args[2]

	// Convert goes between any two number types, as in C. A float goes only to I32
	// or I64, and out of range gives any value, but does not trap.
	Convert
	Bitcast // between a float and the unsigned integer of its size

	Sqrt // floats
	Abs
	Floor
	Ceil
	Trunc
	RoundEven
	FMA // Args[0]·Args[1] + Args[2], rounded once

	MulHigh      // U32 and U64: the upper half of the product
	LeadingZeros // U64; 64 for 0
	OnesCount    // U64

	Call // the result of Function, whose Params are Args

	Item      // the row (Axis 0) or column of the item whose loop has the Counter Args[0]; I64
	AtomicAdd // combines Args[1] into the Shared Var[Args[0]], and is its old value
	AtomicMin // the same, for integers
	AtomicMax

	// The front end makes none of the rest. An emitter may, for itself.

	MulAdd  // FMA, or Mul and Add, whichever is faster
	InvSqrt // about 1/Sqrt
	Lesser  // Args[0] if it is less than Args[1], and otherwise Args[1]; not of 64-bit integers
	Greater // the same for greater
	ToInt   // a float as an I64, or the least I64 if it is out of range or a NaN
	// Quotient is a Div of I64s that is the same in all lanes of a vector. It is 0 for a divisor
	// of 0, and wraps around for one of −1.
	Quotient
	// Near is a Bool that is the same in all lanes of a vector, and true at least
	// if the two I64s are equal in any of them.
	Near
)

var opNames = [...]string{
	"const", "index", "counter", "get", "load", "len", "clamp", "wrap",
	"add", "sub", "mul", "div", "rem", "neg", "and", "or", "xor", "not", "shl", "shr",
	"eq", "ne", "lt", "le", "select", "convert", "bitcast",
	"sqrt", "abs", "floor", "ceil", "trunc", "roundeven", "fma",
	"mulhigh", "leadingzeros", "onescount", "call", "item", "atomicadd", "atomicmin", "atomicmax", "muladd", "invsqrt", "lesser", "greater", "toint", "quotient", "near",
}

func (op Op) String() string { return opNames[op] }
