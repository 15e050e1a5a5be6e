package submit

import (
	"slices"

	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/plan/decompose"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/internal/run/balance"
)

const (
	// The loop is judged by at most this many of the tasks after each census.
	mostWeighed = 256
	// A turn of a loop is looked for among at most this many kernels.
	longestTurn = 1 << 12
	// New kinds of task have the loop looked at closely again freeRestarts times, and then
	// once in restartEvery kernels. Each time the ranks keep in step for a few turns.
	freeRestarts, restartEvery = 8, 1 << 12
	// Cuts become even again if the devices have less than this part of the room that a move to the present ones needs.
	leastRoom = 2.0 / 3
)

// A tilter balances the kernels that the runtime cuts. It finds the turns of the program's loop,
// so that readings are of whole turns, and says which families of buffers the loop works on.
//
// All that it decides depends only on the stream and on the censuses, and so is alike on all ranks.
type tilter struct {
	stream *Stream
	loop   *balance.Loop
	forced bool // a test wants moves at any kernel
	tasks  int  // the kernels so far

	// A turn ends with the kernel whose template has the hash anchor. One that stays away for
	// more than patience kernels makes way for another, and the patience doubles.
	anchor          uint64
	since, patience int
	ended           *template // the anchor's, if a turn has ended since the latest census
	steps           int       // the calls of Stopping until the latest turn ended

	kinds    int  // of task, as the chooser has last counted them
	restarts int  // how many have been spent
	turned   bool // there has been a census since the latest restart

	scales  decompose.Scales
	weighed int

	layout  balance.Layout
	lead    *split.Tilt // where the chooser keeps the tilt of the layout
	tilt    split.Tilt  // what that was when the layout's cuts were worked out
	largest float64     // how many times its even share any device has been given since all were even
}

// newTilter returns nil if the run is not balanced.
func newTilter(s *Stream) *tilter {
	loop := s.newLoop(0)
	if loop == nil {
		return nil
	}
	return &tilter{stream: s, loop: loop, forced: s.Settings.Test.RandomCuts != 0}
}

// noteKinds is told how many kinds of task there have been. A new one may begin a new loop.
func (b *tilter) noteKinds(kinds int) {
	if kinds == b.kinds {
		return
	}
	b.kinds = kinds
	if b.turned && b.restarts < freeRestarts+b.tasks/restartEvery {
		b.restarts, b.turned = b.restarts+1, false
		b.loop.Restart()
	}
	if !b.turned {
		b.since, b.patience = 0, 0
		b.clearScales()
	}
}

func (b *tilter) clearScales() {
	b.scales.Clear()
	b.weighed = 0
}

// weigh puts a task that is about to be sent on the scales. Its weight is kept in w.
func (b *tilter) weigh(t *task.Task, tt *taskType, request *split.Request, w *decompose.Weight) {
	if b.weighed < mostWeighed {
		b.weighClosely(t, tt, request, w)
	}
}

func (b *tilter) weighClosely(t *task.Task, tt *taskType, request *split.Request, w *decompose.Weight) {
	c := b.stream.splitter.chooser
	if c.Waiting() {
		return
	}
	if *w == (decompose.Weight{}) {
		*w = c.Weigh(b.stream.splitter.describe(t, tt, request))
	}
	b.scales.Add(w)
	b.weighed++
}

// noteKernel is told of each kernel that has been sent.
func (b *tilter) noteKernel(tp *template) {
	b.tasks++
	b.since++
	if tp.hash == b.anchor || b.forced {
		b.since = 0
		steps := b.stream.stopper.steps
		if b.ended = tp; steps == b.steps {
			b.turnIfDue()
		}
		b.steps = steps
	} else if b.since > b.patience {
		b.anchor, b.since, b.patience = tp.hash, 0, min(2*b.patience+1, longestTurn)
	}
}

// turnIfDue is called at the end of a turn or, in a loop that calls Stopping, after each vote. The
// program waits at both votes and censuses, and tiling gains from long stretches between such waits.
func (b *tilter) turnIfDue() {
	if tp := b.ended; tp != nil && b.loop.Due(b.tasks) && !b.stream.window.isOpen() {
		b.ended = nil
		b.turn(tp)
	}
}

// turn takes a reading, and moves the cuts if that calls for it.
func (b *tilter) turn(tp *template) {
	defer b.clearScales()
	b.turned = true
	frame, lead, free := b.scales.Lead()
	if lead != nil && !free && *lead != (split.Tilt{}) && !b.forced {
		// The loop has tasks with even cuts, and would send them data in each turn.
		b.move(tp, frame, &balance.Move{Cuts: frame.Cuts(new(split.Tilt)), Back: true})
	}
	var layout *balance.Layout
	if lead != nil && (free || b.forced) {
		layout = b.layoutOf(frame, lead)
	}
	if move := b.loop.Turn(b.tasks, layout); move != nil {
		b.move(tp, frame, move)
		b.layout.Cuts, b.tilt = move.Cuts, *lead
	}
}

func (b *tilter) layoutOf(frame split.Frame, lead *split.Tilt) *balance.Layout {
	if frame != b.layout.Frame || lead != b.lead || *lead != b.tilt {
		if b.lead != nil {
			b.loop.Forget()
		}
		b.layout.Frame, b.layout.Cuts, b.lead, b.tilt = frame, frame.Cuts(lead), lead, *lead
	}
	b.layout.Bytes, b.layout.Room = b.stream.splitter.bytes, b.stream.room()
	return &b.layout
}

// move gives the tasks from now on other cuts. The data follows as they use it.
func (b *tilter) move(tp *template, frame split.Frame, m *balance.Move) {
	s := b.stream
	s.splitter.chooser.Tilt(&b.scales, frame, frame.Tilt(m.Cuts))
	s.templates.forget()
	b.since, b.patience = b.patience, b.patience/2 // the hash of every template changes
	largest := 1.0
	for line, cuts := range m.Cuts[:frame.Axes()] {
		largest *= float64(widest(cuts)) * float64(len(cuts)-1) / float64(frame.Units[line])
	}
	b.largest = max(b.largest, largest)
	s.reportMove("kernel "+tp.typ.Name, tp.site, m)
}

func widest(cuts []int) (units int) {
	for i, at := range cuts[1:] {
		units = max(units, at-cuts[i])
	}
	return units
}

// makeRoom is called when the program comes to need more memory. One that fits with even cuts must
// not run out of it because they have moved.
func (b *tilter) makeRoom() {
	if b.largest > 1 && b.stream.room() < leastRoom*b.largest {
		b.largest = 0
		b.stream.splitter.chooser.Level()
		b.stream.templates.forget()
	}
}

// noteCollective is told of the accesses of each collective.
func (b *tilter) noteCollective(accesses []task.Access) {
	if b.weighed < mostWeighed && slices.ContainsFunc(accesses, func(a task.Access) bool { return a.Rounds() }) {
		b.scales.AddRounding()
	}
}
