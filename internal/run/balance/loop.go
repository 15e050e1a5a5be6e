package balance

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/transport/agreement"
)

const (
	// A reading should span this many seconds while the loop looks uneven, which is several of
	// the turns that a shared core gives each process.
	shortPeriod = 0.02
	// While it looks even, a reading spans longPeriod or longTasks kernels, whichever is more, so
	// that the program is far enough ahead for tiling and for a GPU's queues.
	longPeriod, longTasks = 0.1, 64
	// Kernels that run tile by tile are slower unless at least this many lie between two censuses.
	tiledTasks = 24
	// The kernels between two censuses are at most maxInterval, and at most maxGrowth times as many as were timed.
	maxInterval, maxGrowth = 1 << 14, 64
	// After more void readings in a row than this, each doubles the interval.
	excusedVoids = 2
)

// Cuts has, for each line of a split.Frame, where each share begins and where the last one ends.
type Cuts [3][]int

func (c Cuts) equal(o Cuts) bool { return slices.EqualFunc(c[:], o[:], slices.Equal) }

// A Layout is how the work of a loop is divided among all the devices of the job.
type Layout struct {
	split.Frame
	Cuts Cuts
	// Bytes is what a move copies, on all devices together.
	Bytes float64
	// Room is how many times its even share a device has the memory for.
	Room float64
}

// A Move is the decision to cut a loop anew.
type Move struct {
	Cuts Cuts
	// Excess is the part by which the busiest device was above the mean.
	Excess float64
	// Back is set if the move returns to earlier cuts, because later ones were slower.
	Back bool
}

// A Link takes censuses to the other ranks.
type Link interface {
	// Post sends a census down the stream.
	Post(*agreement.Census)
	// Await waits for the end of a census, and reports whether it has its numbers. It has the
	// census abandoned if the rank stays without work for some seconds.
	Await(c *agreement.Census, patience float64) bool
}

// A Loop decides where to cut the work of one time loop. It belongs to the program's goroutine.
type Loop struct {
	link    Link
	meter   *Meter
	devices int
	policy  policy
	random  *rand.Rand // nil unless a test forces moves

	pending, spare *round
	previous       mark // belongs to the executor's goroutine

	// These count kernels.
	posted   int // those before the pending census
	interval int // from one census to the next
	least    int // the shortest interval that does not make the program wait in vain

	stale     int     // how many readings to come are of other cuts or other tasks
	voids     int     // how many in a row have told nothing
	calledOff bool    // the latest census was called off
	busiest   float64 // the seconds of the busiest device in the latest reading
}

// A round is a census, and what it is of.
type round struct {
	*agreement.Census
	tasks int
	mark  mark // belongs to the executor's goroutine
}

// NewLoop returns the loop of a job with some devices.
func NewLoop(link Link, meter *Meter, devices int) *Loop {
	return &Loop{link: link, meter: meter, devices: devices, policy: policy{caution: 1}, interval: 1, least: 1, stale: 1}
}

// Force, for tests, has the loop move to random cuts at random turns, whatever it measures. It
// needs no link then.
func (l *Loop) Force(seed uint64) { l.random = rand.New(rand.NewPCG(seed, 0)) }

// Due reports whether Turn is to be called at a turn that follows so many kernels of the stream.
func (l *Loop) Due(tasks int) bool { return tasks-l.posted >= l.interval }

// Restart says that the program has begun on other tasks, so that the loop looks closely again.
func (l *Loop) Restart() {
	l.interval = l.least
	l.Forget()
}

// Forget says that what has been measured so far is of other work, or of other cuts.
func (l *Loop) Forget() {
	l.policy.forget()
	l.skip()
}

// skip passes over the pending reading, and over the next, which will include a change.
func (l *Loop) skip() {
	if l.stale = 1; l.pending != nil {
		l.stale = 2
	}
}

// Turn starts a reading, and judges the one before. The layout is nil if the cuts cannot move.
// It returns nil unless they should.
func (l *Loop) Turn(tasks int, layout *Layout) *Move {
	done := l.pending
	if l.link != nil {
		l.post(tasks - l.posted)
	}
	l.posted = tasks
	counted := done != nil && l.link.Await(done.Census, l.patience())
	if counted && !done.Nudged { // or else the executor may yet look at it
		l.spare = done
	}
	switch {
	case l.random != nil:
		return l.draw(layout)
	case done == nil:
		return nil
	case !counted:
		l.backOff()
		return nil
	}
	l.calledOff = false
	move := l.consider(done, layout)
	if done.Numbers[tiledNumber] > 0 {
		l.interval = max(l.interval, tiledTasks)
	}
	return move
}

// consider judges the numbers of a census, unless they tell nothing, and sets the interval from them.
func (l *Loop) consider(done *round, layout *Layout) *Move {
	r := reading{done.Numbers[busyNumbers:], float64(done.Numbers[wallNumber]), done.tasks}
	void := done.Numbers[voidNumber] > 0
	if !void {
		l.busiest = float64(slices.Max(r.busy))
	}
	if l.stale > 0 {
		l.stale--
		return nil
	}
	if void {
		if l.voids++; l.voids > excusedVoids {
			l.interval = min(2*l.interval, maxInterval)
		}
		return nil
	}
	l.voids = 0
	move := l.policy.judge(r, layout)
	l.pace(r)
	if move != nil {
		l.skip()
	}
	return move
}

func (l *Loop) post(tasks int) {
	r := l.spare
	if r == nil {
		r = &round{Census: agreement.NewCensus(busyNumbers + l.devices)}
		r.Admit = func() { l.meter.noteGiven(&r.mark) }
		r.Fill = func(at time.Duration) {
			r.mark.at, r.mark.early, r.mark.tiled = at, r.Meeting.Early, r.Meeting.Tiled
			l.meter.read(&r.mark, &l.previous, r.Numbers)
		}
	}
	r.tasks, l.pending, l.spare = tasks, r, nil
	l.link.Post(r.Census)
}

// patience returns for how many seconds the rank may be without work before it abandons a census.
// A rank that waits for a slower one is too, so that depends on how long readings take.
func (l *Loop) patience() float64 { return 1 + 4*l.busiest }

// backOff follows a census that was called off. A rank's program, or a host task, may be waiting
// for this program to get further, so from now on it may.
func (l *Loop) backOff() {
	if !l.calledOff {
		l.least = min(8*l.least, maxInterval)
	}
	l.interval, l.calledOff, l.stale = min(max(2*l.interval, l.least), maxInterval), true, max(l.stale-1, 0)
}

// pace sets the interval from a reading.
func (l *Loop) pace(r reading) {
	within := func(seconds float64) int {
		return int(min(seconds*float64(r.tasks)/max(r.wall, 1e-9), maxInterval))
	}
	next := within(shortPeriod)
	if !l.policy.attentive() && r.wall > shortPeriod/2 {
		next = max(next, min(8*l.interval, max(within(longPeriod), longTasks)))
	}
	l.interval = max(min(next, maxGrowth*r.tasks), l.least)
}

// draw returns a random move, or none, and sets a random interval.
func (l *Loop) draw(layout *Layout) *Move {
	// Moves get rarer, so that long loops are replayed between them.
	l.interval = 1 + l.random.IntN(1<<l.random.IntN(6))*(1+l.posted/64)
	if layout == nil || l.random.IntN(4) == 0 {
		return nil
	}
	var cuts Cuts
	for line := range layout.Axes() {
		parts, units := layout.Lines[line].Parts(), layout.Units[line]
		cuts[line] = split.EvenCuts(units, parts)
		if l.random.IntN(8) == 0 {
			continue
		}
		inner := cuts[line][1:parts]
		for i := range inner {
			inner[i] = l.random.IntN(units - parts + 1)
		}
		slices.Sort(inner)
		for i := range inner {
			inner[i] += i + 1 // no share is empty
		}
	}
	return &Move{Cuts: cuts}
}
