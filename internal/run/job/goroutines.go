package job

import (
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/base/callsite"
	"github.com/celerity-go/celerity/internal/base/checks"
	"github.com/celerity-go/celerity/internal/plan/task"
)

// Accepts reports whether a call of the queue may go on, and comes before that
// call touches anything. It fails the run if the caller is not the program's
// goroutine. A lock would not do: the order of the tasks would then depend on
// timing, and differ between the ranks.
func (r *Rank) Accepts() bool {
	if checks.Misuse && callsite.Goroutine() != r.goroutine {
		r.refuseStranger()
	}
	return !r.Failed()
}

func (r *Rank) refuseStranger() {
	who := "another goroutine"
	if t, ok := r.runningTask(); ok {
		who = "inside the " + t.name()
	}
	r.Fail(fmt.Errorf("the queue is used at %s from %s; only the goroutine that runs the program may submit tasks, make or free buffers, or call Barrier, Flush, Stopping or Notify", usersCall(), who))
}

// A runningTask is a host or library task whose Run has been called.
type runningTask struct {
	name     func() string
	position int
}

// runningTask returns the task that the calling goroutine runs, if there is one.
func (r *Rank) runningTask() (runningTask, bool) {
	t, ok := r.runningTasks.Load(callsite.Goroutine())
	if !ok || callsite.Goroutine() == 0 {
		return runningTask{}, false
	}
	return t.(runningTask), true
}

// track makes a host or library task known to runningTask while it runs.
func (r *Rank) track(t *task.Task) {
	call, running := t.Call, runningTask{t.String, r.submits}
	t.Call = func(bound unsafe.Pointer, chunk grid.Box, stream unsafe.Pointer) error {
		r.runningTasks.Store(callsite.Goroutine(), running)
		defer r.runningTasks.Delete(callsite.Goroutine())
		return call(bound, chunk, stream)
	}
}

// Position returns the place of the latest submit, for CheckWait.
func (r *Rank) Position() int { return r.submits }

// CheckWait fails the run if a task is about to wait for a fence that comes after
// it, at a position. The fence may in turn be waiting for the task.
func (r *Rank) CheckWait(fence int) {
	if callsite.Goroutine() == r.goroutine {
		return
	}
	if t, ok := r.runningTask(); ok && t.position < fence {
		r.Fail(fmt.Errorf("%s waits at %s for a fence that was submitted after it; give the task an accessor instead", t.name(), usersCall()))
	}
}

const module = "github.com/celerity-go/celerity/"

// runtimePackages are those that lie between a user's call and the rank.
var runtimePackages = []string{"celerity.", "buffer.", "npy.", "checkpoint.", "internal/run/job.", "internal/files/bufferio."}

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
