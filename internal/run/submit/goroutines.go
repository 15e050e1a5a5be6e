package submit

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/base/callsite"
	"github.com/celerity-go/celerity/internal/base/checks"
	"github.com/celerity-go/celerity/internal/plan/task"
)

// enter reports whether a call of the stream may go on, and comes before that call touches
// anything. If it may, it must end with leave.
//
// A call from the wrong goroutine, or one that overlaps another, fails the run. To make it
// wait would not do: the order of the tasks would then depend on timing, and differ
// between the ranks.
func (s *Stream) enter() bool {
	if s.goroutines.lent {
		return s.takeTurn()
	}
	if checks.Misuse && callsite.Goroutine() != s.goroutines.program {
		s.Fail(s.wrongCaller())
	}
	return !s.Failed()
}

func (s *Stream) leave() {
	if s.goroutines.lent {
		s.goroutines.turn.Unlock()
	}
}

// takeTurn is enter for a stream that is lent.
func (s *Stream) takeTurn() bool {
	g := &s.goroutines
	if s.CheckOutsideTasks() != nil {
		return false
	}
	if !g.turn.TryLock() {
		if !g.ending.Load() {
			s.Fail(fmt.Errorf("the queue is used at %s while another goroutine is using it; calls must come one after another, as under a mutex", s.usersCall()))
		}
		return false
	}
	if g.ending.Load() || s.Failed() {
		g.turn.Unlock()
		return false
	}
	return true
}

// CheckOutsideTasks fails the run, and returns the error, if the caller is one of
// the stream's own tasks or a function given to Notify.
func (s *Stream) CheckOutsideTasks() error {
	if _, inside := s.goroutines.caller(); !inside {
		return nil
	}
	err := s.wrongCaller()
	s.Fail(err)
	return err
}

// Lend lets any goroutine but those of the tasks use the stream, one at a time, until End.
// The program's goroutine calls it.
func (s *Stream) Lend() { s.goroutines.lent, s.window.impatient = true, s.Topology.Ranks() == 1 }

// goroutines knows which goroutine runs the program, and which run its tasks. With that,
// a call from the wrong one gives an error that names it, instead of a hang.
type goroutines struct {
	program uintptr
	// While the stream is lent, each call holds turn. Once it is ending, calls do nothing.
	lent   bool
	turn   sync.Mutex
	ending atomic.Bool

	tasks   sync.Map     // from a goroutine to its runningTask
	running atomic.Int32 // how many those are, which spares most calls a lookup
	// Position counts the tasks submitted so far, but for kernels. It tells whether a
	// fence came before or after a host task.
	position int
}

// A runningTask is a host or library task whose Run has been called. Without a
// task, it is the notifier, which may wait for any fence.
type runningTask struct {
	task     *task.Task
	position int
}

// track makes a host or library task known to caller while it runs.
func (g *goroutines) track(t *task.Task) {
	call, running := t.Call, runningTask{t, g.position}
	t.Call = func(bound unsafe.Pointer, chunk grid.Box, stream unsafe.Pointer) error {
		g.begin(running)
		defer g.end()
		return call(bound, chunk, stream)
	}
}

// begin notes what the calling goroutine runs, until it calls end.
func (g *goroutines) begin(t runningTask) {
	g.running.Add(1)
	g.tasks.Store(callsite.Goroutine(), t)
}

func (g *goroutines) end() {
	g.tasks.Delete(callsite.Goroutine())
	g.running.Add(-1)
}

// caller returns the task that the calling goroutine runs, if there is one.
func (g *goroutines) caller() (runningTask, bool) {
	if g.running.Load() == 0 {
		return runningTask{}, false
	}
	t, ok := g.tasks.Load(callsite.Goroutine())
	if !ok || callsite.Goroutine() == 0 {
		return runningTask{}, false
	}
	return t.(runningTask), true
}

// wrongCaller returns the error for a call from a goroutine that may not make any.
func (s *Stream) wrongCaller() error {
	g := &s.goroutines
	who, rule := "another goroutine", "only the goroutine that runs the program may"
	if running, ok := g.caller(); ok && running.task != nil {
		who = "inside the " + running.task.String()
	} else if ok {
		who = "inside a function given to Notify"
	}
	if g.lent {
		rule = "that may not close the runtime,"
	}
	return fmt.Errorf("the queue is used at %s from %s; %s submit tasks, make or free buffers, or call Barrier, Flush, Stopping or Notify", s.usersCall(), who, rule)
}

// checkWait returns an error if a task is about to wait for a fence that comes after it,
// at the given position. The fence may in turn be waiting for the task.
func (s *Stream) checkWait(fence int) error {
	if running, ok := s.goroutines.caller(); ok && running.task != nil && running.position < fence {
		return fmt.Errorf("%s waits at %s for a fence that was submitted after it; give the task an accessor instead", running.task, s.usersCall())
	}
	return nil
}

const module = "github.com/celerity-go/celerity/"

// runtimePackages are those that lie between a user's call and the stream.
var runtimePackages = []string{"celerity.", "buffer.", "npy.", "checkpoint.", "internal/run/submit.", "internal/run/job.", "internal/files/bufferio."}

// usersCall returns the place of the innermost call into the runtime, or into a helper.
func (s *Stream) usersCall() callsite.Site {
	return s.sites.Beyond(func(function string) bool {
		return slices.ContainsFunc(runtimePackages, func(p string) bool { return strings.HasPrefix(function, module+p) })
	})
}
