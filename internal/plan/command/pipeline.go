package command

import (
	"slices"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/base/digest"
	"github.com/celerity-go/celerity/internal/device/abi"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/launch"
	"github.com/celerity-go/celerity/internal/plan/partition"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/taskgraph"
)

// A Cut asks for a kernel to run in the pieces that a collective travels in. It
// is advice: it never changes a message.
type Cut struct {
	Access int
	Axis   int           // of that access's buffer
	Pieces []grid.Region // in order; nil if there is no cut
	// Produces is set if the pieces leave after the kernel. Otherwise they arrive before it.
	Produces bool
}

// pipelines is what the generator knows of the kernels around collectives.
//
// A collective is planned when its consumer comes, and by then its producer has
// been handed on. Holding every task back until its results are read would stall
// the many that feed no collective. So a producer is cut as its results travelled
// last time, which in a loop is right from the second turn on.
type pipelines struct {
	kernels map[kernelKey]*kernel
	era     int // counts how often kernels was emptied

	// Of the current task:
	planning bool
	consumer flank
	arriving Cut
}

// maxKernels exceeds the tasks of any loop that can be replayed.
const maxKernels = 1 << 14

type kernelKey struct {
	*launch.Struct
	shape uint64 // of the split and the buffers
}

// A kernel is a type of kernel on one shape of data. Its time is that of its
// first task: plain values must not change a plan, since a replay does not see them.
type kernel struct {
	kernelKey
	seconds, items float64 // of one device
	// fates holds, by access, the latest fate of any buffer. It serves for new ones.
	fates []*fate
}

// A flank is one access of the task on either side of a collective.
type flank struct {
	kernel *kernel // nil unless the task is one
	shape  shape
	access int
}

// A fate is what became of a kernel's results: they went to other ranks, in pieces
// unless those are nil.
type fate struct {
	axis   int
	pieces []grid.Region
	hash   uint64
}

// A history is what a buffer remembers of the kernels that write it.
type history struct {
	producer flank
	region   grid.Region // that it wrote
	sent     bool        // since then
	fates    []knownFate // of the latest few producers
}

type knownFate struct {
	kernel *kernel
	fate   *fate // nil if the results stayed
}

const mostFates = 4

func (p *pipelines) active() bool { return p.planning }
func (p *pipelines) leave()       { p.planning, p.consumer, p.arriving = false, flank{}, Cut{} }

// paces reports whether the current task's collectives give way to those needed sooner.
//
// Those of a task on a part of the job do not. In a pipeline an older message may
// belong to a backward pass that is needed much later, and would hold up the rest.
func (g *Generator) paces() bool {
	c := &g.pipelines.consumer
	return c.kernel != nil && g.Planner.Orders() && c.shape.split.ReachesEveryRank()
}

// beginPipelines makes a task the consumer of the collectives that follow.
func (g *Generator) beginPipelines(t *task.Task) {
	p := &g.pipelines
	if p.planning = g.Planner != nil && g.topology.Ranks() > 1 && t.Kind != taskgraph.Host; p.planning && t.Kind == taskgraph.Kernel {
		p.consumer = flank{kernel: g.kernelOf(t), shape: shape{t.Split, t.Accesses}}
	}
}

func (g *Generator) kernelOf(t *task.Task) *kernel {
	p, key := &g.pipelines, kernelKey{t.Struct, t.Split.Hash}
	for _, a := range t.Accesses {
		key.shape = digest.Box(key.shape, a.Buffer.Bounds)
	}
	k := p.kernels[key]
	if k == nil {
		if p.kernels == nil || len(p.kernels) == maxKernels {
			p.kernels = map[kernelKey]*kernel{}
			p.era++
		}
		k = &kernel{kernelKey: key, fates: make([]*fate, len(t.Accesses))}
		k.seconds, k.items = weigh(t, g.Planner.Costs)
		p.kernels[key] = k
	}
	return k
}

// weigh returns the time and the items of one device's part of a kernel. The time
// is 0 without generated code, which has the counts.
func weigh(t *task.Task, costs *partition.Costs) (seconds, items float64) {
	l := launch.Launch{Kernel: t.Kernel, Args: t.Args, Views: make([]access.View, len(t.Accesses))}
	items = 1
	for a, step := range t.Split.Step {
		l.Items.Lo[a], l.Items.Hi[a], l.Items.Step[a] = t.Split.Range.Lo(a), t.Split.Range.Hi(a), step
		items *= float64(ceilDiv(ceilDiv(t.Split.Range.Len(a), step), t.Split.Parts[a]))
		for i := range l.Views {
			l.Views[i].Axes[a].Extent = t.Accesses[i].Buffer.Bounds.Len(a)
		}
	}
	generated := abi.Describe(t.Kernel.Code)
	if generated == nil {
		return 0, items
	}
	var totals abi.Totals
	generated.Work.Total(&l, &totals)
	return items * costs.ItemSeconds(&totals), items * float64(max(generated.Work.Threads, 1))
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// pipelined notes what a collective's plan asks of the kernels, and returns the command.
func (g *Generator) pipelined(b *buffer, plan partition.Plan, c *Command) *Command {
	p := &g.pipelines
	if plan.CutConsumer && p.arriving.Pieces == nil {
		p.arriving = Cut{Access: p.consumer.access, Axis: plan.Axis, Pieces: c.Schedule.pieces(plan, c.Region)}
	}
	switch {
	case len(c.Schedule.Transfers) == 0 || c.Schedule.Holds.Empty():
	case plan.CutProducer:
		g.noteSent(b, plan.Axis, c.Schedule.pieces(plan, c.Schedule.Holds))
	default:
		g.noteSent(b, 0, nil)
	}
	return c
}

// pieces returns the part of a region that travels in each piece of a plan.
func (s *Schedule) pieces(plan partition.Plan, r grid.Region) []grid.Region {
	boxes := make([][]grid.Box, plan.Pieces)
	for _, cell := range s.Cells {
		if piece := cell.Segment / plan.Segments; cell.Box.Overlaps(r.Bounds()) {
			boxes[piece] = append(boxes[piece], cell.Box)
		}
	}
	pieces := make([]grid.Region, plan.Pieces)
	for i := range pieces {
		pieces[i] = grid.Union(boxes[i]...).Intersect(r)
	}
	return pieces
}

// noteSent records that the latest results in a buffer go to other ranks.
func (g *Generator) noteSent(b *buffer, axis int, pieces []grid.Region) {
	h := &b.history
	if !g.pipelines.active() || g.Planner.Whole || h.producer.kernel == nil || h.sent {
		return
	}
	f := &fate{axis, pieces, uint64(1 + axis)}
	for _, piece := range pieces {
		f.hash = digest.Box(digest.Ints(f.hash, piece.Count()), piece.Bounds())
	}
	h.sent = true
	h.setFate(f)
}

func (h *history) setFate(f *fate) {
	k := h.producer.kernel
	k.fates[h.producer.access] = f
	if i := h.find(k); i >= 0 {
		h.fates[i].fate = f
	} else {
		h.fates = append(h.fates[max(len(h.fates)-mostFates+1, 0):], knownFate{k, f})
	}
}

func (h *history) find(k *kernel) int {
	return slices.IndexFunc(h.fates, func(f knownFate) bool { return f.kernel == k })
}

// endPipelines makes a task the producer of what it writes, and says how it should run.
func (g *Generator) endPipelines(t *task.Task, run *Command) {
	p := &g.pipelines
	run.Cut = p.arriving
	for i := range t.Accesses {
		a := &t.Accesses[i]
		if a.Mode == access.Read {
			continue
		}
		h := &g.buffers[a.Buffer.ID].history
		if h.producer.kernel != nil && !h.sent && a.Mode != access.Accumulate {
			h.setFate(nil)
		}
		h.producer, h.producer.access, h.region, h.sent = p.consumer, i, a.Region, false
		if p.consumer.kernel == nil {
			continue
		}
		expected := p.consumer.kernel.fates[i]
		if known := h.find(p.consumer.kernel); known >= 0 {
			expected = h.fates[known].fate
		}
		if expected == nil {
			continue
		}
		if run.Feeds = g.Planner.Orders(); expected.pieces != nil {
			run.Cut = Cut{i, expected.axis, expected.pieces, true}
		}
	}
}

func (h *history) hash(hash uint64) uint64 {
	if k := h.producer.kernel; k != nil {
		hash = digest.Ints(digest.Mix(digest.Mix(hash, k.shape), digest.String(k.Name)), h.producer.access)
		hash = digest.Box(h.producer.shape.hash(hash), h.region.Bounds())
	}
	for _, f := range h.fates {
		if hash = digest.Mix(hash, f.kernel.shape); f.fate != nil {
			hash = digest.Mix(hash, f.fate.hash)
		}
	}
	return digest.Flag(hash, h.sent)
}
