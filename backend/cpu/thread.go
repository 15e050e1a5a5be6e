package cpu

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/celerity-go/celerity/internal/base/bell"
	"github.com/celerity-go/celerity/internal/base/clock"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/launch"
)

const (
	// spinTime is how long a thread with a core of its own stays awake without
	// work. It spans the gap between two steps of a time loop.
	spinTime = 2 * sliceTime
	// yieldTime is how often it offers that core to the program's goroutines.
	yieldTime = 10 * time.Microsecond
)

func now() time.Duration { return clock.Now() }

// A thread runs slices of the jobs that it has been given.
type thread struct {
	backend *backend
	index   int
	queue   queue[*job]
	bound   map[*launch.Kernel]unsafe.Pointer // its own value of each kernel that runs as Go
	item    [3]int                            // the current item of such a kernel

	// The executor reaches a worker through these. An inbox each, rather than
	// one shared queue, keeps a hundred workers from meeting at one lock.
	mu     sync.Mutex
	inbox  []*job
	mail   atomic.Bool // inbox is not empty
	asleep atomic.Bool
	bell   bell.Bell
}

func newThread(b *backend, index int) *thread {
	return &thread{backend: b, index: index, bound: map[*launch.Kernel]unsafe.Pointer{}, bell: bell.New()}
}

func (t *thread) give(j *job) {
	t.mu.Lock()
	t.inbox = append(t.inbox, j)
	t.mail.Store(true)
	t.mu.Unlock()
	if t.asleep.Load() {
		t.bell.Ring()
	}
}

// work is the life of a worker.
func (t *thread) work() {
	for !t.backend.stopped.Load() {
		switch {
		case t.mail.Load():
			t.readMail()
		case t.queue.empty():
			t.await()
		default:
			if op := t.step(); op != nil {
				t.backend.report(op)
			}
		}
	}
}

func (t *thread) readMail() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, j := range t.inbox {
		t.queue.push(j, j.priority)
	}
	t.inbox = t.inbox[:0]
	t.mail.Store(false)
}

// await returns when there may be mail, or the backend is closing.
func (t *thread) await() {
	if t.backend.spins {
		for start := now(); now()-start < spinTime; runtime.Gosched() {
			for lap := now(); now()-lap < yieldTime; {
				if t.mail.Load() {
					return
				}
			}
		}
	}
	t.asleep.Store(true)
	if !t.mail.Load() {
		<-t.bell
	}
	t.asleep.Store(false)
}

// step runs one slice of the most urgent job that has one to give. It returns
// the job's op if that was the last slice to finish.
func (t *thread) step() (finished *device.Op) {
	for !t.queue.empty() {
		j := t.queue.first()
		ok, last := j.advance(t)
		if last {
			finished = j.op
		}
		if !ok || finished != nil {
			t.queue.pop()
			t.backend.release(j)
		}
		if ok {
			break
		}
	}
	return finished
}
