package submit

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
	// Steps that run tile by tile are quicker the more of them the executor sees, up to about
	// tiledInterval. Their votes may therefore be as rare as this.
	tiledPeriod   = 500 * time.Millisecond
	tiledInterval = 24
	// A host task counts as this many steps. It may take any time, and the ranks
	// talk before it in any case, so more votes cost little.
	hostSteps = 32
)

// A stopper makes Stopping both cheap and prompt. A step is the tasks between two
// of its calls.
//
// Every so many steps a call submits a vote, which is cast when the devices have
// finished those steps, and waits for the vote before. So the program is never
// more than two intervals ahead of the devices, and all that it has submitted
// when it hears of a stop is soon done. The interval depends on the clock, so the
// ranks agree on it with each vote.
type stopper struct {
	rank       *Rank
	peers      *Peers // nil if there is nobody to vote with
	agreements *agreements
	window     *window

	listening atomic.Bool
	stopped   bool
	steps     int // so far
	left      int // steps until the next vote
	interval  int // the steps that this vote will follow; 0 if their time tells nothing
	vote      *agreement.Agreement
	began     time.Duration // when the program began to submit the steps since the latest vote
	cast      time.Duration // when the latest vote was; it belongs to the executor

	lastChange int                   // a step
	sites      map[callsite.Site]int // the step in which each last had a host task or a barrier
}

// Stopping reports, at the same call on every rank, that one was asked to stop.
func (s *Stream) Stopping() bool {
	if !s.enter() {
		return true
	}
	defer s.leave()
	if !s.stopper.stopped && s.stopper.endStep() {
		s.stopper.castVote(s.sites.Caller(2))
		if s.tilter != nil && !s.stopper.stopped {
			s.tilter.turnIfDue()
		}
	}
	return s.stopper.stopped
}

// Listening reports whether the program has called Stopping, and so will hear of a
// request to stop. Any goroutine may call it.
func (s *Stream) Listening() bool { return s.stopper.listening.Load() }

// endStep counts a step, and reports whether a vote is due.
func (s *stopper) endStep() bool {
	s.steps++
	s.left--
	return s.left <= 0 && s.peers != nil
}

// castVote waits for the outcome of the previous vote and, unless that is to stop, submits the next.
func (s *stopper) castVote(site callsite.Site) {
	s.listening.Store(true)
	s.agreements.noteAndAgree(agreement.Step{What: stepStopping, Site: site})
	timed, next := s.interval, 1
	if s.vote != nil {
		s.stopped = s.rank.await(s.vote.Done) != nil || s.vote.Outcome().Stop
		if s.stopped {
			return
		}
		if timed > 0 {
			next = int(s.vote.Outcome().Interval)
		}
	}
	vote, began := s.agreements.prepare(), s.began
	s.began = clock.Now()
	vote.Cast = func() agreement.Vote {
		now, wish := clock.Now(), next
		if !vote.Early {
			// Independent steps may end together, so the time since the last vote can be near zero.
			// The time since these steps began to be submitted cannot, and spans about two intervals.
			took := max(now-s.cast, (now-began)/2, 1)
			wish = int(time.Duration(timed) * votePeriod / took)
			if vote.Tiled {
				wish = max(wish, min(int(time.Duration(timed)*tiledPeriod/took), tiledInterval))
			}
			wish = min(wish, maxGrowth*timed, maxInterval)
		}
		s.cast = now
		return agreement.Vote{Stop: s.peers.Stop.Err() != nil, Interval: int32(max(wish, 1))}
	}
	s.vote, s.left, s.interval = vote, next, next
	s.window.add(scheduler.Request{Vote: vote})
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
func (s *stopper) happens(last *int) {
	if *last == 0 || s.steps-*last >= forgottenAfter {
		if s.steps-s.lastChange >= calmSteps {
			s.left, s.interval = 0, 0
		}
		s.lastChange = s.steps
	}
	*last = s.steps
}

// noteSite is happens for a task that is known only by its site.
func (s *stopper) noteSite(site callsite.Site) {
	if s.steps > 0 {
		last := s.sites[site]
		s.happens(&last)
		if s.sites == nil {
			s.sites = map[callsite.Site]int{}
		}
		s.sites[site] = last
	}
}

// A valueHistory is how one kernel has been submitted at one place.
type valueHistory struct {
	submitted    int // the latest step
	values, next []uint32
	changed      []int // for each of the values, the latest step in which it did
}

// noteKernel is told of each kernel, with its plain values. One of those may well
// be the number of its iterations.
func (s *stopper) noteKernel(h *valueHistory, values digest.Fields, kernel unsafe.Pointer) {
	if s.steps > 0 {
		s.compare(h, values, kernel)
	}
}

func (s *stopper) compare(h *valueHistory, values digest.Fields, kernel unsafe.Pointer) {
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
