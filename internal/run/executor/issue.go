package executor

import (
	"errors"
	"unsafe"

	"github.com/celerity-go/celerity/instrgraph"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/device/hostmem"
	"github.com/celerity-go/celerity/internal/model/launch"
	"github.com/celerity-go/celerity/internal/plan/footprint"
	"github.com/celerity-go/celerity/internal/plan/instr"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/internal/run/watch"
	"github.com/celerity-go/celerity/internal/transport"
)

// A combine that touches more than inlineCombineBytes of states runs on a goroutine of its
// own, so that the executor goes on polling.
const inlineCombineBytes = 64 << 10

// The executor carries out a copy or a fill of up to inlineBytes itself, if the host can.
// Handing it to the backend would take longer.
const inlineBytes = 1 << 10

func (e *Executor) takesOps() bool   { return e.ops < maxOps && !e.burstSpent() }
func (e *Executor) burstSpent() bool { return e.orders && e.burst >= burstOps }

func (e *Executor) issueReady() error {
	for e.deferred.Len() > 0 && e.takesOps() {
		if err := e.issue(e.deferred.Pop()); err != nil {
			return err
		}
	}
	for i := 0; i < len(e.ready); i++ { // the list grows, since issuing a node makes others ready
		if n := e.ready[i]; !e.takesOps() && onDevice(n.Instruction) && !n.Urgent {
			e.deferred.Push(n)
		} else if n.Kind == instrgraph.Receive {
			e.receives = append(e.receives, n)
		} else if err := e.issue(n); err != nil {
			return err
		}
	}
	e.ready = e.ready[:0]
	// Receives come last. MPI may copy a message inside the call, and no peer should wait for that.
	for _, n := range e.receives {
		if err := e.issue(n); err != nil {
			return err
		}
	}
	e.receives = e.receives[:0]
	return nil
}

// issue starts an instruction, and completes it too if that takes no time.
func (e *Executor) issue(n *node) error {
	if e.observer != nil {
		n.issuedAt = timeOf(n)
	}
	switch n.Kind {
	case instrgraph.Launch:
		if err := n.task.Kernel.CheckTables(); err != nil {
			return err
		}
		if n.part != nil {
			return e.issuePart(n)
		}
		if n.Footprint >= e.tiler.large && e.tiler.hold(n) {
			return nil
		}
		return e.launch(n)
	case instrgraph.Check:
		l := new(launch.Launch)
		n.describeLaunch(l)
		e.inBackground(n, func() error { return watch.Run(e.ctx, l, n.Regions, n.task) })
		return nil
	case instrgraph.Copy:
		if n.Fragments != nil {
			return e.copyFragments(n)
		}
		return e.copyBox(n)
	case instrgraph.Fill:
		return e.fill(n)
	case instrgraph.Add:
		op := e.nodes.giveOp(n, device.KindAdd)
		op.Add = device.Add{Memory: n.Dst.Memory, Dst: n.address(n.Dst), X: n.address(n.Src), Number: n.Number, Count: n.Bytes / n.Number.Size(), Rounds: n.Rounds}
		if n.Addend.Allocation != nil {
			op.Add.Y = n.address(n.Addend)
		}
		return e.submit(n)
	case instrgraph.Library:
		op := e.nodes.giveOp(n, device.KindCall)
		op.Device, op.Call = n.Device, n.call()
		return e.submit(n)
	case instrgraph.Send:
		if n.Paced && !e.pacer.Ready(n.Peer, n.id) {
			return nil
		}
		return e.send(n)
	case instrgraph.Receive:
		return e.post(n, n.address(n.Dst), n.Bytes)
	case instrgraph.Vendor:
		return e.callVendor(n)
	case instrgraph.Host:
		e.startHostTask(n)
		return nil
	case instrgraph.Combine:
		return e.combine(n)
	case instrgraph.Alloc:
		return e.alloc(n)
	case instrgraph.Free:
		if err := e.free(n); err != nil {
			return err
		}
	}
	return e.complete(n)
}

func (e *Executor) launch(n *node) error {
	op := e.nodes.giveOp(n, device.KindLaunch)
	op.Device = n.Device
	n.describeLaunch(&op.Launch)
	if e.orders {
		if n.Launched && n.Plan == nil {
			n.Plan = new(launch.Plan)
		}
		op.Plan, n.Launched = n.Plan, true
	}
	return e.submit(n)
}

// movesItself reports whether the executor carries out a copy or a fill. An observer needs
// the backend's times.
func (e *Executor) movesItself(bytes int) bool {
	return bytes <= inlineBytes && e.onHost && !e.orders && e.observer == nil
}

func (e *Executor) copyBox(n *node) error {
	dst, src := n.address(n.Dst), n.address(n.Src)
	if c := n.Copy; c.Rows*c.Planes == 1 && e.movesItself(c.Width) {
		copy(hostmem.Bytes(dst, c.Width), hostmem.Bytes(src, c.Width))
		return e.complete(n)
	}
	op := e.nodes.giveOp(n, device.KindCopy)
	op.Copy = *n.Copy
	op.Copy.Dst.Data, op.Copy.Src.Data = dst, src
	return e.submit(n)
}

func (e *Executor) fill(n *node) error {
	f := *n.Fill
	f.Data = n.address(n.Dst)
	if e.movesItself(f.Count * len(f.Pattern)) {
		f.OnHost()
		return e.complete(n)
	}
	e.nodes.giveOp(n, device.KindFill).Fill = f
	return e.submit(n)
}

func (e *Executor) copyFragments(n *node) error {
	f := &e.nodes.giveOp(n, device.KindFragments).Fragments
	*f = device.Fragments{Dst: n.Dst.Memory, Src: n.Src.Memory, Table: &n.Fragments.Table, Bases: f.Bases[:0]}
	for _, a := range n.Fragments.Bases {
		f.Bases = append(f.Bases, n.address(instr.Place{Allocation: a}))
	}
	return e.submit(n)
}

func (e *Executor) send(n *node) error {
	if n.Briefs > 0 {
		return e.sendBriefs(n)
	}
	return e.post(n, n.address(n.Src), n.Bytes)
}

// post hands a send or a receive to the transport.
func (e *Executor) post(n *node, data unsafe.Pointer, bytes int) error {
	e.messages++
	m := transport.Message{ID: n.id, Peer: n.Peer, Tag: e.channels.tag(n), Data: data, Bytes: bytes}
	if n.Kind == instrgraph.Receive {
		return e.net.Receive(m)
	}
	e.sent = true
	return e.net.Send(m)
}

// delivered completes a message, and starts the send that was held behind it.
func (e *Executor) delivered(n *node) error {
	e.messages--
	if n.Briefs > 0 && !n.inFull {
		return e.briefsDelivered(n)
	}
	if n.Paced {
		if next := e.nodes.get(e.pacer.Done(n.Peer, n.id)); next != nil {
			if e.observer != nil {
				next.issuedAt = timeOf(next)
			}
			if err := e.send(next); err != nil {
				return err
			}
		}
	}
	return e.complete(n)
}

func (n *node) describeLaunch(l *launch.Launch) {
	l.Kernel, l.Args, l.Views, l.Aliased = n.task.Kernel, n.task.Args, n.boundViews(), n.Aliased
	l.Checks, l.Items = n.task.Checks, n.Items
}

func (e *Executor) submit(n *node) error {
	op := n.op
	op.ID, op.Urgent, op.After, op.Chained = n.id, n.Urgent, op.After[:0], false
	if n.eager {
		op.Chained = n.chained()
		for _, distance := range n.Deps {
			if before := e.nodes.get(n.id - distance); before != nil {
				op.After = append(op.After, before.op)
			}
		}
	}
	if err := e.backend.Submit(op); err != nil {
		return n.task.Explain(err)
	}
	e.ops++
	e.burst++
	e.issued(n)
	return nil
}

// call returns the function that runs a chunk of a host or library task.
func (n *node) call() func(stream unsafe.Pointer) error {
	t, chunk, bound := n.task, n.Chunk, n.task.Struct.Bind(n.task.Args, n.boundViews())
	return func(stream unsafe.Pointer) error {
		return task.Guard(func() error { return t.Call(bound, chunk, stream) })
	}
}

func (e *Executor) startHostTask(n *node) {
	if a := n.task.Agreement; a != nil && !a.Reached {
		e.gated = append(e.gated, n)
		return
	}
	call := n.call()
	e.inBackground(n, func() error { return call(nil) })
}

func (e *Executor) combine(n *node) error {
	c := n.Combine
	if !isScalar(c) && c.States()*c.Operator.StateSize > inlineCombineBytes {
		e.inBackground(n, func() error { return new(combiner).run(c) })
		return nil
	}
	if err := e.combiner.run(c); err != nil {
		return n.task.Explain(err)
	}
	return e.complete(n)
}

// inBackground completes a node once f has returned on another goroutine.
func (e *Executor) inBackground(n *node, f func() error) {
	e.background++
	e.hostTasks.Go(func() {
		err := errors.New("its goroutine exited")
		defer func() {
			if err != nil {
				err = footprint.Explain(n.task, err)
			}
			e.inbox.report(result{n, err})
		}()
		err = f()
	})
}
