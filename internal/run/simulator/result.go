package simulator

import (
	"fmt"
	"maps"
	"slices"

	"github.com/celerity-go/celerity/internal/base/callsite"
	"github.com/celerity-go/celerity/internal/model/launch"
	"github.com/celerity-go/celerity/internal/model/stopwatch"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/taskgraph"
)

// A Result is a prediction. All its times are simulated.
type Result struct {
	Ranks int
	stopwatch.Times
	// Totals cover the time loop, or the whole run if the stopwatch finds none.
	Totals
	// Over the whole run, on the rank that has most:
	Resizes, PeakBytes int
	// Warnings say what the prediction has had to guess.
	Warnings []string
}

// Timed returns the seconds that the totals cover.
func (r *Result) Timed() float64 {
	if r.LoopTasks > 0 {
		return r.LoopSeconds
	}
	return r.Seconds
}

// Totals are sums over all ranks.
type Totals struct {
	KernelSeconds, SchedulerSeconds, ExecutorSeconds float64
	Messages, Bytes                                  int
	NICs                                             []NIC // node by node
}

// A NIC counts the bytes that have passed one network port.
type NIC struct{ Sent, Received int }

func (t Totals) minus(u Totals) Totals {
	nics := slices.Clone(t.NICs)
	for i, n := range u.NICs {
		nics[i] = NIC{nics[i].Sent - n.Sent, nics[i].Received - n.Received}
	}
	return Totals{
		t.KernelSeconds - u.KernelSeconds, t.SchedulerSeconds - u.SchedulerSeconds, t.ExecutorSeconds - u.ExecutorSeconds,
		t.Messages - u.Messages, t.Bytes - u.Bytes, nics,
	}
}

// A ledger collects what goes into the result.
type ledger struct {
	totals    Totals
	atBarrier map[int]Totals // of those that may yet bound the loop
	watch     stopwatch.Watch
	barriers  int       // submitted, the end of the program included
	tasks     int       // submitted since the last of them
	stretches fifo[int] // the tasks before each barrier that has yet to be passed

	unanswered []blindWait
	warnings   []warning
}

// A warning matters only if it arose in the stretch that is timed.
type warning struct {
	text     string
	from, to int // how many barriers had been passed, the first and the last time
	of       *launch.Struct
}

func (l *ledger) submitTask(t *task.Task) {
	l.tasks++
	computes := t.Kind == taskgraph.Kernel || t.Kind == taskgraph.Library
	if n := len(l.unanswered); n > 0 && computes && l.unanswered[n-1].barriers == l.barriers {
		l.unanswered[n-1].ignored = true
	}
}

func (l *ledger) submitBarrier() {
	l.stretches.push(l.tasks)
	l.barriers, l.tasks = l.barriers+1, 0
}

func (s *Simulator) passBarrier() {
	for range s.stretches.pop() {
		s.watch.Task()
	}
	number := s.meetings[atBarrier].agreed
	if s.ended && number == s.barriers {
		return
	}
	s.watch.Barrier(s.now)
	s.atBarrier[number] = s.totals.minus(Totals{})
	loop := s.watch.Times(s.now).LoopBarriers
	maps.DeleteFunc(s.atBarrier, func(n int, _ Totals) bool { return n != 1 && n != number && n != loop[0] && n != loop[1] })
}

func (s *Simulator) warn(t *task.Task, problem string) {
	passed := s.meetings[atBarrier].agreed
	if i := slices.IndexFunc(s.warnings, func(w warning) bool { return w.of == t.Struct }); i >= 0 {
		s.warnings[i].to = passed
	} else {
		s.warnings = append(s.warnings, warning{fmt.Sprintf("%s %s", t, problem), passed, passed, t.Struct})
	}
}

// Unanswered notes that the program has waited for a fence whose data is unknown.
func (s *Simulator) Unanswered(site callsite.Site) {
	if n := len(s.unanswered); n == 0 || s.unanswered[n-1].barriers != s.barriers {
		s.unanswered = append(s.unanswered, blindWait{site: site, barriers: s.barriers})
	}
}

// A blindWait is the first unanswered fence after some barriers.
type blindWait struct {
	site     callsite.Site
	barriers int
	ignored  bool // the program went on to submit kernels before the next
}

const recordIt = "make a real run with CELERITY_RECORD=FILE, and give -recorded FILE"

// Finish returns the prediction, once the program's last epoch has been submitted.
func (s *Simulator) Finish() (*Result, error) {
	r := &Result{Ranks: s.Topology.Ranks(), Times: s.watch.Times(s.now), Totals: s.totals}
	from, to := 0, s.barriers
	if r.LoopTasks > 0 {
		from, to = r.LoopBarriers[0], r.LoopBarriers[1]
		r.Totals = s.atBarrier[to].minus(s.atBarrier[from])
	}
	for _, w := range s.unanswered {
		if r.LoopTasks > 0 && w.barriers == from && !w.ignored {
			return nil, fmt.Errorf("the time loop ends at %s, where it waits for data that a simulation does not compute; %s", w.site, recordIt)
		} else if w.barriers >= from && w.barriers < to {
			r.Warnings = append(r.Warnings, fmt.Sprintf("the fence at %s got no data; if the program would have acted on that, %s", w.site, recordIt))
			break
		}
	}
	for _, w := range s.warnings {
		if w.to >= from && w.from < to {
			r.Warnings = append(r.Warnings, w.text)
		}
	}
	for _, rank := range s.ranks {
		r.Resizes, r.PeakBytes = max(r.Resizes, rank.stats.Resizes), max(r.PeakBytes, rank.stats.PeakBytes)
	}
	return r, s.err
}
