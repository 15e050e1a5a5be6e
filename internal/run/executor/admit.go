package executor

import (
	"github.com/celerity-go/celerity/instrgraph"
	"github.com/celerity-go/celerity/internal/plan/instr"
	"github.com/celerity-go/celerity/internal/plan/scheduler"
	"github.com/celerity-go/celerity/internal/transport/agreement"
	"github.com/celerity-go/celerity/taskgraph"
)

// admitUpTo admits work from the backlog until the given number of instructions is in flight.
func (e *Executor) admitUpTo(instructions int) error {
	for e.backlog.Len() > 0 && e.nodes.count < instructions {
		if err := e.admit(e.backlog.Pop()); err != nil {
			return err
		}
	}
	return nil
}

// admit links new instructions to those that are still in flight.
func (e *Executor) admit(w scheduler.Work) error {
	if w.Vote != nil {
		return e.admitVote(w.Vote)
	}
	e.tasks++
	if len(w.Instructions) == 0 {
		w.Task.Release()
		return nil
	}
	w.Task.Unfinished += int32(len(w.Instructions))
	for _, in := range w.Instructions {
		n := e.nodes.add(in, w.Task)
		n.admittedAt = w.Arrived
		if e.timekeeper.meter != nil {
			e.timekeeper.noteAdmitted(n)
		}
		n.eager = e.orders && onDevice(in)
		for _, distance := range in.Deps {
			e.follow(n, e.nodes.get(n.id-distance))
		}
		switch in.Kind {
		case instrgraph.Send, instrgraph.Receive:
			e.follow(n, e.channels.assign(n, &e.nodes))
		case instrgraph.Horizon:
			if in.EndsTask && w.Task.Last {
				e.last = w.Task
			}
		}
		if n.blockers == 0 {
			e.ready = append(e.ready, n)
		}
	}
	return nil
}

func onDevice(in *instr.Instruction) bool {
	return in.Kind == instrgraph.Launch || in.Kind == instrgraph.Copy || in.Kind == instrgraph.Fill || in.Kind == instrgraph.Library || in.Kind == instrgraph.Add
}

// follow makes n wait for before, which is nil if it has finished. Where the
// backend orders its own work, n waits only until before has been issued: that
// is what keeps a GPU busy.
func (e *Executor) follow(n, before *node) {
	if before != nil && !(n.eager && before.eager && before.issued) {
		e.nodes.link(before, n)
	}
}

// release lets the successors of n stop waiting for it. With eagerOnly, that applies only
// to those that the backend can order after n itself.
func (e *Executor) release(n *node, eagerOnly bool) {
	next := n.successors.first
	n.successors.first = nil
	for edge := next; edge != nil; edge = next {
		s := edge.to
		next = edge.next
		if eagerOnly && !s.eager {
			n.successors.append(edge)
			continue
		}
		edge.next, e.nodes.spareEdges = e.nodes.spareEdges, edge
		s.blockers--
		if s.blockers == 0 {
			e.ready = append(e.ready, s)
		}
	}
}

// chained reports whether nobody needs to hear promptly that the launch n has ended, so
// that a GPU need record no event after it. That is so if a launch on the same stream
// waits for n, and all else that does is an idle horizon.
func (n *node) chained() bool {
	if n.Kind != instrgraph.Launch {
		return false
	}
	followed := false
	for edge := n.successors.first; edge != nil; edge = edge.next {
		if s := edge.to; s.Kind == instrgraph.Launch && s.Device == n.Device && s.Urgent == n.Urgent {
			followed = true
		} else if !s.idleHorizon(2) {
			return false
		}
	}
	return followed
}

// idleHorizon reports whether n is a horizon that the program does not watch, and
// that only other such horizons wait for, looking at most levels deep into its successors.
func (n *node) idleHorizon(levels int) bool {
	if t := n.task; n.Kind != instrgraph.Horizon || t.Kind != taskgraph.Horizon || len(t.Notify) > 0 {
		return false
	}
	for edge := n.successors.first; edge != nil && levels > 0; edge = edge.next {
		if !edge.to.idleHorizon(levels - 1) {
			return false
		}
	}
	return true
}

// issued releases the successors that the backend can order after n itself.
func (e *Executor) issued(n *node) {
	n.issued = true
	if n.eager {
		e.release(n, true)
	}
}

func (e *Executor) complete(n *node) error {
	if e.observer != nil {
		e.observe(n)
	}
	if e.timekeeper.meter != nil {
		e.noteCompleted(n)
	}
	e.release(n, false)
	t := n.task
	var entered *agreement.Agreement
	if n.EndsTask {
		for _, notify := range t.Notify {
			notify()
		}
		if t.Done != nil {
			close(t.Done)
		}
		entered = t.Agreement
	}
	e.nodes.remove(n)
	e.finished++
	t.Unfinished--
	if t.Unfinished == 0 {
		t.Release()
	}
	switch {
	case entered != nil:
		return e.protocol.Enter(entered)
	case n == e.vote.behind:
		return e.advanceVote(n.id)
	}
	return nil
}
