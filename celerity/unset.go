package celerity

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/base/panics"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/mapping"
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

// A history says how the elements of a buffer that was made without contents got theirs.
type history struct {
	buffer   *storage.Buffer
	set      grid.Region     // by tasks that set every element of their regions
	doubtful grid.Region     // what only other tasks have written
	shadow   *storage.Buffer // of bools; nil until anything is doubtful
}

func isSet(shadow *access.Accessor, i [3]int) *bool {
	return (*bool)(shadow.At3(i[0], i[1], i[2], 1, false))
}

// historyOf returns nil for a buffer that was made with contents.
func (q *Queue) historyOf(b *storage.Buffer) *history {
	if b.Contents != storage.Unwritten {
		return nil
	}
	q.histories = slices.DeleteFunc(q.histories, func(h *history) bool {
		if h.buffer.Freed && h.shadow != nil {
			q.rank.Free(h.shadow, h.buffer.Site)
		}
		return h.buffer.Freed
	})
	if i := slices.IndexFunc(q.histories, func(h *history) bool { return h.buffer == b }); i >= 0 {
		return q.histories[i]
	}
	q.histories = append(q.histories, &history{buffer: b})
	return q.histories[len(q.histories)-1]
}

// followElements submits what must come before a task in a checked run, and gives the
// task its Marks. It returns a function that submits what must come after.
func (q *Queue) followElements(t *task.Task) (after func()) {
	shape, marks := t.Shape(), make([]*access.Marks, len(t.Accesses))
	shape.Title = t.Title
	var entries []func()
	// A mapper that panics does so again in the scheduler, which explains it.
	_ = task.Guard(func() error {
		for i, a := range t.Accesses {
			if h := q.historyOf(a.Buffer); h != nil && firstUse(t, i) {
				entries = append(entries, q.followBuffer(shape, h, marks)...)
			}
		}
		return nil
	})
	if t.Marks = marks; t.Kind == taskgraph.Host {
		q.watchHostTask(t)
	}
	return func() {
		for _, enter := range entries {
			enter()
		}
	}
}

func firstUse(t *task.Task, field int) bool {
	return !slices.ContainsFunc(t.Accesses[:field], func(a task.Access) bool { return a.Buffer == t.Accesses[field].Buffer })
}

// followBuffer does followElements' work for the fields that have one buffer.
func (q *Queue) followBuffer(t *task.Task, h *history, marks []*access.Marks) (entries []func()) {
	b := h.buffer
	byElement := t.Kind == taskgraph.Kernel || t.Kind == taskgraph.Host
	var followed []int
	var settled grid.Region
	for i, a := range t.Accesses {
		if a.Buffer != b {
			continue
		}
		r := t.Distribution(i).Total(b.Bounds)
		if a.Mode == access.Write && byElement {
			h.doubtful = h.doubtful.Union(r.Subtract(h.set))
		} else if a.Mode != access.Read && (a.Mode != access.ReadWrite || !byElement) {
			settled = settled.Union(r)
		}
		switch doubtful := r.Intersect(h.doubtful); {
		case doubtful.Empty():
		case t.Kind == taskgraph.Fence || a.Mode == access.Accumulate:
			q.requireSet(t, h, doubtful)
		case byElement && !a.Mode.Reduces():
			followed = append(followed, i)
		}
	}
	if slices.ContainsFunc(followed, func(i int) bool { return t.Accesses[i].Mode.Consumes() }) {
		entries = q.markElements(t, h, followed, marks)
	}
	h.set, h.doubtful = h.set.Union(settled), h.doubtful.Subtract(settled)
	return entries
}

func (q *Queue) shadowOf(h *history) *storage.Buffer {
	if h.shadow == nil {
		h.shadow = newShadow[bool](q, h.buffer.Bounds, "set elements of "+h.buffer.Label())
	}
	return h.shadow
}

// markElements gives some fields of a task, which have one buffer, the same Marks.
func (q *Queue) markElements(t *task.Task, h *history, fields []int, marks []*access.Marks) (entries []func()) {
	q.splits.settle() // which rank has which element must be known now
	b, shadow := h.buffer, q.shadowOf(h)
	own := make([]grid.Region, len(fields))
	var all grid.Region
	for n, i := range fields {
		own[n] = t.Distribution(i).OfRank(q.Rank(), b.Bounds).Intersect(h.doubtful)
		all = all.Union(own[n])
	}
	m := access.NewMarks(all.Bounds())
	for n, i := range fields {
		d := t.Distribution(i)
		marks[i] = m
		submitCheck(q, t, b, func(c *withShadow) error {
			for index := range access.Elements(own[n]) {
				m.Mark(index, *isSet(&c.Shadow, index))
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
			submitCheck(q, t, b, func(c *withShadowAndData) error {
				for index := range access.Elements(own[n]) {
					*isSet(&c.Shadow, index) = !m.Unset(index)
				}
				return nil
			}, onRanks(d, shadow, access.Write), onRanks(d, b, access.Read))
		})
	}
	return entries
}

// requireSet fails the run, before a task that reads all of a region, if any of it is unset.
func (q *Queue) requireSet(t *task.Task, h *history, r grid.Region) {
	for box := range r.Boxes() {
		shares, _ := q.split(box, split.Request{OnHost: true}) // a part of a buffer is a valid range
		d, b := split.Distribution{Split: shares, Mapper: mapping.OneToOne}, h.buffer
		own := d.OfRank(q.Rank(), b.Bounds)
		submitCheck(q, t, b, func(c *withShadowAndData) error {
			for index := range access.Elements(own) {
				if !*isSet(&c.Shadow, index) {
					return access.NeverSet(b, index)
				}
			}
			return nil
		}, onRanks(d, q.shadowOf(h), access.Read), onRanks(d, b, access.Write))
	}
}

// watchHostTask does for a host task what package watch does for a kernel's Marks and
// its Overwrites.
func (q *Queue) watchHostTask(t *task.Task) {
	call := t.Call
	t.Call = func(bound unsafe.Pointer, chunk grid.Box, stream unsafe.Pointer) error {
		pending := make([]*access.Marks, len(t.Accesses)) // what each Overwrite has yet to set
		region := func(i int) grid.Region { return t.Distribution(i).Of(chunk, t.Accesses[i].Buffer.Bounds) }
		for i, m := range t.Marks {
			a, path := t.Struct.Accessor(bound, i), t.Struct.Fields[i].Path
			if m != nil {
				if err := q.rank.Await(m.Ready); err != nil {
					return err
				}
			}
			if a.Mode == access.Overwrite {
				pending[i] = access.NewMarks(region(i).Bounds())
				markAll(pending[i], region(i), false)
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
				markAll(m, region(i), true)
			case !a.Exposed && pending[i] != nil:
				for index := range access.Elements(region(i)) {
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
