package scheduler

import (
	"context"
	"sync"
	"time"

	"github.com/celerity-go/celerity/internal/base/bell"
	"github.com/celerity-go/celerity/internal/transport/agreement"
)

// The program may be this many tasks ahead of the scheduler, and this many requests of any kind.
const (
	maxTasks    = agreement.Window
	maxRequests = 16 * maxTasks
)

// A Queue carries requests from one program to its scheduler, which takes all
// that are there at once.
type Queue struct {
	mu       sync.Mutex
	requests []Request
	tasks    int // how many of the requests are tasks
	filled   bell.Bell
	emptied  bell.Bell
}

// NewQueue returns an empty queue.
func NewQueue() *Queue {
	return &Queue{filled: bell.New(), emptied: bell.New()}
}

func (q *Queue) full() bool { return q.tasks >= maxTasks || len(q.requests) >= maxRequests }

// Put appends a request, and waits if the queue is then full.
func (q *Queue) Put(ctx context.Context, r Request) {
	q.mu.Lock()
	q.requests = append(q.requests, r)
	if r.Task != nil {
		q.tasks++
	}
	first, full := len(q.requests) == 1, q.full()
	q.mu.Unlock()
	if first {
		q.filled.Ring()
	}
	if full {
		select {
		case <-q.emptied:
		case <-ctx.Done():
		}
	}
}

// take waits for requests, and swaps them for spare. It returns none if
// patience is not 0 and runs out.
func (q *Queue) take(ctx context.Context, spare []Request, patience time.Duration) ([]Request, error) {
	clear(spare)
	var timeout <-chan time.Time
	for expired := false; ; {
		q.mu.Lock()
		taken, full := q.requests, q.full()
		q.requests, q.tasks = spare[:0], 0
		q.mu.Unlock()
		if full {
			q.emptied.Ring()
		}
		spare = taken
		if len(taken) > 0 || expired {
			return taken, context.Cause(ctx)
		}
		if patience > 0 && timeout == nil {
			timeout = time.After(patience)
		}
		select {
		case <-q.filled:
		case <-timeout:
			expired = true
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}
