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
	spinTime = 30 * time.Microsecond // only with a core to itself
	// If the rank's other goroutines take turns with it, only another process could use its core.
	spinTimeInTurns = 200 * time.Microsecond
	yieldTime       = 20 * time.Millisecond
	// On a shared core it yields at most this often. Time would be the wrong
	// measure: a yield lasts for as long as another rank has work.
	yieldsShared = 200
	longTurn     = time.Millisecond
	napTime      = 50 * time.Microsecond
	// A transport that must be polled still has to hear of other ranks' failures.
	failurePollTime = 10 * time.Millisecond
)

// A waiter passes the time between polls: the longer nothing has happened, the
// more of its core it gives away.
type waiter struct {
	inbox *Inbox
	Config
	spinTime  time.Duration
	inTurns   bool          // a switch to another goroutine is cheap
	nextTurn  time.Duration // the earliest time to give one
	alone     bool          // the program and the scheduler cannot run while this goroutine does
	netPolled bool
	since     time.Duration // by package clock; 0 unless waiting
	// How long it had waited when it last yielded, and when more work was last admitted.
	admitted, yielded time.Duration
	yields            int // of the core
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

// waited returns for how long nothing has happened.
func (w *waiter) waited() time.Duration {
	now := clock.Now()
	if w.since == 0 {
		w.since = now
	}
	return now - w.since
}

// stalled is waited for one who only looks, and starts no wait.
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
// is awaited may hang on a task that is not scheduled yet.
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
	if w.timer == nil {
		w.timer = time.NewTimer(failurePollTime)
	}
	w.timer.Reset(failurePollTime)
	select {
	case <-w.inbox.bell:
	case <-w.timer.C:
	}
}
