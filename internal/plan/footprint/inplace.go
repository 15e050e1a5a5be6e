package footprint

import (
	"slices"

	"github.com/celerity-go/celerity/internal/device/abi"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/plan/task"
)

// A reader is a Read accessor of a buffer that the task also writes, and by which an
// item might see what another item writes.
type reader struct {
	field   int
	writers []int            // the fields whose regions meet the reader's
	pairs   [][2]*abi.Access // a load and a store that are not proved to keep apart
}

func (s *Study) studyReaders() {
	for i := range s.uses {
		r := reader{field: i, writers: s.writersAround(i)}
		if r.writers == nil {
			continue
		}
		if s.code != nil {
			for _, load := range s.accessesOf(false, i) {
				for _, store := range s.accessesOf(true, r.writers...) {
					if !s.keepApart(load, store) {
						r.pairs = append(r.pairs, [2]*abi.Access{load, store})
						s.depends |= s.code.inputsOf(load) | s.code.inputsOf(store)
					}
				}
			}
		}
		if r.pairs != nil || s.code == nil {
			s.readers = append(s.readers, r)
		}
	}
}

// writersAround returns the writers of what a field reads, or nil if the mappers show
// that an item reads nothing that another item writes.
func (s *Study) writersAround(field int) (writers []int) {
	u, risky := &s.uses[field], false
	for w, writer := range s.uses {
		if u.mode != access.Read || !writer.mode.Writes() || writer.first != u.first {
			continue
		}
		if !s.distribution(field).Total(u.bounds).Intersect(s.distribution(w).Total(u.bounds)).Empty() {
			writers, risky = append(writers, w), risky || writer.mapper != u.mapper || writer.shared != exclusive
		}
	}
	if !risky {
		return nil
	}
	return writers
}

// judgeReaders refuses a stencil in place, and gives any other doubtful reader a
// snapshot. So its items see the values from before the task, and their own writes.
func (s *Study) judgeReaders(t *task.Task, v *Verdict) error {
	for i := range s.readers {
		r := &s.readers[i]
		doubtful := s.code == nil
		for _, pair := range r.pairs {
			load, store := pair[0], pair[1]
			if s.code.inputsOf(load)|s.code.inputsOf(store) != 0 && s.keepApart(load, store) {
				continue
			}
			if m, ok := s.findRace(load, store); ok {
				return s.race(t, load, m, "use a second buffer, or update red and black points in turn")
			}
			doubtful = true
		}
		if !doubtful {
			continue
		}
		switch writer := &s.uses[r.writers[0]]; {
		case s.code != nil && s.rereading(r) == nil:
		case len(r.writers) == 1 && writer.shared == exclusive:
			v.Checks[r.field].Owner = r.writers[0] + 1
		case len(r.writers) == 1 && s.code == nil && writer.shared == separable:
			// In order, the items of a smallest chunk see the same writes on every split.
			v.Checks[r.field].Owner, v.Checks[r.field].InOrder = r.writers[0]+1, true
		case s.code == nil || writer.shared == trusted && writer.mapper == s.uses[r.field].mapper:
			continue // nothing says which elements are an item's own, so only a checked run can judge
		default:
			return t.Errorf(r.field, "at %s: an item may read an element of %s that it has written, and nothing shows that it reads none that other items write; read before writing, or use a second buffer",
				s.code.Sites[s.rereading(r).Site].Line, t.Accesses[r.field].Buffer)
		}
		v.Snapshots = append(v.Snapshots, r.field)
	}
	return nil
}

// rereading returns a load by which an item may read what it has written itself, or nil.
func (s *Study) rereading(r *reader) *abi.Access {
	list := s.code.List
	for i := range list {
		if s.code.fieldOf(&list[i]) != r.field {
			continue
		}
		for j := range list {
			if store := &list[j]; store.Writes && slices.Contains(r.writers, s.code.fieldOf(store)) && s.mayReread(&list[i], store, j < i) {
				return &list[i]
			}
		}
	}
	return nil
}

// mayReread tries the same turn of the loops that are around both accesses, if the store
// comes first there, and then an earlier turn of each of those loops.
func (s *Study) mayReread(load, store *abi.Access, storeFirst bool) bool {
	p := &s.prover
	never := func(f frame, more func()) bool {
		return p.refutes(func() {
			p.anyItem(0, s.split.Range, s.split.Step)
			p.items[1] = p.items[0]
			s.assumeMeeting(load, store, f, more)
		})
	}
	if storeFirst && !never(0, func() {}) {
		return true
	}
	for depth := 0; depth < min(len(load.Loops), len(store.Loops)) && load.Loops[depth] == store.Loops[depth]; depth++ {
		if !never(1, func() {
			for _, outer := range load.Loops[:depth] {
				p.requireZero(p.plus(p.value(0, outer), -1, p.value(1, outer)))
			}
			p.require(p.excess(p.value(1, load.Loops[depth]), p.value(0, load.Loops[depth])))
		}) {
			return true
		}
	}
	return false
}

// findRace looks for a witness that is sure to read what another item is sure to write,
// in a way that no program means.
//
// Programs do mean it where the kernel's values pick a pivot or a front: Floyd and
// Warshall's items all read one row, which its own items write back unchanged. So where
// values are involved, only a stencil counts: the load moves as the store does, and the
// item that it reads from reads from another in turn.
func (s *Study) findRace(load, store *abi.Access) (m meeting, found bool) {
	s.eachWitness(func(item [3]int) bool {
		read, ok := s.surelyTouched(load, item)
		if !ok {
			return true
		}
		m = meeting{item: item, element: read, surely: true}
		var stencil bool
		m.writer, stencil = s.guessWriter(load, store, item, read)
		if written, ok := s.surelyTouched(store, m.writer); !ok || written != read || m.writer == item {
			return true
		}
		_, chained := s.surelyTouched(load, m.writer)
		index, when := s.code.sourcesOf(load.Index), s.code.sourcesOf(load.When).inputs|s.code.sourcesOf(store.When).inputs
		found = (stencil || index.inputs == 0 && !index.counter) && (chained || when == 0)
		return !found
	})
	return m, found
}

// surelyTouched returns the element that an item is sure to touch in an access, if it
// is an item of the range.
func (s *Study) surelyTouched(a *abi.Access, item [3]int) (e element, ok bool) {
	for axis, i := range item {
		if lo := s.split.Range.Lo(axis); i < lo || i >= s.split.Range.Hi(axis) || (i-lo)%s.split.Step[axis] != 0 {
			return e, false
		}
	}
	s.prover.pin(item, 0)
	surely, _ := s.prover.made(a)
	e = s.prover.element(a)
	return e, surely && e.exact()
}

// guessWriter returns the item that stores the element which another item reads, if the
// store moves evenly with the item. It also reports whether the load moves alike.
func (s *Study) guessWriter(load, store *abi.Access, item [3]int, read element) (writer [3]int, stencil bool) {
	p := &s.prover
	p.pin(item, 0)
	own := p.element(store)
	writer, stencil = item, true
	for axis := range s.split.Range.Dims() {
		next := item
		next[axis] += s.split.Step[axis]
		p.pin(next, 0)
		nextRead, nextOwn, moved := p.element(load), p.element(store), false
		for d := range store.Index {
			slope := nextOwn.index[d] - own.index[d]
			stencil = stencil && nextRead.index[d]-read.index[d] == slope
			if slope != 0 && !moved {
				writer[axis], moved = item[axis]+(read.index[d]-own.index[d])/slope*s.split.Step[axis], true
			}
		}
	}
	return writer, stencil
}
