package report

import (
	"testing"
	"time"

	"github.com/celerity-go/celerity/internal/run/trace"
)

const (
	µs = time.Microsecond
	ms = time.Millisecond
)

// A stencil is a modelled run, whose losses can be worked out by hand. In each
// step every rank computes and then sends to the next rank of a ring, whose next
// step needs the message.
type stencil struct {
	ranks, steps int
	compute      func(rank, step int) time.Duration
	link         time.Duration // that a message takes
	launch       time.Duration // between a kernel's being ready and its start
	// overlap computes the part that is sent first, in no time, and the rest after it.
	overlap bool
	// planning is how long the scheduler takes over a step, and submitting how long
	// the program does before that.
	planning, submitting time.Duration
	late                 time.Duration // that rank 0 starts
	kernel, buffer       string
}

func evenly(d time.Duration) func(int, int) time.Duration {
	return func(int, int) time.Duration { return d }
}

func (s stencil) trace() *trace.Trace {
	t := &trace.Trace{Program: "model", Backend: "cpu", Ranks: make([]trace.Rank, s.ranks)}
	if s.kernel == "" {
		s.kernel, s.buffer = "step", "field"
	}
	kernel := &trace.Label{Kind: trace.Launch, Name: s.kernel, Site: "model.go:1", Lane: "kernels"}
	send := &trace.Label{Kind: trace.Send, Name: s.buffer, Site: "model.go:1"}
	receive := &trace.Label{Kind: trace.Receive, Name: s.buffer, Site: "model.go:1"}
	schedule := &trace.Label{Kind: trace.Schedule}
	add := func(rank int, e trace.Event) trace.Event {
		r := &t.Ranks[rank]
		e.ID, r.Devices = len(r.Events)+1, 1
		r.Events = append(r.Events, e)
		return e
	}
	computed, received, sent := make([]trace.Event, s.ranks), make([]trace.Event, s.ranks), make([]trace.Event, s.ranks)
	computed[0].Ended = s.late
	for step := range s.steps {
		arrived := time.Duration(step+1) * (s.submitting + s.planning)
		for rank := range s.ranks {
			add(rank, trace.Event{Label: schedule, Began: arrived - s.planning, Ended: arrived, Size: 1})
			after := computed[rank]
			if received[rank].Ended > after.Ended {
				after = received[rank]
			}
			began := max(after.Ended, arrived) + s.launch
			k := trace.Event{Label: kernel, After: after.ID, Arrived: arrived, Began: began, Ended: began, Size: 1000}
			var produced trace.Event
			if s.overlap {
				produced = add(rank, k)
			}
			k.Ended += s.compute(rank, step)
			computed[rank] = add(rank, k)
			if !s.overlap {
				produced = computed[rank]
			}
			if s.ranks > 1 {
				sent[rank] = add(rank, trace.Event{
					Label: send, After: produced.ID, Arrived: arrived, Began: produced.Ended, Ended: produced.Ended + 100,
					Size: 4000, Peer: (rank + 1) % s.ranks, Sequence: step,
				})
			}
		}
		for rank := 0; rank < s.ranks && s.ranks > 1; rank++ {
			from := (rank + s.ranks - 1) % s.ranks
			received[rank] = add(rank, trace.Event{
				Label: receive, Arrived: arrived, Began: arrived, Ended: sent[from].Began + s.link, Size: 4000, Peer: from, Sequence: step,
			})
		}
	}
	return t
}

func analyse(t testing.TB, tr *trace.Trace) *Report {
	t.Helper()
	r, err := New(tr)
	if err != nil {
		t.Fatal(err)
	}
	return r
}
