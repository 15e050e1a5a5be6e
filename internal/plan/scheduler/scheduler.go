// Package scheduler drives the three generators, on a goroutine of its own
// between the program and the executor, and plans ahead.
package scheduler

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/celerity-go/celerity/commandgraph"
	"github.com/celerity-go/celerity/instrgraph"
	"github.com/celerity-go/celerity/internal/base/clock"
	"github.com/celerity-go/celerity/internal/model/machine"
	"github.com/celerity-go/celerity/internal/plan/command"
	"github.com/celerity-go/celerity/internal/plan/dag"
	"github.com/celerity-go/celerity/internal/plan/instr"
	"github.com/celerity-go/celerity/internal/plan/partition"
	"github.com/celerity-go/celerity/internal/plan/route"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/internal/transport/agreement"
	"github.com/celerity-go/celerity/taskgraph"
)

// Config describes the rank to schedule for.
type Config struct {
	Topology  *machine.Topology
	Rank      int
	Memory    instr.Config // its Graph is ignored: see Graphs
	Lookahead Lookahead
	Replay    bool // reuse the plans of loops, unless Graphs are recorded
	// Audit, in tests, plans every task afresh too, and fails if replay has changed a plan.
	Audit  bool
	Graphs *Graphs // filled in, unless nil
	// Collectives chooses the algorithms of collectives. With nil, all stays point to point.
	Collectives route.Dispatcher
	Planner     *partition.Planner // cuts collectives into pieces, unless nil
	// Scheduled, unless nil, is told of each stretch of work, by package clock.
	Scheduled func(began, ended time.Duration, tasks int)
	// Drained, unless nil, reports whether all instructions that the sink has taken have run.
	Drained func() bool
}

func (c *Config) newCommandGenerator() *command.Generator {
	return command.NewGenerator(c.Topology, c.Rank, c.Collectives, c.Planner)
}

// Graphs is the record of a rank's three graphs.
type Graphs struct {
	Tasks        taskgraph.Graph
	Commands     commandgraph.Graph
	Instructions instrgraph.Graph
}

// Check looks for races in the graphs. It takes quadratic time.
func (g *Graphs) Check() error {
	return cmp.Or(dag.CheckRaces(&g.Tasks), dag.CheckRaces(&g.Commands), dag.CheckRaces(&g.Instructions))
}

// A Request is one thing that the program asks for. One field is set.
type Request struct {
	Task   *task.Task
	Vote   *agreement.Agreement // overtakes what lookahead holds, or releases it
	Notify func()
	Flush  bool
	Recut  bool // cuts have moved, so buffers will grow once
}

// Work is all the instructions of one task or, instead, a vote that is cast once
// the kernels before it have run.
type Work struct {
	Task         *task.Task
	Instructions []*instr.Instruction
	Vote         *agreement.Agreement
	// Arrived is free for the Sink, which notes in its own copy when the work came.
	Arrived time.Duration
}

// A Sink takes the instructions. It may block, and must not keep the slice.
type Sink func(ctx context.Context, work []Work) error

// A Scheduler turns one rank's tasks into instructions.
type Scheduler struct {
	tasks        *task.Generator
	commands     *command.Generator
	recorder     *command.Recorder
	instructions *instr.Generator
	lookahead    lookahead
	atlas        *atlas // nil if replay is off
	journey      journey
	audit        *auditor      // nil unless Config.Audit is set
	notify       []func()      // what the next horizon is to call
	notifyAt     time.Duration // when the latest of those came
	// Horizon serves for all that have nothing to call, and is nil if each needs an ID of its own.
	horizon  *task.Task
	compiled []*instr.Instruction // those of the latest task that lookahead has let go

	sink      Sink
	scheduled func(began, ended time.Duration, tasks int)
	drained   func() bool
	out       []Work
	stats     Stats
	// The current stretch of work, which a call of the sink ends.
	began   time.Duration
	handled int
}

// New returns a scheduler that feeds sink.
func New(c Config, sink Sink) *Scheduler {
	s := &Scheduler{sink: sink, scheduled: c.Scheduled, drained: c.Drained, commands: c.newCommandGenerator(), lookahead: lookahead{mode: c.Lookahead, grewAt: map[int]int{}}, stats: Stats{Rank: c.Rank}}
	var tasks *taskgraph.Graph
	if c.Graphs != nil {
		tasks, s.recorder, c.Memory.Graph = &c.Graphs.Tasks, command.NewRecorder(&c.Graphs.Commands), &c.Graphs.Instructions
	} else {
		s.horizon = &task.Task{Kind: taskgraph.Horizon}
	}
	if c.Replay && c.Graphs == nil {
		s.atlas, c.Memory.Recycle = new(atlas), true
		if c.Audit {
			s.audit = newAuditor(c)
		}
	}
	s.tasks, s.instructions = task.NewGenerator(tasks), instr.NewGenerator(c.Memory)
	return s
}

// Run schedules the requests of a queue up to the program's last epoch.
func (s *Scheduler) Run(ctx context.Context, queue *Queue) error {
	var requests []Request
	var quietSince time.Duration // the latest task; votes do not count, since a program may poll
	for last := false; !last; {
		patience := s.lookahead.patience()
		taken, err := queue.take(ctx, requests, cmp.Or(patience, s.notifyIfDrained()))
		if err != nil {
			return err
		}
		requests = taken
		quiet := !slices.ContainsFunc(requests, func(r Request) bool { return r.Task != nil })
		if len(requests) == 0 || quiet && patience > 0 && clock.Now()-quietSince >= patience {
			// The program is busy, or waits for something that it has submitted.
			requests = append(requests, Request{Flush: true})
		}
		t := requests[len(requests)-1].Task
		last = t != nil && t.Last // once it is scheduled, the program may use the task again
		if err := s.Schedule(ctx, requests...); err != nil {
			return err
		}
		if !quiet && s.lookahead.patience() > 0 {
			quietSince = clock.Now()
		}
	}
	return nil
}

// notifyIfDrained calls the functions that wait for a horizon, if all tasks have run: the
// program may submit no more, and a rank cannot add a horizon by itself. It returns how
// soon to try again, or 0 for never.
func (s *Scheduler) notifyIfDrained() time.Duration {
	if s.notify == nil || s.drained == nil || len(s.lookahead.held) > 0 {
		return 0
	}
	if !s.drained() {
		return min(max((clock.Now()-s.notifyAt)/16, 5*time.Millisecond), patience) // a long wait polls rarely
	}
	for _, f := range s.notify {
		f()
	}
	s.notify = nil
	return 0
}

// Schedule handles some requests, and hands on what lookahead does not hold back.
func (s *Scheduler) Schedule(ctx context.Context, requests ...Request) error {
	s.began = clock.Now()
	var current Request
	err := task.Guard(func() error { // it calls the user's mappers
		for _, current = range requests {
			s.handled++
			if err := s.handle(ctx, current); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		err = s.deliver(ctx)
	} else if task.IsPanic(err) && current.Task != nil {
		err = current.Task.Explain(err)
	}
	s.endStretch()
	return err
}

func (s *Scheduler) endStretch() {
	end := clock.Now()
	s.stats.SchedulerSeconds += (end - s.began).Seconds()
	if s.scheduled != nil {
		s.scheduled(s.began, end, s.handled)
	}
	s.handled = 0
}

func (s *Scheduler) handle(ctx context.Context, r Request) error {
	switch {
	case r.Vote != nil:
		return s.vote(ctx, r.Vote)
	case r.Notify != nil:
		s.notify, s.notifyAt = append(s.notify, r.Notify), s.began
		return nil
	case r.Recut:
		s.lookahead.recut = censusesAfterRecut
		return nil
	case r.Flush:
		return s.release(ctx, len(s.lookahead.held), true)
	}
	s.stats.Tasks++
	if s.journey.at != nil {
		if replayed, err := s.replay(ctx, r.Task); replayed || err != nil {
			return err
		}
		if err := s.catchUp(); err != nil {
			return err
		}
	}
	if s.atlas != nil {
		return s.explore(ctx, r.Task)
	}
	horizonDue, err := s.plan(ctx, r.Task)
	if err == nil && horizonDue {
		_, err = s.plan(ctx, s.nextHorizon())
	}
	return err
}

// nextHorizon returns the task of the horizon that is due.
func (s *Scheduler) nextHorizon() *task.Task {
	if s.horizon != nil && s.notify == nil {
		return s.horizon
	}
	t := &task.Task{Kind: taskgraph.Horizon}
	t.Notify, s.notify = s.notify, nil
	return t
}

// plan takes a task through the generators.
func (s *Scheduler) plan(ctx context.Context, t *task.Task) (horizonDue bool, err error) {
	if horizonDue, err = s.tasks.Add(t); err == nil {
		err = s.generate(ctx, t)
	}
	return horizonDue, err
}

// vote hands a vote on. All that is held must run before a program can stop, so
// only the first few overtake it. Lookahead then has to guess the rest.
func (s *Scheduler) vote(ctx context.Context, v *agreement.Agreement) error {
	if v.Census != nil {
		if err := s.release(ctx, s.lookahead.census(), false); err != nil {
			return err
		}
	} else if growing, due := s.lookahead.vote(); due {
		s.extrapolate(growing, math.MaxInt)
		if err := s.release(ctx, len(s.lookahead.held), true); err != nil {
			return err
		}
	}
	v.Early = v.Early || len(s.lookahead.held) > 0
	s.out = append(s.out, Work{Vote: v})
	return nil
}

func (s *Scheduler) extrapolate(buffers []int, bytes int) {
	s.instructions.Extrapolate(buffers, bytes)
	if s.audit != nil {
		s.audit.instructions.Extrapolate(buffers, bytes)
	}
}

func (s *Scheduler) generate(ctx context.Context, t *task.Task) error {
	if t.Kind == taskgraph.Epoch {
		t.Notify, s.notify = s.notify, nil
	}
	batch, err := s.commands.Generate(t)
	if err == nil && s.recorder != nil {
		err = s.recorder.Record(batch)
	}
	if err == nil && s.audit != nil {
		err = s.audit.generate(t)
	}
	if err != nil {
		return err
	}
	grown := s.instructions.Anticipate(batch)
	if s.lookahead.passes(grown) {
		return s.compile(ctx, batch, false)
	}
	if due, stillGrowing := s.lookahead.add(batch, grown); due > 0 {
		return s.release(ctx, due, stillGrowing)
	}
	if growing, bytes := s.lookahead.burden(); growing != nil {
		s.extrapolate(growing, bytes)
	}
	return nil
}

// release compiles the first n batches that lookahead has held.
func (s *Scheduler) release(ctx context.Context, n int, stillGrowing bool) error {
	for batch := range s.lookahead.drain(n) {
		if err := s.compile(ctx, batch, stillGrowing); err != nil {
			return err
		}
	}
	return nil
}

func (s *Scheduler) compile(ctx context.Context, batch command.Batch, stillGrowing bool) (err error) {
	stillGrowing = stillGrowing && s.lookahead.recut == 0
	s.compiled, err = s.instructions.Compile(batch, stillGrowing)
	if err == nil && s.audit != nil {
		err = s.audit.compile(s.compiled, stillGrowing)
	}
	if err != nil {
		return err
	}
	return s.emit(ctx, batch.Task, s.compiled)
}

// deliverEvery is how many tasks' instructions are handed over at once, at most.
const deliverEvery = 32

func (s *Scheduler) emit(ctx context.Context, t *task.Task, instructions []*instr.Instruction) error {
	s.stats.count(instructions)
	s.out = append(s.out, Work{Task: t, Instructions: instructions})
	if len(s.out) < deliverEvery {
		return nil
	}
	return s.deliver(ctx)
}

func (s *Scheduler) deliver(ctx context.Context) error {
	if len(s.out) == 0 {
		return nil
	}
	s.endStretch()
	err := s.sink(ctx, s.out)
	s.began = clock.Now()
	clear(s.out)
	s.out = s.out[:0]
	return err
}

// Stats returns the totals so far. It must not be called while Run is running.
func (s *Scheduler) Stats() Stats {
	s.stats.Resizes = s.instructions.Resizes()
	return s.stats
}
