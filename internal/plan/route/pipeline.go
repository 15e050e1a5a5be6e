package route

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
	Axis   int           // the axis of that access's buffer that is cut
	Pieces []grid.Region // in order; nil if there is no cut
	// Produces is set if the pieces leave after the kernel. Otherwise they arrive before it.
	Produces bool
}

// A Task is the Router's view of one task, which is the consumer of the collectives that
// bring its inputs. It lasts from Begin to End.
//
// A collective is planned when its consumer comes, and by then its producer has
// been handed on. Holding every task back until its results are read would stall
// the many that feed no collective. So a producer is cut as its results travelled
// last time, which in a loop is right from the second turn on.
type Task struct {
	*Router
	planning bool // the planner may cut this task's collectives
	consumer endpoint
	arriving Cut // the pieces that the first input to be cut arrives in
}

// A kernelTable is what the Router knows of the kernels around collectives.
type kernelTable struct {
	byKey      map[kernelKey]*kernel
	generation int    // counts how often the table has been emptied
	departures uint64 // a hash of those of its kernels
}

// maxKernels exceeds the tasks of any loop that can be replayed.
const maxKernels = 1 << 14

type kernelKey struct {
	*launch.Struct
	shape uint64 // a hash of the split and the buffers' bounds
}

// A kernel is a type of kernel on one shape of data. Its time is that of its
// first task: plain values must not change a plan, since a replay does not see them.
type kernel struct {
	kernelKey
	table          *kernelTable
	seconds, items float64 // the time and the items of one device's part
	// departures holds, by access, how this kernel's results last left the rank, from
	// whichever buffer. It predicts how to cut the kernel when it writes a new buffer.
	departures []*departure
}

// An endpoint is the access through which a task produces or consumes a collective's data.
type endpoint struct {
	kernel *kernel // nil unless the task is a kernel
	shape  shape
	access int
}

// A departure is how a kernel's results went to other ranks: in pieces along an axis, or
// whole if pieces is nil.
type departure struct {
	axis   int
	pieces []grid.Region
	hash   uint64
}

// A history is what a buffer remembers of the kernels that write it.
type history struct {
	producer   endpoint
	region     grid.Region       // what the producer wrote
	sent       bool              // whether that has gone to other ranks yet
	departures []kernelDeparture // how the results of the latest few producers left
}

type kernelDeparture struct {
	kernel    *kernel
	departure *departure // nil if the results stayed
}

const mostProducers = 4

// paces reports whether the task's collectives give way to those needed sooner.
//
// Those of a task on a part of the job do not. In a pipeline an older message may
// belong to a backward pass that is needed much later, and would hold up the rest.
func (t *Task) paces() bool {
	c := &t.consumer
	return c.kernel != nil && t.planner.Orders() && c.shape.split.ReachesEveryRank()
}

// Begin starts the routing of a task's inputs.
func (rt *Router) Begin(t *task.Task) Task {
	planning := rt.planner != nil && rt.topology.Ranks() > 1 && t.Kind != taskgraph.Host && t.Kind != taskgraph.Fence
	routed := Task{Router: rt, planning: planning}
	if planning && t.Kind == taskgraph.Kernel {
		routed.consumer = endpoint{kernel: rt.kernels.of(t, rt.planner.Costs), shape: shape{t.Split, t.Accesses}}
	}
	return routed
}

// Serve says which of the task's accesses the next calls of Copies and Partials are for.
func (t *Task) Serve(access int) { t.consumer.access = access }

func (table *kernelTable) of(t *task.Task, costs *partition.Costs) *kernel {
	key := kernelKey{t.Struct, t.Split.Hash}
	for i := range t.Accesses {
		key.shape = digest.Box(key.shape, t.Accesses[i].Buffer.Bounds)
	}
	k := table.byKey[key]
	if k == nil {
		if table.byKey == nil || len(table.byKey) == maxKernels {
			table.byKey = map[kernelKey]*kernel{}
			table.generation++
		}
		k = &kernel{kernelKey: key, table: table, departures: make([]*departure, len(t.Accesses))}
		k.seconds, k.items = weigh(t, costs)
		table.byKey[key] = k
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

// noteCuts notes what a collective's plan asks of its consumer and its producer.
func (t *Task) noteCuts(b *Buffer, plan partition.Plan, c *Collective) {
	if plan.CutConsumer && t.arriving.Pieces == nil {
		t.arriving = Cut{Access: t.consumer.access, Axis: plan.Axis, Pieces: c.Schedule.pieces(plan, c.Brings)}
	}
	switch {
	case len(c.Schedule.Transfers) == 0 || c.Schedule.Holds.Empty():
	case plan.CutProducer:
		t.noteDeparture(b, plan.Axis, c.Schedule.pieces(plan, c.Schedule.Holds))
	default:
		t.NoteSent(b)
	}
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

// NoteSent records that the latest results in a buffer go to other ranks, uncut.
func (t *Task) NoteSent(b *Buffer) { t.noteDeparture(b, 0, nil) }

// Aside calls a function that sends values which are older than the buffer's latest results.
// How those leave has no bearing on how the producer of the results is cut.
func (b *Buffer) Aside(send func()) {
	sent := b.history.sent
	b.history.sent = true
	send()
	b.history.sent = sent
}

func (t *Task) noteDeparture(b *Buffer, axis int, pieces []grid.Region) {
	h := &b.history
	if !t.planning || t.planner.Whole || h.producer.kernel == nil || h.sent {
		return
	}
	d := &departure{axis, pieces, uint64(1 + axis)}
	for _, piece := range pieces {
		d.hash = digest.Box(digest.Ints(d.hash, piece.Count()), piece.Bounds())
	}
	h.sent = true
	h.setDeparture(d)
}

func (h *history) setDeparture(d *departure) {
	k := h.producer.kernel
	for _, changed := range [...]*departure{k.departures[h.producer.access], d} {
		if changed != nil {
			k.table.departures ^= digest.Ints(digest.Mix(digest.Mix(k.shape, digest.String(k.Name)), changed.hash), h.producer.access)
		}
	}
	k.departures[h.producer.access] = d
	if i := h.find(k); i >= 0 {
		h.departures[i].departure = d
	} else {
		h.departures = append(h.departures[max(len(h.departures)-mostProducers+1, 0):], kernelDeparture{k, d})
	}
}

func (h *history) find(k *kernel) int {
	return slices.IndexFunc(h.departures, func(d kernelDeparture) bool { return d.kernel == k })
}

// Advice is how a task should run, given the collectives around it.
type Advice struct {
	Cut Cut
	// Feeds is set if other ranks are expected to wait for the task's results.
	Feeds bool
}

// End makes the task the producer of what its accesses write, and says how it should run.
func (t *Task) End(accesses []task.Access, bufferOf func(access int) *Buffer) Advice {
	advice := Advice{Cut: t.arriving}
	if t.topology.Ranks() == 1 {
		return advice
	}
	// A reduction that rounds is cut only as its own results leave. Where the task's other buffers
	// lie may depend on measured times, and must not change its bits.
	rounds := slices.ContainsFunc(accesses, func(a task.Access) bool { return a.Rounds() })
	if rounds {
		advice.Cut = Cut{}
	}
	for i := range accesses {
		a := &accesses[i]
		if a.Mode == access.Read {
			continue
		}
		h := &bufferOf(i).history
		if h.producer.kernel != nil && !h.sent && a.Mode != access.Accumulate {
			h.setDeparture(nil)
		}
		h.producer, h.producer.access, h.region, h.sent = t.consumer, i, a.Region, false
		if t.consumer.kernel == nil {
			continue
		}
		expected := t.consumer.kernel.departures[i]
		if known := h.find(t.consumer.kernel); known >= 0 {
			expected = h.departures[known].departure
		}
		if expected == nil {
			continue
		}
		advice.Feeds = t.planner.Orders()
		if expected.pieces != nil && (!rounds || a.Rounds()) {
			advice.Cut = Cut{Access: i, Axis: expected.axis, Pieces: expected.pieces, Produces: true}
		}
	}
	return advice
}

// State adds to a hash what the Router remembers apart from its Buffers.
func (rt *Router) State(hash uint64) uint64 {
	return digest.Mix(digest.Ints(hash, rt.kernels.generation), rt.kernels.departures)
}

// State adds to a hash what the Router remembers of the buffer.
func (b *Buffer) State(hash uint64) uint64 { return b.history.hash(hash) }

func (h *history) hash(hash uint64) uint64 {
	if k := h.producer.kernel; k != nil {
		hash = digest.Ints(digest.Mix(digest.Mix(hash, k.shape), digest.String(k.Name)), h.producer.access)
		hash = digest.Box(h.producer.shape.hash(hash), h.region.Bounds())
	}
	for _, d := range h.departures {
		hash = digest.Mix(hash, d.kernel.shape)
		if d.departure != nil {
			hash = digest.Mix(hash, d.departure.hash)
		}
	}
	return digest.Flag(hash, h.sent)
}
