// Package report explains a trace: where the time went, and what to try next.
//
// It rests on the critical path, the chain of events in which each was the last
// that the next waited for. A worker that ran kernels for less time than the path
// did lost the difference to imbalance. The rest of its idle time is shared out as
// the path's waits are. Blaming each idle moment on what others did just then was
// rejected: ranks that take turns to wait for a slow link would look unbalanced.
package report

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/celerity-go/celerity/internal/run/trace"
)

// A Report is the analysis of a trace.
type Report struct {
	*index
	tasks *taskIndex
	// windows is the time that is analysed: from the first kernel to the last, less
	// the stretch in which events were dropped.
	windows      []span
	Analysed     time.Duration
	setup, after time.Duration // before the first kernel, and after the last
	legs         []leg
	tiled        time.Duration // for which the average worker ran kernels tile by tile

	Time     Breakdown   // of the average worker
	byWorker []Breakdown // as index.workers
	// waits is the path's time outside kernels while its rank ran none, and brief
	// is the part of that which came in short pieces.
	waits, brief Breakdown

	Path      []Stage  // longest first
	Kernels   []Kernel // longest first
	Traffic   Traffic
	Exchanges []*Exchange // most bytes first
	Findings  []Finding   // weightiest first
}

// A Breakdown is a time for each cause.
type Breakdown [causes]time.Duration

// A Stage is all the time that the critical path spends in one kind of thing.
type Stage struct {
	Cause      Cause
	What, Site string
	Time       time.Duration
}

// Traffic sums up the messages. A rank's part in a vendor's collective counts as one.
type Traffic struct {
	Messages, Bytes int
	// InFlight is how long some message was on its way to a rank, summed over the
	// ranks, and Hidden is for how much of that the rank ran kernels.
	InFlight, Hidden time.Duration
}

// New analyses a trace.
func New(t *trace.Trace) (*Report, error) {
	r := &Report{index: newIndex(t), tasks: newTaskIndex(t)}
	if err := r.findPath(); err != nil {
		return nil, err
	}
	r.shareOut()
	r.sumPath()
	r.sumKernels()
	r.sumTraffic()
	r.sumExchanges()
	r.advise()
	return r, nil
}

// Share returns a time as a part of all that is analysed.
func (r *Report) Share(d time.Duration) float64 { return float64(d) / float64(r.Analysed) }

func (r *Report) findPath() error {
	counts := trace.Kind.IsKernel
	if !slices.ContainsFunc(r.workers, func(w *worker) bool { return len(w.kernels) > 0 }) {
		counts = func(k trace.Kind) bool { return k == trace.Host }
	}
	windows := []span{{math.MinInt64, math.MaxInt64}}
	if dropped, from, to := r.Gap(); dropped > 0 {
		windows = []span{{math.MinInt64, from}, {to, math.MaxInt64}}
	}
	var end time.Duration
	for _, window := range windows {
		first, last := window.to, trace.Ref{}
		for rank := range r.ranks {
			for _, e := range r.ranks[rank].byEnd {
				end = max(end, e.Ended)
				inWindow := e.Began >= window.from && e.Ended <= window.to
				if !counts(e.Kind) || !inWindow {
					continue
				}
				first = min(first, e.Began)
				if last.Event == nil || e.Ended > last.Ended {
					last = trace.Ref{Rank: rank, Event: e}
				}
			}
		}
		if last.Event != nil && first < last.Ended {
			r.windows, r.Analysed = append(r.windows, span{first, last.Ended}), r.Analysed+last.Ended-first
			r.legs = append(r.legs, r.criticalPath(first, last)...)
		}
	}
	if r.Analysed == 0 && r.Failure != "" {
		return errors.New("the run failed before a kernel or host task had finished: " + printable(r.Failure))
	} else if r.Analysed == 0 {
		return errors.New("the trace holds no kernel or host task, so there is nothing to explain")
	}
	r.setup, r.after = max(r.windows[0].from, 0), end-r.windows[len(r.windows)-1].to
	return nil
}

// A wait is brief if it is about as long as the runtime itself takes over a step.
// The program and the scheduler work in batches of tasks.
var briefWait = Breakdown{
	Communication: 100 * time.Microsecond, Copies: 100 * time.Microsecond,
	Scheduler: math.MaxInt64, Program: time.Millisecond, Executor: time.Millisecond,
}

func (r *Report) shareOut() {
	var waited time.Duration
	byMessage := map[trace.Label][]time.Duration{}
	for _, l := range r.legs {
		if l.cause == Kernels {
			continue
		}
		exposed := l.length() - r.inKernels(l.Rank, l.span)
		r.waits[l.cause], waited = r.waits[l.cause]+exposed, waited+exposed
		if l.cause == Communication {
			byMessage[*l.Label] = append(byMessage[*l.Label], exposed)
		} else if exposed < briefWait[l.cause] {
			r.brief[l.cause] += exposed
		}
	}
	// A slow link delays every message. One that is late among its like has met a
	// rank that was not polling.
	for _, waits := range byMessage {
		slices.Sort(waits)
		if waits[len(waits)/2] < briefWait[Communication] {
			for _, d := range waits {
				r.brief[Communication] += d
			}
		}
	}
	for _, w := range r.workers {
		var b Breakdown
		b[Kernels] = w.busy.in(r.windows...)
		b[Imbalance] = max(r.Analysed-waited-b[Kernels], 0)
		for c := range causes {
			b[c] += scale(r.Analysed-b[Kernels]-b[Imbalance], r.waits[c], waited)
			r.Time[c] += b[c]
		}
		r.byWorker = append(r.byWorker, b)
	}
	for c := range causes {
		r.Time[c] /= time.Duration(len(r.workers))
	}
}

// scale returns d × part / whole, or 0.
func scale(d, part, whole time.Duration) time.Duration {
	if whole == 0 {
		return 0
	}
	return time.Duration(float64(d) * float64(part) / float64(whole))
}

func (r *Report) sumPath() {
	times := map[Stage]time.Duration{}
	for _, l := range r.legs {
		s := Stage{Cause: l.cause, What: l.Title(), Site: l.Site}
		switch l.cause {
		case Communication:
			s.What = cmp.Or(l.Note, "messages") + " of " + l.Name
		case Scheduler, Executor:
			s.What, s.Site = l.cause.String(), ""
		case Program:
			s.What = l.cause.String()
		}
		times[s] += l.length()
	}
	for s, d := range times {
		s.Time = d
		r.Path = append(r.Path, s)
	}
	slices.SortFunc(r.Path, func(a, b Stage) int {
		return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.What, b.What), cmp.Compare(a.Site, b.Site))
	})
}

func (r *Report) sumTraffic() {
	flights := make([][]span, len(r.ranks))
	add := func(e trace.Ref, flight span) {
		for _, window := range r.windows {
			flights[e.Rank] = append(flights[e.Rank], flight.within(window))
			if window.from <= e.Ended && e.Ended <= window.to {
				r.Traffic.Messages++
				r.Traffic.Bytes += e.Size
			}
		}
	}
	for _, m := range r.messages { // one is under way once both its ends are posted
		add(m.Receive, span{max(m.Send.Began, m.Receive.Began), m.Receive.Ended})
	}
	for rank := range r.ranks {
		for _, e := range r.ranks[rank].byEnd {
			if e.Kind == trace.Vendor {
				add(trace.Ref{Rank: rank, Event: e}, spanOf(e))
			}
		}
	}
	for rank, spans := range flights {
		for _, s := range union(spans).spans {
			r.Traffic.InFlight += s.length()
			r.Traffic.Hidden += r.inKernels(rank, s)
		}
	}
}
