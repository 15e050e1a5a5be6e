package task

import (
	"sync/atomic"
	"unsafe"
)

// maxRecycled is more tasks than are ever in flight, unless lookahead holds them.
const maxRecycled = 1 << 12

// A Form is what the kernels or collectives that one line of a loop submits have in common:
// all but their plain values. It recycles their tasks, each with its Args.
//
// The tasks form a ring in the order of their submission, so only the oldest
// need be asked whether it is free. The ring belongs to the program's goroutine.
type Form struct {
	model  Task
	newest *recycled
	size   int
}

type recycled struct {
	next *recycled
	Task
}

// NewForm returns the form of a task, and keeps its Accesses.
func NewForm(t *Task) *Form {
	f := &Form{model: *t}
	f.model.Args, f.model.form = nil, f
	return f
}

// Model returns a task of this form that has no Args, and must not be submitted.
func (f *Form) Model() *Task { return &f.model }

// Reuse returns a task that has been released, or nil. The caller may change the
// plain values of its Args.
func (f *Form) Reuse() *Task {
	if f.newest == nil || atomic.LoadUint32(&f.newest.next.released) == 0 {
		return nil
	}
	f.newest = f.newest.next
	f.newest.released = 0
	return &f.newest.Task
}

// New returns a further task of this form.
func (f *Form) New(args unsafe.Pointer) *Task {
	r := &recycled{Task: f.model}
	r.Args = args
	switch {
	case f.size == maxRecycled: // the oldest is left to the collector, lest it block the ring
		r.next, f.newest.next = f.newest.next.next, r
		f.size--
	case f.size == 0:
		r.next = r
	default:
		r.next, f.newest.next = f.newest.next, r
	}
	f.newest = r
	f.size++
	return &r.Task
}

// Release says that nothing reads the task's Args or its ID any more. Whoever
// takes the scheduler's output may call it, once. A task that is never released
// never changes.
func (t *Task) Release() {
	if t.form != nil {
		atomic.StoreUint32(&t.released, 1)
	}
}
