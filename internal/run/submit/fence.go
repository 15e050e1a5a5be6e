package submit

import (
	"fmt"
	"unsafe"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/base/callsite"
	"github.com/celerity-go/celerity/internal/base/digest"
	"github.com/celerity-go/celerity/internal/device/hostmem"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/internal/transport/agreement"
	"github.com/celerity-go/celerity/rangemapper"
	"github.com/celerity-go/celerity/taskgraph"
)

// A Fence is a fence that the program has submitted, and may wait for.
type Fence struct {
	stream   *Stream
	done     chan struct{}        // nil if no task was submitted
	agreed   *agreement.Agreement // nil unless ranks are compared
	fetch    func() error         // from Runner.Fence, or the reason why there is no task; may be nil
	position int                  // see goroutines.position
}

// FenceValue submits a fence that copies a scalar to value.
func FenceValue[T any](s *Stream, scalar *storage.Buffer, bounds grid.Box, site callsite.Site, value *T) *Fence {
	if !s.enter() {
		return s.lostFence()
	}
	defer s.leave()
	t, refused := s.newFence(scalar, bounds, site)
	if t == nil {
		return refused
	}
	return s.sendFence(t, unsafe.Pointer(value), scalar.ElemSize)
}

// FenceBox submits a fence that copies a box of a buffer to a new slice.
func FenceBox[T any](s *Stream, b *storage.Buffer, box grid.Box, site callsite.Site) (*Fence, []T) {
	return fenceBox[T](s, b, box, site, false)
}

// FenceCounts is FenceBox for numbers that depend on the split.
func FenceCounts[T any](s *Stream, b *storage.Buffer, box grid.Box, site callsite.Site) (*Fence, []T) {
	return fenceBox[T](s, b, box, site, true)
}

func fenceBox[T any](s *Stream, b *storage.Buffer, box grid.Box, site callsite.Site, unrecorded bool) (*Fence, []T) {
	s.prepare(b, access.Read)
	if !s.enter() {
		return s.lostFence(), nil
	}
	defer s.leave()
	t, refused := s.newFence(b, box, site)
	if t == nil {
		return refused, nil
	}
	t.Unrecorded = unrecorded
	if !s.runner.HasResults() {
		return s.sendFence(t, nil, 0), nil
	}
	bytes := box.Count() * b.ElemSize
	result, err := hostmem.Make[T](s.Account, box.Count())
	if err != nil {
		s.Fail(t.Explain(fmt.Errorf("each rank's copy of %s needs %d bytes: %w", b, bytes, err)))
		return s.lostFence(), nil
	}
	return s.sendFence(t, unsafe.Pointer(unsafe.SliceData(result)), bytes), result
}

// lostFence returns the fence of a run that has failed or ended.
func (s *Stream) lostFence() *Fence { return &Fence{stream: s, fetch: s.whyClosed} }

// newFence returns the task of a fence, which lacks its Result, or else a fence that has an error.
func (s *Stream) newFence(b *storage.Buffer, box grid.Box, site callsite.Site) (*task.Task, *Fence) {
	t := &task.Task{Kind: taskgraph.Fence, Site: site, Split: s.splitter.everyRank, Wait: task.Wait{Done: make(chan struct{})}}
	if err := s.checkUsable(b); err != nil {
		s.Fail(t.Explain(err))
		return nil, s.lostFence()
	}
	if box.Dims() != b.Bounds.Dims() || !b.Bounds.Covers(box) {
		// The box may well come from outside the program, so the run goes on. The ranks still
		// compare it: one with another box would wait for data that this one never sends.
		err := t.Explain(fmt.Errorf("the box %s is not a part of %s, whose bounds are %s", box, b, b.Bounds))
		agreed := s.agreements.noteAndAgree(agreement.Step{Hash: digest.Box(uint64(b.ID), box), What: stepFence, Site: site})
		return nil, &Fence{stream: s, agreed: agreed, fetch: func() error { return err }}
	}
	t.Accesses = []task.Access{{Buffer: b, Mapper: rangemapper.Fixed(box), Mode: access.Read}}
	t.ResolveRegions()
	if s.checker != nil {
		s.checker.followElements(t) // nothing comes after a read
	}
	return t, nil
}

func (s *Stream) sendFence(t *task.Task, result unsafe.Pointer, bytes int) *Fence {
	t.Result = result
	f := &Fence{stream: s, done: t.Done, fetch: s.runner.Fence(t, bytes)}
	f.agreed = s.send(t, t.Hash(0))
	f.position = s.goroutines.position
	return f
}

// Wait returns once the fence's result is there, or says why it never will be. Any
// goroutine may call it.
func (f *Fence) Wait() error {
	s := f.stream
	if err := s.checkWait(f.position); err != nil {
		s.Fail(err)
	}
	var err error
	if f.done != nil {
		err = s.await(f.done)
	}
	if err == nil && f.agreed != nil {
		err = s.await(f.agreed.Done)
	}
	if err == nil && f.fetch != nil {
		err = f.fetch()
	}
	return err
}
