package simulator

import (
	"context"

	"github.com/celerity-go/celerity/internal/plan/scheduler"
	"github.com/celerity-go/celerity/internal/plan/tiling"
	"github.com/celerity-go/celerity/internal/run/executor"
	"github.com/celerity-go/celerity/internal/run/pacing"
	"github.com/celerity-go/celerity/taskgraph"
)

// A rank is a real scheduler, and the modelled threads and devices around it.
type rank struct {
	s      *Simulator
	number int32
	node   int

	scheduler *scheduler.Scheduler
	stats     scheduler.Stats // as last seen
	next      int             // in the stream
	owed      float64         // seconds of scheduling that have yet to pass
	runAhead  int             // it stops when this many instructions are unfinished, and goes on when half are left
	state     planning
	awaits    awaited
	submitted [2]int // fences and barriers, as the kinds of meeting
	admitted  int    // fences
	fetching  map[int32]bool

	planner, executor *processor
	devices           []*processor
	submitters        []*processor // a thread for each GPU; nil if the executor calls the driver itself
	pacer             pacing.Pacer
	tiles             *tiling.Planner // nil unless launches run tile by tile
	graph
}

type planning uint8

const (
	planningNow planning = iota // or about to
	awaitingRoom
	awaitingResult
)

// awaited is the fence or the barrier that the program waits for.
type awaited struct {
	kind   int
	number int // from 1; 0 for none
}

// A meeting counts the ranks that have reached each fence, or each barrier.
type meeting struct {
	entered map[int]int
	agreed  int // all ranks know that all have reached this many
}

// The kinds of meeting.
const (
	atFence = iota
	atBarrier
)

func (s *Simulator) newRank(number int, config scheduler.Config) *rank {
	r := &rank{s: s, number: int32(number), node: s.Topology.Node(number), fetching: map[int32]bool{}, graph: newGraph()}
	r.runAhead = executor.RunAhead(config.Memory.Budget)
	if config.Memory.Tiling {
		r.tiles = &tiling.Planner{Limits: tileLimits}
	}
	for range s.DevicesPerRank {
		r.devices = append(r.devices, s.newProcessor())
		if s.DevicesPerRank > 1 && s.Machine.Host.DriverSeconds > 0 {
			r.submitters = append(r.submitters, s.newProcessor())
		}
	}
	r.planner, r.executor = r.devices[0], r.devices[0]
	if !s.Machine.OnCPU() {
		r.planner, r.executor = s.newProcessor(), s.newProcessor()
	}
	r.scheduler = scheduler.New(config, func(_ context.Context, work []scheduler.Work) error {
		for _, w := range work {
			for _, in := range w.Instructions {
				r.admit(in, w.Task)
			}
		}
		return s.err
	})
	return r
}

// global returns a device's number in the job. The host counts as the first device.
func (r *rank) global(device int8) int32 {
	return r.number*int32(len(r.devices)) + int32(max(device, 0))
}

// plan feeds the scheduler until it has instructions to hand over, or the
// program waits. Going that far at once means that of thousands of ranks only
// one has commands held at a time.
func (r *rank) plan() {
	s, before := r.s, r.newest
	for r.newest == before && r.awaits.number == 0 && s.err == nil {
		if r.next == s.dropped+s.stream.len() {
			if !s.ended {
				s.starved = r
			}
			return
		}
		e := s.stream.at(r.next - s.dropped)
		r.next++
		r.schedule(e)
		e.readers--
		if e.readers == 0 {
			s.stream.pop()
			s.dropped++
		}
	}
	s.totals.SchedulerSeconds += r.owed
	r.planner.add(scheduling, r.owed, action{step: planned, rank: r.number})
}

func (r *rank) schedule(e *entry) {
	if e.fence != 0 {
		r.awaits = awaited{atFence, e.fence}
		return
	}
	request, host := e.request, &r.s.Machine.Host
	if request.Task != nil {
		own := *request.Task // the generators write to it
		request.Task = &own
		r.owed += host.TaskSeconds
		switch own.Kind {
		case taskgraph.Fence:
			r.submitted[atFence]++
			r.fetching[int32(r.submitted[atFence])] = true
			r.s.enter(atFence, r.submitted[atFence])
		case taskgraph.Epoch:
			r.submitted[atBarrier]++
			r.awaits = awaited{atBarrier, r.submitted[atBarrier]}
		}
	}
	if err := r.scheduler.Schedule(r.s.ctx, request); err != nil {
		r.s.fail(err)
	}
	now := r.scheduler.Stats()
	if now.Replayed == r.stats.Replayed {
		r.owed += host.PlanSeconds * float64(now.Tasks-r.stats.Tasks+now.Instructions-r.stats.Instructions)
	}
	r.stats = now
}

// handOver gives the executor what has been planned.
func (r *rank) handOver() {
	if r.s.timeline != nil {
		r.s.timeline.scheduled(r)
	}
	for r.owed = 0; r.handed != r.newest; r.handed++ {
		r.unblock(r.handed)
	}
	r.state = awaitingResult
	if r.unfinished > r.runAhead {
		r.state = awaitingRoom
	}
	r.resume()
}

// resume lets the scheduler go on, if what it waits for has happened.
func (r *rank) resume() {
	if r.state == awaitingRoom && r.unfinished <= r.runAhead/2 {
		r.state = awaitingResult
	}
	a := r.awaits
	if r.state == awaitingResult && r.s.meetings[a.kind].agreed >= a.number && !(a.kind == atFence && r.fetching[int32(a.number)]) {
		r.state, r.awaits = planningNow, awaited{}
		r.s.soon.add(action{step: plan, rank: r.number})
	}
}

// enter notes that a rank has reached a fence or a barrier.
func (s *Simulator) enter(kind, number int) {
	m := &s.meetings[kind]
	m.entered[number]++
	if m.entered[number] == len(s.ranks) {
		delete(m.entered, number)
		s.agreement.add(action{step: agreed, id: uint32(kind)})
	}
}

func (s *Simulator) agree(m *meeting) {
	m.agreed++
	if m == &s.meetings[atBarrier] {
		s.passBarrier()
	}
	for _, r := range s.ranks {
		r.resume()
	}
}
