package mesh

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/mapping"
	"github.com/celerity-go/celerity/internal/model/storage"
)

// For submits a kernel whose Run is called once for each element of a set, on all devices.
//
// The kernel is one as for celerity.For1. Beside the accessors of this package it may have those
// of scalars, reductions, and buffers that it reads whole. A field that it changes must be used
// through one accessor only.
//
// The first kernel that adds through a map waits while the ranks plan that. After it, For returns
// at once, and a loop is replayed. If a loop stays uneven, a For also waits while elements move.
func For[K any, P interface {
	*K
	Run(Element)
}](q *celerity.Queue, s *Set, kernel K) {
	q.Helper()
	f, args := formOf[K, P](), unsafe.Pointer(&kernel)
	err := s.checkPlaced(q)
	if err == nil {
		err = s.call.take(s, f, args)
	}
	if err != nil {
		q.Fail(fmt.Errorf("kernel %s: %w", f.name, err))
		return
	}
	c := &s.call
	if !s.group.balance(f.rounds) || !c.begin() {
		return
	}
	for i := range c.stages {
		st, w := c.bind(i, args)
		if w == nil {
			continue
		}
		numbers := s.numbers.Read(w.touching(st.elements))
		if f.inBlocks {
			celerity.For1(q, w.box, inBlocks[K, P]{kernel, numbers, st.blocks.Read(w.touching(st.blockEnds)), w == st.oneByOne})
		} else {
			celerity.For1(q, w.box, oneByOne[K, P]{kernel, numbers})
		}
	}
	c.end()
}

// A call is the state of one For. A set keeps its memory for the next.
type call struct {
	*form
	set       *Set
	bound     []binding // one for each of the form's uses
	added     []*link   // the maps that it adds through, in their order
	stages    []*stage
	submitted bool // a stage has been
	discards  map[discardKey]*storage.Buffer
}

// A binding is what the program has put into an accessor, and the tables that follow from that.
type binding struct {
	field *field
	link  *link
	mode  access.Mode
	view  *view
	sums  *sums
}

// take reads and checks the accessors of a kernel.
func (c *call) take(s *Set, f *form, kernel unsafe.Pointer) error {
	c.form, c.set, c.bound, c.added, c.submitted = f, s, c.bound[:0], c.added[:0], false
	for i := range f.uses {
		u := &f.uses[i]
		b := binding{mode: u.values.in(kernel).Mode}
		b.field, _ = u.values.in(kernel).Mapper.(*field)
		if u.table != 0 {
			b.link, _ = u.table.in(kernel).Mapper.(*link)
		}
		if err := c.checkUse(u, b); err != nil {
			return fmt.Errorf("field %s: %w", u.path, err)
		}
		if c.bound = append(c.bound, b); u.adder != nil && !slices.Contains(c.added, b.link) {
			c.added = append(c.added, b.link)
		}
	}
	slices.SortFunc(c.added, compareLinks)
	if i := slices.IndexFunc(f.uses, func(u use) bool { return u.weights != 0 }); i >= 0 && len(c.added) > 0 {
		return fmt.Errorf("field %s: a kernel that adds through a map cannot have a Product; store that in a field first", f.uses[i].path)
	}
	for i := range f.plain {
		if err := c.checkPlain(kernel, i); err != nil {
			return fmt.Errorf("field %s: %w", f.plain[i].Path, err)
		}
	}
	return nil
}

func (c *call) checkUse(u *use, b binding) error {
	if err := b.field.check(c.set.q); err != nil {
		return err
	}
	switch l := b.link; {
	case l != nil && l.own != nil && l.to != b.field.set && l.to.name == b.field.set.name:
		return fmt.Errorf("%s is on %s, and the map leads to another set of that name; each matrix of package sparse has sets of its own, and NewWeighted puts several on the same", b.field, l.to)
	case b.mode.Reduces() && u.adder == nil:
		return errors.New("its type must be mesh.Scatter or mesh.ListScatter")
	case u.table == 0 && b.field.set != c.set:
		return fmt.Errorf("%s is on %s, and the kernel runs over %s; gather it through a map", b.field, b.field.set, c.set)
	case u.table == 0:
	case l == nil || l.from == nil || l.to == nil:
		return errors.New("its map has not been made")
	case l.own == nil:
		return fmt.Errorf("%s was not given to Partition with its sets", l)
	case l.from != c.set:
		return fmt.Errorf("%s does not start at %s, which the kernel runs over", l, c.set)
	case l.to != b.field.set:
		return fmt.Errorf("%s does not lead to %s, which %s is on", l, b.field.set, b.field)
	}
	for i, other := range c.bound {
		if other.field == b.field && (b.mode != access.Read || other.mode != access.Read) {
			return fmt.Errorf("field %s has %s too, and one of them changes it; elements run in no order, so use a second field, or one ReadWrite", c.uses[i].path, b.field)
		}
	}
	return nil
}

func (c *call) plainAt(kernel unsafe.Pointer, i int) *access.Accessor {
	return part(c.plain[i].Offset + 1).in(kernel)
}

// checkPlain allows only what means the same whichever elements a device has, and in however many stages they run.
func (c *call) checkPlain(kernel unsafe.Pointer, i int) error {
	a := c.plainAt(kernel, i)
	if a.Buffer == nil {
		return errors.New("it has no buffer; set it with a method of a buffer that package buffer has made")
	}
	m, builtIn := a.Mapper.(mapping.Affine)
	if a.Mode.Writes() || !builtIn || m == mapping.Auto || !m.Uniform(a.Buffer.Bounds.Dims()) {
		return fmt.Errorf("a kernel over a set can only read or reduce into %s, under rangemapper.All or Fixed; for a value of each element, use a mesh.Field", a.Buffer)
	}
	for j := range i {
		if other := c.plainAt(kernel, j); other.Buffer == a.Buffer && (a.Mode.Reduces() || other.Mode.Reduces()) {
			return fmt.Errorf("field %s has %s too, and one of them reduces into it; use a second buffer", c.plain[j].Path, a.Buffer)
		}
	}
	return nil
}

// begin finds the tables of the call, and submits what must come before its stages. It reports
// false if the run has failed.
func (c *call) begin() bool {
	s := c.set
	s.q.Helper()
	var h *halo
	c.stages = append(c.stages[:0], s.whole)
	switch {
	case len(c.added) > 0:
		if h = s.haloFor(c.added); h == nil {
			return false
		}
		all := h.stages()
		c.stages = append(c.stages[:0], all[:]...)
	case slices.ContainsFunc(c.bound, func(b binding) bool { return b.link != nil }):
		c.stages = append(c.stages[:0], s.stages[:]...)
	}
	if !c.plan(h) {
		return false
	}
	for _, b := range c.bound {
		b.field.update()
	}
	for i := range c.bound {
		switch b := &c.bound[i]; {
		case b.link != nil && b.sums == nil:
			b.field.show(b.view)
		case b.link == nil && h != nil && b.mode != access.Write:
			b.field.share(h.route)
		}
	}
	for i, b := range c.bound {
		if b.sums != nil {
			c.uses[i].adder.begin(b.field, b.sums, b.mode == access.Accumulate)
		}
	}
	return true
}

// plan gives the bindings their views, for a kernel with a halo or without. It reports false if the run has failed.
func (c *call) plan(h *halo) bool {
	q := c.set.q
	q.Helper()
	for i, u := range c.uses {
		if b := &c.bound[i]; u.adder != nil {
			if b.sums = planned(h, h.sums, sumsKey{b.link, u.direct && !onGPUs(q)}, (*halo).planSums); b.sums == nil {
				return false
			}
			b.view = &b.sums.view
		}
	}
	for i := range c.bound {
		b := &c.bound[i]
		if b.link == nil || b.sums != nil {
			continue
		}
		switch twin := c.twinOf(b); {
		case twin != nil:
			b.view = planned(h, h.twins, twin, (*halo).planTwin)
		case h != nil && h.route != nil:
			b.view = planned(h, h.views, b.link, (*halo).planView)
		default:
			b.view = b.link.own
		}
		if b.view == nil {
			return false
		}
	}
	return true
}

// twinOf returns the sums whose tables a gather should use, or nil. The copies that this
// takes cost less than a second table only for a single number.
func (c *call) twinOf(gather *binding) (twin *sums) {
	const mostBytes = 8
	bytes := 0
	for _, b := range c.bound {
		switch {
		case b.link != gather.link:
		case b.sums == nil:
			bytes += storage.Of(b.field.values).ElemSize
		case b.sums.slotTargets != nil:
			twin = b.sums
		}
	}
	if bytes > mostBytes {
		return nil
	}
	return twin
}

// bind points the accessors of a kernel at one of the stages, and returns that with its items. Those
// are nil if the stage can be left out. If all are empty, one still gives the reductions their results.
func (c *call) bind(i int, kernel unsafe.Pointer) (*stage, *work) {
	c.set.q.Helper()
	st := c.stages[i]
	w := st.oneByOne
	if c.inBlocks {
		w = st.inBlocks
	}
	if w.box.Empty() && (i > 0 || c.set.length > 0) {
		return st, nil
	}
	point := func(p part, b storage.Untyped, x *extent) {
		a := p.in(kernel)
		a.Buffer, a.Mapper, a.Mode = storage.Of(b), w.touching(x), access.Read
	}
	for n, b := range c.bound {
		u, reach := &c.uses[n], st.elements
		if b.link != nil {
			if reach = b.view.reach; i == interiorStage {
				reach = b.view.inner
			}
			switch t := b.view.tables[i]; {
			case u.starts == 0:
				point(u.table, &t.fixed, st.elements)
			case u.weights != 0:
				point(u.weights, t.weights, t.entries)
				fallthrough
			default:
				point(u.starts, &t.starts, st.rowEnds)
				point(u.table, &t.list, t.entries)
			}
		}
		values := u.values.in(kernel)
		if values.Mapper = w.touching(reach); b.sums != nil {
			values.Mode = access.ReadWrite
		}
	}
	for n := range c.plain {
		switch a := c.plainAt(kernel, n); {
		case !a.Mode.Reduces():
		case i == haloStage: // its elements count on their own devices
			a.Buffer, a.Mode = c.discard(n, a.Buffer), access.Reduce
		case c.submitted:
			a.Mode = access.Accumulate
		}
	}
	c.submitted = true
	return st, w
}

type discardKey struct {
	field  int
	elem   reflect.Type
	bounds grid.Box
}

// discard returns a buffer like one that a field reduces into. Nothing reads it, so it costs no message.
func (c *call) discard(field int, like *storage.Buffer) *storage.Buffer {
	key := discardKey{field, like.Elem, like.Bounds}
	if c.discards[key] == nil {
		b := &storage.Buffer{Owner: storage.RegistryOf(c.set.q), Site: like.Site, Bounds: like.Bounds, Elem: like.Elem, ElemSize: like.ElemSize}
		b.Name.Store(new("unused reduction of a halo"))
		b.Owner.Create(b, storage.Unwritten, nil, 0)
		if c.discards == nil {
			c.discards = map[discardKey]*storage.Buffer{}
		}
		c.discards[key], c.set.buffers = b, append(c.set.buffers, discarded{b})
	}
	return c.discards[key]
}

type discarded struct{ *storage.Buffer }

func (d discarded) Free() { d.Owner.Free(d.Buffer, d.Site) }

// end submits what comes after the stages.
func (c *call) end() {
	c.set.q.Helper()
	for i, b := range c.bound {
		if b.sums != nil {
			c.uses[i].adder.end(b.field, b.sums)
		}
		if b.mode != access.Read {
			b.field.changed()
		}
	}
}
