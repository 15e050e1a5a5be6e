package executor

import (
	"time"

	"github.com/celerity-go/celerity/instrgraph"
	"github.com/celerity-go/celerity/internal/base/clock"
	"github.com/celerity-go/celerity/internal/base/fifo"
	"github.com/celerity-go/celerity/internal/run/balance"
	"github.com/celerity-go/celerity/internal/transport/agreement"
)

// A timekeeper tells a balance.Meter when the devices are busy, and holds each census back until
// the kernels before it have run.
type timekeeper struct {
	meter *balance.Meter // nil unless the run is balanced
	// endings has when the latest instructions ended, by their IDs. It is nil unless the
	// devices are timed one by one.
	endings *[1 << 12]ending
	counted time.Duration // the time up to which the latest wait has been counted as rest

	held      fifo.Queue[heldCensus]
	passed    int               // no launch up to this ID is in flight
	taken     int               // the last node before the latest census that has been entered
	abandoned *agreement.Census // the latest that this rank has
}

type ending struct {
	id int
	at time.Duration
}

type heldCensus struct {
	*agreement.Census
	last int // the ID of the newest node before it
}

func newTimekeeper(m *balance.Meter) timekeeper {
	k := timekeeper{meter: m}
	if m != nil && m.Apart() {
		k.endings = new([1 << 12]ending)
	}
	return k
}

func (n *node) computes() bool { return n.Kind == instrgraph.Launch || n.Kind == instrgraph.Library }

// tiledCount returns how much of a launch's chunk a chain runs.
func (n *node) tiledCount() int {
	if n.part == nil {
		return 0
	}
	return n.part.count
}

func (k *timekeeper) noteAdmitted(n *node) {
	if n.computes() {
		k.meter.Given(n.Device, n.Chunk.Count())
		if k.endings != nil {
			n.givenAt = clock.Now()
		}
	}
}

// noteCompleted takes a launch on a GPU to have run from when all that it depends on had ended. It was
// issued long before, and to ask the driver for its times would slow short kernels.
func (e *Executor) noteCompleted(n *node) {
	k := &e.timekeeper
	if n.computes() {
		k.meter.Done(n.Device, n.Chunk.Count()-n.tiledCount())
	}
	if k.endings == nil {
		return
	}
	now, from := clock.Now(), n.givenAt
	k.endings[n.id%len(k.endings)] = ending{n.id, now}
	if !n.computes() {
		return
	}
	for _, distance := range n.Deps {
		id := n.id - distance
		if e.nodes.get(id) != nil { // the same poll reports it
			return
		}
		if before := k.endings[id%len(k.endings)]; before.id == id {
			from = max(from, before.at)
		}
	}
	k.meter.Worked(n.Device, from, now)
}

// noteIdle comes after a turn in which nothing happened, and the pause that followed. Reading the
// clock only then costs the busy steps nothing.
func (e *Executor) noteIdle() {
	k, now := &e.timekeeper, clock.Now()
	if e.ops == 0 && e.waiter.since != 0 {
		k.meter.Rested(now - max(k.counted, e.waiter.since))
	}
	k.counted = now
}

func (e *Executor) admitCensus(c *agreement.Census) error {
	c.Admit()
	e.timekeeper.held.Push(heldCensus{c, e.nodes.newest})
	return e.takeCensuses()
}

// takeCensuses enters the censuses that no kernel holds up any more.
func (e *Executor) takeCensuses() error {
	for k := &e.timekeeper; k.held.Len() > 0; {
		c := k.held.Front()
		for k.passed = max(k.passed, e.nodes.oldest-1); k.passed < c.last; k.passed++ {
			if n := e.nodes.get(k.passed + 1); n != nil && n.computes() {
				return nil
			}
		}
		k.held.Pop()
		c.Meeting.Tiled, k.taken = e.tiler.deepUntil > k.taken, c.last
		if e.tiler.members != nil { // its items count when it has ended, and so must its time
			c.Fill(e.tiler.began)
		} else {
			c.Fill(clock.Now())
		}
		if err := e.protocol.Enter(&c.Meeting); err != nil {
			return err
		}
	}
	return nil
}

// A nudge says that the program is waiting for a census, and for how long the rank may be
// without work before that counts as in vain.
type nudge struct {
	*agreement.Census
	patience time.Duration
}

// A rank is this many times as patient once every program has come to the census, unless it runs a
// host task. It is then most likely waiting for a slower rank's kernels, which is what a census is
// there to find. Only another rank's host task could still be waiting for this program.
const patienceWithKernels = 10

// heed abandons a census that may be waiting for the program: through a host task, or through the
// program of another rank. It does so at once while an earlier one still is.
func (e *Executor) heed(n nudge) {
	k, patience := &e.timekeeper, n.patience
	if n.RollCall.Reached && e.background == 0 {
		patience *= patienceWithKernels
	}
	behind := k.abandoned != nil && !k.abandoned.Over()
	working := !e.onHost && e.ops > 0 // a GPU's kernel may take any time without a sign
	if (behind || !working && e.waiter.stalled() > patience) && n.Abandon() {
		k.abandoned = n.Census
	}
}
