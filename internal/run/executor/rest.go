package executor

import "time"

// An embedded rank may wait for hours: for its own program, or for a rank whose program
// waits for a request. MPI must be polled meanwhile, so from restAfter on the executor
// rests between polls for a small fraction of the time that it has waited.
const (
	restAfter = 200 * time.Millisecond
	// A rest delays the awaited messages by 1/restsInAWait of the wait, up to longestRest.
	restsInAWait = 64
	longestRest  = 100 * time.Millisecond
	// MPI may move only this much of a message in one poll, so large ones shorten the rests.
	bytesPerPoll = 64 << 10
	// With no message awaited, a poll can only bring word of a failure. That must be
	// answered well within the 3 s after which the job is aborted.
	longestIdleRest = 250 * time.Millisecond
)

// rest sleeps until the next poll of a long wait, or until there is mail. It reports false,
// and does nothing, if the waiter's own pauses are long enough.
func (e *Executor) rest(waited time.Duration, netBusy bool) bool {
	if waited < restAfter || !e.waiter.netPolled {
		return false
	}
	pause := min(max(waited/8, failurePollTime), longestIdleRest)
	if netBusy {
		pause = min((waited-restAfter)/restsInAWait/time.Duration(1+e.bytesUnderWay()/bytesPerPoll), longestRest)
	}
	if pause < time.Millisecond { // Go's timers are no finer
		return false
	}
	e.waiter.sleepFor(pause)
	return true
}

// bytesUnderWay returns the size of the transfers that wait for nothing on this rank.
func (e *Executor) bytesUnderWay() (bytes int) {
	for id := e.nodes.oldest; id <= e.nodes.newest; id++ {
		if n := e.nodes.get(id); n != nil && n.blockers == 0 {
			bytes += n.Bytes
		}
	}
	return bytes
}
