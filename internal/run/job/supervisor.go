package job

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/celerity-go/celerity/internal/base/bell"
	"github.com/celerity-go/celerity/internal/run/submit"
	"github.com/celerity-go/celerity/internal/transport"
)

// Nothing can interrupt a kernel. If one is still running kernelGrace after a
// failure, the run ends without it. A launcher takes a second to end a job, and should
// be done before the other ranks tire of waiting and print the error too.
const kernelGrace = 1250 * time.Millisecond

// A supervisor ends a failed run in which one of the process's ranks is stuck:
// its executor, which runs kernels too, or its backend, which waits for them
// before it frees their memory. That memory stays until the kernel does end.
type supervisor struct {
	failed bell.Bell

	mu    sync.Mutex
	ranks []supervised
}

type supervised struct {
	*rank
	executing bool
	verdict   error // set once only the backend is left to close
}

// add puts a rank under supervision, just before its executor runs. The rank calls executed
// when its executor has stopped, and judged when only its backend is left to close.
func (s *supervisor) add(r *rank) (executed func(), judged func(verdict error)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := len(s.ranks)
	s.ranks = append(s.ranks, supervised{rank: r, executing: true})
	context.AfterFunc(r.Context, func() {
		if context.Cause(r.Context) != submit.ErrEnded {
			s.failed.Ring()
		}
	})
	advance := func(verdict error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.ranks[i].executing, s.ranks[i].verdict = false, verdict
	}
	return func() { advance(nil) }, advance
}

// await returns the result that comes through ended, unless the run fails and a
// rank is stuck. It sets connected if that rank has not closed its transport.
func (s *supervisor) await(ended <-chan error, patience time.Duration) (connected bool, _ error) {
	var look <-chan time.Time
	for failed := s.failed; ; {
		select {
		case err := <-ended:
			return false, err
		case <-failed:
			failed, look = nil, time.After(patience)
		case <-look:
			if connected, err := s.abandon(); err != nil {
				return connected, err
			}
			look = time.After(100 * time.Millisecond)
		}
	}
}

// abandon gives up on a stuck rank, and returns the run's error. It returns nil while the
// ranks are busy closing, which has limits of its own.
func (s *supervisor) abandon() (connected bool, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var stuck *rank
	judged := true
	for _, r := range s.ranks {
		judged = judged && r.verdict != nil
		// If the rank that failed is stuck, the others have not heard of it, and only wait.
		if r.executing && (stuck == nil || r.Failed()) {
			stuck = r.rank
		}
	}
	switch {
	case judged:
		return false, s.ranks[0].verdict
	case stuck == nil:
		return false, nil
	}
	failure := s.firstFailure()
	err := fmt.Errorf("%w; a kernel on rank %d has not ended", failure, stuck.Number)
	for _, r := range s.ranks {
		r.Fail(failure)
		err = plain(r.discardDrafts(err))
	}
	return true, err
}

// firstFailure returns the error of the lowest rank that has one of its own.
func (s *supervisor) firstFailure() error {
	var first *transport.Failure
	for _, r := range s.ranks {
		cause := context.Cause(r.Context)
		f, relayed := errors.AsType[*transport.Failure](cause)
		if !relayed {
			f = &transport.Failure{Rank: r.Number, Err: cause}
		}
		if cause != nil && (first == nil || f.Rank < first.Rank) {
			first = f
		}
	}
	if first.Rank == 0 {
		return plain(first.Err)
	}
	return plain(first)
}
