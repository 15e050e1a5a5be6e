package submit

import (
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/base/bell"
	"github.com/celerity-go/celerity/internal/base/callsite"
	"github.com/celerity-go/celerity/internal/device/hostmem"
	"github.com/celerity-go/celerity/internal/model/stopwatch"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/plan/footprint"
	"github.com/celerity-go/celerity/internal/plan/scheduler"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/internal/transport/agreement"
	"github.com/celerity-go/celerity/taskgraph"
)

// A Stream takes the submits of one rank's program.
type Stream struct {
	*Rank
	Saves Saves
	// Restored is the outcome of the program's latest attempt to resume from a checkpoint, or nil.
	Restored atomic.Pointer[bool]

	runner     Runner
	sites      callsite.Finder
	goroutines goroutines
	refused    atomic.Pointer[error] // the first that Refuse was given
	types      map[*taskType]*typeUse
	templates  templates
	examiner   footprint.Examiner
	splitter   *splitter
	checker    *checker // nil unless the run is a checked one
	agreements agreements
	stopper    stopper
	tilter     *tilter // nil unless the run is balanced
	moves      int     // of cuts, to balance a loop
	thickest   float64 // how many times an even one a library's slabs have been, or 0 if they never moved
	window     window
	notifier   notifier
	buffers    int // how many have been made
	slots      slots
	backlog    backlog
	common     []any // see Common

	began time.Time
	watch stopwatch.Watch
}

// NewStream returns the stream of a rank. Peers is nil if the rank stands in for a whole
// job, as in a dry run: it then compares no tasks, and casts no votes.
func NewStream(r *Rank, runner Runner, peers *Peers) *Stream {
	s := &Stream{
		Rank: r, runner: runner, began: time.Now(),
		Saves:      Saves{finished: bell.New()},
		types:      map[*taskType]*typeUse{},
		examiner:   footprint.Examiner{Rank: r.Number},
		splitter:   newSplitter(r),
		agreements: newAgreements(r, peers),
		backlog:    backlog{alive: map[int]*hostmem.Block{}},
	}
	s.notifier.rank, s.notifier.goroutines = r, &s.goroutines
	s.window = window{rank: r, runner: runner, splitter: s.splitter, templates: &s.templates}
	s.stopper = stopper{rank: r, peers: peers, agreements: &s.agreements, window: &s.window}
	s.tilter = newTilter(s)
	if r.Settings.Check {
		s.checker = &checker{Stream: s}
	}
	return s
}

// Of returns the stream behind a *celerity.Queue.
func Of(q storage.Queue) *Stream { return storage.RegistryOf(q).(*Stream) }

// Sites implements storage.Registry. Any goroutine may call it.
func (s *Stream) Sites() *callsite.Finder { return &s.sites }

// Begin makes the calling goroutine the program's. No other may submit.
func (s *Stream) Begin() { s.goroutines.program = callsite.Goroutine() }

// Times returns the timing of a program whose last task has just finished.
func (s *Stream) Times() stopwatch.Times { return s.watch.Times(time.Since(s.began).Seconds()) }

// sendKernel is send for a kernel. It does not look into the task, which is seldom in
// the processor's cache.
func (s *Stream) sendKernel(t *task.Task, site callsite.Site, hash uint64) {
	s.watch.Task()
	s.agreements.note(agreement.Step{Hash: hash, What: stepKernel, Site: site})
	s.window.add(scheduler.Request{Task: t})
}

// send passes a finished task on to the window. The ranks compare its hash.
//
// Host tasks and fences are how data leaves the runtime, so neither may go ahead unless
// the ranks agree up to there. For those two, send returns that agreement, if there are
// ranks to compare.
func (s *Stream) send(t *task.Task, hash uint64) (agreed *agreement.Agreement) {
	s.watch.Task()
	s.goroutines.position++
	step := agreement.Step{Hash: hash, What: stepOf[t.Kind], Site: t.Site}
	if t.Kind == taskgraph.Host || t.Kind == taskgraph.Fence {
		agreed = s.agreements.noteAndAgree(step)
	} else {
		s.agreements.note(step)
	}
	if t.Kind == taskgraph.Host {
		t.Agreement = agreed
		s.stopper.left -= hostSteps
	}
	if t.Call != nil {
		s.stopper.noteSite(t.Site)
		s.goroutines.track(t)
		if t.Collective && s.Borrowings != nil {
			countBorrowing(t, s.Borrowings)
		}
	}
	s.window.add(scheduler.Request{Task: t})
	return agreed
}

// countBorrowing makes a collective host task keep [Rank.Borrowings].
func countBorrowing(t *task.Task, borrowings *atomic.Int64) {
	call := t.Call
	t.Call = func(bound unsafe.Pointer, chunk grid.Box, stream unsafe.Pointer) error {
		borrowings.Add(1)
		err := call(bound, chunk, stream)
		if err == nil {
			borrowings.Add(1)
		}
		return err
	}
}

// Barrier waits until every rank has finished all that was submitted.
func (s *Stream) Barrier(site callsite.Site) error {
	if !s.enter() {
		return s.whyClosed()
	}
	defer s.leave()
	defer func() { s.watch.Barrier(time.Since(s.began).Seconds()) }()
	s.stopper.noteSite(site)
	if err := s.await(s.epoch(site, false)); err != nil {
		return err
	}
	return s.notifier.wait()
}

// epoch submits an epoch, and returns a channel that is closed when every rank has run it.
func (s *Stream) epoch(site callsite.Site, last bool) <-chan struct{} {
	step := agreement.Step{What: stepBarrier, Site: site}
	if last {
		step.What = stepEnd
	}
	s.agreements.noteAndAgree(step)
	t := &task.Task{Kind: taskgraph.Epoch, Site: site, Wait: task.Wait{Last: last, Done: make(chan struct{})}, Agreement: s.agreements.prepare()}
	s.window.add(scheduler.Request{Task: t})
	if t.Agreement == nil {
		return t.Done
	}
	return t.Agreement.Done
}

// Flush releases what lookahead holds.
func (s *Stream) Flush() {
	if s.enter() {
		defer s.leave()
		s.window.add(scheduler.Request{Flush: true})
	}
}

// Notify calls f some time after the tasks submitted so far have finished on this rank.
func (s *Stream) Notify(f func()) {
	if s.enter() {
		defer s.leave()
		s.window.add(scheduler.Request{Notify: func() { s.notifier.add(f) }})
	}
}

// AwaitNotified waits for the functions given to Notify that are due, and returns the
// error of one that has panicked. Any goroutine may call it.
func (s *Stream) AwaitNotified() error { return s.notifier.wait() }
