package abi

import (
	"unsafe"

	"github.com/celerity-go/celerity/internal/model/launch"
)

// Accesses says which elements a kernel's items touch, and when. Package footprint
// proves from it, at submit, what generated code then need not test.
type Accesses struct {
	List  []Access `json:",omitempty"` // in the order of the code
	Sites []Site   `json:",omitempty"`
	// Terms are the integers and conditions that the accesses depend on. The rest
	// refers to them by their positions, and a term only to those before it.
	Terms  []Term  `json:",omitempty"`
	Inputs []Input `json:",omitempty"` // at most 64
}

// A Site is one inlined call of an accessor's At, Clamped, Wrapped, Set or Add.
type Site struct {
	Field int `json:",omitempty"`
	Line  string
}

// An Access is what a site does. A site in a short loop has one for each turn.
type Access struct {
	Site   int   `json:",omitempty"`
	Writes bool  `json:",omitempty"`
	Index  []int // a term for each axis of the buffer
	// When are conditions. The access is made if they all hold, and only then.
	When []int `json:",omitempty"`
	// Loops are the Counters of the loops around it, the outermost first.
	Loops []int `json:",omitempty"`
}

// A Term is an integer of unlimited size, or a condition. Where Go's arithmetic
// might wrap around, nothing is known of it.
type Term struct {
	Op      Op  `json:",omitempty"`
	A, B, C int `json:",omitempty"`
}

// An Op says what a term is. The ones before Counter take numbers in A and B, and
// the others the positions of terms.
type Op uint8

const (
	Const   Op = iota // A
	Item              // the item's index on axis A
	Length            // of the buffer of field A, on axis B
	Value             // that of Inputs[A]
	Unknown           // some number from A to B, such as one that is loaded

	Counter   // of a loop, from A up to but without B
	Add       // A + B
	Sub       // A − B
	Mul       // A · B
	Quotient  // ⌊A / B⌋; unknown unless B is positive
	Remainder // A − B · ⌊A / B⌋; the same
	Power     // 2 to the A
	BitAnd    // A & B
	Within    // A, if it lies from B to C; otherwise some number that does
	Select    // B if the condition A holds, otherwise C

	Less  // A < B
	Equal // A = B
	And   // of two conditions
	Not   // of the condition A
)

// Operands returns the terms that t is made from.
func (t *Term) Operands() (operands [3]int, count int) {
	switch {
	case t.Op < Counter:
	case t.Op == Power || t.Op == Not:
		count = 1
	case t.Op == Within || t.Op == Select:
		count = 3
	default:
		count = 2
	}
	return [3]int{t.A, t.B, t.C}, count
}

// An Input is an integer or a boolean among the kernel's plain fields.
type Input struct {
	From, Size int  // as in Param
	Signed     bool `json:",omitempty"`
}

// Read returns the input's value in the kernel at args. One above the greatest int
// comes out negative, which the terms allow for.
func (in Input) Read(s *launch.Struct, args unsafe.Pointer) int {
	var bits uint64
	switch p := plainField(s, args, in.From); in.Size {
	case 1:
		bits = uint64(*(*uint8)(p))
	case 2:
		bits = uint64(*(*uint16)(p))
	case 4:
		bits = uint64(*(*uint32)(p))
	default:
		bits = *(*uint64)(p)
	}
	if unused := 64 - 8*in.Size; in.Signed {
		return int(int64(bits) << unused >> unused)
	}
	return int(bits)
}
