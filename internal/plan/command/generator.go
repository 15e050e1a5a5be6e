package command

import (
	"slices"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/base/slab"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/machine"
	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/plan/partition"
	"github.com/celerity-go/celerity/internal/plan/route"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/taskgraph"
)

// A Generator derives the commands of one rank. It is a pure function of the
// tasks that it is given.
type Generator struct {
	topology *machine.Topology
	rank     int
	buffers  map[int]*buffer
	router   *route.Router
	mappers  mapperCache
	recent   recentTasks
	forms    map[*task.Template]form
	bulk     int // of the tasks whose forms have been worked out since that was emptied

	commandLists slab.Slab[Command]
	executes     slab.Slab[Execute]
	chunkLists   slab.Slab[Chunk]
	regionLists  slab.Slab[grid.Region]
	spareChunks  []Chunk

	accessed []*buffer // by the task in hand
	out      []Command // the commands of the task so far
	mail     mail      // its messages, which are packed once all its accesses have been seen
}

// NewGenerator returns the generator of a rank. For the dispatcher and the planner,
// which may be nil, see route.New.
func NewGenerator(topology *machine.Topology, rank int, dispatcher route.Dispatcher, planner *partition.Planner) *Generator {
	return &Generator{topology: topology, rank: rank, buffers: map[int]*buffer{}, router: route.New(topology, rank, dispatcher, planner)}
}

// Generate returns the rank's commands for the next task. It has some even
// where it has no chunk: it may hold data that others need, or that goes stale.
func (g *Generator) Generate(t *task.Task) (Batch, error) {
	g.out = g.out[:0]
	switch t.Kind {
	case taskgraph.Create:
		g.buffers[t.Buffer.ID] = newBuffer(t.Buffer, &g.mappers)
		g.emit(Command{Op: &Create{}, Buffer: t.Buffer})
	case taskgraph.Free:
		for _, id := range g.buffers[t.Buffer.ID].partials {
			g.emit(Command{Op: &Discard{ID: id}, Buffer: t.Buffer})
		}
		g.emit(Command{Op: &Free{}, Buffer: t.Buffer})
		delete(g.buffers, t.Buffer.ID)
		g.recent.forget(t.Buffer)
	case taskgraph.Horizon:
		return Batch{t, horizonCommands}, nil
	case taskgraph.Epoch:
		g.emit(Command{Op: &Epoch{}})
	case taskgraph.Fence:
		g.fence(t)
	default:
		f, err := g.formOf(t)
		if err == nil {
			err = g.execute(t, &f)
		}
		if err != nil {
			return Batch{}, err
		}
		if len(g.out) == 1 && f.plain != nil && g.out[0].Op == f.plain[0].Op {
			return Batch{t, f.plain}, nil
		}
	}
	return Batch{Task: t, Commands: g.commandLists.Clone(g.out)}, nil
}

var horizonCommands = []Command{{Op: &Horizon{}}}

func (g *Generator) emit(c ...Command) { g.out = append(g.out, c...) }

// device returns the rank's own number for one of its workers.
func (g *Generator) device(s *split.Split, worker int) int {
	if s.OnHost {
		return OnHost
	}
	first, _ := s.WorkersOf(g.rank)
	return worker - first
}

// execute emits what a task with chunks needs: the transfers of its inputs, the rank's
// chunks, and the invalidation of what other ranks write.
func (g *Generator) execute(t *task.Task, f *form) error {
	run, rt := Execute{Chunks: f.chunks, Recurs: f.plain != nil}, g.router.Begin(t)
	g.accessed = g.accessed[:0]
	for i := range t.Accesses {
		a := &t.Accesses[i]
		b := g.buffers[a.Buffer.ID]
		g.accessed = append(g.accessed, b)
		readers, transient := kept(t.Distribution(i))
		switch {
		case transient && a.Mode != access.Read:
			return t.Errorf(i, "only a read can be transient")
		case a.Mode.Consumes() && !transient && b.isEverywhere():
		case a.Mode.Consumes():
			rt.Serve(i)
			g.resolve(&rt, b, readers, a.Region)
			if transient && t.SoleUse(i) {
				run.Borrowed = append(run.Borrowed, i)
				g.borrow(&rt, b, readers, a.Region)
			} else {
				g.replicate(&rt, b, readers, a.Region)
			}
		case a.Mode.Reduces():
			if run.Partials == nil {
				run.Partials = make([]int, len(t.Accesses))
			}
			rt.Serve(i)
			run.Partials[i] = g.contribute(&rt, b, t.Distribution(i), &t.Accesses[i])
			if a.Operator.Number.IsWindow() && t.SoleUse(i) {
				g.discardUnused(b) // so that the task can have the memory of the windows that it replaces
			}
		}
	}
	g.post(&g.mail)
	if g.topology.Ranks() > 1 {
		g.recent.add(t)
	}
	run.Advice = rt.End(t.Accesses, func(i int) *route.Buffer { return &g.accessed[i].routed })
	if len(run.Chunks) > 0 {
		g.emit(Command{Op: g.keep(&run, f)})
	}
	if transfers, exchanges := t.Transfers(); exchanges {
		g.postTransfers(t, transfers)
	}
	for i, b := range g.accessed {
		a := &t.Accesses[i]
		if a.Mode.Writes() {
			b.set(a.Region, g.written(t.Distribution(i), b, false))
		}
		if f.elsewhere != nil {
			g.invalidate(b, f.elsewhere[i])
		}
		if a.Mode != access.Read && len(b.doubtful) > 0 {
			g.discardUnused(b)
		}
	}
	return nil
}

// keep returns a lasting command like the given one.
func (g *Generator) keep(run *Execute, f *form) Op {
	if run.Recurs && run.Partials == nil && run.Borrowed == nil && run.Cut.Pieces == nil && !run.Feeds {
		return f.plain[0].Op
	}
	kept := g.executes.One()
	*kept = *run
	return kept
}

func (g *Generator) invalidate(b *buffer, r grid.Region) {
	if !r.Empty() {
		g.emit(Command{Op: &Invalidate{r}, Buffer: b.Buffer})
	}
}

// fence gathers a box on every rank. The copies go to the program, so they are
// not recorded, and take no memory afterwards.
func (g *Generator) fence(t *task.Task) {
	a, readers := t.Accesses[0], t.Distribution(0)
	b, rt := g.buffers[a.Buffer.ID], g.router.Begin(t)
	g.resolve(&rt, b, readers, a.Region)
	fence := &Fence{Collectives: g.bring(&rt, b, readers, a.Region)}
	var incoming []grid.Box
	for _, l := range g.mail.in.take() {
		fence.Messages = append(fence.Messages, l.Message)
		for _, p := range l.Parts {
			incoming = slices.AppendSeq(incoming, p.Region.Boxes())
		}
	}
	for _, c := range fence.Collectives {
		incoming = slices.AppendSeq(incoming, c.Op.(*Collective).Region.Boxes())
	}
	g.post(&g.mail)
	fence.Held = a.Region.Subtract(grid.Union(incoming...))
	g.emit(Command{Op: fence, Buffer: b.Buffer})
}
