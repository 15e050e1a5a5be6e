package celerity

import (
	"reflect"
	"slices"
	"unsafe"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/base/callsite"
	"github.com/celerity-go/celerity/internal/base/checks"
	"github.com/celerity-go/celerity/internal/base/digest"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/mapping"
	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/plan/footprint"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/internal/run/job"
	"github.com/celerity-go/celerity/taskgraph"
)

// maxForms bounds the forms that a queue remembers. A longer loop is checked anew in each turn.
const maxForms = 1 << 13

// A form is a submit of a kernel that has passed every check. One that differs
// from it only in its plain values needs no new memory, and no check unless its
// indices depend on those values.
type form struct {
	judged        // for the latest verdict
	settled  bool // no values can lead to another verdict
	others   []judged
	study    *footprint.Study
	model    task.Task // without a verdict, and without Args
	tt       *taskType
	site     callsite.Site
	frames   callsite.Frames
	rng      grid.Box
	request  split.Request
	plain    bool // it has no options
	declared []declared
	hash     uint64 // of all that the ranks compare, but for the plain values
	// next holds the forms that have come after this one, the newest first. One in
	// an inner loop, or in a function that is called from several places, has several.
	next  [4]*form
	habit job.Habit
}

// judged has the tasks of a form on which its study gives one verdict.
type judged struct {
	*task.Form
	verdict *footprint.Verdict
}

// declared is an accessor as the program filled it in.
type declared struct {
	offset uintptr
	buffer *storage.Buffer
	mapper mapping.Mapper
	mode   access.Mode
}

// forms remembers the forms of one era.
type forms struct {
	known       map[uint64]*form
	collectives map[collectiveCall]collectiveForm
	latest      *form
	era         int
	// A submit that was not expected is worked out here, since its form may be known.
	draft task.Task
}

// era changes when a buffer is freed or the splits change, which outdates forms.
func (q *Queue) era() int { return q.rank.Frees() + q.splits.version }

// forgetOutdated starts afresh in a new era, or if there are too many forms.
func (fs *forms) forgetOutdated(era int) {
	if fs.known == nil || fs.era != era || len(fs.known)+len(fs.collectives) >= maxForms {
		fs.known, fs.collectives, fs.latest, fs.era = map[uint64]*form{}, map[collectiveCall]collectiveForm{}, nil, era
	}
}

// expectedForm returns the form of this submit, if it has followed the latest one before.
func (q *Queue) expectedForm(kernelType reflect.Type, args unsafe.Pointer, rng *grid.Box, opts []TaskOption, frames *callsite.Frames) *form {
	if q.forms.latest == nil || q.forms.era != q.era() {
		return nil
	}
	for _, f := range &q.forms.latest.next {
		if f != nil && (!checks.Misuse || f.frames.LeadsAlike(frames, f.site)) && f.tt.Type == kernelType && f.fits(args, rng, opts) {
			return f
		}
	}
	return nil
}

// fits reports whether a submit of the form's type, at its site, has the form.
func (f *form) fits(args unsafe.Pointer, rng *grid.Box, opts []TaskOption) bool {
	for i := range f.declared {
		// A mapper of the same type as a valid one is comparable.
		d := &f.declared[i]
		if a := (*access.Accessor)(unsafe.Add(args, d.offset)); a.Buffer != d.buffer || a.Mode != d.mode || a.Mapper != d.mapper {
			return false
		}
	}
	if len(opts) == 0 {
		return f.plain && f.rng == *rng
	}
	all, err := merge(taskgraph.Kernel, opts)
	return err == nil && all.request == f.request && f.rng == *rng
}

// checkedForm checks the submit of the kernel at args, and returns its form. If
// there is a mistake, it fails the run and returns nil.
func (q *Queue) checkedForm(tt *taskType, args unsafe.Pointer, rng grid.Box, opts []TaskOption, site callsite.Site, frames callsite.Frames) *form {
	fs, t := &q.forms, &q.forms.draft
	fs.forgetOutdated(q.era())
	*t = task.Task{Kind: taskgraph.Kernel, Site: site, Args: args, Struct: &tt.Struct, Kernel: &tt.Kernel, Accesses: t.Accesses}
	study, err := q.complete(t, tt, rng, opts)
	if err != nil {
		q.rank.Fail(err)
		return nil
	}
	hash := t.Hash(tt.name)
	key := digest.Mix(hash, uint64(site))
	f := fs.known[key]
	if f == nil || f.site != site || !t.SameShape(&f.model) || !f.fits(args, &rng, opts) {
		f = newForm(t, tt, opts)
		f.rng, f.hash, f.study = rng, hash, study
		fs.known[key] = f
	}
	if f.frames = frames; fs.latest != nil && !slices.Contains(fs.latest.next[:], f) {
		next := &fs.latest.next
		copy(next[1:], next[:])
		next[0] = f
	}
	return f
}

func newForm(draft *task.Task, tt *taskType, opts []TaskOption) *form {
	t := *draft
	t.Accesses, t.Args = slices.Clone(t.Accesses), nil
	all, _ := merge(taskgraph.Kernel, opts) // they have been checked
	f := &form{model: t, tt: tt, site: t.Site, request: all.request, plain: all.request == split.Request{}, declared: make([]declared, len(tt.Fields))}
	for i := range f.declared {
		a := tt.Accessor(draft.Args, i)
		f.declared[i] = declared{tt.Fields[i].Offset, a.Buffer, a.Mapper, a.Mode}
	}
	return f
}

// judge makes the form's tasks those for the verdict on the kernel at args.
func (f *form) judge(args unsafe.Pointer) (err error) {
	var verdict *footprint.Verdict
	if panicked := task.Guard(func() error { verdict, err = f.study.Judge(&f.model, args); return nil }); panicked != nil {
		return f.model.Explain(panicked) // in a user's own mapper
	}
	if err != nil || verdict == f.verdict {
		return err
	}
	if i := slices.IndexFunc(f.others, func(j judged) bool { return j.verdict == verdict }); i >= 0 {
		f.judged, f.others[i] = f.others[i], f.judged
		return nil
	}
	if f.verdict != nil {
		f.others = append(f.others, f.judged)
	}
	t := f.model
	if t.Checks = verdict.Checks; len(verdict.Snapshots) > 0 {
		t.Accesses = slices.Clone(t.Accesses)
	}
	for _, field := range verdict.Snapshots {
		t.Accesses[field].Snapshot = true
	}
	f.judged, f.settled = judged{task.NewForm(&t), verdict}, !f.study.Varies()
	return nil
}

// submitAs submits a kernel that has the form f.
func submitAs[K any](q *Queue, f *form, kernel *K) {
	if !f.settled {
		if err := f.judge(unsafe.Pointer(kernel)); err != nil {
			q.rank.Fail(err)
			return
		}
	}
	t := f.Reuse()
	if t != nil {
		f.tt.values.Copy(t.Args, unsafe.Pointer(kernel))
	} else {
		args := *kernel
		t = f.New(unsafe.Pointer(&args))
	}
	var hash uint64
	if q.rank.Compared() {
		hash = f.tt.values.Hash(f.hash, t.Args)
	}
	q.forms.latest = f
	q.rank.NoteHabit(&f.habit, f.tt.values, t.Args)
	if q.rank.Settings().Check {
		q.submitChecked(t, hash)
		return
	}
	q.rank.SubmitKernel(t, f.site, hash)
}
