package submit

import (
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/base/callsite"
	"github.com/celerity-go/celerity/internal/base/checks"
	"github.com/celerity-go/celerity/internal/plan/task"
)

// accepts reports whether a call of the stream may go on, and comes before that call
// touches anything. It fails the run if the caller is not the program's goroutine. A
// lock would not do: the order of the tasks would then depend on timing, and differ
// between the ranks.
func (s *Stream) accepts() bool {
	if checks.Misuse && callsite.Goroutine() != s.goroutines.program {
		s.Fail(s.goroutines.wrongCaller())
	}
	return !s.Failed()
}

// goroutines knows which goroutine runs the program, and which run its tasks. With that,
// a call from the wrong one gives an error that names it, instead of a hang.
type goroutines struct {
	program uintptr
	tasks   sync.Map // from a goroutine to its runningTask
	// Position counts the tasks submitted so far, but for kernels. It tells whether a
	// fence came before or after a host task.
	position int
}

// A runningTask is a host or library task whose Run has been called.
type runningTask struct {
	task     *task.Task
	position int
}

// track makes a host or library task known to caller while it runs.
func (g *goroutines) track(t *task.Task) {
	call, running := t.Call, runningTask{t, g.position}
	t.Call = func(bound unsafe.Pointer, chunk grid.Box, stream unsafe.Pointer) error {
		g.tasks.Store(callsite.Goroutine(), running)
		defer g.tasks.Delete(callsite.Goroutine())
		return call(bound, chunk, stream)
	}
}

// caller returns the task that the calling goroutine runs, if there is one.
func (g *goroutines) caller() (runningTask, bool) {
	t, ok := g.tasks.Load(callsite.Goroutine())
	if !ok || callsite.Goroutine() == 0 {
		return runningTask{}, false
	}
	return t.(runningTask), true
}

// wrongCaller returns the error for a submit from a goroutine that is not the program's.
func (g *goroutines) wrongCaller() error {
	who := "another goroutine"
	if running, ok := g.caller(); ok {
		who = "inside the " + running.task.String()
	}
	return fmt.Errorf("the queue is used at %s from %s; only the goroutine that runs the program may submit tasks, make or free buffers, or call Barrier, Flush, Stopping or Notify", usersCall(), who)
}

// checkWait returns an error if a task is about to wait for a fence that comes after it,
// at the given position. The fence may in turn be waiting for the task.
func (g *goroutines) checkWait(fence int) error {
	if callsite.Goroutine() == g.program {
		return nil
	}
	if running, ok := g.caller(); ok && running.position < fence {
		return fmt.Errorf("%s waits at %s for a fence that was submitted after it; give the task an accessor instead", running.task, usersCall())
	}
	return nil
}

const module = "github.com/celerity-go/celerity/"

// runtimePackages are those that lie between a user's call and the stream.
var runtimePackages = []string{"celerity.", "buffer.", "npy.", "checkpoint.", "internal/run/submit.", "internal/files/bufferio."}

// usersCall returns the file and line of the innermost call into the runtime.
func usersCall() string {
	var stack [32]uintptr
	frames := runtime.CallersFrames(stack[:runtime.Callers(2, stack[:])])
	for {
		f, more := frames.Next()
		if !more || !slices.ContainsFunc(runtimePackages, func(p string) bool { return strings.HasPrefix(f.Function, module+p) }) {
			return fmt.Sprintf("%s:%d", path.Base(f.File), f.Line)
		}
	}
}
