package submit

import (
	"unsafe"

	"github.com/celerity-go/celerity/internal/device/abi"
	"github.com/celerity-go/celerity/internal/model/access"
)

// A library may cut its slabs anew between the making of an accessor and its submit. This file
// hides that from the task: see Guard and Successor in storage.Library.

// followCuts comes before the checks of a task that has no template, and may change its accessors.
// It reports false if the stream has closed meanwhile.
func (s *Stream) followCuts(tt *taskType, args unsafe.Pointer) bool {
	if s.thickest == 0 {
		return true
	}
	if s.thickest > 1 && s.Headroom() < s.thickest+1 { // buffers have been made since
		s.thickest = 1
		s.splitter.chooser.ForgetSlabs()
		s.templates.forget()
	}
	for i := range tt.Fields {
		if a := tt.Accessor(args, i); s.owns(a) && !a.Buffer.Freed && a.Mode == access.Read && a.Buffer.Library.Guard != nil {
			s.guard(a.Buffer.Library.Guard, s.rounds(tt, args))
		}
	}
	for i := range tt.Fields {
		if a := tt.Accessor(args, i); s.owns(a) && a.Buffer.Library.Successor != nil {
			if b, m := a.Buffer.Library.Successor(); b != nil {
				a.Buffer, a.Mapper = b, m
			}
		}
	}
	return !s.Failed() && !s.goroutines.ending.Load()
}

func (s *Stream) owns(a *access.Accessor) bool { return a.Buffer != nil && a.Buffer.Owner == s }

// guard calls f outside the stream, so that it can submit tasks.
func (s *Stream) guard(f func(rounds bool), rounds bool) {
	if g := &s.goroutines; g.lent {
		g.turn.Unlock()
		defer g.turn.Lock()
	}
	f(rounds)
}

// rounds reports whether the bits of a task's results may depend on its chunks.
func (s *Stream) rounds(tt *taskType, args unsafe.Pointer) bool {
	for i, field := range tt.Fields {
		if a := tt.Accessor(args, i); field.Operator != nil && !field.Operator.Exact || s.owns(a) && s.splitter.chooser.Rounded(a.Buffer) {
			return true
		}
	}
	generated := abi.Describe(tt.Code)
	return generated != nil && generated.FastMath
}
