package submit

import (
	"reflect"
	"slices"
	"unsafe"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/base/callsite"
	"github.com/celerity-go/celerity/internal/base/digest"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/mapping"
	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/plan/decompose"
	"github.com/celerity-go/celerity/internal/plan/footprint"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/taskgraph"
)

const (
	// maxTemplates bounds the templates that a stream remembers. A longer loop is checked
	// anew in each turn.
	maxTemplates = 1 << 13
	// Once there are this many, a submit gets a lasting one only when it comes a second time.
	// Those of a loop that moves its range or a mapper never do.
	eagerTemplates = 64
)

// A template is a submit of a kernel that has passed every check. One that differs from
// it only in its plain values needs no new memory, and no check unless its indices
// depend on those values. It also serves the later buffers of the same slots.
type template struct {
	// The proof of a kernel's accesses may turn out differently for different values, and
	// each outcome has tasks of its own. Current is the outcome for the latest values.
	current variant
	// Passing is set if the template serves one submit only, and succeeded once a buffer has
	// taken the place of one that it was made with.
	passing, succeeded bool
	final              bool // no values can lead to another outcome
	others             []variant
	study              *footprint.Study
	model              task.Task // has no Args, nor the outcome of a proof unless the template is passing

	// A submit has this template if it matches all of these.
	typ       *taskType
	site      callsite.Site
	rng       grid.Box
	request   split.Request
	plain     bool // the request is empty, which is quicker to test
	accessors []accessor

	hash uint64 // covers all that the ranks compare, but for the plain values
	// Next holds the templates that have come after this one, the newest first. One in an
	// inner loop, or in a function that is called from several places, has several.
	next    [4]*template
	history valueHistory
	weight  decompose.Weight
}

// A variant has those tasks of a template on which its study gives one verdict.
type variant struct {
	tasks   *task.Template // in a passing template, where its memory comes from, or nil
	verdict *footprint.Verdict
}

// An accessor is a field of a kernel, as the program filled it in.
type accessor struct {
	offset uintptr
	buffer *storage.Buffer
	mapper mapping.Mapper
	mode   access.Mode
}

// templates remembers what a stream has submitted. Which submits share a template depends
// on the stream alone, as the valueHistory of each must.
type templates struct {
	kernels     map[uint64]*template // by a hash of the task and its site
	collectives map[collectiveCall]collectiveTemplate
	seenOnce    map[uint64]struct{} // the keys of the submits that got a passing template
	bulk        int                 // of the tasks of all those templates
	latest      *template
	// Draft is where a submit that was not predicted is worked out. That takes no new
	// memory if its template turns out to be known.
	draft   task.Task
	passing template
}

// forget drops all templates. After a new decomposition or a tilt they have the wrong splits.
func (ts *templates) forget() { ts.kernels, ts.collectives, ts.latest = nil, nil, nil }

// makeRoom comes before a template is added.
func (ts *templates) makeRoom() {
	if ts.kernels == nil || len(ts.kernels)+len(ts.collectives)+ts.bulk >= maxTemplates {
		ts.bulk = 0
		ts.kernels, ts.collectives, ts.latest = map[uint64]*template{}, map[collectiveCall]collectiveTemplate{}, nil
	}
}

// predict returns the template of a submit that has followed the latest one before, or nil.
func (ts *templates) predict(kernelType reflect.Type, args unsafe.Pointer, rng *grid.Box, opts *Options, site callsite.Site) *template {
	if ts.latest == nil {
		return nil
	}
	for _, tp := range &ts.latest.next {
		if tp != nil && tp.site == site && tp.typ.Type == kernelType && tp.fits(args, rng, opts) {
			return tp
		}
	}
	return nil
}

// fits reports whether a submit of the template's type, at its site, has the template. If so,
// the template takes on the submit's buffers.
func (tp *template) fits(args unsafe.Pointer, rng *grid.Box, opts *Options) bool {
	succeeded := false
	for i := range tp.accessors {
		// A mapper of the same type as a valid one is comparable.
		want := &tp.accessors[i]
		a := (*access.Accessor)(unsafe.Add(args, want.offset))
		if a.Mode != want.mode || !mapping.Equal(a.Mapper, want.mapper) {
			return false
		}
		if want.buffer.Freed && succeeds(a.Buffer, want.buffer) {
			succeeded = true
		} else if want.buffer.Freed || a.Buffer != want.buffer {
			return false
		}
	}
	if tp.rng != *rng || !opts.Given && !tp.plain || opts.Given && (opts.Err != nil || tp.request != opts.Request) {
		return false
	}
	if succeeded {
		tp.adoptBuffers(args)
	}
	return true
}

// succeeds reports whether a buffer can be used, and has the slot of one that is freed.
func succeeds(b, freed *storage.Buffer) bool {
	return b != nil && b.Slot == freed.Slot && b.Owner == freed.Owner && !b.Freed
}

// adoptBuffers makes those of the kernel at args the template's own.
func (tp *template) adoptBuffers(args unsafe.Pointer) {
	for i := range tp.accessors {
		b := tp.typ.Accessor(args, i).Buffer
		tp.accessors[i].buffer, b.Used = b, true
	}
	tp.succeeded = true
	tp.model.UseBuffers(tp.bufferOf)
}

func (tp *template) bufferOf(field int) *storage.Buffer { return tp.accessors[field].buffer }

// renew makes one of the template's tasks what the template has become.
func (tp *template) renew(t *task.Task) {
	switch {
	case tp.passing:
		t.Become(&tp.model)
	case tp.current.verdict.ChangesAccesses():
		t.UseBuffers(tp.bufferOf)
	default:
		t.Accesses = tp.model.Accesses
	}
}

// templateOf checks the submit of the kernel in use.copy, and finds or makes its template.
func (s *Stream) templateOf(tt *taskType, use *typeUse, rng grid.Box, opts *Options, site callsite.Site) (*template, error) {
	ts, t := &s.templates, &s.templates.draft
	*t = task.Task{Kind: taskgraph.Kernel, Site: site, Args: use.copy, Struct: &tt.Struct, Kernel: &tt.Kernel, Accesses: t.Accesses}
	study, err := s.check(t, tt, rng, opts)
	if err != nil {
		return nil, err
	}
	decided := s.choose(t, tt, &opts.Request)
	ts.makeRoom()
	hash := t.Hash(tt.nameHash)
	key := digest.Mix(hash, uint64(t.Site))
	tp := ts.kernels[key]
	if !decided || tp == nil || tp.site != t.Site || !t.SameShape(&tp.model) || !tp.fits(t.Args, &rng, opts) {
		// A template whose split is not decided yet serves only the submit that it is made for.
		t.Novel = decided && !ts.mayRecur(key)
		tp = ts.newTemplate(t, tt, decided && !t.Novel)
		tp.rng, tp.request, tp.hash, tp.study = rng, opts.Request, hash, study
		tp.plain = opts.Request == split.Request{}
		if !tp.passing {
			study.Keep()
			ts.bulk += t.Bulk()
		} else if t.Novel {
			tp.current.tasks = use.novel
		}
		if err := resolveRegions(&tp.model); err != nil {
			return nil, err
		}
	}
	if !tp.passing {
		ts.remember(key, tp)
	}
	return tp, nil
}

// mayRecur reports whether a submit that has no template is worth a lasting one.
func (ts *templates) mayRecur(key uint64) bool {
	if _, seen := ts.seenOnce[key]; seen || len(ts.kernels) < eagerTemplates {
		return true
	}
	if ts.seenOnce == nil {
		ts.seenOnce = map[uint64]struct{}{}
	} else if len(ts.seenOnce) == maxTemplates {
		clear(ts.seenOnce)
	}
	ts.seenOnce[key] = struct{}{}
	return false
}

func (ts *templates) newTemplate(draft *task.Task, tt *taskType, lasting bool) *template {
	tp := &ts.passing
	if lasting {
		tp = &template{accessors: make([]accessor, len(tt.Fields))}
	} else {
		tp.passing, tp.final, tp.current, tp.history = true, false, variant{}, valueHistory{}
		tp.weight = decompose.Weight{}
	}
	tp.model, tp.typ, tp.site = *draft, tt, draft.Site
	tp.model.Accesses, tp.model.Args = slices.Clone(draft.Accesses), nil
	for i := range tp.accessors {
		a := tt.Accessor(draft.Args, i)
		tp.accessors[i] = accessor{tt.Fields[i].Offset, a.Buffer, a.Mapper, a.Mode}
	}
	return tp
}

// remember keeps a template, and notes that it has followed the latest one.
func (ts *templates) remember(key uint64, tp *template) {
	ts.kernels[key] = tp
	if ts.latest != nil && !slices.Contains(ts.latest.next[:], tp) {
		next := &ts.latest.next
		copy(next[1:], next[:])
		next[0] = tp
	}
}

// checkValues checks what may differ between two submits of the template, and makes the
// variant for the kernel at args the current one.
func (tp *template) checkValues(args unsafe.Pointer) error {
	if err := tp.typ.CheckTables(); err != nil {
		return tp.model.Explain(err)
	}
	if tp.final {
		return nil
	}
	return tp.chooseVariant(args)
}

func (tp *template) chooseVariant(args unsafe.Pointer) error {
	var verdict *footprint.Verdict
	err := withMappers(&tp.model, func() (err error) {
		verdict, err = tp.study.Judge(&tp.model, args)
		return err
	})
	if err != nil || verdict == tp.current.verdict {
		return err
	}
	if i := slices.IndexFunc(tp.others, func(v variant) bool { return v.verdict == verdict }); i >= 0 {
		tp.current, tp.others[i] = tp.others[i], tp.current
		return nil
	}
	if tp.current.verdict != nil {
		tp.others = append(tp.others, tp.current)
	}
	tp.current.verdict, tp.final = verdict, !tp.study.Varies()
	if tp.passing {
		apply(verdict, &tp.model)
		return nil
	}
	t := tp.model
	if verdict.ChangesAccesses() {
		t.Accesses = slices.Clone(t.Accesses)
	}
	apply(verdict, &t)
	tp.current.tasks = task.NewTemplate(&t)
	return nil
}

// apply gives a task the outcome of a proof.
func apply(v *footprint.Verdict, t *task.Task) {
	t.Checks = v.Checks
	for _, field := range v.Snapshots {
		t.Accesses[field].Snapshot = true
	}
	for _, field := range v.Overwrites {
		t.Accesses[field].Mode = access.Overwrite
	}
}

// reuse returns a task of the current variant that has been released, or nil.
func (tp *template) reuse() *task.Task {
	if tp.current.tasks == nil {
		return nil
	}
	return tp.current.tasks.Reuse()
}

// newTask returns a further task of the current variant.
func (tp *template) newTask(args unsafe.Pointer) *task.Task {
	if tp.current.tasks == nil {
		return &task.Task{Args: args}
	}
	return tp.current.tasks.New(args)
}
