package checkpoint

import (
	"maps"
	"slices"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/internal/model/storage"
)

// A collection, such as a set of particles, has no buffer that a file could be tied to. It is
// saved from a copy, and resumed through a buffer of the length that was saved.

// A standIn is the buffer that stands for a collection.
type standIn struct {
	*storage.Lister
	list storage.List
}

type standIns []standIn

// withStandIns returns the buffers with one from a function in the place of each collection.
// The caller frees those.
func (b Buffers) withStandIns(list func(name string, l *storage.Lister) storage.List) (plain Buffers, made standIns) {
	plain = maps.Clone(b)
	for _, name := range b.names() {
		if l := storage.ListerOf(b[name]); l != nil {
			made = append(made, standIn{l, list(name, l)})
			plain[name] = made[len(made)-1].list.(buffer.Any)
		}
	}
	return plain, made
}

func (all standIns) free() {
	for _, s := range all {
		s.list.Free()
	}
}

func (all standIns) has(b *storage.Buffer) bool {
	return slices.ContainsFunc(all, func(s standIn) bool { return storage.Of(s.list) == b })
}

// adopt gives each collection the elements of its stand-in.
func (all standIns) adopt() error {
	for _, s := range all {
		if err := s.Replace(s.list); err != nil {
			return err
		}
	}
	return nil
}

// lengthOf returns the length of a saved buffer's first axis, or 0 if it can have none.
func (m manifest) lengthOf(name string) int {
	for _, e := range m.Buffers {
		if e.Name == name && len(e.Shape) > 0 && int64(e.Shape[0]) <= e.Bytes {
			return max(e.Shape[0], 0)
		}
	}
	return 0
}
