package decompose

import (
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/machine"
	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/taskgraph"
)

const (
	// A review comes this many tasks after a new kind of task. Each further one comes twice as late.
	firstReview = 64
	// It looks at no more than so many of the tasks before it.
	mostObserved = 256
	// Tasks that only fill buffers are a loop, and wait no longer, once one has come this often.
	fillingTurns = 4
	// maxKinds bounds the kinds of task that are remembered. Only reviews notice further ones.
	maxKinds = 1 << 14
)

// Config describes the job to choose for.
type Config struct {
	Topology *machine.Topology
	OnGPUs   bool
	// Grid, unless nil, is the home of every family with as many axes. It has all the job's devices.
	Grid []int
	// Restless, for tests, reviews every few tasks, and takes any grid whatever it costs.
	Restless bool
	// Roomy reports whether each device has the memory to move all of its data.
	Roomy func() bool
	// Report is told of each new home of a family with several axes, and whether it had one before.
	Report func(shape grid.Box, parts [3]int, moved bool)
}

// A Chooser gives tasks their splits. It is a pure function of the tasks, and of the tilts that it is given.
//
// Its user may keep the split of a task for the next one like it, until a call reports a change.
// Ranks need not do that alike: it makes no difference whether Notice sees a task again.
type Chooser struct {
	topology     *machine.Topology
	messageBytes float64 // see messageOnCPU
	fixed        []int
	restless     bool
	roomy        func() bool
	report       func(shape grid.Box, parts [3]int, moved bool)

	families  families
	kinds     map[uint64]int // how often each has been observed
	decisions uint64         // how many there have been
	draft     form
	// preferences has those of single buffers, by slot, as templates go. See prefer.go.
	preferences map[int]*split.Split

	// These are for tilt.go.
	looseTilt               split.Tilt   // of the kernels that lie with no buffer
	rounded                 map[int]bool // the slots of the buffers that a reduction which rounds has gone into
	everRounded, timed      bool
	everWeighed, everTilted bool
	// slabs has the tilts of those that libraries dictate, by their lengths. See slabs.go.
	slabs map[int]*split.Tilt

	waiting  bool
	observed []*form
	readers  int // how many of those read something
	// The next review comes period tasks after the last. Unseen of those are yet to pass before
	// the first that it looks at.
	period, unseen int
}

// A Task is a task with the plain split of its request, and a hash of the name of its type.
type Task struct {
	*task.Task
	Plain   *split.Split
	Request split.Request
	Name    uint64
}

// A Move asks that a buffer, which its loop only reads, be given over to the workers of a split.
// No write would ever make its old place stale.
type Move struct {
	Buffer *storage.Buffer
	Split  split.Split
}

// New returns the chooser of a job.
func New(config Config) *Chooser {
	c := &Chooser{
		topology: config.Topology, messageBytes: messageOnCPU, fixed: config.Grid, restless: config.Restless, roomy: config.Roomy, report: config.Report,
		families: families{}, kinds: map[uint64]int{}, preferences: map[int]*split.Split{}, rounded: map[int]bool{},
	}
	if config.OnGPUs {
		c.messageBytes = messageOnGPU
	}
	c.restart(0)
	return c
}

func (c *Chooser) describe(f *form, t Task) *form {
	f.describe(t.Task, t.Plain, &t.Request, t.Name)
	ownHostTask := t.Kind == taskgraph.Host && t.Title == ""
	if ownHostTask && !f.bound && !f.hinted {
		// A program's own host task may count on a whole third axis. It may count on whole rows
		// too, unless a stencil used its buffers before their first layout was chosen.
		if m := c.families[f.anchor.Bounds]; m == nil || !m.forStencil {
			f.cuttable = 0
		}
		f.cuttable = f.cuttable&0b11 | f.axes
	}
	if t.Kind == taskgraph.Kernel {
		c.obey(f)
	}
	if c.timed && !f.bound && (ownHostTask || c.rounds(t.Task)) {
		c.bindAlone(f, t.Kind)
	}
	return f
}

// Notice is told of each task whose split is not known yet. It returns that split, unless the
// chooser is Waiting afterwards, and reports whether those of earlier tasks may have changed.
func (c *Chooser) Notice(t Task) (_ split.Split, changed bool) {
	changed = c.noteRounding(t)
	f := c.describe(&c.draft, t)
	changed = c.learn(f) || changed
	changed = c.bequeath(f) || changed
	return c.tilted(f, t.Task), changed
}

// Kinds returns how many kinds of task have been noticed.
func (c *Chooser) Kinds() int { return len(c.kinds) }

// learn attends to a task that is the first of its kind.
func (c *Chooser) learn(f *form) (changed bool) {
	if _, known := c.kinds[f.kind]; known || len(c.kinds) == maxKinds {
		return false
	}
	c.kinds[f.kind] = 0
	if !c.waiting && c.period > firstReview {
		c.restart(0)
	}
	if f.bound || c.families.of(f.anchor) == nil {
		return false
	}
	changed = c.families.tie(f)
	m := c.families.of(f.anchor)
	firstStencil := f.stencil && !m.stencil
	m.stencil, m.forStencil = m.stencil || f.stencil, m.forStencil || f.stencil && !m.decided()
	// Where a task on a part belongs shows only once the rest of its step has come.
	firstPart := f.reads && !f.whole && !m.parted && !m.anchored && c.matters(m.family)
	m.parted = m.parted || firstPart
	switch {
	case c.waiting || m.decided() && !firstStencil && !firstPart:
		return changed
	case firstPart || c.inDoubt(m.family):
		c.restart(0)
		c.waiting = true
		return true
	}
	c.decide(m.family, []*form{f})
	return true
}

// inDoubt reports whether a family's home is worth waiting for.
func (c *Chooser) inDoubt(f *family) bool {
	if !c.matters(f) {
		return false
	}
	workers := c.topology.Devices()
	return c.restless || split.ShortestCuts(workers, f.lengths(), f.units(), split.AllAxes) != [3]int{workers, 1, 1}
}

// Waiting reports whether tasks must wait for Settle before they can be given their splits.
func (c *Chooser) Waiting() bool { return c.waiting }

// Split returns the split of a task that has waited for Settle.
func (c *Chooser) Split(t Task) split.Split { return c.tilted(c.describe(&c.draft, t), t.Task) }

// Passes counts a task, and reports whether that is all. If not, Observe must see it.
func (c *Chooser) Passes() bool {
	c.unseen--
	return c.unseen >= 0
}

// Observe notes a task, and reports whether there are enough for Settle. While tasks wait, those
// that only fill buffers hardly count: a program may have many before its first stencil.
func (c *Chooser) Observe(t Task) (due bool) {
	f := c.describe(new(form), t)
	f.rounds = c.rounds(t.Task)
	if count, known := c.kinds[f.kind]; known {
		c.kinds[f.kind] = count + 1
	}
	c.observed = append(c.observed, f)
	if f.reads {
		c.readers++
	}
	if c.waiting {
		return c.readers == firstReview || c.readers == 0 && c.repetitions(f) == fillingTurns
	}
	return len(c.observed) >= min(c.period, mostObserved)
}

// repetitions counts the observed tasks that are the same as one.
func (c *Chooser) repetitions(f *form) (count int) {
	for _, o := range c.observed {
		if f.repeats(o) {
			count++
		}
	}
	return count
}

// Settle decides from the tasks that have been observed. It reports whether that has changed
// the splits of any.
func (c *Chooser) Settle() (changed bool, moves []Move) {
	seen := map[*family]bool{}
	for _, f := range c.observed {
		if f.bound {
			continue
		}
		m := c.families[f.anchor.Bounds]
		if m == nil || seen[m.family] {
			continue
		}
		seen[m.family] = true
		before := *m.family
		c.decide(m.family, c.observed)
		changed = changed || m.layout != before.layout || m.anchored != before.anchored || m.leader != before.leader && c.slabs != nil
		if before.decided() && m.home != before.home {
			moves = c.appendMoves(moves, m.family)
		}
	}
	if c.waiting {
		c.restart(0)
	} else {
		c.restart(2 * c.period)
	}
	c.waiting = false
	return changed, moves
}

// restart forgets what has been observed, and has the next review come after some tasks, or soon.
func (c *Chooser) restart(period int) {
	soon := firstReview
	if c.restless {
		soon = 3
	}
	c.period, c.observed, c.readers = max(period, soon), nil, 0
	c.unseen = max(c.period-mostObserved, 0)
}

// appendMoves appends the buffers of a family that the observed tasks read in its home, and never write.
func (c *Chooser) appendMoves(moves []Move, fam *family) []Move {
	settled := map[*storage.Buffer]bool{}
	for _, f := range c.observed {
		for _, u := range f.uses {
			// Every rank has the data that a buffer was made from.
			settled[u.Buffer] = settled[u.Buffer] || u.mode.Writes() || u.mode.Reduces() || u.Freed || u.Contents == storage.Given
		}
	}
	for _, f := range c.observed {
		for i := range f.uses {
			u := &f.uses[i]
			if m := c.families[u.Bounds]; m != nil && m.family == fam && !settled[u.Buffer] && !f.bound && f.large && u.aligned {
				settled[u.Buffer] = true
				moves = append(moves, Move{u.Buffer, c.splitOf(c.touching(u.Buffer, filling))})
			}
		}
	}
	return moves
}
