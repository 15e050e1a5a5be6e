package submit

import (
	"reflect"
	"unsafe"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/launch"
	"github.com/celerity-go/celerity/internal/plan/task"
)

// A Loop runs some items of a kernel as plain Go, on a copy of the kernel whose
// accessors are bound to memory.
type Loop = func(bound unsafe.Pointer, items launch.Items)

// Kernel submits a kernel over a range with dims axes. Making its Loop allocates, so
// makeLoop is called only for the first kernel of a type.
// The user must have called Kernel's caller.
func Kernel[K any](s *Stream, rng *grid.Box, kernel *K, opts *Options, dims int, makeLoop func() Loop) {
	if !s.enter() {
		s.warnIfEnded()
		return
	}
	defer s.leave()
	site := s.sites.Caller(2)
	tp := s.templates.predict(reflect.TypeFor[K](), unsafe.Pointer(kernel), rng, opts, site)
	if tp == nil {
		// The checks see a copy, or the kernel would move to the heap in every submit.
		tt := kernelTypeOf[K](dims, makeLoop)
		use := s.useOf(tt)
		if use.copy == nil {
			use.copy, use.novel = unsafe.Pointer(new(K)), task.NewTemplate(new(task.Task))
		}
		*(*K)(use.copy) = *kernel
		if !s.followCuts(tt, use.copy) {
			return
		}
		*kernel = *(*K)(use.copy)
		var err error
		tp, err = s.templateOf(tt, use, *rng, opts, site)
		if err != nil {
			s.Fail(err)
			return
		}
	}
	if err := tp.checkValues(unsafe.Pointer(kernel)); err != nil {
		s.Fail(err)
		return
	}
	t, changed := tp.reuse(), tp.passing || tp.succeeded
	switch {
	case t == nil:
		args := *kernel
		t = tp.newTask(unsafe.Pointer(&args))
	case changed:
		*(*K)(t.Args) = *kernel
	default:
		tp.typ.values.Copy(t.Args, unsafe.Pointer(kernel))
	}
	if changed {
		tp.renew(t)
	}
	s.submitKernel(t, tp)
}

// submitKernel submits a task that has been taken from a template, and has its values.
func (s *Stream) submitKernel(t *task.Task, tp *template) {
	var hash uint64
	if s.agreements.compared {
		hash = tp.typ.values.Hash(tp.hash, t.Args)
	}
	if !tp.passing {
		s.templates.latest = tp
	}
	s.stopper.noteKernel(&tp.history, tp.typ.values, t.Args)
	if s.tilter != nil {
		s.tilter.weigh(t, tp.typ, &tp.request, &tp.weight)
	}
	s.observe(t, tp.typ, &tp.request)
	if s.checker != nil {
		s.checker.sendCheckedKernel(t, hash)
	} else {
		s.sendKernel(t, tp.site, hash)
	}
	if s.tilter != nil {
		s.tilter.noteKernel(tp)
	}
}
