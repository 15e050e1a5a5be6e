package storage

// This file lets the public types carry what the runtime needs, without
// exporting a method or a field.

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
