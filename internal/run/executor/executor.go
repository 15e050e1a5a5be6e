// Package executor carries out a rank's instructions, each as soon as those
// that it depends on allow, on one goroutine that never blocks on any of them.
//
// That goroutine polls the transport, issues instructions, and runs its share
// of CPU kernels in slices between polls. Handing work to another goroutine was
// rejected: waking one takes longer than a small message does.
//
// The scheduler's work arrives in an [Inbox]. An instruction is admitted when it becomes
// a node, linked to the unfinished nodes that it depends on. It is ready when it waits
// for none of them, issued when it has been handed to the backend, the transport or a
// goroutine, and complete when that reports back. A turn is one pass of the loop that
// moves instructions through these stages.
package executor

import (
	"context"
	"errors"
	"math"
	"runtime"
	"sync"
	"time"

	"github.com/celerity-go/celerity/internal/base/clock"
	"github.com/celerity-go/celerity/internal/base/fifo"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/device/hostmem"
	"github.com/celerity-go/celerity/internal/plan/footprint"
	"github.com/celerity-go/celerity/internal/plan/scheduler"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/internal/plan/tiling"
	"github.com/celerity-go/celerity/internal/run/balance"
	"github.com/celerity-go/celerity/internal/run/pacing"
	"github.com/celerity-go/celerity/internal/transport"
	"github.com/celerity-go/celerity/internal/transport/agreement"
)

// maxOps bounds the work that is queued on the devices: a driver whose queue
// is full blocks the caller.
const maxOps = 256

// burstOps bounds the work that one turn gives to a GPU. Each launch takes the driver
// microseconds, and what has finished meanwhile may be all that the program waits for.
const burstOps = 32

// While short steps flow, only about admitBatch instructions are admitted, so that
// their nodes stay in the cache. Later work may be independent of theirs, though.
// So one more task is admitted for every admitTime spent waiting for a message,
// a batch more for each slice of a long kernel, and all during a host task or
// before sleeping.
const (
	admitBatch = 8
	admitTime  = 4 * time.Microsecond
)

// Where the process has one core, and neither the backend nor the transport minds,
// the executor gives up its thread: a switch to or from a locked goroutine is a
// system call or two. It then lets the program and the scheduler run after every turnTasks
// tasks. All ranks count the same tasks, so they pause together, instead of each
// waiting through the others' pauses too.
const turnTasks = 128

// An Executor belongs to the goroutine that opened its backend and transport.
type Executor struct {
	ctx        context.Context
	inbox      *Inbox
	backend    device.Backend
	account    *hostmem.Account
	onHost     bool // the devices' memories are the host's
	orders     bool // the backend keeps its ops in order itself, as a GPU's streams do
	fenceNew   bool // the transport may touch device memory, so the zeroing of new memory must be awaited
	net        transport.Transport
	ranks      int
	admitLimit int // how many instructions a turn keeps admitted
	protocol   *agreement.Protocol
	channels   channels
	pacer      pacing.Pacer
	waiter     waiter
	combiner   combiner
	briefs     briefPool
	tiler      tiler
	hostTasks  sync.WaitGroup
	observer   Observer
	event      Event // reused for every call of observer

	backlog     fifo.Queue[scheduler.Work] // work from the scheduler that is not admitted yet
	nodes       table
	ready       []*node           // nodes that wait for nothing, and are yet to be issued
	deferred    fifo.Queue[*node] // ready nodes that maxOps or burstOps holds back
	gated       []*node           // ready host tasks that wait for the ranks to agree
	ops         int               // how many ops the backend has not finished
	burst       int               // how many ops this turn has submitted
	messages    int               // how many sends, receives and vendors' collectives are under way
	background  int               // how many host tasks, checks and combines run on goroutines of their own
	sent        bool              // this turn has posted a send
	skippedPoll bool              // the latest turn did not poll the transport
	finished    int               // how many instructions have finished since the inbox was last told
	tasks       int               // how many tasks were admitted since the executor last yielded to the program
	vote        heldVote
	timekeeper  timekeeper
	last        *task.Task // the program's last epoch, once it is admitted

	// These are kept between turns only so that a turn allocates nothing.
	receives []*node
	doneOps  []*device.Op
	doneIDs  []int
	mail     mail
}

// Config is what an executor needs beside its backend and transport.
type Config struct {
	SpareCore bool             // the rank has a core to itself, so the executor may spin while it waits
	Account   *hostmem.Account // counts the host memory that is allocated; may be nil
	Observer  Observer         // may be nil
	Meter     *balance.Meter   // is told when the devices are busy; may be nil
	Tiles     *tiling.Limits   // nil if no launches are to run tile by tile
}

// New returns an executor that takes its work from inbox.
func New(inbox *Inbox, backend device.Backend, net transport.Transport, c Config) (*Executor, error) {
	protocol, err := agreement.NewProtocol(net)
	if err != nil {
		return nil, err
	}
	info := backend.Info()
	admitted := admitBatch
	if info.Orders { // a GPU stays busy only if its streams are kept full
		admitted = math.MaxInt
	}
	return &Executor{
		inbox: inbox, backend: backend, orders: info.Orders, net: net, ranks: net.Info().Ranks, admitLimit: admitted, protocol: protocol,
		account: c.Account, onHost: info.HostAddressable, fenceNew: !info.HostAddressable && touchesDevices(net, info.Name),
		channels: newChannels(net.Info()), waiter: newWaiter(inbox, info, net.Info(), c), nodes: newTable(), observer: c.Observer,
		timekeeper: newTimekeeper(c.Meter), tiler: newTiler(c.Tiles),
	}, nil
}

// Run works until every rank has finished the program's last epoch, something
// fails, or ctx is cancelled.
func (e *Executor) Run(ctx context.Context) error {
	e.ctx = ctx
	defer context.AfterFunc(ctx, e.inbox.Wake)()
	if e.waiter.inTurns {
		runtime.UnlockOSThread()
		defer runtime.LockOSThread()
	}
	for !e.ended() {
		state, err := e.turn()
		switch {
		case err != nil:
		case e.progressed():
			e.retire()
			e.waiter.reset()
			if e.timekeeper.held.Len() > 0 {
				err = e.takeCensuses()
			}
			if e.waiter.inTurns && e.tasks >= turnTasks {
				e.tasks %= turnTasks
				e.inbox.room.Ring()
				e.waiter.giveTurn()
			}
		case state == device.Working:
			e.waiter.reset()
			err = e.admitUpTo(e.nodes.count + admitBatch)
			if e.waiter.inTurns {
				e.waiter.giveTurn() // otherwise the Go runtime would preempt this goroutine, which costs far more
			}
		case !e.ended():
			err = e.idle(state)
			if e.timekeeper.meter != nil {
				e.noteIdle()
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// progressed reports whether the latest turn has finished something, or left something to do at once.
func (e *Executor) progressed() bool {
	return e.finished > 0 || len(e.doneIDs) > 0 || len(e.ready) > 0 || e.skippedPoll || e.burstSpent()
}

// retire tells the inbox of the instructions that have finished, which makes room for more.
func (e *Executor) retire() {
	e.inbox.retire(e.finished)
	e.finished = 0
}

// ended reports whether every rank has finished. The numbers of a census may still be under way then.
func (e *Executor) ended() bool {
	return e.last != nil && e.last.Agreement.Reached && !e.protocol.Busy()
}

// turn is one pass of the executor's loop: it reads the mail, admits work, polls the
// transport, issues what is ready and polls the backend. It does all that there is to
// do, except that it runs only one slice of a CPU kernel.
func (e *Executor) turn() (device.State, error) {
	e.burst, e.sent = 0, false
	e.doneIDs = e.doneIDs[:0]
	hasPeers := e.ranks > 1

	if e.inbox.woken.Load() {
		if err := e.readMail(); err != nil {
			return device.Quiet, err
		}
	}
	// Another rank may be waiting for a send that is ready, so that goes first.
	if hasPeers && len(e.ready) > 0 {
		if err := e.issueReady(); err != nil {
			return device.Quiet, err
		}
	}
	if e.backlog.Len() > 0 && e.nodes.count < e.admitLimit/2 {
		if err := e.admitUpTo(e.admitLimit); err != nil {
			return device.Quiet, err
		}
	}

	// The transport is polled before the backend, so that an edge whose halo has arrived
	// runs ahead of an interior. Right after a send there is seldom any news, though, so
	// the poll is skipped if a kernel is waiting, but never twice in a row.
	skipPoll := e.sent && e.ops > 0 && !e.skippedPoll
	e.skippedPoll = skipPoll
	if hasPeers && !skipPoll {
		if err := e.pollNet(); err != nil {
			return device.Quiet, err
		}
	}

	if err := e.issueReady(); err != nil {
		return device.Quiet, err
	}
	if err := e.faultIfDue(); err != nil {
		return device.Quiet, err
	}
	if len(e.tiler.held) > 0 && !e.tiler.waits {
		if err := e.planChain(true); err != nil {
			return device.Quiet, err
		}
	}
	return e.pollBackend()
}

// idle passes the time after a turn in which nothing happened.
func (e *Executor) idle(state device.State) error {
	netBusy := e.messages > 0 || e.protocol.Busy()
	waited := e.waiter.waited()
	if e.tiler.fault.deadline != 0 {
		state = device.Waiting
	}
	if patience, due := e.chainDue(); due {
		if waited >= patience {
			return e.planChain(false)
		}
		state = device.Waiting
	}
	if e.backlog.Len() > 0 {
		if !netBusy || e.background > 0 || e.waiter.sleeps(waited, state == device.Waiting, netBusy) {
			return e.admitUpTo(math.MaxInt)
		}
		if waited-e.waiter.admitted >= admitTime {
			e.waiter.admitted = waited
			return e.admit(e.backlog.Pop())
		}
	}
	if state == device.Waiting || !e.rest(waited, netBusy) {
		e.waiter.wait(waited, state == device.Waiting, netBusy)
	}
	return nil
}

// WaitForHostTasks returns once no host task is running.
func (e *Executor) WaitForHostTasks() { e.hostTasks.Wait() }

// Close releases what is left, once the transport and the backend are closed.
func (e *Executor) Close() error { return errors.Join(e.protocol.Close(), e.briefs.close()) }

func (e *Executor) readMail() error {
	e.inbox.take(&e.mail)
	if e.ctx.Err() != nil {
		return context.Cause(e.ctx)
	}
	if e.nodes.count == 0 && len(e.mail.work)+len(e.mail.agreements) > 0 && !e.protocol.Busy() {
		e.waiter.reset() // the time for which the rank had nothing to do is no part of the next wait
	}
	var now time.Duration
	if e.observer != nil {
		now = clock.Now()
	}
	for _, r := range e.mail.results {
		e.background--
		if r.err != nil {
			return r.err
		}
		if err := e.complete(r.node); err != nil {
			return err
		}
	}
	for _, a := range e.mail.agreements {
		if err := e.protocol.Enter(a); err != nil {
			return err
		}
	}
	for _, w := range e.mail.work {
		w.Arrived = now
		e.backlog.Push(w)
	}
	if e.mail.nudge.Census != nil {
		e.heed(e.mail.nudge)
	}
	if e.mail.visit == nil {
		return nil
	}
	e.mail.visit()
	if e.vote.behind != nil && e.background > 0 && e.waiter.stalled() > votePatience {
		return e.advanceVote(0)
	}
	return nil
}

func (e *Executor) pollNet() (err error) {
	e.doneIDs, err = e.net.Poll(e.doneIDs[:0])
	if err != nil {
		return err
	}
	for _, id := range e.doneIDs {
		if id < 0 {
			err = e.protocol.Delivered(id)
		} else {
			err = e.delivered(e.nodes.get(id))
		}
		if err != nil {
			return err
		}
	}
	waiting := e.gated[:0]
	for _, n := range e.gated {
		if n.task.Agreement.Reached {
			e.ready = append(e.ready, n)
		} else {
			waiting = append(waiting, n)
		}
	}
	e.gated = waiting
	return nil
}

func (e *Executor) pollBackend() (state device.State, err error) {
	if e.ops == 0 {
		return device.Quiet, nil
	}
	e.doneOps, state, err = e.backend.Poll(e.doneOps[:0])
	if err != nil {
		if failed, ok := errors.AsType[*device.OpError](err); ok && failed.Op != nil {
			err = footprint.Explain(e.nodes.get(failed.Op.ID).task, failed.Err)
		}
		return state, err
	}
	for _, op := range e.doneOps {
		e.ops--
		if op.Kind == device.KindSweep {
			state, err = device.Working, e.swept()
		} else if n := e.nodes.get(op.ID); n.part != nil {
			state, err = device.Working, e.launchLeft(n)
		} else {
			err = e.complete(n)
		}
		if err != nil {
			return state, err
		}
	}
	return state, nil
}
