package report

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/run/trace"
)

// An index finds the events of a trace by what they did and when.
type index struct {
	*trace.Trace
	ranks    []rankIndex
	workers  []*worker
	messages []trace.Message
	otherEnd map[*trace.Event]trace.Ref
	unknown  []trace.Kind      // of each event whose kind this release lacks
	barriers map[int]trace.Ref // by sequence: that of the rank which came last
}

type rankIndex struct {
	byID       map[int]*trace.Event
	byEnd      []*trace.Event         // the instructions
	allocs     []*trace.Event         // and frees, by end: the executor issues nothing meanwhile
	sends      map[int][]*trace.Event // by peer, and then by end
	scheduling cover
	workers    []*worker
}

// A worker runs kernels: a GPU, or the threads of a rank, which its CPU devices share.
type worker struct {
	name    string
	rank    int
	kernels []*trace.Event // by beginning
	byEnd   []*trace.Event // all that occupies it
	busy    cover          // with kernels
}

func onCPU(t *trace.Trace) bool { return !device.IsGPU(t.Backend) }

func newIndex(t *trace.Trace) *index {
	x := &index{Trace: t, ranks: make([]rankIndex, len(t.Ranks)), messages: t.Messages(), otherEnd: map[*trace.Event]trace.Ref{}, barriers: map[int]trace.Ref{}}
	for _, m := range x.messages {
		x.otherEnd[m.Send.Event], x.otherEnd[m.Receive.Event] = m.Receive, m.Send
	}
	for rank := range t.Ranks {
		if !t.Ranks[rank].Missing || len(t.Ranks[rank].Events) > 0 {
			x.add(rank)
		}
	}
	return x
}

func (x *index) add(rank int) {
	r, about := &x.ranks[rank], &x.Ranks[rank]
	r.workers = []*worker{{name: fmt.Sprintf("rank %d", rank), rank: rank}}
	if !onCPU(x.Trace) && about.Devices > 1 {
		r.workers = nil
		for d := range about.Devices {
			r.workers = append(r.workers, &worker{name: fmt.Sprintf("rank %d, device %d", rank, d), rank: rank})
		}
	}
	x.workers = append(x.workers, r.workers...)

	r.byID, r.sends = make(map[int]*trace.Event, len(about.Events)), map[int][]*trace.Event{}
	var scheduling []span
	for i := range about.Events {
		e := &about.Events[i]
		if !e.Kind.Known() {
			x.unknown = append(x.unknown, e.Kind)
		}
		if e.Kind == trace.Schedule {
			scheduling = append(scheduling, spanOf(e))
			continue
		}
		r.byEnd = append(r.byEnd, e)
		if other := r.byID[e.ID]; other == nil || other.Lane == trace.Tiles { // a launch ends with the items that its chain has left
			r.byID[e.ID] = e
		}
		if last, seen := x.barriers[e.Sequence]; e.Kind == trace.Barrier && (!seen || last.Ended < e.Ended) {
			x.barriers[e.Sequence] = trace.Ref{Rank: rank, Event: e}
		}
	}
	r.scheduling = union(scheduling)
	slices.SortFunc(r.byEnd, func(a, b *trace.Event) int { return cmp.Or(cmp.Compare(a.Ended, b.Ended), a.ID-b.ID) })
	for _, e := range r.byEnd {
		switch w := x.workerOf(trace.Ref{Rank: rank, Event: e}); {
		case w != nil:
			w.byEnd = append(w.byEnd, e)
			if e.Kind.IsKernel() {
				w.kernels = append(w.kernels, e)
			}
		case e.Kind == trace.Send:
			r.sends[e.Peer] = append(r.sends[e.Peer], e)
		case e.Kind == trace.Alloc || e.Kind == trace.Free:
			r.allocs = append(r.allocs, e)
		}
	}
	for _, w := range r.workers {
		slices.SortStableFunc(w.kernels, func(a, b *trace.Event) int { return cmp.Compare(a.Began, b.Began) })
		busy := make([]span, len(w.kernels))
		for i, e := range w.kernels {
			busy[i] = spanOf(e)
		}
		w.busy = union(busy)
	}
}

func spanOf(e *trace.Event) span { return span{e.Began, e.Ended} }

// workerOf returns the worker that an event occupies, if any.
func (x *index) workerOf(e trace.Ref) *worker {
	switch workers := x.ranks[e.Rank].workers; {
	case !e.Kind.OnStream():
		return nil
	case onCPU(x.Trace):
		return workers[0]
	case e.Device >= 0:
		return workers[e.Device]
	}
	return nil
}

// inKernels returns how long a rank's workers ran kernels during a span, on average.
func (x *index) inKernels(rank int, s span) (mean time.Duration) {
	workers := x.ranks[rank].workers
	for _, w := range workers {
		mean += w.busy.in(s)
	}
	return mean / time.Duration(len(workers))
}

// lastEnded returns the event other than but that ended last, at t or before.
func lastEnded(byEnd []*trace.Event, t time.Duration, but *trace.Event) *trace.Event {
	i := sort.Search(len(byEnd), func(i int) bool { return byEnd[i].Ended > t }) - 1
	if i >= 0 && byEnd[i] == but {
		i--
	}
	if i < 0 {
		return nil
	}
	return byEnd[i]
}

// running returns the kernel that began last before t, if it had not ended by then.
func (w *worker) running(t time.Duration) *trace.Event {
	i := sort.Search(len(w.kernels), func(i int) bool { return w.kernels[i].Began >= t }) - 1
	if i < 0 || w.kernels[i].Ended <= t {
		return nil
	}
	return w.kernels[i]
}
