package mesh

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/irregular/team"
	"github.com/celerity-go/celerity/internal/model/storage"
)

// A Field has a value for each element of a set. Copies refer to the same field.
//
// To celerity.Fence and to packages npy, checkpoint and vtk it is a buffer with one axis, in the
// user's numbering. From the first such use on, it keeps a copy in that order.
type Field[T any] struct {
	mirror[T]
	values buffer.Buffer1[T]
	state  *field
}

// A mirror is the copy in the user's numbering, as other packages see it.
type mirror[T any] struct{ storage.Handle[T] }

// A field is the state of a Field, and what For needs of one whatever its type.
type field struct {
	set            *Set
	values, mirror buffer.Any
	// One of these copies may lack the latest values.
	valuesStale, mirrorStale bool
	sent                     []*route // those that have sent the latest values

	send     func(*route)
	pick     func(*picking) // copies some values to other positions
	fetch    func()         // copies the mirror to the values
	move     func(*shuffle) // takes the values along to a new layout
	outboxes []interface{ Free() }
}

// NewField makes a field of zeros, on a set that has been partitioned.
func NewField[T any](q *celerity.Queue, s *Set) Field[T] {
	q.Helper()
	if err := s.checkPlaced(q); err != nil {
		q.Fail(err)
		return Field[T]{}
	}
	values, shown := occupied(q, buffer.Zeros1[T](q, slabs(q)), s.length), buffer.Zeros1[T](q, s.length)
	f := &field{set: s, values: values, mirror: shown}
	outboxes := map[*route]buffer.Buffer1[T]{}
	f.send = func(r *route) {
		q.Helper()
		if _, made := outboxes[r]; !made {
			outboxes[r] = occupied(q, buffer.New1[T](q, slabs(q)), r.packing.items.total()).Named("outbox of " + storage.Of(values).Label())
			f.outboxes = append(f.outboxes, outboxes[r])
		}
		send(q, r, values, outboxes[r], values)
	}
	f.pick = func(p *picking) {
		q.Helper()
		pickInto(q, p, values, values)
	}
	f.fetch = func() {
		q.Helper()
		reorder(s, &s.importing, (*Set).planImport, values, shown)
	}
	f.move = func(along *shuffle) {
		q.Helper()
		clear(outboxes)
		f.freeOutboxes()
		if f.sent = f.sent[:0]; storage.Of(values).Used && !f.valuesStale {
			reorder(s, &along, nil, values, values)
		}
	}
	s.fields = append(s.fields, f)
	s.group.fieldBytes += f.bytes()
	storage.Of(shown).Used = true // it stands for the values, and so is never blank
	storage.Of(shown).Library.Prepare = func(writes bool) {
		q.Helper()
		if f.mirrorStale {
			q.Fail(s.checkPlaced(q))
			reorder(s, &s.exporting, (*Set).planExport, shown, values)
		}
		f.mirrorStale, f.valuesStale = false, f.valuesStale || writes
	}
	if s.group.cramped() { // the field takes no memory yet
		s.group.goHome()
	}
	return Field[T]{mirror[T]{storage.NewHandle[T](storage.Of(shown))}, values, f}
}

// FieldFrom makes a field with the values of a buffer: see [Field.Import].
func FieldFrom[T any](q *celerity.Queue, s *Set, values buffer.Buffer1[T]) Field[T] {
	q.Helper()
	f := NewField[T](q, s)
	f.Import(q, values)
	return f
}

// Named sets the name that errors and graphs call the field by, and returns it.
func (f Field[T]) Named(name string) Field[T] {
	if f.state != nil {
		f.values.Named(name)
		f.state.mirror.(buffer.Buffer1[T]).Named(name)
	}
	return f
}

// Bounds returns the numbers of the elements.
func (f Field[T]) Bounds() grid.Box {
	if f.state == nil {
		return grid.Box{}
	}
	return f.state.mirror.Bounds()
}

// Import sets each element to the value that a buffer has at its number.
func (f Field[T]) Import(q *celerity.Queue, from buffer.Buffer1[T]) {
	q.Helper()
	if f.state.accepts(q, from, team.Readable(from)) {
		reorder(f.state.set, &f.state.set.importing, (*Set).planImport, f.values, from)
		f.state.changed()
	}
}

// Export copies the value of each element to a buffer, at its number.
func (f Field[T]) Export(q *celerity.Queue, to buffer.Buffer1[T]) {
	q.Helper()
	if f.state.accepts(q, to, team.Usable(to)) {
		f.state.update()
		reorder(f.state.set, &f.state.set.exporting, (*Set).planExport, to, f.values)
	}
}

// Free releases the field once the tasks submitted so far are done with it.
func (f Field[T]) Free() {
	if f.state == nil {
		return
	}
	s := f.state.set
	s.q.Helper()
	f.values.Free()
	f.state.mirror.(buffer.Buffer1[T]).Free()
	f.state.freeOutboxes()
	if i := slices.Index(s.fields, f.state); i >= 0 {
		s.fields = slices.Delete(s.fields, i, i+1)
		s.group.fieldBytes -= f.state.bytes()
	}
}

func (f *field) freeOutboxes() {
	f.set.q.Helper()
	for _, b := range f.outboxes {
		b.Free()
	}
	f.outboxes = nil
}

func (f *field) bytes() float64 {
	return float64(f.set.length) * float64(storage.Of(f.values).ElemSize)
}

// check says why a queue cannot use the field, which may be nil.
func (f *field) check(q *celerity.Queue) error {
	switch {
	case f == nil:
		return errors.New("it has no field; set it with a method of one that NewField has made")
	case storage.Of(f.values).Freed:
		return fmt.Errorf("%s is used after Free", f)
	}
	return f.set.checkPlaced(q)
}

// accepts reports whether the field can be copied from or to a buffer, and otherwise fails the run.
// Unfit is what is wrong with the buffer by itself.
func (f *field) accepts(q *celerity.Queue, b buffer.Any, unfit error) bool {
	q.Helper()
	err := cmp.Or(f.check(q), unfit)
	if err == nil && b.Bounds().Len(0) != f.set.length {
		err = fmt.Errorf("%s has %d elements, and %s has %d", storage.Of(b), b.Bounds().Len(0), f.set, f.set.length)
	}
	q.Fail(err)
	return err == nil
}

func (f *field) String() string {
	b := storage.Of(f.values)
	if name := b.Name.Load(); name != nil {
		return fmt.Sprintf("the field %q", *name)
	}
	return fmt.Sprintf("the field that was made at %s", b.Site)
}

// Map lets an accessor carry the field in place of a mapper, until For replaces it.
func (*field) Map(_, _ grid.Box) grid.Region { return grid.Region{} }

// update comes before a kernel uses the values.
func (f *field) update() {
	f.set.q.Helper()
	if f.valuesStale {
		f.fetch()
		f.valuesStale, f.sent = false, f.sent[:0]
	}
}

// share brings the latest values to the devices at the end of a route, which may be nil.
func (f *field) share(r *route) {
	f.set.q.Helper()
	if r != nil && !slices.Contains(f.sent, r) {
		f.send(r)
		f.sent = append(f.sent, r)
	}
}

// show makes the latest values appear at all positions of a view.
func (f *field) show(v *view) {
	f.set.q.Helper()
	f.share(v.ghosts)
	for i := range v.copies {
		if !v.copies[i].box.Empty() {
			f.pick(&v.copies[i])
		}
	}
}

// changed comes after a kernel has written the values.
func (f *field) changed() { f.valuesStale, f.mirrorStale, f.sent = false, true, f.sent[:0] }
