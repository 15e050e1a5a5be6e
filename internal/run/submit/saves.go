package submit

import (
	"container/list"
	"slices"
	"sync"
	"time"

	"github.com/celerity-go/celerity/internal/base/bell"
)

// Saves keeps track of the files that a rank's program has asked for. A program
// often saves and then returns an error, to end with a status that is not 0. So
// its error waits for its saves, and any other failure names those that it cuts off.
// Any goroutine may call its methods.
type Saves struct {
	mu       sync.Mutex
	pending  list.List // of *save
	finished bell.Bell
	lost     []string // the paths of the saves that were discarded
	returned error    // what the program returned while saves were pending
}

type save struct {
	path    string
	discard func()
	// Submitted says that the stream has taken all of the save's tasks. Another goroutine may
	// fail an open queue before that, and the save can then never finish.
	submitted bool
}

// Save calls submit, which submits the tasks of a save. Unless finished is called, by
// any goroutine, the run fails and calls discard.
func (s *Stream) Save(path string, discard func(), submit func(finished func())) {
	saves, added := &s.Saves, &save{path: path, discard: discard}
	saves.mu.Lock()
	entry := saves.pending.PushBack(added)
	saves.mu.Unlock()
	submit(func() {
		saves.mu.Lock()
		defer saves.mu.Unlock()
		saves.pending.Remove(entry)
		saves.finished.Ring()
	})
	saves.mu.Lock()
	defer saves.mu.Unlock()
	added.submitted = !s.Ending()
}

// holdBack reports whether an error of the program has saves to wait for.
func (s *Saves) holdBack(err error) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if oldest := s.pending.Front(); oldest == nil || !oldest.Value.(*save).submitted {
		return false
	}
	s.returned = err
	return true
}

// HeldBack returns the error that has waited for saves, or nil.
func (s *Saves) HeldBack() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.returned
}

// silentSaving is how long saves may hold an error back before the user is told of it.
const silentSaving = 2 * time.Second

// FailAfterSaves ends the run with the program's error, once its saves are on the
// disk. The other ranks know nothing of it until then, and so do their parts.
func (s *Stream) FailAfterSaves(err error) {
	defer s.Fail(err)
	if s.Failed() || !s.Saves.holdBack(err) {
		return
	}
	defer time.AfterFunc(silentSaving, func() {
		s.warnOnce("the program has failed, and the run ends when its saves are finished", "error", err)
	}).Stop()
	s.Flush()
	for !s.Failed() && s.Saves.holdBack(err) {
		select {
		case <-s.Saves.finished:
		case <-s.Context.Done():
		}
	}
}

// Discard removes the drafts of the pending saves. It returns the paths of all
// that the run has lost.
func (s *Saves) Discard() (lost []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.pending.Len() > 0 {
		unfinished := s.pending.Remove(s.pending.Front()).(*save)
		unfinished.discard()
		s.lost = append(s.lost, unfinished.path)
	}
	return slices.Compact(slices.Clone(s.lost))
}
