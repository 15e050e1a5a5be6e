package simulator

import (
	"math"
	"time"

	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/plan/instr"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/internal/run/executor"
	"github.com/celerity-go/celerity/internal/run/trace"
	"github.com/celerity-go/celerity/internal/run/trace/record"
)

// A timeline tells the recorders of a real run's trace what the simulated ranks do.
type timeline struct {
	s         *Simulator
	recorders []*record.Recorder
	open      map[instructionID]*openEvent
	sequences map[channel]int
	handed    []int // by rank, the tasks that have been handed over
}

type instructionID struct {
	rank int32
	id   uint32
}

type channel struct {
	rank, peer int32
	role       role
}

type openEvent struct {
	executor.Event
	op    device.Op
	begun bool
}

var streamNames = [priorities]string{urgentlyMoving: "copies, urgent", urgentlyComputing: "kernels, urgent", moving: "copies", computing: "kernels"}

func newTimeline(s *Simulator) *timeline {
	t := &timeline{s: s, open: map[instructionID]*openEvent{}, sequences: map[channel]int{}, handed: make([]int, len(s.ranks))}
	for range s.ranks {
		r := record.New(record.Limit(len(s.ranks)))
		if !s.Machine.OnCPU() {
			r.StreamName = func(stream int) string { return streamNames[stream] }
		}
		t.recorders = append(t.recorders, r)
	}
	return t
}

func duration(seconds float64) time.Duration { return time.Duration(math.Round(seconds * 1e9)) }

func (t *timeline) admit(r *rank, id uint32, in *instr.Instruction, of *task.Task) {
	e := &openEvent{Event: executor.Event{ID: int(id) + 1, Instruction: in, Task: of}}
	switch n := r.at(id); n.role {
	case compute:
		e.Op, e.op.Stream = &e.op, int(n.level)
	case copying:
		e.Op, e.op.Stream = &e.op, int(moving)
	case sending, receiving:
		c := channel{r.number, int32(in.Peer), n.role}
		e.Sequence = t.sequences[c]
		t.sequences[c]++
	}
	t.open[instructionID{r.number, id}] = e
}

// scheduled is called before a rank's scheduler hands over.
func (t *timeline) scheduled(r *rank) {
	now := duration(t.s.now)
	for id := r.handed; id != r.newest; id++ {
		t.open[instructionID{r.number, id}].Admitted = now
	}
	if tasks := r.stats.Tasks - t.handed[r.number]; tasks > 0 {
		t.recorders[r.number].Scheduled(duration(t.s.now-r.owed), now, tasks)
		t.handed[r.number] += tasks
	}
}

// begin is called whenever the work that leads to an action starts or goes on.
func (t *timeline) begin(a action) {
	if a.step != issued && a.step != finished {
		return
	}
	switch e := t.open[instructionID{a.rank, a.id}]; {
	case a.step == issued:
		e.Issued = duration(t.s.now)
	case !e.begun:
		e.op.Began, e.begun = duration(t.s.now), true
	}
}

func (t *timeline) finish(r *rank, id uint32) {
	e := t.open[instructionID{r.number, id}]
	delete(t.open, instructionID{r.number, id})
	e.Finished = duration(t.s.now)
	e.op.Ended = e.Finished
	if t.s.Machine.OnCPU() { // the scheduler's interruptions are not the kernel's time
		e.op.Began = max(e.op.Began, e.Finished-duration(r.at(id).amount))
	}
	t.recorders[r.number].Observe(&e.Event)
}

// Trace returns the timeline of a finished simulation.
func (s *Simulator) Trace(program string) *trace.Trace {
	t := &trace.Trace{Program: program, Backend: s.Machine.Backend, Simulated: s.Machine.Name}
	for i, r := range s.timeline.recorders {
		t.Ranks = append(t.Ranks, r.Rank(s.ranks[i].node, s.DevicesPerRank))
	}
	return t
}
