package submit

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/base/panics"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/mapping"
	"github.com/celerity-go/celerity/internal/model/region"
	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/taskgraph"
)

// This file finds, in a checked run, a read of an element that no task has set.
//
// The task graph refuses a read outside all that tasks have written, but a Write may
// leave out any element of its region, and only the rank that runs it sees which. So
// such a region gets a shadow, which says what has been set and travels as any buffer
// does. Before a task, each rank turns its part of the shadow into access.Marks, and
// afterwards it enters what the task has set.

// A coverage says which elements of a buffer that was made without contents have been set.
type coverage struct {
	buffer   *storage.Buffer
	set      region.Set      // written by tasks that set every element of their regions
	doubtful region.Set      // written only by tasks that may leave elements out
	shadow   *storage.Buffer // has a bool for each element; nil until anything is doubtful
}

func isSet(shadow *access.Accessor, i [3]int) *bool {
	return (*bool)(shadow.At3(i[0], i[1], i[2], 1, false))
}

// coverageOf returns nil for a buffer that was made with contents.
func (c *checker) coverageOf(b *storage.Buffer) *coverage {
	if b.Contents != storage.Unwritten {
		return nil
	}
	if c.coverages == nil {
		c.coverages = map[*storage.Buffer]*coverage{}
	}
	if c.coverages[b] == nil {
		c.coverages[b] = &coverage{buffer: b, set: region.NewSet(b.Bounds), doubtful: region.NewSet(b.Bounds)}
	}
	return c.coverages[b]
}

// dropCoverage forgets a buffer that has been freed, and frees its shadow.
func (c *checker) dropCoverage(b *storage.Buffer) {
	cov := c.coverages[b]
	delete(c.coverages, b)
	if cov != nil && cov.shadow != nil {
		c.free(cov.shadow, b.Site)
	}
}

// followElements submits what must come before a task in a checked run, and gives the
// task its Marks. It returns a function that submits what must come after.
func (c *checker) followElements(t *task.Task) (after func()) {
	marks := make([]*access.Marks, len(t.Accesses))
	var entries []func()
	for i, a := range t.Accesses {
		if cov := c.coverageOf(a.Buffer); cov != nil && t.FirstUse(i) == i {
			entries = append(entries, c.followBuffer(t, cov, marks)...)
		}
	}
	t.Marks = marks
	if t.Kind == taskgraph.Host {
		c.watchHostTask(t)
	}
	return func() {
		for _, enter := range entries {
			enter()
		}
	}
}

// followBuffer does followElements' work for the fields that use one buffer. It returns
// the functions that submit what enters the task's writes in the shadow.
func (c *checker) followBuffer(t *task.Task, cov *coverage, marks []*access.Marks) (entries []func()) {
	b := cov.buffer
	byElement := t.Kind == taskgraph.Kernel || t.Kind == taskgraph.Host
	var followed []int
	var settled grid.Region
	for i, a := range t.Accesses {
		if a.Buffer != b {
			continue
		}
		r := a.Region
		if a.Mode == access.Write && byElement {
			cov.doubtful.Add(cov.set.Missing(r))
		} else if a.Mode != access.Read && (a.Mode != access.ReadWrite || !byElement) {
			settled = settled.Union(r)
		}
		switch doubtful := cov.doubtful.Within(r); {
		case doubtful.Empty():
		case t.Kind == taskgraph.Fence || a.Mode == access.Accumulate:
			c.requireSet(t, cov, doubtful)
		case byElement && !a.Mode.Reduces():
			followed = append(followed, i)
		}
	}
	if slices.ContainsFunc(followed, func(i int) bool { return t.Accesses[i].Mode.Consumes() }) {
		entries = c.markElements(t, cov, followed, marks)
	}
	cov.set.Add(settled)
	cov.doubtful.Remove(settled)
	return entries
}

func (c *checker) shadowOf(cov *coverage) *storage.Buffer {
	if cov.shadow == nil {
		cov.shadow = newShadow[bool](c, cov.buffer, "set elements of "+cov.buffer.Label())
	}
	return cov.shadow
}

// markElements gives some fields of a task, which have one buffer, the same Marks.
func (c *checker) markElements(t *task.Task, cov *coverage, fields []int, marks []*access.Marks) (entries []func()) {
	c.window.close() // which rank has which element must be known now
	b, shadow := cov.buffer, c.shadowOf(cov)
	own := make([]grid.Region, len(fields))
	var all grid.Region
	for n, i := range fields {
		own[n] = cov.doubtful.Within(t.Distribution(i).OfRank(c.Number, b.Bounds))
		all = all.Union(own[n])
	}
	m := access.NewMarks(all.Bounds())
	for n, i := range fields {
		d := t.Distribution(i)
		marks[i] = m
		submitCheck(c, t, b, func(h *withShadow) error {
			for index := range access.Elements(own[n]) {
				m.Mark(index, *isSet(&h.Shadow, index))
			}
			if n == len(fields)-1 {
				close(m.Ready)
			}
			return nil
		}, onRanks(d, shadow, access.Read))
		if !t.Accesses[i].Mode.Writes() {
			continue
		}
		entries = append(entries, func() {
			submitCheck(c, t, b, func(h *withShadowAndData) error {
				for index := range access.Elements(own[n]) {
					*isSet(&h.Shadow, index) = !m.Unset(index)
				}
				return nil
			}, onRanks(d, shadow, access.Write), onRanks(d, b, access.Read))
		})
	}
	return entries
}

// requireSet fails the run, before a task that reads all of a region, if any of it is unset.
func (c *checker) requireSet(t *task.Task, cov *coverage, r grid.Region) {
	for box := range r.Boxes() {
		shares, _ := c.splitter.split(box, split.Request{OnHost: true}) // a part of a buffer is a valid range
		d, b := split.Distribution{Split: shares, Mapper: mapping.OneToOne}, cov.buffer
		own := d.OfRank(c.Number, b.Bounds)
		submitCheck(c, t, b, func(h *withShadowAndData) error {
			for index := range access.Elements(own) {
				if !*isSet(&h.Shadow, index) {
					return access.NeverSet(b, index)
				}
			}
			return nil
		}, onRanks(d, c.shadowOf(cov), access.Read), onRanks(d, b, access.Write))
	}
}

// watchHostTask does for a host task what package watch does for a kernel's Marks and
// its Overwrites.
func (c *checker) watchHostTask(t *task.Task) {
	call := t.Call
	t.Call = func(bound unsafe.Pointer, chunk grid.Box, stream unsafe.Pointer) error {
		pending := make([]*access.Marks, len(t.Accesses)) // what each Overwrite has yet to set
		regionOf := func(i int) grid.Region { return t.Distribution(i).Of(chunk, t.Accesses[i].Buffer.Bounds) }
		for i, m := range t.Marks {
			a, path := t.Struct.Accessor(bound, i), t.Struct.Fields[i].Path
			if m != nil {
				if err := c.await(m.Ready); err != nil {
					return err
				}
			}
			if a.Mode == access.Overwrite {
				pending[i] = access.NewMarks(regionOf(i).Bounds())
				markAll(pending[i], regionOf(i), false)
			}
			watched := slices.DeleteFunc([]*access.Marks{m, pending[i]}, func(m *access.Marks) bool { return m == nil })
			a.Examined = a.Examined || len(watched) > 0
			a.Watch = func(index [3]int, _ int, write bool) {
				for _, m := range watched {
					if err := m.Note(a.Buffer, index, write); err != nil {
						panic(panics.Finding{Err: fmt.Errorf("field %s: %w", path, err)})
					}
				}
			}
		}
		if err := call(bound, chunk, stream); err != nil {
			return err
		}
		for i, m := range t.Marks {
			switch a := t.Struct.Accessor(bound, i); {
			case a.Exposed && a.Mode.Writes() && m != nil:
				markAll(m, regionOf(i), true)
			case !a.Exposed && pending[i] != nil:
				for index := range access.Elements(regionOf(i)) {
					if pending[i].Unset(index) {
						return access.LeftOut(t.Struct.Fields[i].Path, a.Buffer, index)
					}
				}
			}
		}
		return nil
	}
}

func markAll(m *access.Marks, r grid.Region, set bool) {
	for index := range access.Elements(r) {
		m.Mark(index, set)
	}
}
