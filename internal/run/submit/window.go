package submit

import (
	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/plan/scheduler"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/taskgraph"
)

// windowTasks is the count of tasks at which the window closes.
const windowTasks = 64

// The window is where all that changes the messages between ranks is decided, before a
// task goes down. Today that is a kernel's split: the kernel that fills a buffer comes
// before the stencil that shows whether rows or tiles are better for it.
//
// The window opens at a task about which something is undecided, and then holds that
// task and all that follow. While it is not open, tasks pass straight through.
//
// Every rank must decide from the same tasks, so only the stream closes the window: with
// any task but a kernel or a new buffer, with windowTasks tasks, or with one vote more
// than may overtake. Neither the clock nor Flush does, which ranks need not call alike.
type window struct {
	rank     *Rank
	runner   Runner
	splitter *splitter

	undecided []undecided         // empty unless the window is open
	held      []scheduler.Request // in the order of the stream
	tasks     int                 // how many of the held requests are tasks
	votes     int                 // how many votes have overtaken them
}

// An undecided is a kernel that has only a provisional split, and what it asked for.
type undecided struct {
	task    *task.Task
	request split.Request
}

// postpone opens the window for a kernel that is about to be added. The kernel must
// share its Accesses with no other task.
func (w *window) postpone(t *task.Task, request split.Request) {
	w.undecided = append(w.undecided, undecided{t, request})
}

// add takes the next request of the stream.
func (w *window) add(r scheduler.Request) {
	if len(w.undecided) == 0 {
		w.pass(r)
		return
	}
	switch {
	case r.Vote != nil && w.votes < scheduler.EarlyVotes: // the program will wait for it
		w.votes++
		r.Vote.Early = true
		w.pass(r)
	case w.closesAt(r):
		w.close()
		w.pass(r)
	default:
		w.held = append(w.held, r)
		if r.Task != nil {
			w.tasks++
		}
	}
}

func (w *window) closesAt(r scheduler.Request) bool {
	if r.Task == nil {
		return r.Vote != nil
	}
	return w.tasks+1 == windowTasks || r.Task.Kind != taskgraph.Kernel && r.Task.Kind != taskgraph.Create
}

// close makes the decisions that are open, and then lets the held requests go down.
func (w *window) close() {
	if len(w.undecided) == 0 {
		return
	}
	w.splitter.chooser.Settle()
	for _, u := range w.undecided {
		w.splitter.choose(u.task, u.request)
		u.task.ResolveRegions()
	}
	held := w.held
	w.undecided, w.held, w.tasks, w.votes = nil, nil, 0, 0
	for _, r := range held {
		w.pass(r)
	}
}

func (w *window) pass(r scheduler.Request) {
	if !w.rank.Failed() {
		w.runner.Take(r)
	}
}
