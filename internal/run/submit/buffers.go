package submit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/celerity-go/celerity/internal/base/callsite"
	"github.com/celerity-go/celerity/internal/base/digest"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/taskgraph"
)

// Create implements storage.Registry.
func (s *Stream) Create(b *storage.Buffer, contents storage.Contents, data unsafe.Pointer, elements int) {
	b.Contents = contents
	if s.enter() {
		defer s.leave()
		s.create(b, data, elements)
	}
}

func (s *Stream) create(b *storage.Buffer, data unsafe.Pointer, elements int) {
	b.ID = s.buffers
	b.Slot = s.slots.take(b)
	s.buffers++
	t := &task.Task{Kind: taskgraph.Create, Site: b.Site, Lifetime: task.Lifetime{Buffer: b, Contents: b.Contents}}
	hash := digest.Box(digest.Mix(uint64(b.Contents), uint64(b.ElemSize)), b.Bounds)
	err := checkBuffer(b, elements)
	if err == nil && elements > 0 {
		t.Given, err = s.keep(b, data)
		b.Library.Previewed = true
		if s.DryRun {
			b.Library.Preview = []storage.Rows{{Data: slices.Clone(unsafe.Slice((*byte)(data), elements*b.ElemSize))}}
		}
		if s.agreements.compared {
			hash = digest.FieldsOf(b.Elem).HashArray(hash, data, b.ElemSize, elements)
		}
	}
	if err != nil {
		s.Fail(fmt.Errorf("%s: %w", b, err))
		return
	}
	s.splitter.bytes += float64(b.Bounds.Count() * b.ElemSize)
	s.splitter.wholes.noteMade(b)
	if s.tilter != nil {
		s.tilter.makeRoom()
	}
	s.send(t, hash)
}

func checkBuffer(b *storage.Buffer, elements int) error {
	for a := range b.Bounds.Dims() {
		if b.Bounds.Hi(a) < 0 {
			return fmt.Errorf("the length %d is negative", b.Bounds.Hi(a))
		}
	}
	if b.ElemSize == 0 {
		return fmt.Errorf("its elements, of type %s, have no size", b.Elem)
	}
	if err := errors.Join(storage.CheckPlain(b.Elem), storage.CheckSize(b.Bounds, b.ElemSize)); err != nil {
		return err
	}
	if b.Contents == storage.Given && elements != b.Bounds.Count() {
		return fmt.Errorf("it has %d elements, and was given %d", b.Bounds.Count(), elements)
	}
	return nil
}

// Free implements storage.Registry.
func (s *Stream) Free(b *storage.Buffer, at callsite.Site) {
	if s.enter() {
		defer s.leave()
		s.free(b, at)
	}
}

func (s *Stream) free(b *storage.Buffer, at callsite.Site) {
	if b.Freed {
		s.Fail(fmt.Errorf("Free at %s: %s has been freed already", at, b))
		return
	}
	b.Freed, b.Library.Preview = true, nil
	s.splitter.bytes -= float64((b.Bounds.Count() - b.Library.Vacant) * b.ElemSize)
	s.splitter.wholes.noteFreed(b)
	s.slots.vacate(b)
	s.backlog.noteFree(b)
	s.sendFree(b, at)
}

// Occupy says that only about so many elements of a new buffer will take memory. The room for
// moves of cuts is judged by that.
func (s *Stream) Occupy(b *storage.Buffer, elements int) {
	b.Library.Vacant = b.Bounds.Count() - elements
	s.splitter.bytes -= float64(b.Library.Vacant * b.ElemSize)
}

func (s *Stream) sendFree(b *storage.Buffer, at callsite.Site) {
	s.send(&task.Task{Kind: taskgraph.Free, Site: at, Lifetime: task.Lifetime{Buffer: b}}, uint64(b.ID))
	if s.checker != nil {
		s.checker.dropCoverage(b)
	}
}

// Renew takes buffers that were made without data back to how they were made: to zeros,
// or to nothing, which no task may read. It waits for all tasks, since the generators
// must be done with a buffer before its ID comes again.
func (s *Stream) Renew(at callsite.Site, buffers []*storage.Buffer) {
	if !s.enter() {
		return
	}
	defer s.leave()
	for _, b := range buffers {
		if !b.Used || s.Failed() {
			continue
		}
		s.sendFree(b, at)
		_ = s.await(s.epoch(at, false)) // after a failure, submits do nothing
		s.send(&task.Task{Kind: taskgraph.Create, Site: b.Site, Lifetime: task.Lifetime{Buffer: b, Contents: b.Contents}}, uint64(b.ID))
		b.Used = false
	}
}

// prepare comes before a fence, a host task or a library task uses a buffer. It may submit
// tasks, so its caller must not have entered the stream yet.
func (s *Stream) prepare(b *storage.Buffer, mode access.Mode) {
	if b == nil || b.Library.Prepare == nil || !s.enter() {
		return
	}
	usable := s.checkUsable(b) == nil
	s.leave()
	if usable {
		b.Library.Prepare(mode != access.Read)
	}
}

// checkUsable reports why a task of this rank cannot use a buffer, or else notes that one does.
func (s *Stream) checkUsable(b *storage.Buffer) error {
	switch {
	case b == nil:
		return errors.New("it has no buffer; set it with a method of a buffer that package buffer has made")
	case b.Owner != storage.Registry(s):
		return fmt.Errorf("%s belongs to another rank or another Run", b)
	case b.Freed:
		return cmp.Or(b.Library.AfterFree, fmt.Errorf("%s is used after Free", b))
	}
	b.Used = true
	return nil
}
