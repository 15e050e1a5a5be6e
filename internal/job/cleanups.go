package job

import (
	"container/list"
	"sync"
)

type cleanups struct {
	mu      sync.Mutex
	pending list.List // of func()
}

// Cleanup has f called before the run returns, unless cancel is called first.
// Any goroutine may call either.
func (r *Rank) Cleanup(f func()) (cancel func()) {
	c := &r.cleanups
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.pending.PushBack(f)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.pending.Remove(e)
	}
}

// run calls the pending functions, the latest first.
func (c *cleanups) run() {
	for {
		c.mu.Lock()
		e := c.pending.Back()
		if e == nil {
			c.mu.Unlock()
			return
		}
		f := c.pending.Remove(e).(func())
		c.mu.Unlock()
		f()
	}
}
