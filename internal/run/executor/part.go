package executor

import (
	"cmp"
	"slices"
	"time"
	"unsafe"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/base/clock"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/plan/tiling"
)

// A part is what a chain runs of a launch.
type part struct {
	Tiled
	count   int           // the indices in its box
	left    []grid.Box    // the other items, as far as they have not finished
	views   []access.View // in which each reduction has a state of its own
	running bool
	due     bool // the launch's turn has come while the chain was running
	stopped bool // by a fault, so the launch never finishes
	// leftBegan is when the first of the other items began to run.
	leftBegan time.Duration
}

// A fault is the failure of a link. Without tiles, the fences, host tasks and saves of the earlier
// steps would have run meanwhile. So the run ends only when those have, or when they have had
// their time: a host task may be waiting for the program, and that for a later step.
type fault struct {
	err      error
	id       int           // of the launch that has failed
	patience time.Duration // as long as the chain has taken, and at least faultPatience
	deadline time.Duration // 0 until the turn of a launch that the fault has stopped
}

const faultPatience = time.Second

// faultIfDue returns the error of a link once that is to end the run.
func (e *Executor) faultIfDue() error {
	if f := &e.tiler.fault; f.deadline != 0 && (e.nodes.oldest >= f.id || clock.Now() > f.deadline) {
		return f.err
	}
	return nil
}

// givePart makes a box of a launch a link. Each of its reductions gets a state of its own, since
// the launch's may not be ready.
func (n *node) givePart(link *device.Link, p tiling.Part) {
	n.describeLaunch(&link.Launch)
	link.ID, link.Skews, link.Launch.Items, link.Launch.Views = n.id, p.Skews, n.task.Items(p.Box), slices.Clone(n.Views)
	for field, f := range n.task.Kernel.Fields {
		if f.Operator != nil {
			v := &link.Launch.Views[field]
			v.Data = unsafe.Pointer(&make([]uint64, f.Operator.StateSize/8+1)[0])
			for d := range v.Axes {
				v.Axes[d].Origin, v.Axes[d].GapAt, v.Axes[d].Gap = v.Axes[d].Lo, 0, 0
			}
			f.Operator.Reset(v.Data, 1)
		}
	}
	n.part = &part{Tiled: Tiled{Items: link.Launch.Items.Count()}, count: p.Box.Count(), left: p.Left, views: link.Launch.Views, running: true}
}

// issuePart takes the turn of a launch that has a part.
func (e *Executor) issuePart(n *node) error {
	p := n.part
	if p.running {
		p.due = true
		return nil
	}
	if p.stopped {
		f := &e.tiler.fault
		f.deadline = cmp.Or(f.deadline, clock.Now()+f.patience)
		return nil
	}
	for i, v := range n.boundViews() {
		if op := n.task.Kernel.Fields[i].Operator; op != nil {
			at := v.Offset([3]int{v.Axes[0].Lo, v.Axes[1].Lo, v.Axes[2].Lo})
			op.Combine(unsafe.Add(v.Data, at*op.StateSize), p.views[i].Data, 1)
		}
	}
	return e.launchLeft(n)
}

// launchLeft starts the next box of the items that a chain has left, or else completes their launch.
func (e *Executor) launchLeft(n *node) error {
	p := n.part
	if n.op != nil { // the first box has finished
		p.left = p.left[1:]
		if p.leftBegan == 0 {
			p.leftBegan = n.op.Began
		}
		n.op.Began = p.leftBegan
	}
	if len(p.left) == 0 {
		e.tiler.behind--
		return e.complete(n)
	}
	if n.op == nil {
		e.nodes.giveOp(n, device.KindLaunch).Device = n.Device
		n.describeLaunch(&n.op.Launch)
	}
	n.op.Launch.Items = n.task.Items(p.left[0])
	return e.submit(n)
}
