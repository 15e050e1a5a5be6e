package job

import (
	"sync/atomic"
	"time"

	"github.com/celerity-go/celerity/internal/agreement"
	"github.com/celerity-go/celerity/internal/scheduler"
	"github.com/celerity-go/celerity/internal/storage"
)

// The ranks aim to vote this often on whether to stop.
const (
	votePeriod  = 50 * time.Millisecond
	maxInterval = 1 << 12
)

// stopping makes Stopping cheap. Only every so many calls does it cast a vote,
// and collect the one before. A vote is cast as the devices reach it, which
// keeps the program from running far ahead of a request to stop. How many calls
// lie between votes depends on the clock, so it is agreed with the vote.
type stopping struct {
	listening atomic.Bool
	stopped   bool
	left      int // calls until the next vote
	interval  int
	vote      *agreement.Agreement
	cast      time.Time
}

// Stopping reports, at the same call on every rank, that one was asked to stop.
func (r *Rank) Stopping() bool {
	s := &r.stopping
	if s.stopped || r.Failed() {
		return true
	}
	if s.left--; s.left > 0 || r.DryRun() {
		return false
	}
	s.listening.Store(true)
	r.note(agreement.Step{What: stepStopping, Site: storage.Caller(2)}, true)
	wish := 1
	if s.vote != nil {
		if s.stopped = r.Await(s.vote.Done) != nil || s.vote.Outcome().Stop; s.stopped {
			return true
		}
		wish = int(float64(s.interval) * float64(votePeriod) / float64(max(time.Since(s.cast), 1)))
		s.interval = int(s.vote.Outcome().Interval)
	}
	s.interval = max(s.interval, 1)
	s.left, s.cast = s.interval, time.Now()
	s.vote = r.ledger.Close(agreement.Vote{Stop: r.job.Stop.Err() != nil, Interval: int32(max(min(wish, 2*s.interval, maxInterval), 1))})
	r.request(scheduler.Request{Vote: s.vote})
	return false
}
