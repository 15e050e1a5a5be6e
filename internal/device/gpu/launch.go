package gpu

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"unsafe"

	"github.com/celerity-go/celerity/internal/base/panics"
	"github.com/celerity-go/celerity/internal/model/launch"
)

func (b *backend) enqueueLaunch(s *step) error {
	l, job, plan := s.lane, &s.op.Launch, cmp.Or(s.op.Plan, &b.plan)
	if l.faults == nil {
		if err := b.allocFaults(l); err != nil {
			return err
		}
	}
	target := &l.device.Target
	target.Fault = unsafe.Pointer(&l.faults[s.slot])
	if plan == &b.plan || len(plan.Dispatches) == 0 || !job.Kernel.Code.Patch(job, target, plan) {
		job.Kernel.Code.Plan(job, target, plan)
	}

	m, err := b.module(l.device.card, variant{job.Kernel, plan.Defines, plan.FastMath})
	if err != nil {
		return err
	}
	if plan.Scratch > l.scratchBytes {
		if err := b.growScratch(s, plan.Scratch); err != nil {
			return err
		}
	}
	if err := b.markBeginning(s); err != nil {
		return err
	}
	for i := range plan.Dispatches {
		d := &plan.Dispatches[i]
		if plan.Scratch > 0 {
			binary.NativeEndian.PutUint64(d.Params[d.ScratchAt:], uint64(uintptr(l.scratch)))
		}
		f, err := b.function(m, d.Entry)
		if err != nil {
			return err
		}
		if err := b.driver.Launch(l.stream, f, d); err != nil {
			return err
		}
	}
	return nil
}

// allocFaults gives each launch on a lane a record of its own, in memory that
// the host reads without a copy. Kernels touch it only when they fault.
func (b *backend) allocFaults(l *lane) error {
	p, err := b.borrowPinned(int(unsafe.Sizeof(*l.faults)))
	if err != nil {
		return err
	}
	l.faults = (*[depth]launch.FaultRecord)(p)
	clear(l.faults[:])
	return b.activate(l.device.card) // pinned memory belongs to the first GPU
}

// fault returns the fault of a launch that has run.
func fault(s *step) error {
	record := &s.lane.faults[s.slot]
	if record[0] == 0 {
		return nil
	}
	if err := s.op.Launch.Kernel.Code.Fault(record); err != nil {
		return err
	}
	return fmt.Errorf("the kernel left an unknown fault record %x", *record)
}

// growScratch replaces a lane's scratch memory. Earlier launches may still be
// using the old block, so it goes back when s finishes.
func (b *backend) growScratch(s *step, bytes int) error {
	l := s.lane
	bytes = max(bytes, 2*l.scratchBytes)
	p, err := l.device.memory.fresh(bytes) // a spare block may still be waiting to be zeroed
	if err != nil {
		return fmt.Errorf("cannot allocate %d bytes of scratch memory: %w", bytes, err)
	}
	s.loan, s.lender = l.scratch, &l.device.memory
	l.scratch, l.scratchBytes = p, bytes
	return nil
}

func (b *backend) enqueueCall(s *step) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = panics.Explain(r)
		}
	}()
	if err := s.op.Call(unsafe.Pointer(s.lane.stream)); err != nil {
		return err
	}
	return b.activate(s.lane.device.card) // the library may have switched
}
