package submit

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/base/callsite"
	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/plan/decompose"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/taskgraph"
)

// Call submits a host task or a library task whose struct is value. The task must have
// its Kind, its Site and its Call.
func Call[T any](s *Stream, t *task.Task, value *T, rng grid.Box, opts *Options) {
	tt := typeOf[T]()
	for i := range tt.Fields {
		a := tt.Accessor(unsafe.Pointer(value), i)
		s.prepare(a.Buffer, a.Mode)
	}
	if !s.enter() {
		s.warnIfEnded()
		return
	}
	defer s.leave()
	if t.Args = unsafe.Pointer(value); !s.followCuts(tt, t.Args) {
		return
	}
	if err := s.submitCall(t, tt, rng, opts); err != nil {
		s.Fail(err)
	}
}

func (s *Stream) submitCall(t *task.Task, tt *taskType, rng grid.Box, opts *Options) error {
	t.Struct = &tt.Struct
	if _, err := s.check(t, tt, rng, opts); err != nil {
		return err
	}
	s.choose(t, tt, &opts.Request)
	if err := resolveRegions(t); err != nil {
		return err
	}
	if s.tilter != nil && t.Kind == taskgraph.Library {
		s.tilter.weigh(t, tt, &opts.Request, new(decompose.Weight))
	}
	s.observe(t, tt, &opts.Request)
	s.window.close() // the program may be about to wait for the task
	var hash uint64
	if s.agreements.compared {
		hash = t.Hash(tt.nameHash)
	}
	if s.checker != nil {
		after := s.checker.followElements(t)
		defer after()
	}
	s.send(t, hash)
	return nil
}

// A collectiveCall is all that the task of a collective depends on.
type collectiveCall struct {
	title       string
	site        callsite.Site
	first, last int   // the slots of its buffers
	route       Route // of an exchange
}

// A collectiveTemplate is a collectiveCall that has passed every check.
type collectiveTemplate struct {
	tasks *task.Template
	hash  uint64
}

// Collective submits a task that only brings its first access to the devices, and sums
// its rows into the second if there is one. Messages call the task by the title.
func (s *Stream) Collective(title string, site callsite.Site, rng grid.Box, accesses ...task.Access) {
	if !s.enter() {
		s.warnIfEnded()
		return
	}
	defer s.leave()
	if err := s.checkCollective(accesses); err != nil {
		s.Fail((&task.Task{Kind: taskgraph.Collective, Site: site, Title: title}).Explain(err))
		return
	}
	call := collectiveCall{title, site, accesses[0].Buffer.Slot, accesses[len(accesses)-1].Buffer.Slot, Route{}}
	tp, known := s.templates.collectives[call]
	if !known {
		chunks, err := split.New(s.Topology, rng, split.Request{})
		model := task.Task{Kind: taskgraph.Collective, Site: site, Title: title, Accesses: slices.Clone(accesses), Split: &chunks}
		if err != nil {
			s.Fail(model.Explain(err))
			return
		}
		model.ResolveRegions()
		tp = collectiveTemplate{task.NewTemplate(&model), model.Hash(0)}
		s.templates.makeRoom()
		s.templates.collectives[call] = tp
	}
	s.sendFromTemplate(tp, accesses)
}

// sendFromTemplate sends a task of a collective's template, on the buffers of some accesses.
func (s *Stream) sendFromTemplate(tp collectiveTemplate, accesses []task.Access) {
	t := tp.tasks.Reuse()
	if t == nil {
		t = tp.tasks.New(nil)
	}
	t.UseBuffers(func(i int) *storage.Buffer { return accesses[i].Buffer })
	s.sendCollective(t, tp.hash)
}

func (s *Stream) sendCollective(t *task.Task, hash uint64) {
	if s.tilter != nil {
		s.tilter.noteCollective(t.Accesses)
	}
	if s.checker != nil {
		s.checker.followElements(t) // a collective sets whole regions, so nothing comes after it
	}
	s.send(t, hash)
}

func (s *Stream) checkCollective(accesses []task.Access) error {
	for _, a := range accesses {
		if err := s.checkUsable(a.Buffer); err != nil {
			return err
		}
	}
	if parts, sum := accesses[0].Buffer, accesses[len(accesses)-1].Buffer; parts != sum && parts.Bounds.Len(1) != sum.Bounds.Len(0) {
		return fmt.Errorf("%s has %d columns, and %s has %d elements", parts, parts.Bounds.Len(1), sum, sum.Bounds.Len(0))
	}
	return nil
}
