package mesh

import (
	"unsafe"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/internal/model/access"
)

// An Element is the one that a call of a kernel's Run is for. It is no number, since its place
// among the others depends on the split.
type Element struct {
	at, base int // its index in the buffers of its set, and that of its device's slab
	number   int32
}

// Index returns the element's number, as in the file or the buffers that the mesh was made from.
func (e Element) Index() int { return int(e.number) }

// For finds the parts of an accessor by their names: values, table, starts and weights. Until then,
// the values have their field in place of a mapper, and the table has its link.

// A Read reads the value of a kernel's own element.
type Read[T any] struct{ values buffer.Read1[T] }

// At returns the value.
func (x *Read[T]) At(e Element) T { return x.values.At(e.at) }

// A Write sets the value of a kernel's own element. One that is not set stays as it was.
type Write[T any] struct{ values buffer.Write1[T] }

// Set stores the value.
func (x *Write[T]) Set(e Element, v T) { x.values.Set(e.at, v) }

// A ReadWrite reads and sets the value of a kernel's own element.
type ReadWrite[T any] struct{ values buffer.ReadWrite1[T] }

// At returns the value.
func (x *ReadWrite[T]) At(e Element) T { return x.values.At(e.at) }

// Set stores the value.
func (x *ReadWrite[T]) Set(e Element, v T) { x.values.Set(e.at, v) }

// A Gather reads the values of the targets that a [Map] gives a kernel's element.
type Gather[T any] struct {
	values buffer.Read1[T]
	table  buffer.Read2[int32]
}

// At returns the value of target j.
func (x *Gather[T]) At(e Element, j int) T { return valueAt(&x.values, e, x.table.At(e.at, j)) }

// Len returns how many targets the element has.
func (x *Gather[T]) Len(Element) int { return x.table.Len(1) }

// A Target is a field that is about to be added to. Assign it to a [Scatter].
type Target[T any] = struct {
	values buffer.ReadWrite1[T]
	table  buffer.Read2[int32]
}

// A Scatter adds to the targets that a [Map] gives a kernel's element.
//
// What an element adds for one entry of its row makes one term. Each target adds up its terms in the
// order of the elements' numbers, and then in that of the entries, on any split and backend.
type Scatter[T buffer.Number] Target[T]

// Add adds v to target j.
func (x *Scatter[T]) Add(e Element, j int, v T) { addAt(&x.values, e, x.table.At(e.at, j), v) }

// Len returns how many targets the element has.
func (x *Scatter[T]) Len(Element) int { return x.table.Len(1) }

// A ListGather is a [Gather] through [Lists].
type ListGather[T any] struct {
	values        buffer.Read1[T]
	starts, table buffer.Read1[int32]
}

// At returns the value of target j.
func (x *ListGather[T]) At(e Element, j int) T {
	return valueAt(&x.values, e, valueAt(&x.table, e, entry(&x.starts, e, j)))
}

// Len returns how many targets the element has.
func (x *ListGather[T]) Len(e Element) int { return rowLength(&x.starts, e) }

// A ListTarget is a field that is about to be added to. Assign it to a [ListScatter].
type ListTarget[T any] = struct {
	values        buffer.ReadWrite1[T]
	starts, table buffer.Read1[int32]
}

// A ListScatter is a [Scatter] through [Lists].
type ListScatter[T buffer.Number] ListTarget[T]

// Add adds v to target j.
func (x *ListScatter[T]) Add(e Element, j int, v T) {
	addAt(&x.values, e, valueAt(&x.table, e, entry(&x.starts, e, j)), v)
}

// Len returns how many targets the element has.
func (x *ListScatter[T]) Len(e Element) int { return rowLength(&x.starts, e) }

func rowLength(starts *buffer.Read1[int32], e Element) int {
	return int(starts.At(e.at+1)) - int(starts.At(e.at))
}

// entry returns the position of entry j in the table.
func entry(starts *buffer.Read1[int32], e Element, j int) int32 {
	if uint(j) >= uint(rowLength(starts, e)) {
		panic("the element's list has no such entry")
	}
	return starts.At(e.at) + int32(j)
}

// A Product is a sparse matrix times a field.
type Product[T Float] struct {
	values, weights buffer.Read1[T]
	starts, table   buffer.Read1[int32]
}

// At returns the sum, in the order of the element's list, of each weight times the value of its target.
func (x *Product[T]) At(e Element) T { return x.sum(e, x.starts.At(e.at), x.starts.At(e.at+1)) }

// Read lets a kernel over the field's set read it.
func (f Field[T]) Read() Read[T] { return Read[T]{f.values.Read(f.state)} }

// Write lets a kernel over the field's set change it.
func (f Field[T]) Write() Write[T] { return Write[T]{f.values.Write(f.state)} }

// ReadWrite lets a kernel over the field's set read and change it.
func (f Field[T]) ReadWrite() ReadWrite[T] { return ReadWrite[T]{f.values.ReadWrite(f.state)} }

// Gather lets a kernel read the field through a map that leads to the field's set.
func (f Field[T]) Gather(m *Map) Gather[T] { return Gather[T]{f.values.Read(f.state), m.table()} }

// Reduce lets a kernel replace the field by the sums of what it adds through a map.
func (f Field[T]) Reduce(m *Map) Target[T] { return Target[T]{f.target(access.Reduce), m.table()} }

// Accumulate is Reduce with sums that start from the old values.
func (f Field[T]) Accumulate(m *Map) Target[T] {
	return Target[T]{f.target(access.Accumulate), m.table()}
}

// GatherList is Gather through lists.
func (f Field[T]) GatherList(l *Lists) ListGather[T] {
	return ListGather[T]{values: f.values.Read(f.state), table: l.table()}
}

// ReduceList is Reduce through lists.
func (f Field[T]) ReduceList(l *Lists) ListTarget[T] {
	return ListTarget[T]{values: f.target(access.Reduce), table: l.table()}
}

// AccumulateList is Accumulate through lists.
func (f Field[T]) AccumulateList(l *Lists) ListTarget[T] {
	return ListTarget[T]{values: f.target(access.Accumulate), table: l.table()}
}

// Times lets a kernel over the set that the lists lead from use their product with a field.
func (w *Weighted[T]) Times(f Field[T]) Product[T] {
	var l *Lists
	if w != nil {
		l = &w.Lists
	}
	return Product[T]{values: f.values.Read(f.state), table: l.table()}
}

func (f Field[T]) target(mode access.Mode) buffer.ReadWrite1[T] {
	x := f.values.ReadWrite(f.state)
	(*access.Accessor)(unsafe.Pointer(&x)).Mode = mode
	return x
}

func (m *Map) table() buffer.Read2[int32]   { return buffer.Buffer2[int32]{}.Read(m.linked()) }
func (l *Lists) table() buffer.Read1[int32] { return buffer.Buffer1[int32]{}.Read(l.linked()) }

func (m *Map) linked() *link {
	if m == nil {
		return nil
	}
	return &m.link
}

func (l *Lists) linked() *link {
	if l == nil {
		return nil
	}
	return &l.link
}
