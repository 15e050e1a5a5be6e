package executor

import (
	"math"
	"time"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/instrgraph"
	"github.com/celerity-go/celerity/internal/base/clock"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/plan/footprint"
	"github.com/celerity-go/celerity/internal/plan/tiling"
	"github.com/celerity-go/celerity/taskgraph"
)

// When a large launch is ready, the executor looks at all that it has been given, and runs
// parts of that launch and of later ones as a chain; see package tiling. The nodes keep their
// edges. When one's turn comes, only the items that the chain has left remain to be run.
//
// Those are mostly near halos, and take one exchange of messages for each time step. If that
// keeps the rank waiting, the next chain starts at once, further in, and hides them.

const (
	// Before it plans a chain from less than it could, the executor waits for the program, or
	// for a message. It allows a nanosecond for so many bytes of the launch, which is about an
	// eighth of its time, but no more than mostPatience.
	patientBytes = 128
	mostPatience = 300 * time.Microsecond
	// Kernels that take longer than computeBound for a byte do not wait for memory. After
	// a chain of those, the next restLaunches large launches start none.
	computeBound = 2 * time.Nanosecond
	restLaunches = 512
)

// Planning may take a small share of the time that large launches do, and a larger one of what
// chains do. So these earn the allowance that plans spend, a unit of Effort for so many bytes.
const (
	launchBytesPerEffort = 32 << 10
	chainBytesPerEffort  = 2 << 10
	mostAllowance        = 1 << 18
)

// A chain has not paid if its threads have worked for less than one part in mostIdle of their
// time, as when a small launch that is dear lies in a single tile.
const mostIdle = 3

// A tiler is the executor's state for chains. One runs at a time.
type tiler struct {
	planner tiling.Planner
	large   int // the Footprint from which a launch may start a chain

	held      []*node // large launches that are ready, and wait for a chain to be planned
	waits     bool    // that waits for more tasks
	patience  time.Duration
	from      int   // no node with a lesser ID starts a chain
	rest      int   // how many more large launches start none
	allowance int   // no launch is held unless this is positive
	fault     fault // no chain follows one
	// behind counts the launches whose parts have run, and whose other items have not.
	// No node up to the ID tried can start the chain that would hide them.
	behind, tried int
	deepUntil     int // the ID of the latest node of a chain that gains from more time steps

	plan    tiling.Plan // of the running chain, with the phases that have yet to end
	members []*node     // nil unless a chain runs
	began   time.Duration
	op      device.Op

	steps []tiling.Step // spare capacity
	nodes []*node
}

func newTiler(limits *tiling.Limits) tiler {
	if limits == nil {
		return tiler{large: math.MaxInt}
	}
	return tiler{planner: tiling.Planner{Limits: *limits}, large: limits.Large(), allowance: mostAllowance}
}

// hold keeps back a large launch that is ready, if it may start a chain.
func (t *tiler) hold(n *node) bool {
	t.earn(n.Footprint / launchBytesPerEffort)
	if t.members != nil || t.fault.err != nil || n.id < t.from || n.Urgent || t.allowance <= 0 {
		return false
	}
	if t.rest > 0 {
		t.rest--
		return false
	}
	t.held, t.patience = append(t.held, n), min(time.Duration(n.Footprint/patientBytes), mostPatience)
	if t.planner.Tiny != 0 {
		t.patience = mostPatience / 8
	}
	return true
}

// earn adds to the allowance, or takes from it.
func (t *tiler) earn(effort int) {
	if t.planner.Tiny == 0 {
		t.allowance = min(t.allowance+effort, mostAllowance)
	}
}

// chainDue reports whether a chain is to be planned once nothing has happened for some time.
func (e *Executor) chainDue() (after time.Duration, due bool) {
	t := &e.tiler
	if t.behind == 0 || t.rest > 0 || t.fault.err != nil || e.ops > 0 {
		return t.patience, t.waits
	}
	return t.patience, t.waits || e.nodes.newest > t.tried || e.backlog.Len() > 0 && e.nodes.count < tiling.Window
}

// planChain starts a chain if one pays, and lets go of the launches that are held. If it is
// patient, it keeps them instead where the program is about to submit more of the chain.
func (e *Executor) planChain(patient bool) error {
	t := &e.tiler
	if err := e.admitUpTo(tiling.Window); err != nil {
		return err
	}
	if err := e.issueReady(); err != nil {
		return err
	}
	e.listSteps()
	plan := t.planner.Plan(t.steps)
	if len(t.held) > 0 { // otherwise the rank has nothing else to do
		t.earn(-plan.Effort - len(t.steps))
	}
	end, open := e.nodes.newest+1, plan.End == len(t.steps)
	if !open {
		end = t.nodes[plan.End].id
	} else if e.backlog.Len() > 0 || len(t.steps) == 0 || awaited(t.steps[len(t.steps)-1].Task.Kind) {
		open = false
	}
	t.waits = patient && open && plan.Deep
	if t.waits {
		return nil
	}
	if plan.Deep {
		t.deepUntil = end - 1
	}
	t.tried = e.nodes.newest
	if plan.Parts != nil {
		if err := e.startChain(plan); err != nil {
			return err
		}
	} else if len(t.held) > 0 {
		t.from = end
	}
	clear(t.steps)
	for _, n := range t.held {
		if n.part != nil {
			n.part.due = true
		} else if err := e.launch(n); err != nil {
			return err
		}
	}
	t.held = t.held[:0]
	e.waiter.reset()
	return nil
}

// awaited reports whether a program usually submits nothing until a task of some kind has run.
func awaited(kind taskgraph.Kind) bool { return kind == taskgraph.Fence || kind == taskgraph.Epoch }

// listSteps describes all nodes for the planner.
func (e *Executor) listSteps() {
	t := &e.tiler
	t.steps, t.nodes = t.steps[:0], t.nodes[:0]
	// The program submits more only once a vote has passed. So a chain that has messages to hide
	// leaves the steps after the vote to the next one.
	breaks := e.ranks > 1 && e.vote.behind != nil
	for id := e.nodes.oldest; id <= e.nodes.newest; id++ {
		n := e.nodes.get(id)
		if n == nil || n.Kind == instrgraph.Horizon && !awaited(n.task.Kind) {
			continue
		}
		s := tiling.Step{Instruction: n.Instruction, Task: n.task, Break: breaks && id > e.vote.last}
		breaks = breaks && !s.Break
		if n.part != nil {
			s.Begun, s.Left = true, n.part.left
		} else if n.issued && n.Kind == instrgraph.Launch {
			s.Begun, s.Left = true, []grid.Box{n.Chunk}
		}
		t.steps, t.nodes = append(t.steps, s), append(t.nodes, n)
	}
}

func (e *Executor) startChain(plan tiling.Plan) error {
	t := &e.tiler
	chain := &device.Chain{Links: make([]device.Link, len(plan.Parts)), Stride: plan.Stride}
	for i, p := range plan.Parts {
		t.nodes[p.Step].givePart(&chain.Links[i], p)
		t.members = append(t.members, t.nodes[p.Step])
	}
	t.earn(plan.Bytes / chainBytesPerEffort)
	t.plan, t.began, t.op = plan, clock.Now(), device.Op{Kind: device.KindSweep, Sweep: device.Sweep{Chain: chain}}
	return e.sweep()
}

// sweep starts the next phase of the chain.
func (e *Executor) sweep() error {
	t := &e.tiler
	t.op.Sweep.Tiles = t.plan.Phases[0]
	e.ops++
	return e.backend.Submit(&t.op)
}

// swept goes on after a phase.
func (e *Executor) swept() error {
	t, chain := &e.tiler, e.tiler.op.Sweep.Chain
	t.plan.Phases = t.plan.Phases[1:]
	if len(t.plan.Phases) > 0 {
		return e.sweep()
	}
	elapsed := clock.Now() - t.began
	if chain.Err() != nil {
		n := t.members[chain.Sound()]
		t.fault = fault{err: footprint.Explain(n.task, chain.Err()), id: n.id, patience: max(elapsed, faultPatience)}
	}
	var took, sum time.Duration
	for i := range chain.Links {
		took += time.Duration(chain.Links[i].Took.Load())
	}
	scale := float64(elapsed) / float64(max(took, 1))
	for i, n := range t.members {
		p := n.part
		p.running, p.stopped, p.Began = false, i >= chain.Sound(), t.began+time.Duration(scale*float64(sum))
		sum += time.Duration(chain.Links[i].Took.Load())
		p.Ended = t.began + time.Duration(scale*float64(sum))
		if meter := e.timekeeper.meter; meter != nil {
			meter.Done(n.Device, p.count)
		}
		if p.due {
			e.ready = append(e.ready, n)
		}
	}
	switch threads := t.planner.Threads; {
	case t.planner.Tiny != 0:
	case threads >= mostIdle && mostIdle*took < time.Duration(threads)*elapsed: // the next try may cost all threads but one
		t.rest, t.deepUntil = threads*restLaunches, 0
	case took > computeBound*time.Duration(t.plan.Bytes):
		t.rest, t.deepUntil = restLaunches, 0
	}
	t.behind, t.tried, t.members, t.plan, t.op.Sweep = t.behind+len(t.members), 0, nil, tiling.Plan{}, device.Sweep{}
	return nil
}
