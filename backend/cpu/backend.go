// This file and job.go are the heart of the backend.
//
// Every copy, fill and launch becomes a job: a range of items, cut into one
// part for each thread that it is worth. A thread works through its own part in
// slices of at most about 150 µs, and then helps with the others' parts. So a thread
// meets the same memory from launch to launch, yet nobody waits for a slow one.
// Between slices it turns to more urgent jobs.
//
// Thread 0 is the executor, which runs one slice each time it polls and drives
// the network in between. An op that is worth one thread and fits into one slice
// does not even become a job. A separate pool of workers was rejected: an MPI rank often has one core,
// and handing work to another goroutine costs more than a small kernel does.

package cpu

import (
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/celerity-go/celerity/internal/base/clock"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/launch"
)

type backend struct {
	info       device.Info
	vectorised bool
	timed      bool
	wake       func()
	threads    []*thread
	// spins is set if every thread has a core to itself, so that one which waits
	// briefly may as well stay awake.
	spins bool
	// share is the least work that is worth a thread, and briefTime the most that needs no job.
	share, briefTime time.Duration
	sliceTime        time.Duration

	// These belong to the executor.
	memory    allocator
	kernels   map[*launch.Kernel]*kernel
	latest    *kernel // of those, to save looking it up
	brief     queue[*device.Op]
	inFlight  int           // jobs that Poll has not returned
	idleSince time.Duration // when thread 0 ran out of slices; 0 while it has some

	running sync.WaitGroup // workers and calls
	stopped atomic.Bool
	failure atomic.Pointer[device.OpError]
	news    atomic.Bool // finished is not empty

	mu       sync.Mutex
	finished []*device.Op
	unused   []*job
	jobs     []*job // all that were ever made
}

func init() {
	device.Register("cpu", device.Provider{Open: func(c device.Config) (device.Backend, error) { return start(c, true) }})
	device.Register("go", device.Provider{Open: func(c device.Config) (device.Backend, error) { return start(c, false) }})
}

// start opens a backend. With vectorised set it runs generated code for the
// kernels that have some.
func start(c device.Config, vectorised bool) (device.Backend, error) {
	if c.Devices < 0 || c.Threads < 0 {
		return nil, fmt.Errorf("cannot run on %d CPU devices with %d threads", c.Devices, c.Threads)
	}
	b := &backend{
		info:       device.Info{Name: "go", Devices: max(c.Devices, 1), HostAddressable: true, Threads: max(c.Threads, 1)},
		vectorised: vectorised,
		timed:      c.Timed,
		wake:       c.Wake,
		threads:    make([]*thread, max(c.Threads, 1)),
		kernels:    map[*launch.Kernel]*kernel{},
	}
	b.info.Cache = cacheShare(b.info.Threads * max(c.LocalRanks, 1))
	if vectorised {
		b.info.Name = "cpu"
	}
	if b.wake == nil {
		b.wake = func() {}
	}
	b.spins = c.Threads > 1 && c.Threads <= runtime.GOMAXPROCS(0) && c.Threads*c.LocalRanks <= machineCores()
	b.sliceTime = sliceTime
	if runtime.GOMAXPROCS(0) == 1 {
		b.sliceTime = sliceTimeAlone
	}
	b.share, b.briefTime = wakeTime, b.sliceTime
	if b.spins {
		b.share = shareTime
	}
	if len(b.threads) > 1 {
		b.briefTime = 2 * b.share
	}
	for i := range b.threads {
		b.threads[i] = newThread(b, i)
	}
	for _, t := range b.threads[1:] {
		b.running.Go(t.work)
	}
	return b, nil
}

func (b *backend) Info() device.Info { return b.info }

func (b *backend) Alloc(m device.Memory, bytes int) (unsafe.Pointer, error) {
	if m < 0 || m.Device() >= b.info.Devices {
		return nil, fmt.Errorf("there is no device %d", m.Device())
	}
	p, err := b.memory.alloc(bytes)
	switch {
	case err == nil:
		return p, nil
	case m.Device() < 0:
		return nil, fmt.Errorf("cannot allocate %d bytes on the host: %w", bytes, err)
	}
	return nil, fmt.Errorf("cannot allocate %d bytes on device %d: %w", bytes, m.Device(), err)
}

func (b *backend) Free(_ device.Memory, p unsafe.Pointer, bytes int) error {
	return b.memory.free(p, bytes)
}

func (b *backend) Submit(op *device.Op) error {
	if op.Kind == device.KindCall {
		b.running.Go(func() { b.call(op) })
		return nil
	}
	if b.isBrief(op) {
		b.brief.push(op, priorityOf(op))
		return nil
	}
	j := b.newJob()
	threads := j.plan(b, op)
	j.holders.Store(int32(threads))
	b.inFlight++
	for _, t := range b.threads[1:threads] {
		t.give(j)
	}
	b.threads[0].queue.push(j, j.priority)
	return nil
}

func (b *backend) call(op *device.Op) {
	returned := false
	defer b.catch(op, &returned)
	op.Began = clock.Now()
	err := op.Call(nil)
	op.Ended, returned = clock.Now(), true
	if err != nil {
		b.fail(op, err)
	} else {
		b.report(op)
	}
}

func (b *backend) Poll(done []*device.Op) ([]*device.Op, device.State, error) {
	executor, before := b.threads[0], len(done)
	// What others have finished goes back first: a message may be waiting for it.
	done = b.collect(done)
	switch {
	case len(done) > before || b.failure.Load() != nil:
	case !b.brief.empty() && (executor.queue.empty() || b.brief.priority() <= executor.queue.priority()):
		b.idleSince = 0
		if op := b.brief.pop(); b.runBrief(op) {
			done = append(done, op)
		}
	case !executor.queue.empty():
		b.idleSince = 0
		if op := executor.step(); op != nil {
			b.inFlight--
			done = append(done, op)
		}
	}
	if err := b.failure.Load(); err != nil {
		return done, device.Quiet, err
	}
	if !b.brief.empty() || !executor.queue.empty() || b.expectsNews() {
		return done, device.Working, nil
	}
	return done, device.Quiet, nil
}

// expectsNews reports whether workers are about to finish their last slices, so
// that the executor would lose more by falling asleep than by polling on.
func (b *backend) expectsNews() bool {
	if !b.spins || b.inFlight == 0 {
		return false
	}
	if b.idleSince == 0 {
		b.idleSince = now()
	}
	return now()-b.idleSince < spinTime
}

// report hands an op that finished on another goroutine to the executor.
func (b *backend) report(op *device.Op) {
	b.mu.Lock()
	b.finished = append(b.finished, op)
	b.news.Store(true)
	b.mu.Unlock()
	b.wake()
}

func (b *backend) collect(done []*device.Op) []*device.Op {
	if !b.news.Load() {
		return done
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, op := range b.finished {
		if op.Kind != device.KindCall {
			b.inFlight--
		}
	}
	done = append(done, b.finished...)
	b.finished = b.finished[:0]
	b.news.Store(false)
	return done
}

func (b *backend) fail(op *device.Op, err error) {
	b.failure.CompareAndSwap(nil, &device.OpError{Op: op, Err: err})
	b.stopped.Store(true)
	b.wake()
}

func (b *backend) newJob() *job {
	b.mu.Lock()
	defer b.mu.Unlock()
	if last := len(b.unused) - 1; last >= 0 {
		j := b.unused[last]
		b.unused = b.unused[:last]
		return j
	}
	j := new(job)
	b.jobs = append(b.jobs, j)
	return j
}

// release says that a thread has dropped the job from its queue.
func (b *backend) release(j *job) {
	if j.holders.Add(-1) == 0 {
		b.mu.Lock()
		b.unused = append(b.unused, j)
		b.mu.Unlock()
	}
}

func (b *backend) Close() error {
	b.stopped.Store(true)
	for _, t := range b.threads[1:] {
		t.bell.Ring()
	}
	b.running.Wait()
	for _, j := range b.jobs {
		j.free()
		for i := range j.sweep.links {
			j.sweep.links[i].free()
		}
	}
	return b.memory.close()
}
