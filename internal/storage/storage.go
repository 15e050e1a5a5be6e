// Package storage is the untyped side of a buffer: what the public handles in
// package buffer and the layers above them share.
package storage

import (
	"fmt"
	"reflect"
	"sync/atomic"
	"unsafe"

	"github.com/celerity-go/celerity/grid"
)

// A Buffer describes a buffer. It holds no data. Only the program's goroutine
// touches Freed. The other plain fields never change.
type Buffer struct {
	Owner    Registry
	ID       int // in order of creation, so the same on every rank
	Name     atomic.Pointer[string]
	Site     Site // where it was made
	Bounds   grid.Box
	Elem     reflect.Type
	ElemSize int
	Freed    bool
}

// String names the buffer in messages.
func (b *Buffer) String() string {
	if name := b.Name.Load(); name != nil {
		return fmt.Sprintf("buffer %q", *name)
	}
	return fmt.Sprintf("buffer %d (made at %s)", b.ID, b.Site)
}

// Label names the buffer in graphs.
func (b *Buffer) Label() string {
	if name := b.Name.Load(); name != nil {
		return *name
	}
	return fmt.Sprintf("B%d", b.ID)
}

// Contents says what a new buffer holds.
type Contents uint8

const (
	Unwritten Contents = iota // nothing: reading it is an error
	Zeros                     // zeros, which take no memory until they are used
	Given                     // a copy of the caller's data
)

// A Registry is the queue that buffers belong to.
type Registry interface {
	// Create numbers the buffer. Given contents are copied from data, which has
	// the given number of elements, before it returns.
	Create(b *Buffer, contents Contents, data unsafe.Pointer, elements int)
	Free(b *Buffer, at Site)
}

// An Owner is embedded in a queue, which thereby is a Queue without exporting
// a method.
type Owner struct{ registry Registry }

// NewOwner wraps a registry.
func NewOwner(r Registry) Owner { return Owner{r} }

func (o *Owner) buffers() Registry { return o.registry }

// A Queue is a type that embeds Owner.
type Queue interface{ buffers() Registry }

// RegistryOf returns the registry behind a queue.
func RegistryOf(q Queue) Registry { return q.buffers() }

// A Handle is embedded in the public buffer types.
type Handle[T any] struct{ buffer *Buffer }

// NewHandle wraps a buffer whose elements have type T.
func NewHandle[T any](b *Buffer) Handle[T] { return Handle[T]{b} }

func (h Handle[T]) untyped() *Buffer { return h.buffer }
func (h Handle[T]) element() (_ T)   { return }

// Untyped is any public buffer type.
type Untyped interface{ untyped() *Buffer }

// Typed is any public buffer type with elements of type T.
type Typed[T any] interface {
	Untyped
	element() T
}

// Of returns the buffer behind a handle: nil for the zero handle.
func Of(h Untyped) *Buffer { return h.untyped() }

// CheckPlain reports why values of a type cannot live in a buffer, or be passed
// to a kernel: anything but numbers, booleans, and arrays and structs of them.
func CheckPlain(t reflect.Type) error {
	switch k := t.Kind(); {
	case k >= reflect.Bool && k <= reflect.Complex128:
		return nil
	case k == reflect.Array:
		return CheckPlain(t.Elem())
	case k == reflect.Struct:
		for f := range t.Fields() {
			if err := CheckPlain(f.Type); err != nil {
				return fmt.Errorf("field %s: %w", f.Name, err)
			}
		}
		return nil
	}
	return fmt.Errorf("%s is not a number, a boolean, or an array or struct of them", t)
}
