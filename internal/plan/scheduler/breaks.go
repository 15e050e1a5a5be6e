package scheduler

const (
	// Breaks that lie further apart than this many tasks cost little, and their
	// period would not fit in the log.
	maxGap = 300
	// The horizons and the generators' state come round within so many gaps, or never.
	gapsToWait = 24
	// After a wait, the next begins this many times as long later at the earliest.
	waitSpacing = 16
)

// A breakDetector notices that replays end at regular intervals, as they do in a loop
// with an output every so often. The steps between two outputs repeat, and
// replaying those would hide the longer period that includes the output. So
// for a while only periods that span whole intervals are accepted.
type breakDetector struct {
	broke, gap int // the count of tasks when the latest replay ended, and since the one before
	until      int // the count at which the wait ends
	notBefore  int // the count before which no further wait begins
}

// noteBreak is told the count of tasks at the end of a replay.
func (r *breakDetector) noteBreak(tasks int) {
	gap := tasks - r.broke
	r.until = 0
	if gap == r.gap && gap <= maxGap && tasks >= r.notBefore {
		r.until, r.notBefore = tasks+gapsToWait*gap, tasks+waitSpacing*gapsToWait*gap
	}
	r.broke, r.gap = tasks, gap
}

// accepts reports whether a period of some tasks may be replayed, at a count of tasks.
func (r *breakDetector) accepts(period, tasks int) bool { return tasks >= r.until || period%r.gap == 0 }
