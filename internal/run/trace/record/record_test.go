package record

import (
	"errors"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/instrgraph"
	"github.com/celerity-go/celerity/internal/base/clock"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/launch"
	"github.com/celerity-go/celerity/internal/model/machine"
	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/plan/instr"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/internal/run/executor"
	"github.com/celerity-go/celerity/internal/run/trace"
	"github.com/celerity-go/celerity/internal/transport"
	"github.com/celerity-go/celerity/internal/transport/inproc"
)

func launchEvent(deps ...int) *executor.Event {
	return &executor.Event{
		Instruction: &instr.Instruction{Kind: instrgraph.Launch, Deps: deps, Run: &instr.Run{Chunk: grid.Size(9, 4)}},
		Task:        &task.Task{Struct: &launch.Struct{Name: "step"}, Split: &split.Split{Step: [3]int{2, 1, 1}}}, Op: new(device.Op),
	}
}

func TestTheFirstAndLastEventsAreKeptAndTheRestCounted(t *testing.T) {
	r, e := New(8), launchEvent(1)
	for e.ID = 1; e.ID <= 100; e.ID++ {
		e.Op.Ended = time.Duration(10 * e.ID)
		r.Observe(e)
	}
	rank := r.Rank(0, 1)
	var kept []int
	for _, e := range rank.Events {
		kept = append(kept, e.ID)
		if e.After != e.ID-1 || e.Size != 20 {
			t.Errorf("event %d has %d items, and follows %d", e.ID, e.Size, e.After)
		}
	}
	slices.Sort(kept)
	if !slices.Equal(kept, []int{1, 2, 95, 96, 97, 98, 99, 100}) || rank.Dropped != 92 || rank.DroppedFrom != 30 || rank.DroppedTo != 940 {
		t.Errorf("kept %v, and dropped %d from %v to %v", kept, rank.Dropped, rank.DroppedFrom, rank.DroppedTo)
	}
}

func TestAnEventFollowsWhatEndedLastBehindAHorizon(t *testing.T) {
	r := New(8)
	horizon := &executor.Event{Instruction: &instr.Instruction{Kind: instrgraph.Horizon, Deps: []int{3, 2}}}
	for i, e := range []*executor.Event{launchEvent(), launchEvent(), launchEvent(), horizon, launchEvent(1, 2)} {
		e.ID = i + 1
		if e.Op != nil {
			e.Op.Ended = []time.Duration{30, 10, 20, 0, 40}[i]
		}
		r.Observe(e)
	}
	if events := r.Rank(0, 1).Events; len(events) != 4 || events[3].After != 1 {
		t.Errorf("got %+v", events)
	}
}

func TestASteadyStepAllocatesNothing(t *testing.T) {
	r, e := New(64), launchEvent(1)
	if n := testing.AllocsPerRun(1000, func() { e.ID++; r.Observe(e); r.Scheduled(0, 1, 1) }); n > 0 {
		t.Errorf("a step makes %v allocations", n)
	}
}

func TestEndlessNewBuffersTakeBoundedMemory(t *testing.T) {
	live := func() int {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int(m.HeapAlloc)
	}
	r, before := New(64), live()
	for id := 1; id <= 20*maxLabels; id++ {
		place := instr.Place{Allocation: &instr.Allocation{Buffer: &storage.Buffer{ID: id}}}
		r.Observe(&executor.Event{ID: id, Instruction: &instr.Instruction{Kind: instrgraph.Alloc, Dst: place}, Task: new(task.Task)})
	}
	if grown := live() - before; grown > 4<<20 || len(r.Rank(0, 1).Events) != 64 {
		t.Errorf("the heap has grown by %d bytes", grown)
	}
}

func BenchmarkObserve(b *testing.B) {
	r, e := New(Limit(1)), launchEvent(1, 2)
	b.ReportAllocs()
	for b.Loop() {
		e.ID++
		r.Observe(e)
	}
}

// skewed is a rank of a job with two ranks a node, whose clocks are hours apart.
// It records the true time, which all processes of a machine share, as a size.
func skewed(net transport.Transport, path string) error {
	rank, truth := net.Info().Rank, func() time.Duration { return clock.Now() + ProcessClock().Zero }
	node, process := time.Duration(rank/2)*time.Hour, time.Duration(rank)*time.Minute+ProcessClock().Zero
	if net.Info().Wakes { // one process
		process = time.Duration(rank) * time.Minute
	}
	run, err := Start(net, Config{
		Path: path, Topology: machine.Packed(net.Info().Ranks, 2, 1),
		Clock: Clock{Now: func() time.Duration { return truth() + node - process }, Zero: process},
	})
	if err == nil {
		now := truth()
		run.Scheduled(now+node-process, now+node-process, int(now))
		err = run.Finish(net)
	}
	return net.Close(err)
}

func checkAligned(t *testing.T, path string, ranks int) {
	tr, err := trace.ReadFile(path)
	if err != nil || len(tr.Ranks) != ranks {
		t.Fatal(tr, err)
	}
	first := tr.Ranks[0].Events[0]
	for rank, r := range tr.Ranks {
		off := r.Events[0].Began - first.Began - time.Duration(r.Events[0].Size-first.Size)
		if off.Abs() > r.ClockError+2 || (r.ClockError == 0) != (rank < 2) || r.ClockError > 10*time.Second {
			t.Errorf("rank %d is %v off, and claims %v", rank, off, r.ClockError)
		}
	}
}

func TestClocksAreAlignedWithinTheErrorThatIsClaimed(t *testing.T) {
	const ranks = 5
	path, network, errs := filepath.Join(t.TempDir(), "t.json"), inproc.New(ranks), make([]error, ranks)
	var running sync.WaitGroup
	for rank := range ranks {
		running.Go(func() { errs[rank] = skewed(network.Open(rank, func() {}), path) })
	}
	running.Wait()
	if errors.Join(errs...) != nil {
		t.Fatal(errs)
	}
	checkAligned(t, path, ranks)
}

func TestDriftIsTakenOut(t *testing.T) {
	toRankZero := between(fix{at: time.Second, ahead: 5000}, fix{at: 101 * time.Second, ahead: 5000 + 4*time.Millisecond})
	if got, want := toRankZero(26*time.Second), 26*time.Second+5000+time.Millisecond; (got - want).Abs() > 1 {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAPartThatIsCutShortIsRefused(t *testing.T) {
	r := New(8)
	r.Observe(launchEvent())
	r.Scheduled(1, 2, 3)
	part, _ := encode(r.Rank(1, 2))
	for n := range len(part) + 1 {
		if rank, err := decode(part[:n]); (err == nil) != (n == len(part)) {
			t.Fatalf("%d of %d bytes: %v, %v", n, len(part), rank, err)
		}
	}
}

// BenchmarkEnd is what an event of two ranks' halo exchange costs once the run is over.
func BenchmarkEnd(b *testing.B) {
	const count = 1 << 15
	kinds := []*trace.Label{{Kind: trace.Receive, Name: "field"}, {Kind: trace.Launch, Name: "step"}, {Kind: trace.Send, Name: "field"}}
	recorders := []*Recorder{New(count), New(count)}
	for i := range 2 * count {
		rank, n := i%2, i/2
		at := time.Duration(n) * time.Microsecond
		*recorders[rank].instructions.next() = trace.Event{Label: kinds[n%3], ID: n + 1, After: n, Began: at, Ended: at + 2900, Size: 2048, Peer: 1 - rank, Sequence: n / 3}
	}
	path := filepath.Join(b.TempDir(), "t.json")
	for b.Loop() {
		part, _ := encode(recorders[1].Rank(0, 1))
		second, err := decode(part)
		if err := errors.Join(err, (&trace.Trace{Ranks: []trace.Rank{recorders[0].Rank(0, 1), second}}).WriteFile(path)); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(2*count*b.N), "ns/event")
}
