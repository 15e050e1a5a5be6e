// Package buffer provides the arrays that tasks work on, and the accessors
// through which they do so.
//
// A buffer has one to three dimensions, is row-major, and holds numbers,
// booleans, or arrays and structs of them. It has no storage of its own: each
// device allocates just the part that its chunks touch, so a buffer may be
// larger than any one node. Every rank must make and free the same buffers in
// the same order. Mistakes, such as a negative size, end the run with an error.
//
// An accessor is a field of a kernel or a host task. Make it with a method of
// the buffer, in the submit that uses it:
//
//	celerity.For1(q, x.Bounds(), scale{X: x.ReadWrite(rangemapper.OneToOne()), By: 2})
package buffer

import (
	"reflect"
	"unsafe"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/rangemapper"
)

// A Queue is a *celerity.Queue.
type Queue interface{ storage.Queue }

// Any is any buffer or scalar.
type Any interface {
	storage.Untyped
	Bounds() grid.Box
}

// Of is any buffer or scalar with elements of type T.
type Of[T any] interface {
	Any
	storage.Typed[T]
}

// handle is what all buffer types share. Copies refer to the same buffer.
type handle[T any] struct{ storage.Handle[T] }

func create[T any](q Queue, bounds grid.Box, contents storage.Contents, data []T) handle[T] {
	elem, owner := reflect.TypeFor[T](), storage.RegistryOf(q)
	b := &storage.Buffer{Owner: owner, Site: owner.Sites().Caller(2), Bounds: bounds, Elem: elem, ElemSize: int(elem.Size())}
	b.Owner.Create(b, contents, unsafe.Pointer(unsafe.SliceData(data)), len(data))
	return handle[T]{storage.NewHandle[T](b)}
}

func (h handle[T]) record() *storage.Buffer { return storage.Of(h.Handle) }

// Bounds returns the buffer's indices.
func (h handle[T]) Bounds() grid.Box {
	if b := h.record(); b != nil {
		return b.Bounds
	}
	return grid.Box{}
}

// Free releases the buffer once the tasks submitted so far are done with it.
// The end of the run frees every buffer that is left.
func (h handle[T]) Free() {
	if b := h.record(); b != nil {
		b.Owner.Free(b, b.Owner.Sites().Caller(1))
	}
}

func (h handle[T]) name(name string) {
	if b := h.record(); b != nil {
		b.Name.Store(&name)
	}
}

// fillIn works in place, since copying whole accessors would be much of what a submit costs.
func (h handle[T]) fillIn(a *access.Accessor, mode access.Mode, m rangemapper.Mapper) {
	a.Buffer, a.Mapper, a.Mode = h.record(), m, mode
}

func sizeOf[T any]() uintptr {
	var zero T
	return unsafe.Sizeof(zero)
}
