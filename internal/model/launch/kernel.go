// Package launch is the contract between the runtime, which decides what runs
// where, and the backends and generated code, which run it.
package launch

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"unicode"
	"unsafe"

	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/reduce"
	"github.com/celerity-go/celerity/internal/model/storage"
)

// A Struct describes the type of a kernel or a host task.
type Struct struct {
	Name   string // for messages, such as "step[float32]"
	Type   reflect.Type
	Fields []Field // every accessor, depth first in order of declaration
	// NotPlain says why the other fields cannot go to a device, if they cannot.
	NotPlain error

	copy func(args unsafe.Pointer) unsafe.Pointer
}

// A Field is an accessor in a Struct.
type Field struct {
	Path     string // such as "Cur", "F[3]" or "Op.In"
	Offset   uintptr
	Dims     int              // how many indices an access has
	Operator *reduce.Operator // nil unless it is a reduction
}

// HasWindows reports whether the field is a sum whose states are reduce.Windows.
func (f *Field) HasWindows() bool { return f.Operator != nil && f.Operator.Number.IsWindow() }

// Describe inspects the struct type K.
func Describe[K any]() Struct {
	t := reflect.TypeFor[K]()
	s := Struct{Name: shortName(t), Type: t, copy: func(args unsafe.Pointer) unsafe.Pointer {
		private := *(*K)(args)
		return unsafe.Pointer(&private)
	}}
	if w, ok := any((*K)(nil)).(Wrapper); ok {
		s.Name = shortName(w.Wrapped())
	}
	s.walk(t, "", 0)
	return s
}

// A Wrapper is a library's kernel that runs a user's, and goes by that one's name.
type Wrapper interface{ Wrapped() reflect.Type }

// shortName drops the import paths from the type arguments in a type's name.
func shortName(t reflect.Type) string {
	var name strings.Builder
	word := 0
	for i, r := range t.Name() {
		switch r {
		case '/':
			word = i + 1
		case '[', ']', ',':
			name.WriteString(t.Name()[word : i+1])
			word = i + 1
		}
	}
	return name.String() + t.Name()[word:]
}

func (s *Struct) walk(t reflect.Type, path string, offset uintptr) {
	switch {
	case storage.CheckPlain(t) == nil:
	case t.Kind() == reflect.Array:
		for i := range t.Len() {
			s.walk(t.Elem(), fmt.Sprintf("%s[%d]", path, i), offset+uintptr(i)*t.Elem().Size())
		}
	case t.Kind() == reflect.Struct:
		for f := range t.Fields() {
			if f.Type == reflect.TypeFor[access.Accessor]() {
				s.Fields = append(s.Fields, Field{Path: path, Offset: offset + f.Offset, Dims: indicesOf(t), Operator: access.OperatorOf(t)})
			} else {
				s.walk(f.Type, strings.TrimPrefix(path+"."+f.Name, "."), offset+f.Offset)
			}
		}
	case s.NotPlain == nil:
		s.NotPlain = fmt.Errorf("field %s: %w", path, storage.CheckPlain(t))
	}
}

// indicesOf reads the dimensions from the name of a public accessor type, such as "Read2[int]".
func indicesOf(t reflect.Type) int {
	name, _, _ := strings.Cut(t.Name(), "[")
	dims, _ := strconv.Atoi(strings.TrimLeftFunc(name, unicode.IsLetter)) // a scalar reduction has no digit
	return dims
}

// Accessor returns field i of the value at args.
func (s *Struct) Accessor(args unsafe.Pointer, i int) *access.Accessor {
	return (*access.Accessor)(unsafe.Add(args, s.Fields[i].Offset))
}

// Bind returns a private copy of the value at args whose accessors work.
func (s *Struct) Bind(args unsafe.Pointer, views []access.View) unsafe.Pointer {
	bound := s.copy(args)
	s.Attach(bound, views, false)
	return bound
}

// Attach makes the accessors of a private copy work. Shared is that of a Launch.
func (s *Struct) Attach(bound unsafe.Pointer, views []access.View, shared bool) {
	for i, f := range s.Fields {
		a := s.Accessor(bound, i)
		a.View, a.Examined = views[i], views[i].Region != nil
		a.Quick, a.Shared = !f.HasWindows(), shared
	}
}

// UseQuickSums gives the fields the operators of a fastmath kernel.
func (s *Struct) UseQuickSums() {
	for i, f := range s.Fields {
		if f.Operator != nil && f.Operator.Quick != nil {
			s.Fields[i].Operator = f.Operator.Quick
		}
	}
}

// A Kernel describes a kernel type. There is one for each type, shared by all
// ranks in the process, and it never changes.
type Kernel struct {
	Struct
	Dims int
	// RunGo calls the Run method of a bound value for each item, in row-major
	// order. It panics if the method does.
	RunGo func(bound unsafe.Pointer, items Items)
	// Code is the kernel's generated code, or nil if it has none.
	Code Code
	// Tables are the variables that Code takes for constants.
	Tables []Table
}

// Items are the indices Lo, Lo+Step, … below Hi on each axis. Unused axes,
// which come last, hold the single index 0.
type Items struct{ Lo, Hi, Step [3]int }

// Len returns the number of indices on an axis.
func (it *Items) Len(axis int) int {
	length := max(it.Hi[axis]-it.Lo[axis], 0)
	if step := it.Step[axis]; step > 1 {
		return (length + step - 1) / step
	}
	return length
}

// Count returns the number of items.
func (it *Items) Count() int { return it.Len(0) * it.Len(1) * it.Len(2) }

// A Launch is one chunk of a kernel, ready to run on one device. It is never
// empty. No item reads an element that another item writes.
//
// The view of a reduction holds valid partial states, to which the launch adds.
// Nothing else uses them meanwhile, unless it is Shared.
type Launch struct {
	Kernel *Kernel
	Args   unsafe.Pointer // the submitted value, not bound; read only
	Views  []access.View  // one for each of Kernel.Fields
	Items  Items
	// Checks says, for each field, what to test as the items run. It is nil if
	// every access is proved valid.
	Checks []access.Check
	// Aliased is set if an accessor that writes shares its allocation with
	// another accessor.
	Aliased bool
	// Shared is set if several threads of a CPU add to the same reduce.Windows.
	Shared bool
}
