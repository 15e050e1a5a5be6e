package executor

import (
	"runtime"
	"time"

	"github.com/celerity-go/celerity/internal/base/clock"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/transport"
)

// How long an executor with nothing to do stays in each stage of waiting.
const (
	spinTime = 30 * time.Microsecond // it spins only if it has a core to itself
	// The executor spins for longer if it takes turns with the rank's other goroutines,
	// since only another process could use the core that it gives away.
	spinTimeInTurns = 200 * time.Microsecond
	yieldTime       = 20 * time.Millisecond
	// On a shared core, the executor naps after this many yields. Time would be the wrong
	// measure: a yield lasts for as long as another rank has work.
	yieldsShared = 200
	// Other goroutines that keep the core for longer than longTurn must wait for their next turn.
	longTurn = time.Millisecond
	// After yielding, the executor sleeps for napTime between polls.
	napTime = 50 * time.Microsecond
	// A sleeping executor wakes this often if its transport must be polled, to hear of
	// other ranks' failures.
	failurePollTime = 10 * time.Millisecond
)

// A waiter passes the time between polls: the longer nothing has happened, the
// more of its core it gives away.
type waiter struct {
	inbox *Inbox
	Config
	spinTime  time.Duration
	inTurns   bool          // the executor shares one thread with the rank's other goroutines, and yields to them
	nextTurn  time.Duration // the earliest time at which giveTurn yields again
	alone     bool          // the program and the scheduler cannot run while this goroutine does
	netPolled bool          // the transport cannot wake the executor, and must be polled
	since     time.Duration // when the current wait began, by package clock; 0 unless waiting
	// admitted and yielded are how long the wait had lasted when more work was last
	// admitted, and when letSchedule last yielded.
	admitted, yielded time.Duration
	yields            int // how often this wait has offered the core to other processes
	timer             *time.Timer
}

func newWaiter(inbox *Inbox, backend device.Info, net transport.Info, c Config) waiter {
	w := waiter{inbox: inbox, Config: c, spinTime: spinTime, alone: runtime.GOMAXPROCS(0) == 1, netPolled: !net.Wakes && net.Ranks > 1}
	w.inTurns = w.alone && backend.HostAddressable && net.AnyThread
	if w.inTurns {
		w.spinTime = spinTimeInTurns
	}
	return w
}

func (w *waiter) reset() { w.since, w.admitted, w.yielded, w.yields = 0, 0, 0, 0 }

// waited returns for how long nothing has happened. The first call after reset starts the wait.
func (w *waiter) waited() time.Duration {
	now := clock.Now()
	if w.since == 0 {
		w.since = now
	}
	return now - w.since
}

// stalled returns how long the current wait has lasted, or 0. Unlike waited, it starts none.
func (w *waiter) stalled() time.Duration {
	if w.since == 0 {
		return 0
	}
	return clock.Now() - w.since
}

// giveTurn lets the other goroutines run although the executor has work. One that
// keeps the core for long, such as a host task, must then wait as long itself.
func (w *waiter) giveTurn() {
	before := clock.Now()
	if before < w.nextTurn {
		return
	}
	runtime.Gosched()
	if after := clock.Now(); after-before > longTurn {
		w.nextTurn = after + (after - before)
	}
}

// letSchedule yields to the program and the scheduler, ever more rarely: what
// the executor awaits may depend on a task that is not scheduled yet.
func (w *waiter) letSchedule(waited time.Duration) {
	if w.inbox.hungry() && waited > 2*w.yielded {
		w.yielded = waited
		runtime.Gosched()
	}
}

func (w *waiter) spins(waited time.Duration) bool { return w.SpareCore && waited < w.spinTime }

// sleeps reports whether wait would block until there is mail.
func (w *waiter) sleeps(waited time.Duration, devicesBusy, netBusy bool) bool {
	return !devicesBusy && !(netBusy && w.netPolled) && (w.alone || !w.spins(waited))
}

func (w *waiter) wait(waited time.Duration, devicesBusy, netBusy bool) {
	switch {
	case w.sleeps(waited, devicesBusy, netBusy):
		w.sleep()
	case w.spins(waited):
		if w.inTurns {
			w.letSchedule(waited)
		}
	case waited < yieldTime && (w.SpareCore || w.yields < yieldsShared):
		if w.alone || !w.SpareCore {
			w.letSchedule(waited)
		}
		w.yields++
		yieldCore()
	default:
		nap(napTime)
	}
}

// sleep blocks until there is mail.
func (w *waiter) sleep() {
	if !w.netPolled {
		<-w.inbox.bell
		return
	}
	w.sleepFor(failurePollTime)
}

// sleepFor blocks until there is mail, or for the given time.
func (w *waiter) sleepFor(d time.Duration) {
	if w.timer == nil {
		w.timer = time.NewTimer(d)
	}
	w.timer.Reset(d)
	select {
	case <-w.inbox.bell:
	case <-w.timer.C:
	}
}
