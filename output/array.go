package output

import (
	"errors"
	"reflect"
	"slices"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/storage"
)

// An Array is a run of raw numbers in a file. It has an item for each index of a box,
// in row-major order, and each item has one number from each column. Every rank writes
// the items whose elements it holds, so the bytes do not depend on the split.
type Array struct {
	Offset int64
	// Box must lie within each buffer that a column comes from. There may be nine of those.
	Box     grid.Box
	Columns []Column
	// Width is the bytes of a number: 1, 2, 4 or 8. Numbers are not converted, so
	// it must be the width of the members that the columns come from.
	Width     int
	BigEndian bool
}

// Size returns the array's bytes.
func (a Array) Size() int64 { return int64(a.Box.Count()) * int64(len(a.Columns)) * int64(a.Width) }

// A Column gives a number for each item of an [Array]. It comes from [Members] or
// [Computed]. The zero Column gives zeros.
type Column struct {
	buffer        *storage.Buffer
	offset, width int // of the number in an element
	compute       func(item int) uint64
}

// Computed returns a column that needs no buffer. The function gets the number of an
// item, from 0, and returns the bits to write, of which the low ones are taken. It
// runs on the rank that writes the item, and beside the program.
func Computed(bits func(item int) uint64) Column { return Column{compute: bits} }

// A Member is a number or an array of numbers in each element of a buffer.
type Member struct {
	// Path has the names of the struct fields that lead to the member. It is empty if
	// the element is no struct. A complex number counts as a struct of "real" and "imag".
	Path []string
	// Kind is Bool, or a number of a fixed size: Int64 stands for an int.
	Kind  reflect.Kind
	Width int // the bytes of one number
	// Shape has the lengths of the arrays that the numbers lie in, outermost first.
	Shape []int
	// Columns has one column for each of the numbers, in row-major order.
	Columns []Column
}

// Members takes the elements of a buffer apart. A float32 or a [3]float32 is one member,
// and a struct has those of its fields. Blank fields and empty arrays are left out.
func Members(b buffer.Any) ([]Member, error) {
	if b == nil || storage.Of(b) == nil {
		return nil, errors.New("the buffer has not been made")
	}
	record := storage.Of(b)
	if err := storage.CheckPlain(record.Elem); err != nil {
		return nil, err
	}
	return membersOf(record, record.Elem, nil, 0), nil
}

func membersOf(b *storage.Buffer, t reflect.Type, path []string, offset int) (members []Member) {
	within := func(name string) []string { return append(slices.Clip(path), name) }
	switch t.Kind() {
	case reflect.Struct:
		for f := range t.Fields() {
			if f.Name != "_" {
				members = append(members, membersOf(b, f.Type, within(f.Name), offset+int(f.Offset))...)
			}
		}
	case reflect.Array:
		if t.Len() > 0 {
			for _, m := range membersOf(b, t.Elem(), path, offset) {
				members = append(members, m.repeated(t.Len(), int(t.Elem().Size())))
			}
		}
	case reflect.Complex64, reflect.Complex128:
		part := reflect.TypeFor[float64]()
		if t.Kind() == reflect.Complex64 {
			part = reflect.TypeFor[float32]()
		}
		members = append(membersOf(b, part, within("real"), offset), membersOf(b, part, within("imag"), offset+int(part.Size()))...)
	default:
		width := int(t.Size())
		members = []Member{{Path: path, Kind: fixedKind(t), Width: width, Columns: []Column{{buffer: b, offset: offset, width: width}}}}
	}
	return members
}

// repeated returns the member of an array whose n elements each have m, and lie stride bytes apart.
func (m Member) repeated(n, stride int) Member {
	columns := make([]Column, 0, n*len(m.Columns))
	for i := range n {
		for _, c := range m.Columns {
			c.offset += i * stride
			columns = append(columns, c)
		}
	}
	m.Shape, m.Columns = append([]int{n}, m.Shape...), columns
	return m
}

func fixedKind(t reflect.Type) reflect.Kind {
	switch kind, wide := t.Kind(), t.Size() == 8; {
	case kind == reflect.Int && wide:
		return reflect.Int64
	case kind == reflect.Int:
		return reflect.Int32
	case kind != reflect.Uint && kind != reflect.Uintptr:
		return kind
	case wide:
		return reflect.Uint64
	}
	return reflect.Uint32
}
