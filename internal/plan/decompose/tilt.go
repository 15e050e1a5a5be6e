package decompose

import (
	"slices"

	"github.com/celerity-go/celerity/internal/device/abi"
	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/taskgraph"
)

// Measured times may give a family uneven shares: a tilt. That is the last step in finding a split,
// and no decision of the chooser sees it. So a task that keeps its even cuts has those that it
// would have had if nothing had been measured, and no result depends on a clock.
//
// Those tasks are all that could tell: host tasks, library tasks, kernels whose cuts the program
// has fixed, and kernels that round by their chunks.

// A loop is left alone if more than this part of its work is in tasks that keep their cuts.
const mostRigid = 1.0 / 8

// tiltOf returns the tilt that a task follows, or nil if it keeps its even cuts.
func (c *Chooser) tiltOf(f *form, t *task.Task) *split.Tilt {
	if f.rigid || c.rounds(t) {
		return nil
	}
	if m := c.memberOf(f); m != nil {
		return &m.tilt
	}
	return &c.looseTilt
}

func (c *Chooser) memberOf(f *form) *member {
	if f.anchor == nil {
		return nil
	}
	return c.families[f.anchor.Bounds]
}

// stayingMember returns the member for the anchor of a task that runs where its part of the
// family's home lies, and nil for any other task.
func (c *Chooser) stayingMember(f *form) *member {
	if m := c.memberOf(f); m != nil && m.decided() && m.stays(f) && c.triesHome(f, m) {
		return m
	}
	return nil
}

// tilted returns the split of a task.
func (c *Chooser) tilted(f *form, t *task.Task) split.Split {
	s := c.splitOf(f)
	if !c.everTilted {
		return s
	}
	tilt := c.tiltOf(f, t)
	if m := c.memberOf(f); tilt != nil && m != nil && c.slabs[m.leader] != nil && *tilt == level {
		tilt = c.slabs[m.leader]
	}
	if tilt == nil || *tilt == (split.Tilt{}) {
		return s
	}
	if m := c.stayingMember(f); m != nil {
		if moved, ok := m.follow(f, m.home, tilt); ok {
			s = moved
		}
	}
	return s.Tilted(tilt)
}

// rounds reports whether the bits of a task's results may depend on its chunks. The partial results
// of a reduction are combined for the task that reads them, so that counts too.
func (c *Chooser) rounds(t *task.Task) bool {
	if t.Kernel != nil {
		if generated := abi.Describe(t.Kernel.Code); generated != nil && generated.FastMath {
			return true
		}
	}
	return len(c.rounded) > 0 && slices.ContainsFunc(t.Accesses, func(a task.Access) bool { return c.rounded[a.Buffer.Slot] })
}

// noteRounding remembers the buffers that a task reduces into with an operator that rounds. It reports
// whether that may change the splits or the weights of tasks.
func (c *Chooser) noteRounding(t Task) (changed bool) {
	for i := range t.Accesses {
		if a := &t.Accesses[i]; a.Rounds() && !c.rounded[a.Buffer.Slot] {
			c.rounded[a.Buffer.Slot], changed = true, c.everWeighed || c.everTilted || c.timed
		}
	}
	c.everRounded = c.everRounded || c.rounds(t.Task)
	return changed
}

// ExpectTimedTasks says that which tasks come may depend on a clock from now on, as those do that move
// a library's data. They shift the reviews, and so any layout. A task that could tell its chunks
// is therefore cut as if it were alone. It reports whether that may change the splits of tasks.
func (c *Chooser) ExpectTimedTasks() (changed bool) {
	changed = !c.timed && !c.everRounded // after a task that rounds, no library moves
	c.timed = c.timed || changed
	return changed
}

// bindAlone binds a task to a split that no decision bears on. That is its plain one, unless the
// settings fix a grid, or a kernel's slabs are too few to go round.
func (c *Chooser) bindAlone(f *form, kind taskgraph.Kind) {
	defer f.bind()
	if f.hinted || f.crosswise || kind != taskgraph.Kernel {
		return
	}
	var lengths, units [3]int
	for a := range lengths {
		lengths[a], units[a] = f.plain.Range.Len(a), f.plain.Units(a)
	}
	parts := [3]int{1, 1, 1}
	switch {
	case c.fixed != nil && len(c.fixed) <= f.plain.Range.Dims():
		for a, n := range c.fixed {
			parts[a] = min(n, units[a])
		}
	case f.plain.Parts[0]*f.plain.Parts[1]*f.plain.Parts[2] < c.topology.Devices():
		parts = split.ShortestCuts(c.topology.Devices(), lengths, units, f.cuttable)
	default:
		return
	}
	if g, ok := split.NewGrid(c.topology, parts, lengths, false); ok && f.allows(&g) {
		f.plain = new(f.plain.On(0, g, [3]split.Ruler{}))
	}
}

// EverRounded reports whether any task has had results that depend on its chunks.
func (c *Chooser) EverRounded() bool { return c.everRounded }

// A Weight is what a kernel or a library task means for the balance of its loop. It holds until a
// call of the chooser reports a change. The zero Weight stands for one that is not known.
type Weight struct {
	amount float64     // about the bytes that it touches
	tilt   *split.Tilt // nil if the task keeps its cuts
	frame  split.Frame // zero unless it has all the devices, and more units than those on each line
	rounds bool
}

// Weigh returns the weight of a task. The chooser must not be Waiting.
func (c *Chooser) Weigh(t Task) Weight {
	c.everWeighed = true
	f := c.describe(&c.draft, t)
	w := Weight{amount: 1 + float64(t.Plain.Range.Count()), tilt: c.tiltOf(f, t.Task), rounds: c.rounds(t.Task)}
	for i := range t.Accesses {
		w.amount += float64(float64(t.Accesses[i].Region.Count()) * float64(t.Accesses[i].Buffer.ElemSize))
	}
	if w.tilt == nil {
		return w
	}
	if m := c.stayingMember(f); m != nil {
		g, _ := split.NewGrid(c.topology, m.home, m.lengths(), false)
		w.frame = split.NewFrame(g, m.units())
	} else {
		w.frame = new(c.splitOf(f)).Frame()
	}
	fits := w.frame.Workers() == c.topology.Devices()
	for line := range w.frame.Axes() {
		fits = fits && w.frame.Units[line] > w.frame.Lines[line].Parts()
	}
	if !fits {
		w.frame = split.Frame{}
	}
	return w
}

// Scales add up the weights of a loop's tasks, to find which cuts can balance it.
type Scales struct {
	pans   []Weight // the sums for each tilt and frame
	total  float64
	rounds bool
}

// Clear empties the scales.
func (s *Scales) Clear() { *s = Scales{pans: s.pans[:0]} }

// Add adds a task's weight.
func (s *Scales) Add(w *Weight) {
	s.total, s.rounds = s.total+w.amount, s.rounds || w.rounds
	if w.tilt == nil {
		return
	}
	if i := slices.IndexFunc(s.pans, func(pan Weight) bool { return pan.tilt == w.tilt && pan.frame == w.frame }); i >= 0 {
		s.pans[i].amount += w.amount
	} else {
		s.pans = append(s.pans, *w)
	}
}

// AddRounding says that the loop has a task of another kind that rounds by its split.
func (s *Scales) AddRounding() { s.rounds = true }

// Lead returns the frame in which the loop does most of its work, and the tilt that it has there.
// The tilt is nil if no task could follow one. Free is set unless the loop is to be left alone.
func (s *Scales) Lead() (frame split.Frame, tilt *split.Tilt, free bool) {
	var lead Weight
	for _, pan := range s.pans {
		if pan.frame != (split.Frame{}) && pan.amount > lead.amount {
			lead = pan
		}
	}
	rigid := s.total
	for _, pan := range s.pans {
		if pan.frame.Lines == lead.frame.Lines {
			rigid -= pan.amount
		}
	}
	return lead.frame, lead.tilt, lead.tilt != nil && !s.rounds && rigid <= mostRigid*s.total
}

// Tilt gives a tilt to all that the scales have weighed on the lines of a frame. The splits of tasks change.
func (c *Chooser) Tilt(s *Scales, frame split.Frame, tilt split.Tilt) {
	c.everTilted = true
	for _, pan := range s.pans {
		if pan.frame.Lines == frame.Lines {
			*pan.tilt = tilt
		}
	}
}

// Level takes back every tilt. The splits of tasks change.
func (c *Chooser) Level() {
	c.looseTilt = split.Tilt{}
	for _, m := range c.families {
		m.tilt = split.Tilt{}
	}
}
