package gpu

import (
	"fmt"
	"time"
	"unsafe"

	"github.com/celerity-go/celerity/internal/device"
)

// An action is what a step does.
type action uint8

const (
	copying action = iota
	filling
	launching
	calling
)

// A step is a piece of work on one lane. Steps are reused once they finish.
type step struct {
	index  int
	serial uint64 // counts the times that it has finished

	op        *device.Op // nil if it zeroes an allocation
	completes bool       // the op is done when this step is
	action    action
	copy      device.Copy
	fill      device.Fill
	lane      *lane

	after    []ref   // its predecessors
	blockers int     // those that keep it from being ready
	onIssue  []*step // successors that it blocks until it is on its stream
	onFinish []*step // successors that it blocks until it has finished

	issued   bool
	issuedAt time.Duration // only if ops are timed
	slot     int           // of its event and fault record in the lane, once issued
	marker   *step         // itself or a later step of its lane, once an event follows that
	reached  bool          // its own event has been

	// loan is memory that goes back to lender when the step finishes.
	loan   unsafe.Pointer
	lender *pool
}

// A ref names one use of a step. The zero ref has finished.
type ref struct {
	step   *step
	serial uint64
}

func (s *step) ref() ref     { return ref{s, s.serial} }
func (r ref) finished() bool { return r.step == nil || r.step.serial != r.serial }

// newStep returns a step that is blocked until unblock is called, so that it can
// be given its predecessors first.
func (b *backend) newStep(op *device.Op, a action, l *lane) *step {
	if len(b.unused) == 0 {
		b.steps = append(b.steps, &step{index: len(b.steps)})
		b.unused = append(b.unused, b.steps[len(b.steps)-1])
	}
	s := b.unused[len(b.unused)-1]
	b.unused = b.unused[:len(b.unused)-1]
	s.op, s.action, s.lane, s.blockers = op, a, l, 1
	b.inFlight++
	return s
}

// single makes the only step of an op.
func (b *backend) single(op *device.Op, a action, d *logical, r role) (*step, error) {
	l, err := b.lane(d, r, op.Urgent)
	if err != nil {
		return nil, err
	}
	s := b.newStep(op, a, l)
	b.chain(s, nil)
	b.unblock(s)
	return s, nil
}

// chain puts s after an earlier step of its op or, if it is the first, after all
// that the op must follow.
func (b *backend) chain(s, previous *step) {
	if previous != nil {
		s.follow(previous)
		return
	}
	for _, op := range s.op.After {
		s.follow(b.steps[op.Private])
	}
	for _, d := range b.devices {
		if !d.zeroing.finished() {
			s.follow(d.zeroing.step)
		}
	}
}

// follow orders s after a step that has not finished, if there is one.
func (s *step) follow(earlier *step) {
	if earlier == nil {
		return
	}
	s.after = append(s.after, earlier.ref())
	switch {
	case s.lane.onHost() || earlier.lane.onHost():
		earlier.onFinish = append(earlier.onFinish, s)
		s.blockers++
	case !earlier.issued:
		earlier.onIssue = append(earlier.onIssue, s)
		s.blockers++
	}
}

func (b *backend) unblock(s *step) {
	s.blockers--
	if s.blockers == 0 {
		s.lane.ready.Push(s)
		b.stir(s.lane)
	}
}

// predecessorsFinished reports whether s may finish.
func (s *step) predecessorsFinished() bool {
	for _, r := range s.after {
		if !r.finished() {
			return false
		}
	}
	return true
}

func (b *backend) finish(s *step, done []*device.Op) []*device.Op {
	if s.completes {
		done = append(done, s.op)
	}
	for _, next := range s.onFinish {
		b.unblock(next)
	}
	if s.loan != nil {
		s.lender.put(s.loan)
	}
	*s = step{index: s.index, serial: s.serial + 1, after: s.after[:0], onIssue: s.onIssue[:0], onFinish: s.onFinish[:0]}
	b.unused = append(b.unused, s)
	b.inFlight--
	return done
}

// blame says where an error happened, and to which op.
func (s *step) blame(err error) error {
	err = fmt.Errorf("%w, on %v", err, s.lane.device)
	if s.op == nil {
		return err
	}
	return &device.OpError{Op: s.op, Err: err}
}
