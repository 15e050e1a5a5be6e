package submit

import (
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/mapping"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/plan/decompose"
	"github.com/celerity-go/celerity/internal/plan/scheduler"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/taskgraph"
)

// windowTasks is the most tasks that the window holds.
const windowTasks = 512

// The window is where all that changes the messages between ranks is decided, before a
// task goes down. Today that is a kernel's split: the kernel that fills a buffer comes
// before the stencil that shows whether slabs, pencils or cubes are best for it.
//
// The window opens at a task about which something is undecided, and then holds that
// task and all that follow. While it is not open, tasks pass straight through.
//
// Every rank must decide from the same tasks, so only the stream closes the window: with
// any task but a kernel or the making or freeing of a buffer, once the chooser has seen enough, or with one vote
// more than may overtake. Neither the clock nor Flush does, which ranks need not call alike.
// Only where one rank is embedded, and so may get no more tasks for long, do Flush and Notify.
type window struct {
	rank      *Rank
	runner    Runner
	splitter  *splitter
	templates *templates
	impatient bool // Flush and Notify close the window

	undecided []decompose.Task    // still with their plain splits; empty unless the window is open
	held      []scheduler.Request // in the order of the stream
	tasks     int                 // how many of the held requests are tasks
	votes     int                 // how many votes have overtaken them
	enough    bool                // the next task closes the window
}

// postpone opens the window for a task that is about to be added. The task must
// share its Accesses with no other.
func (w *window) postpone(t decompose.Task, last bool) {
	w.undecided, w.enough = append(w.undecided, t), last
}

func (w *window) isOpen() bool { return len(w.undecided) > 0 }

// add takes the next request of the stream.
func (w *window) add(r scheduler.Request) {
	if !w.isOpen() {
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
		return r.Vote != nil || w.impatient
	}
	switch t := r.Task; t.Kind {
	case taskgraph.Free:
		if t.Buffer.Contents == storage.Given { // the program may come to wait for that memory: see backlog
			return true
		}
	case taskgraph.Kernel, taskgraph.Create:
	default:
		return true
	}
	return w.enough || w.tasks+1 == windowTasks
}

// close makes the decisions that are open, and then lets the held requests go down.
func (w *window) close() {
	if !w.isOpen() {
		return
	}
	_, moves := w.splitter.chooser.Settle()
	for _, t := range w.undecided {
		w.splitter.assign(t.Task, w.splitter.chooser.Split(t))
		if t.Split != t.Plain {
			t.ResolveRegions() // only a task with built-in mappers gets another split
		}
	}
	held := w.held
	w.undecided, w.held, w.tasks, w.votes = nil, nil, 0, 0
	for _, r := range held {
		w.pass(r)
	}
	w.move(moves)
}

// review has the chooser look back at the tasks that have gone down, while the window is shut.
func (w *window) review() {
	changed, moves := w.splitter.chooser.Settle()
	if changed {
		w.templates.forget()
	}
	w.move(moves)
}

// move gives buffers over to new owners, by writes that leave their values as they are.
func (w *window) move(moves []decompose.Move) {
	for _, m := range moves {
		t := &task.Task{
			Kind: taskgraph.Collective, Site: m.Buffer.Site, Title: "the move of the buffer made", Split: &m.Split,
			Accesses: []task.Access{{Buffer: m.Buffer, Mapper: mapping.OneToOne, Mode: access.Write}},
		}
		t.ResolveRegions()
		w.pass(scheduler.Request{Task: t})
	}
}

func (w *window) pass(r scheduler.Request) {
	if !w.rank.Failed() {
		w.runner.Take(r)
	}
}
