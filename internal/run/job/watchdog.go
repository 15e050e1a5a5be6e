package job

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"github.com/celerity-go/celerity/internal/run/executor"
)

// stallTime is how long a job may stand still before it says why, by default.
const stallTime = time.Minute

// A watchdog finds the rank that holds a job up.
//
// What a rank waits for does not tell: its peer may be waiting for a third. So
// each rank that is making progress, or only waiting for others, keeps sending
// a pulse to the next. One that is stopped or stuck falls silent, and only its
// neighbour warns of it, however large the job is. Rank 0 also speaks for
// itself, since all ranks may be stuck alike. An embedded rank that has
// nothing to do is not stuck, and others may wait for it as long as they like.
type watchdog struct {
	*liveRank
	limit, tick time.Duration

	// silence is how long no pulse has come from the previous rank. It counts ticks and
	// not the clock's time, or a rank that was itself stopped would wake up to blame its neighbour.
	silence  time.Duration
	reported bool // CELERITY_STALL has printed its report of the current stall
	warned   bool // the warning has been logged, which happens once in a run
}

// A finding is what the executor's goroutine has found at a tick.
type finding struct {
	executor.Status
	heard bool // a pulse has come from the previous rank
	idle  bool // the rank is embedded, and waits only for its host
}

// watchOver looks at the executor now and then, until the run ends.
func (r *liveRank) watchOver() {
	limit := cmp.Or(r.job.Stall, stallTime)
	w := watchdog{liveRank: r, limit: limit, tick: min(max(limit/10, time.Millisecond), time.Second)}
	ticker := time.NewTicker(w.tick)
	defer ticker.Stop()
	findings := make(chan finding, 1)
	look := func() { findings <- w.look() }
	for unanswered := 0; ; {
		select {
		case <-r.Context.Done():
			return
		case f := <-findings:
			unanswered = 0
			w.judge(f)
			if f.idle && r.Topology.Ranks() == 1 && !r.stream.Ending() { // there is nothing to watch
				ticker.Stop()
				select {
				case <-r.Roused:
				case <-r.Context.Done():
				}
				ticker.Reset(w.tick)
			}
		case <-ticker.C:
			w.silence += w.tick
			unanswered++
			if unanswered == 1 {
				r.inbox.Visit(look)
			} else { // counting ticks leaves out the time for which the process was stopped
				w.judge(finding{Status: executor.Status{Stalled: time.Duration(unanswered) * w.tick, OwnWork: true, Awaited: "a kernel to finish"}})
			}
		}
	}
}

// look exchanges pulses and sees what the executor is doing. It runs on the executor's goroutine.
func (w *watchdog) look() finding {
	f := finding{Status: w.executor.Status(w.tick)}
	f.idle = w.job.embedded && f.Stalled > 0 && !f.OwnWork && !f.Peers
	if w.Topology.Ranks() == 1 {
		return f
	}
	blameless := f.Stalled < w.tick || f.idle || f.Peers && !f.OwnWork
	heard, err := w.net.Pulse(blameless || w.Number == 0 && f.OwnWork)
	if err != nil {
		w.Fail(err)
	}
	f.heard = heard
	return f
}

func (w *watchdog) judge(f finding) {
	if f.heard {
		w.silence = 0
	}
	// The program's error is held back until its saves have finished. But they may be queued
	// behind work that ends only when the run fails. So a stall releases the error.
	if err := w.stream.Saves.HeldBack(); err != nil && f.Stalled >= w.limit && !f.Saving && (f.OwnWork || !f.Peers) {
		defer w.Fail(err)
	}
	if f.Stalled < w.limit || f.idle {
		w.reported = false
		return
	}
	if w.job.Stall > 0 && !w.reported {
		w.reported = true
		fmt.Fprintf(os.Stderr, "rank %d has waited %s for %s\n", w.Number, w.limit, f.Awaited)
	}
	ranks := w.Topology.Ranks()
	switch {
	case w.warned:
	case w.Number == 0 && f.OwnWork:
		w.warn(f, "the job is waiting for rank 0, which is stuck or slow")
	case f.Peers && ranks > 1 && w.silence > w.limit*3/4:
		w.warn(f, fmt.Sprintf("the job is waiting for rank %d, which is stopped, stuck or slow", (w.Number+ranks-1)%ranks))
	case w.Number == 0 && f.Peers && f.Stalled > 5*w.limit && !w.job.embedded:
		w.warn(f, "rank 0 is waiting, and every rank is at work or waiting too")
	}
}

func (w *watchdog) warn(f finding, message string) {
	w.warned = true
	w.Log.Warn(fmt.Sprintf("no progress for %s: %s", f.Stalled.Truncate(w.tick), message), "awaited", f.Awaited)
}
