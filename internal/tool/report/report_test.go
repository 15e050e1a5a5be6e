package report

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/celerity-go/celerity/internal/run/trace"
)

func TestThePlantedCauseIsNamed(t *testing.T) {
	type shares = map[Cause]float64
	for name, c := range map[string]struct {
		stencil
		headline, evidence string
		want               shares
		hidden             float64
	}{
		"a slow link": {
			stencil{ranks: 4, compute: evenly(ms), link: 3 * ms},
			SlowLink, "messages of field", shares{Kernels: 0.25, Communication: 0.75}, 0,
		},
		"a slow link that kernels partly hide": {
			stencil{ranks: 4, compute: evenly(ms), link: 4 * ms, overlap: true},
			SlowLink, "Messages of 4 kB", shares{Kernels: 0.25, Communication: 0.75}, 0.25,
		},
		"a slow link that the ranks take turns to wait for": {
			stencil{ranks: 2, compute: evenly(ms), link: ms, late: 2 * ms},
			SlowLink, "messages of field", shares{Kernels: 0.5, Communication: 0.5}, 0.5,
		},
		"a slow link between short kernels": {
			stencil{ranks: 2, compute: evenly(10 * µs), link: 990 * µs},
			SlowLink, "messages of field", shares{Kernels: 0.01, Communication: 0.99}, 0,
		},
		"an unbalanced kernel": {
			stencil{ranks: 4, link: µs, compute: func(rank, _ int) time.Duration { return []time.Duration{ms, ms, 5 * ms, ms}[rank] }},
			Unbalanced, "2.50 times as long on rank 2", shares{Kernels: 0.4, Imbalance: 0.6}, -1,
		},
		"a hot spot that moves": {
			stencil{ranks: 2, link: µs, compute: func(rank, step int) time.Duration { return []time.Duration{ms, 3 * ms}[(rank+step)%2] }},
			Unbalanced, "the slowest changes", shares{Kernels: 2. / 3, Imbalance: 1. / 3}, -1,
		},
		"short steps that wait for launches and messages": {
			stencil{ranks: 2, compute: evenly(2 * µs), link: 3 * µs, launch: 5 * µs},
			ShortSteps, "computes for 2 µs", shares{Kernels: 0.2, Communication: 0.3, Executor: 0.5}, 0,
		},
		"short steps that wait for the scheduler": {
			stencil{ranks: 1, compute: evenly(2 * µs), planning: 20 * µs},
			ShortSteps, "computes for 2 µs", shares{Kernels: 0.1, Scheduler: 0.9}, -1,
		},
		"a slow scheduler": {
			stencil{ranks: 1, compute: evenly(ms), planning: 4 * ms},
			SlowScheduler, "", shares{Kernels: 0.25, Scheduler: 0.75}, -1,
		},
		"a slow program": {
			stencil{ranks: 1, compute: evenly(ms), submitting: 9 * ms, planning: ms},
			SlowProgram, "model.go:1", shares{Kernels: 0.1, Scheduler: 0.1, Program: 0.8}, -1,
		},
		"nothing": {
			stencil{ranks: 4, compute: evenly(ms), link: ms / 2, launch: µs, overlap: true, planning: 10 * µs},
			KernelBound, "step at model.go:1", shares{Kernels: 1}, 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.steps = 300
			var file bytes.Buffer
			if err := c.trace().Write(&file); err != nil {
				t.Fatal(err)
			}
			read, err := trace.Read(&file)
			if err != nil {
				t.Fatal(err)
			}
			r := analyse(t, read)
			if f := r.Findings[0]; f.Headline != c.headline || !strings.Contains(f.Evidence, c.evidence) {
				t.Errorf("want %q, with %q", c.headline, c.evidence)
			}
			for cause := range causes {
				if got := r.Share(r.Time[cause]); math.Abs(got-c.want[cause]) > 0.01 {
					t.Errorf("%s: %.3f of the time, want %.3f", cause, got, c.want[cause])
				}
			}
			if got := float64(r.Traffic.Hidden) / float64(r.Traffic.InFlight); c.hidden >= 0 && !(math.Abs(got-c.hidden) < 0.01) {
				t.Errorf("%.3f of the communication is hidden, want %.3f", got, c.hidden)
			}
			if took := r.Traffic.InFlight.Seconds() / float64(r.Traffic.Messages); c.overlap && math.Abs(took/c.link.Seconds()-1) > 0.01 {
				t.Errorf("a message took %g s, want %v", took, c.link)
			}
			if t.Failed() {
				t.Log("\n" + r.Text())
			}
		})
	}
}

func event(kind trace.Kind, name string, device, id, after int, arrived, began, ended time.Duration) trace.Event {
	return trace.Event{Label: &trace.Label{Kind: kind, Name: name, Device: device}, ID: id, After: after, Arrived: arrived, Began: began, Ended: ended}
}

func TestWaitingAtABarrierIsImbalance(t *testing.T) {
	tr := &trace.Trace{Backend: "cpu"}
	for _, took := range [][2]time.Duration{{10 * ms, 2 * ms}, {2 * ms, 10 * ms}} {
		tr.Ranks = append(tr.Ranks, trace.Rank{Devices: 1, Events: []trace.Event{
			event(trace.Launch, "before", 0, 1, 0, 0, 0, took[0]),
			event(trace.Barrier, "", 0, 2, 1, 0, took[0], took[0]),
			event(trace.Launch, "after", 0, 3, 2, 10*ms, 10*ms, 10*ms+took[1]),
		}})
	}
	if got, want := analyse(t, tr).Time, (Breakdown{Kernels: 12 * ms, Imbalance: 8 * ms}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAGPUWaitsForCopiesHostTasksAndOtherGPUs(t *testing.T) {
	r := analyse(t, &trace.Trace{Backend: "cuda", Ranks: []trace.Rank{{Devices: 2, Events: []trace.Event{
		event(trace.Launch, "k", 0, 1, 0, 0, 0, 4*ms),
		event(trace.Copy, "field", 0, 2, 1, 0, 4*ms, 5*ms),
		event(trace.Host, "save", 0, 3, 2, 0, 5*ms, 15*ms),
		event(trace.Alloc, "next", 0, 4, 3, 0, 15*ms, 16*ms),
		event(trace.Alloc, "unrelated", 0, 6, 3, 0, 16*ms, 17*ms),
		event(trace.Launch, "k", 1, 5, 4, 0, 17*ms, 21*ms),
	}}}})
	if want := (Breakdown{Kernels: 4 * ms, Imbalance: 4 * ms, Copies: ms, HostTasks: 10 * ms, Allocation: 2 * ms}); r.Time != want {
		t.Errorf("got %v, want %v", r.Time, want)
	}
	if f := r.Findings[0]; f.Headline != SlowHostTasks || !strings.Contains(f.Evidence, "10 ms on save") {
		t.Errorf("the first finding is %v", f)
	}
}

func TestPacedSendsAndVendorsCollectivesAreCommunication(t *testing.T) {
	tr := &trace.Trace{Backend: "cpu", Ranks: []trace.Rank{{Devices: 1, Events: []trace.Event{
		event(trace.Launch, "k", 0, 1, 0, 0, 0, ms),
		event(trace.Send, "a", 0, 2, 1, 0, ms, 5*ms+µs),
		event(trace.Send, "a", 0, 3, 1, 0, 5*ms, 9*ms),
		event(trace.Vendor, "a", 0, 4, 3, 0, 9*ms, 12*ms),
		event("teleport", "a", 0, 5, 4, 0, 12*ms, 14*ms),
		event(trace.Launch, "k", 0, 6, 5, 0, 14*ms, 15*ms),
	}}}}
	r := analyse(t, tr)
	if want := (Breakdown{Kernels: 2 * ms, Communication: 11 * ms, Executor: 2 * ms}); r.Time != want || r.Traffic.InFlight != 3*ms {
		t.Errorf("got %v and %+v, want %v", r.Time, r.Traffic, want)
	}
	if !strings.Contains(r.Text(), `"teleport"`) {
		t.Errorf("the unknown kind is not mentioned:\n%s", r.Text())
	}
}

func TestAnInterruptedKernelIsNotChargedForTheUrgentOne(t *testing.T) {
	r := analyse(t, &trace.Trace{Backend: "cpu", Ranks: []trace.Rank{{Devices: 1, Events: []trace.Event{
		event(trace.Launch, "interior", 0, 1, 0, 0, 0, 10*ms),
		event(trace.Launch, "edge", 0, 2, 0, 0, 2*ms, 3*ms),
		event(trace.Launch, "edge", 0, 3, 0, 0, 9*ms, 11*ms),
	}}}})
	if k := r.Kernels; k[0].Mean != 8*ms || k[0].Launches != 1 || k[1].Mean != 3*ms || k[1].Launches != 2 {
		t.Errorf("got %+v", k)
	}
}

func TestWhatWasDroppedIsLeftOutAndSaid(t *testing.T) {
	tr := stencil{ranks: 2, steps: 1000, compute: evenly(ms), link: 3 * ms}.trace()
	for rank, gap := range []span{{900 * ms, 3000 * ms}, {1000 * ms, 3100 * ms}} {
		r := &tr.Ranks[rank]
		r.Events = slices.DeleteFunc(r.Events, func(e trace.Event) bool { return gap.from <= e.Ended && e.Ended <= gap.to })
		r.Dropped, r.DroppedFrom, r.DroppedTo = 1500, gap.from, gap.to
	}
	r := analyse(t, tr)
	text := strings.Join(strings.Fields(r.Text()), " ")
	if math.Abs(r.Share(r.Time[Communication])-0.75) > 0.01 || (r.Analysed-1800*ms).Abs() > 10*ms || !strings.Contains(text, "dropped 3000 events, between 900 ms and 3.10 s") {
		t.Error(r.Text())
	}
}

func TestTheTextSaysSimulatedAndKeepsNamesHarmless(t *testing.T) {
	tr := stencil{ranks: 2, steps: 3, compute: evenly(ms), link: ms, kernel: "a\x1b[2J\tb\nc", buffer: "\u202ex"}.trace()
	tr.Simulated = "leonardo"
	if text := analyse(t, tr).Text(); !strings.Contains(text, "simulated for leonardo") || !strings.Contains(text, "a\ufffd[2J b c") || strings.ContainsAny(text, "\x1b\t\u202e") {
		t.Errorf("%q", text)
	}
}

// Nothing about these traces makes sense: events wait for later ones, and for each other.
func TestAnyTraceIsSharedOutWholly(t *testing.T) {
	kinds := []trace.Kind{trace.Launch, trace.Launch, trace.Send, trace.Receive, trace.Copy, trace.Host, trace.Barrier, trace.Schedule, trace.Alloc, "new"}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		tr := &trace.Trace{Backend: []string{"cpu", "cuda"}[seed%2], Ranks: make([]trace.Rank, 1+random.IntN(3))}
		some := func() time.Duration { return time.Duration(random.IntN(20)) * ms }
		for rank := range tr.Ranks {
			r := &tr.Ranks[rank]
			r.Devices, r.Missing = 2, random.IntN(8) == 0
			if random.IntN(6) == 0 {
				r.Dropped, r.DroppedFrom, r.DroppedTo = 1, 8*ms, 9*ms
			}
			for i := random.IntN(40); i > 0 && !r.Missing; i-- {
				e := event(kinds[random.IntN(len(kinds))], "x", random.IntN(2), random.IntN(30), random.IntN(30), some(), some(), 0)
				e.Ended, e.Peer, e.Sequence = e.Began+some()/4*time.Duration(random.IntN(2)), random.IntN(len(tr.Ranks)), random.IntN(3)
				r.Events = append(r.Events, e)
			}
		}
		r, err := New(tr)
		if err != nil {
			continue
		}
		var path time.Duration
		for _, s := range r.Path {
			path += s.Time
		}
		for _, b := range r.byWorker {
			var sum time.Duration
			for _, d := range b {
				sum += d
			}
			if slices.Min(b[:]) < 0 || (sum-r.Analysed).Abs() > 10 || path != r.Analysed {
				t.Fatalf("seed %d: %v and a path of %v, in %v", seed, b, path, r.Analysed)
			}
		}
		r.timeline()
		if strings.Contains(r.Text(), "NaN") {
			t.Fatalf("seed %d:\n%s", seed, r.Text())
		}
	}
}
