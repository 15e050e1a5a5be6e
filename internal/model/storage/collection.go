package storage

// A Collection is embedded in a type that files take in the place of a one-dimensional buffer,
// but whose length changes, such as a set of particles. It has no buffer of its own.
type Collection struct{ contents *Lister }

// A Lister turns the contents of a Collection into a buffer, and back.
type Lister struct {
	// Copy returns a new buffer with the contents, and New one of the same type that has yet to
	// be written. The caller frees both.
	Copy func() List
	New  func(length int) List
	// Replace makes a buffer from New the contents.
	Replace func(List) error
}

// A List is a one-dimensional buffer of any type.
type List interface {
	Untyped
	Free()
}

// NewCollection wraps a Lister.
func NewCollection(l *Lister) Collection { return Collection{l} }

func (c Collection) untyped() *Buffer { return nil }
func (c Collection) lister() *Lister  { return c.contents }

// ListerOf returns the Lister of a collection, or nil for anything else.
func ListerOf(h any) *Lister {
	if c, ok := h.(interface{ lister() *Lister }); ok {
		return c.lister()
	}
	return nil
}
