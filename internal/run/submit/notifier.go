package submit

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/celerity-go/celerity/internal/base/fifo"
	"github.com/celerity-go/celerity/internal/plan/task"
)

// A notifier calls the functions given to Notify, in order. It has a goroutine of its
// own while there are some: on the executor's, one that waits for a fence, or for a
// terminal, would stop the rank. Any goroutine may call its methods.
type notifier struct {
	rank       *Rank
	goroutines *goroutines

	mu      sync.Mutex
	due     fifo.Queue[func()]
	idle    chan struct{} // closed when the goroutine ends; nil while there is none
	overdue bool          // the program has stopped waiting for that goroutine
	err     error
}

// notifyPatience is how long a barrier, or the end of the run, waits for the notifier.
const notifyPatience = 5 * time.Second

// add has f called soon.
func (n *notifier) add(f func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.due.Push(f)
	if n.idle == nil {
		n.idle = make(chan struct{})
		go n.callAll()
	}
}

func (n *notifier) callAll() {
	n.goroutines.begin(runningTask{})
	defer n.goroutines.end()
	err := errors.New("its goroutine exited")
	defer func() {
		if err == nil {
			return
		}
		n.mu.Lock()
		defer n.mu.Unlock()
		n.err = fmt.Errorf("the function given to Notify: %w", err)
		n.rank.Fail(n.err)
		close(n.idle)
	}()
	err = task.Guard(func() error {
		for f, ok := n.next(); ok; f, ok = n.next() {
			if !n.rank.Failed() {
				f()
			}
		}
		return nil
	})
}

// next returns the next function that is due. If there is none, the goroutine must end.
func (n *notifier) next() (f func(), ok bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.due.Len() > 0 {
		return n.due.Pop(), true
	}
	close(n.idle)
	n.idle, n.overdue = nil, false
	return nil, false
}

// wait waits for the functions that are due, and returns the error of one that has panicked.
func (n *notifier) wait() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	idle := n.idle
	if idle == nil || n.overdue {
		return n.err
	}
	n.mu.Unlock()
	ended := false
	select {
	case <-idle:
		ended = true
	case <-time.After(notifyPatience):
		n.rank.Log.Warn("a function given to Notify blocks, which it must not, so the run goes on without it")
	}
	n.mu.Lock()
	n.overdue = !ended && n.idle == idle
	return n.err
}
