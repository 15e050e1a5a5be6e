package report

import (
	"math"
	"time"

	"github.com/celerity-go/celerity/internal/run/trace"
)

// A Cause is what time went on.
type Cause int

// The causes, in the order in which reports list them.
const (
	Kernels Cause = iota
	Imbalance
	Communication
	Copies
	Allocation
	HostTasks
	Scheduler
	Program
	Executor
	causes
)

func (c Cause) String() string {
	return [causes]string{
		"kernels", "imbalance", "exposed communication", "copies", "allocation", "host tasks",
		"waiting for the scheduler", "waiting for the program", "between instructions",
	}[c]
}

func causeOf(k trace.Kind) Cause {
	switch {
	case k.IsKernel():
		return Kernels
	case k.IsMessage(), k == trace.Vendor:
		return Communication
	case k.OnStream(), k == trace.Combine:
		return Copies
	case k == trace.Alloc, k == trace.Free:
		return Allocation
	case k == trace.Host, k == trace.Check:
		return HostTasks
	case k == trace.Schedule:
		return Scheduler
	}
	return Executor
}

// A leg is a piece of the critical path. Its event is what ran then or, if the
// cause is the scheduler, the program or the executor, what was waiting to.
type leg struct {
	span
	cause Cause
	trace.Ref
}

// A walk follows the critical path backwards: from each event to whatever it was
// the last to wait for.
type walk struct {
	*index
	from, now time.Duration
	legs      []leg
}

// criticalPath returns legs that cover the time from from to the end of last,
// latest first.
func (x *index) criticalPath(from time.Duration, last trace.Ref) []leg {
	w := walk{index: x, from: from, now: last.Ended}
	for e, still := last, 0; w.now > from; {
		before := w.now
		e = w.through(e)
		// Events that take no time may, in a damaged trace, wait for each other.
		const patience = 1000
		still++
		if w.now < before {
			still = 0
		}
		if still < patience {
			e = w.toCause(e)
		} else {
			e = w.idle(e, Executor, w.now-1)
		}
	}
	return w.legs
}

// back moves to an earlier time.
func (w *walk) back(to time.Duration, cause Cause, e trace.Ref) {
	to = max(to, w.from)
	if to < w.now {
		w.legs, w.now = append(w.legs, leg{span{to, w.now}, cause, e}), to
	}
}

// through moves to the beginning of an event and returns it. A message begins
// with the later of its ends, unless the send was over without its receive.
func (w *walk) through(e trace.Ref) trace.Ref {
	first := e
	if other, ok := w.otherEnd[e.Event]; ok && other.Began > e.Began && (e.Kind == trace.Receive || other.Began < e.Ended) {
		first = other
	}
	w.back(first.Began, causeOf(e.Kind), e)
	return first
}

// toCause moves from the beginning of an event to the end of what kept it waiting.
func (w *walk) toCause(e trace.Ref) trace.Ref {
	cause, ended := w.ranks[e.Rank].byID[e.After], time.Duration(math.MinInt64)
	if cause != nil {
		ended = cause.Ended
	}
	if alloc := lastEnded(w.ranks[e.Rank].allocs, w.now, e.Event); alloc != nil && alloc.Ended > ended {
		cause, ended = alloc, alloc.Ended
	}
	if worker := w.workerOf(e); worker != nil {
		if k := worker.running(w.now); k != nil && max(ended, e.Arrived) <= k.Began {
			return trace.Ref{Rank: e.Rank, Event: k}
		}
		switch previous := lastEnded(worker.byEnd, w.now, e.Event); {
		case previous == nil:
		case previous.Ended >= ended:
			cause, ended = previous, previous.Ended
		case cause.Kind.IsMessage() && e.Arrived <= ended && ended-previous.Ended <= max(2*time.Microsecond, previous.Duration()/50):
			// The first poll after a kernel finds what came in during it.
			w.back(ended, Executor, e)
			w.back(previous.Ended, Communication, trace.Ref{Rank: e.Rank, Event: cause})
			return trace.Ref{Rank: e.Rank, Event: previous}
		}
	}
	if e.Kind == trace.Send {
		// A paced send is posted just before the one ahead of it is seen to end.
		ready := max(ended, e.Arrived)
		ahead := lastEnded(w.ranks[e.Rank].sends[e.Peer], w.now+(w.now-ready)/8, e.Event)
		if ahead != nil && ahead.Began < w.now && ahead.Ended > ready {
			cause, ended = ahead, ahead.Ended
		}
	}
	if cause == nil || ended < e.Arrived {
		w.back(e.Arrived, Executor, e)
		return w.idle(e, Program, w.now)
	}
	w.back(ended, Executor, e)
	return trace.Ref{Rank: e.Rank, Event: cause}
}

// idle moves to the end of the last thing that e's rank did by a time. After a
// barrier, that is when the last rank came.
func (w *walk) idle(e trace.Ref, cause Cause, by time.Duration) trace.Ref {
	r := &w.ranks[e.Rank]
	previous, since := trace.Ref{Rank: e.Rank, Event: lastEnded(r.byEnd, by, e.Event)}, w.from
	if previous.Event != nil {
		if last := w.barriers[previous.Sequence]; previous.Kind == trace.Barrier && last.Ended <= by {
			previous = last
		}
		since = max(since, previous.Ended)
	}
	if cause == Program { // which comes before the scheduling of what it submits
		w.back(w.now-r.scheduling.in(span{since, w.now}), Scheduler, e)
	}
	w.back(since, cause, e)
	return previous
}
