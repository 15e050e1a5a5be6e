// Package ir is the form that a kernel has between Go and the emitters.
//
// A [Kernel] is the work of one item. Nothing of Go is left in it: calls are
// inlined (but for those of a [Function]), structs and complex numbers are split
// into scalars, and whatever Go defines but C does not (long shifts, division by
// −1, min of a NaN, a float out of an integer's range) is spelt out in operations
// that both define.
//
// A [Value] is computed once, where it stands in its [Block], and is visible
// in the rest of that block and the blocks inside it. Values that are
// [Value.Free] stand nowhere and are visible everywhere. All else that flows
// between statements goes through a [Var]. Control flow is structured: [If],
// [Loop], [Scope], and a [Break] out of either of the last two.
//
// A [Builder] folds constants as it appends, [Optimise] cleans up, [Check]
// verifies the rules above, and Kernel.String prints.
package ir

// A Kernel is one kernel type, with its type arguments filled in.
type Kernel struct {
	Name     string // for people, such as "step[float32]"
	Dims     int
	FastMath bool
	Fields   []*Field // every accessor, in the order of launch.Struct.Fields
	Faults   []string // what each Fault says, its position included
	Sites    []Site   // where each Touch stands in the source
	// LongItems is set if one item is enough work for a call, as a block of a mesh is.
	LongItems bool
	Group     Group // zero without work groups
	Body      Block
}

// A Site is one inlined call of an accessor's At, Clamped, Wrapped, Set or Add.
type Site struct {
	Field *Field
	Line  string // such as "wave.go:31"
}

// A Field is an accessor.
type Field struct {
	Index  int // in Kernel.Fields
	Path   string
	Offset int // in the Go struct, counted as for abi.Param
	Kind   FieldKind
	// Dims is how many indices an access has. A scalar has none, and lies at its
	// view's Data.
	Dims int
	// ElemSize is the size in bytes of an element, or of a reduction's state.
	ElemSize int
	Fold     *Fold // of a Folded field
	Windows  bool  // the states of an ArraySum are reduce.Windows
	Parts    int   // the reduce.Accumulators in the state of an ExactSum: 2 if it is complex, else 1
}

// Split takes apart the I64s that say where a Load or a Store goes. After the
// element's indices there may be a number of bytes to add to the access's Offset,
// which picks from an array inside the element.
func (f *Field) Split(where []*Value) (indices []*Value, inside *Value) {
	if len(where) > f.Dims {
		inside = where[f.Dims]
	}
	return where[:f.Dims:f.Dims], inside
}

// PartOffset returns where a part of an ExactSum lies in its state, in bytes.
func (f *Field) PartOffset(part int) int { return part * f.ElemSize / f.Parts }

// A FieldKind says how a kernel uses an accessor.
type FieldKind uint8

const (
	Read      FieldKind = iota // by Load
	Write                      // by Store
	ReadWrite                  // by both
	ArraySum                   // by Store with Add set
	ExactSum                   // by Accumulate
	Folded                     // any other scalar reduction; see Fold
)

// A Fold is a scalar reduction that the body carries out by itself, on
// variables of class Partial. An emitter gives each lane or thread its own,
// starts them at the identity, and keeps them from item to item. At the end it
// merges them, and the state in memory, in any fixed order.
type Fold struct {
	Parts []FoldPart
	// Merge combines each part's Right into its Left. It touches no accessor.
	Merge Block
}

// A FoldPart is one scalar of a reduction's state.
type FoldPart struct {
	Offset      int    // in the state
	Mem         Type   // how it is stored there
	Identity    *Value // a constant
	Partial     *Var
	Left, Right *Var // of class Operand
}

// A Var is a scalar variable, or an array of scalars.
type Var struct {
	Name  string // a hint: neither unique nor a C identifier
	Class Class
	// Type is narrow only for a Param, whose Get yields Type.Wide().
	Type    Type
	Len     int      // 0 for a scalar, whose Get and Set have no index
	Offsets []int    // of a Param: where each element lies in the Go struct; see abi.Param
	Bits    []uint64 // of a Table: each element, as in Value.Bits
}

// A Class says where a Var lives.
type Class uint8

const (
	Local   Class = iota // set before it is read, anew for each item
	Param                // a plain field of the kernel; read only
	Table                // constants; read only
	Partial              // see Fold
	Operand              // see Fold and Function
	Shared               // an array of a whole Group
	Private              // an array of one item, which lasts from one item loop to the next
)

// A Block is a sequence of statements.
type Block []Stmt

// A Stmt is a *Value, *Set, *Touch, *Store, *Accumulate, *If, *Loop, *Scope, *Break or *Fault.
type Stmt interface{ stmt() }

// A Value is the result of an operation. Only an atomic one has an effect.
type Value struct {
	Op   Op
	Type Type // never narrow
	Args []*Value

	// Bits is a Const: a float's IEEE bits, 0 or 1, or an integer extended to 64
	// bits by its own sign.
	Bits   uint64
	Var    *Var   // of Get
	Field  *Field // of Load, Len, Clamp and Wrap
	Axis   int    // of Index, Len, Clamp and Wrap
	Offset int    // of Load: bytes into the element
	Mem    Type   // of Load: how it is stored

	Function *Function // of Call
}

// Free reports whether the value stands in no block, because it is the same
// throughout an item: a Const, Index or Len, or the Get of a Param that has no
// index or a constant one. Equal free values of one block tree are one pointer.
func (v *Value) Free() bool {
	if v.Op == Get {
		return v.Var.Class == Param && (len(v.Args) == 0 || v.Args[0].Op == Const)
	}
	return v.Op == Const || v.Op == Index || v.Op == Len
}

// Set assigns to a variable. Index is nil for a scalar, and else in range.
type Set struct {
	Var          *Var
	Index, Value *Value
}

// Touch comes before the Loads or Stores of one element, and fails the launch if
// the item may not use that element. It stays where the Loads are pruned, since Go
// would fail there too. Each launch says which sites need the test; see access.Check.
type Touch struct {
	Field  *Field
	Index  []*Value // an I64 for each axis of the buffer
	Site   int      // in Kernel.Sites
	Writes bool
}

// Store writes one scalar of an element, cut down to Mem if that is narrow.
type Store struct {
	Field  *Field
	Index  []*Value // see Field.Split
	Offset int      // bytes into the element
	Mem    Type
	Value  *Value
	Add    bool // add to what is there, as other items may
}

// Accumulate adds an F32 or F64 to one part of an ExactSum field.
type Accumulate struct {
	Field *Field
	Part  int
	Value *Value
}

// If runs one of two blocks.
type If struct {
	Cond       *Value
	Then, Else Block
}

// A Loop repeats its body until a Break. If it has a Counter, that is an I64
// visible in the body, and the loop also ends after From, From+1, … To−1.
type Loop struct {
	Label             *Label
	Counter, From, To *Value
	Body              Block
	Items             bool // see Group
}

// A Scope runs its body once. Go's continue and return are Breaks out of one.
type Scope struct {
	Label *Label
	Body  Block
}

// A Label names a Loop or a Scope.
type Label struct{ Name string }

// Break goes on after the enclosing Loop or Scope with the label. It is the
// last statement of its block.
type Break struct{ Label *Label }

// Fault ends the item, and fails the launch with Kernel.Faults[Site]. It is
// the last statement of its block.
type Fault struct{ Site int }

func (*Value) stmt()      {}
func (*Set) stmt()        {}
func (*Touch) stmt()      {}
func (*Store) stmt()      {}
func (*Accumulate) stmt() {}
func (*If) stmt()         {}
func (*Loop) stmt()       {}
func (*Scope) stmt()      {}
func (*Break) stmt()      {}
func (*Fault) stmt()      {}
