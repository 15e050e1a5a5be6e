package job

import (
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/celerity-go/celerity/internal/base/callsite"
	"github.com/celerity-go/celerity/internal/base/clock"
	"github.com/celerity-go/celerity/internal/base/digest"
	"github.com/celerity-go/celerity/internal/plan/scheduler"
	"github.com/celerity-go/celerity/internal/transport/agreement"
)

const (
	// The ranks aim to vote this often on whether to stop.
	votePeriod = 20 * time.Millisecond
	// The steps between two votes are at most maxInterval, and at most maxGrowth
	// times as many as were timed. Steps can turn dear with no sign in their tasks,
	// and two intervals of them then run. A smaller bound slows the cheapest steps.
	maxInterval = 128
	maxGrowth   = 8
	// A host task counts as this many steps. It may take any time, and the ranks
	// talk before it in any case, so more votes cost little.
	hostSteps = 32
)

// stopping makes Stopping both cheap and prompt. A step is the tasks between two
// of its calls.
//
// Every so many steps a call submits a vote, which is cast when the devices have
// finished those steps, and waits for the vote before. So the program is never
// more than two intervals ahead of the devices, and all that it has submitted
// when it hears of a stop is soon done. The interval depends on the clock, so the
// ranks agree on it with each vote.
type stopping struct {
	listening atomic.Bool
	stopped   bool
	steps     int // so far
	left      int // steps until the next vote
	interval  int // the steps that this vote will follow; 0 if their time tells nothing
	vote      *agreement.Agreement
	cast      time.Duration // when the latest vote was; it belongs to the executor

	lastChange int                   // a step
	sites      map[callsite.Site]int // the step in which each last had a host task or a barrier
}

// Stopping reports, at the same call on every rank, that one was asked to stop.
func (r *Rank) Stopping() bool {
	s := &r.stopping
	if !r.Accepts() || s.stopped {
		return true
	}
	s.steps++
	if s.left--; s.left > 0 || r.DryRun() {
		return false
	}
	s.listening.Store(true)
	r.note(agreement.Step{What: stepStopping, Site: callsite.Caller(2)}, true)
	timed, next := s.interval, 1
	if s.vote != nil {
		if s.stopped = r.Await(s.vote.Done) != nil || s.vote.Outcome().Stop; s.stopped {
			return true
		}
		if timed > 0 {
			next = int(s.vote.Outcome().Interval)
		}
	}
	vote := r.ledger.Close()
	vote.Cast = func() agreement.Vote {
		now, wish := clock.Now(), next
		if !vote.Early {
			wish = min(int(time.Duration(timed)*votePeriod/max(now-s.cast, 1)), maxGrowth*timed, maxInterval)
		}
		s.cast = now
		return agreement.Vote{Stop: r.job.Stop.Err() != nil, Interval: int32(max(wish, 1))}
	}
	s.vote, s.left, s.interval = vote, next, next
	r.request(scheduler.Request{Vote: vote})
	return false
}

// Many cheap steps lie between two votes. If the steps then turn dear,
// the clock tells too late: they have been submitted. So when the program does
// something new, the ranks vote at once, and time the steps afresh. That depends
// only on the tasks, and so is alike on all of them.
const (
	// Something that has been seen is new again after this many steps.
	forgottenAfter = 2048
	// A change counts only after this many steps without any. In a program that
	// never repeats itself, the clock has to do.
	calmSteps = 32
)

// happens notes an event, and updates the step in which it was last seen, which
// is 0 for never.
func (s *stopping) happens(last *int) {
	if *last == 0 || s.steps-*last >= forgottenAfter {
		if s.steps-s.lastChange >= calmSteps {
			s.left, s.interval = 0, 0
		}
		s.lastChange = s.steps
	}
	*last = s.steps
}

// happensAt is happens for a task that is known only by its site.
func (s *stopping) happensAt(site callsite.Site) {
	if s.steps > 0 {
		last := s.sites[site]
		s.happens(&last)
		s.sites[site] = last
	}
}

// A Habit is how one kernel has been submitted at one place.
type Habit struct {
	submitted    int // the latest step
	values, next []uint32
	changed      []int // for each of the values, the latest step in which it did
}

// NoteHabit is told of each kernel, with its plain values. One of those may well
// be the number of its iterations.
func (r *Rank) NoteHabit(h *Habit, values digest.Fields, kernel unsafe.Pointer) {
	if r.stopping.steps > 0 {
		r.stopping.compare(h, values, kernel)
	}
}

func (s *stopping) compare(h *Habit, values digest.Fields, kernel unsafe.Pointer) {
	h.next = values.AppendWords(h.next[:0], kernel)
	if h.submitted == 0 {
		h.values, h.changed = append(h.values, h.next...), make([]int, len(h.next))
	}
	s.happens(&h.submitted)
	for i, word := range h.next {
		if word != h.values[i] {
			h.values[i] = word
			s.happens(&h.changed[i])
		}
	}
}
