// Package tracetest reads a trace's file as Perfetto does, and shares no code with
// package trace.
package tracetest

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"
)

// A Picture is what a viewer shows.
type Picture struct {
	Tracks []string // as "rank 0: scheduler"
	Arrows int
}

type event struct {
	Ph, Cat, Name, Bp string
	Pid, Tid, ID      int
	Ts, Dur           float64
	Args              struct{ Name string }
}

func (e *event) began() int64 { return int64(math.Round(1000 * e.Ts)) }
func (e *event) ended() int64 { return e.began() + int64(math.Round(1000*e.Dur)) }

// View fails the test where Perfetto would drop an event or an arrow. It takes
// the events in the order of time. Those of a thread must nest, a thread belongs to
// one process, and each end of an arrow binds to the innermost event open there.
func View(t testing.TB, file []byte) (p Picture) {
	t.Helper()
	var parsed struct{ TraceEvents []*event }
	if err := json.Unmarshal(file, &parsed); err != nil {
		t.Fatal(err)
	}
	events := parsed.TraceEvents
	processes, owners := map[int]string{}, map[int]int{}
	for _, e := range events {
		switch {
		case e.Ph == "M" && e.Name == "process_name":
			processes[e.Pid] = e.Args.Name
		case e.Ph == "M" && e.Name == "thread_name":
			if e.Pid == 0 || e.Tid == 0 || owners[e.Tid] != 0 {
				t.Fatalf("thread %d is 0, or named twice", e.Tid)
			}
			owners[e.Tid], p.Tracks = e.Pid, append(p.Tracks, processes[e.Pid]+": "+e.Args.Name)
		}
	}
	events = slices.DeleteFunc(events, func(e *event) bool { return e.Ph == "M" })
	slices.SortStableFunc(events, func(a, b *event) int { return cmp.Compare(a.began(), b.began()) })
	open, started := map[int][]*event{}, map[int]*event{}
	for _, e := range events {
		if owners[e.Tid] != e.Pid {
			t.Fatalf("%+v is on no named thread of its process", e)
		}
		stack := open[e.Tid]
		for len(stack) > 0 && stack[len(stack)-1].ended() <= e.began() {
			stack = stack[:len(stack)-1]
		}
		inside := func(depth int, category string) bool { return len(stack) == depth && stack[0].Cat == category }
		switch start := started[e.ID]; {
		case e.Ph == "X" && e.Dur >= 0 && (len(stack) == 0 || e.ended() <= stack[len(stack)-1].ended()):
			stack = append(stack, e)
		case e.Ph == "s" && start == nil && inside(1, "send"):
			started[e.ID] = e
		case e.Ph == "f" && e.Bp == "e" && start != nil && start.Cat == e.Cat && start.Name == e.Name && inside(2, "receive"):
			delete(started, e.ID)
			p.Arrows++
		default:
			t.Fatalf("a viewer would drop %+v", e)
		}
		open[e.Tid] = stack
	}
	if len(started) > 0 {
		t.Fatalf("%d arrows have no end", len(started))
	}
	p.Tracks = slices.DeleteFunc(p.Tracks, func(name string) bool { return strings.HasSuffix(name, ")") }) // further rows
	return p
}
