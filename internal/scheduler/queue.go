package scheduler

import (
	"context"
	"sync"
	"time"
)

// queueLength is how many requests the program may be ahead of the scheduler.
const queueLength = 128

// A Queue carries requests from one program to its scheduler, which takes all
// that are there at once.
type Queue struct {
	mu       sync.Mutex
	requests []Request
	filled   chan struct{}
	emptied  chan struct{}
}

// NewQueue returns an empty queue.
func NewQueue() *Queue {
	return &Queue{filled: make(chan struct{}, 1), emptied: make(chan struct{}, 1)}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Put appends a request, and waits if the queue is then full.
func (q *Queue) Put(ctx context.Context, r Request) {
	q.mu.Lock()
	q.requests = append(q.requests, r)
	length := len(q.requests)
	q.mu.Unlock()
	if length == 1 {
		signal(q.filled)
	}
	if length >= queueLength {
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
		taken := q.requests
		q.requests = spare[:0]
		q.mu.Unlock()
		if len(taken) >= queueLength {
			signal(q.emptied)
		}
		if spare = taken; len(taken) > 0 || expired {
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
