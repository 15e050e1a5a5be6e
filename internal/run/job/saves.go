package job

import (
	"container/list"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/celerity-go/celerity/internal/base/bell"
	"github.com/celerity-go/celerity/internal/transport"
)

// saves keeps track of the files that a rank's program has asked for. A program
// often saves and then returns an error, to end with a status that is not 0. So
// its error waits for its saves, and any other failure names those that it cuts off.
type saves struct {
	mu       sync.Mutex
	pending  list.List // of save
	finished bell.Bell
	lost     []string // the paths of those that were discarded
	returned error    // by the program, while saves were pending
}

type save struct {
	path    string
	discard func()
}

// BeginSave notes that a save is being submitted. Unless finished is called, by
// any goroutine, the run fails and calls discard.
func (r *Rank) BeginSave(path string, discard func()) (finished func()) {
	s := &r.saves
	s.mu.Lock()
	defer s.mu.Unlock()
	entry := s.pending.PushBack(save{path, discard})
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.pending.Remove(entry)
		s.finished.Ring()
	}
}

// holdBack reports whether an error of the program has saves to wait for.
func (s *saves) holdBack(err error) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pending.Len() == 0 {
		return false
	}
	s.returned = err
	return true
}

// heldBack returns the error that has waited for saves, or nil.
func (s *saves) heldBack() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.returned
}

// If saves hold an error back for this long, the user is told of it beforehand.
const silentSaving = 2 * time.Second

// failAfterSaves ends the run with the program's error, once its saves are on the
// disk. The other ranks know nothing of it until then, and so do their parts.
func (r *Rank) failAfterSaves(err error) {
	defer r.Fail(err)
	if r.DryRun() || r.Failed() || !r.saves.holdBack(err) {
		return
	}
	defer time.AfterFunc(silentSaving, func() {
		r.WarnOnce("the program has failed, and the run ends when its saves are finished", "error", err)
	}).Stop()
	r.Flush()
	for !r.Failed() && r.saves.holdBack(err) {
		select {
		case <-r.saves.finished:
		case <-r.ctx.Done():
		}
	}
}

// discard removes the drafts of the pending saves. It returns the paths of all
// that the run has lost.
func (s *saves) discard() (lost []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.pending.Len() > 0 {
		unfinished := s.pending.Remove(s.pending.Front()).(save)
		unfinished.discard()
		s.lost = append(s.lost, unfinished.path)
	}
	return slices.Compact(slices.Clone(s.lost))
}

// namedLosses is how many files an error lists.
const namedLosses = 8

// discardDrafts removes what a failed run has half written, and adds the lost
// saves to its error. Only rank 0 does that: it gives the files their names, and
// the others may not have heard that it has.
func (r *Rank) discardDrafts(failure error) error {
	lost := r.saves.discard()
	if r.rank == 0 && r.job.recorder != nil {
		r.job.recorder.Discard()
	}
	if r.rank != 0 || len(lost) == 0 {
		return failure
	}
	if more := len(lost) - namedLosses; more > 0 {
		lost = append(lost[:namedLosses], fmt.Sprintf("and %d more", more))
	}
	err := fmt.Errorf("%w; not saved: %s", plain(failure), strings.Join(lost, ", "))
	if returned := r.saves.heldBack(); returned != nil && !errors.Is(failure, returned) {
		err = fmt.Errorf("%w; the program had returned: %w", err, returned)
	}
	if _, relayed := errors.AsType[*transport.Failure](failure); relayed {
		return unplaced{err} // as rank 0's own error, it becomes the verdict on all ranks
	}
	return err
}
