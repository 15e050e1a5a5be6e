package buffer

import "github.com/celerity-go/celerity/internal/model/storage"

// collection is embedded in a Collection, which thereby has no exported field.
type collection = storage.Collection

// A Collection lets a type whose number of elements changes, such as a set of particles, be saved
// as a one-dimensional buffer is. A type that embeds it, and has a method Bounds, is an [Any]
// that npy.Save, checkpoints and vtk.Points take.
type Collection struct{ collection }

// NewCollection returns the Collection for a type's two methods. List returns a new buffer with
// a copy of the elements. Replace makes a copy of a buffer's elements the only ones.
func NewCollection[T any](q Queue, list func() Buffer1[T], replace func(Buffer1[T]) error) Collection {
	return Collection{storage.NewCollection(&storage.Lister{
		Copy:    func() storage.List { return list() },
		New:     func(length int) storage.List { return New1[T](q, length) },
		Replace: func(b storage.List) error { return replace(b.(Buffer1[T])) },
	})}
}

// Flatten returns a buffer that a file can take. For a [Collection] that is a new one with a copy
// of its elements, which free releases. Anything else is returned as it is, and free does nothing.
func Flatten(b Any) (flat Any, free func()) {
	l := storage.ListerOf(b)
	if l == nil {
		return b, func() {}
	}
	list := l.Copy()
	return list.(Any), list.Free
}
