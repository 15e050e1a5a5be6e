package simulator_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/files/machinefile"
	"github.com/celerity-go/celerity/internal/model/machine"
	"github.com/celerity-go/celerity/internal/plan/scheduler"
	"github.com/celerity-go/celerity/internal/run/simulator"
	"github.com/celerity-go/celerity/internal/run/trace"
	"github.com/celerity-go/celerity/internal/tool/study"
	"github.com/celerity-go/celerity/internal/transport/collective"
	"github.com/celerity-go/celerity/rangemapper"
)

func TestAMessageTakesWhatTheLinkSays(t *testing.T) {
	const steps, bytes = 200, 1000
	for name, c := range map[string]struct {
		link machine.Link
		want float64
	}{
		"a short one leaves at once":        {machine.Link{LatencySeconds: 3, Bandwidth: 100, EagerBytes: bytes}, 3 + 10},
		"a long one is announced":           {machine.Link{LatencySeconds: 3, Bandwidth: 100}, 3*3 + 10},
		"both directions share the rate":    {machine.Link{Bandwidth: 100, Shared: true}, 20},
		"a shaped one saves up meanwhile":   {machine.Link{LatencySeconds: 3, Bandwidth: 100, BurstBytes: 200, EagerBytes: bytes}, 3 + 8},
		"a pair is slower than its ports":   {machine.Link{Bandwidth: 100, PairBandwidth: 25}, 40},
		"a CPU posts a send and a receive":  {machine.Link{Bandwidth: free, MessageSeconds: 2}, 4},
		"a CPU copies what comes, and goes": {machine.Link{Bandwidth: 1e4, ByteSeconds: 0.005}, 10},
	} {
		r := simulate(t, simulator.Request{Machine: cluster(1, 1, c.link), Devices: 2}, rotate(steps, 1, bytes))
		near(t, name, r.LoopSeconds/steps, c.want, 0.01)
	}
}

func TestTheDevicesOfANodeShareItsNICs(t *testing.T) {
	const steps, bytes = 10, 1000
	for name, c := range map[string]struct {
		nics, perRank int
		followsData   bool
		blocks        []int // through each NIC of a node, in a step
	}{
		"one NIC":                    {1, 1, false, []int{4}},
		"two":                        {2, 1, false, []int{2, 2}},
		"one each":                   {4, 1, false, []int{1, 1, 1, 1}},
		"a rank keeps to one":        {4, 4, false, []int{4, 0, 0, 0}},
		"unless it follows its data": {4, 4, true, []int{1, 1, 1, 1}},
	} {
		m := cluster(4, c.nics, machine.Link{Bandwidth: 100})
		m.Node.NICFollowsData = c.followsData
		r := simulate(t, simulator.Request{Machine: m, Devices: 8, DevicesPerRank: c.perRank}, rotate(steps, 4, bytes))
		near(t, name, r.LoopSeconds, float64(steps*c.blocks[0]*bytes)/100, 1e-6)
		for i, nic := range r.NICs {
			if want := steps * c.blocks[i%c.nics] * bytes; nic != (simulator.NIC{Sent: want, Received: want}) || len(r.NICs) != 2*c.nics {
				t.Errorf("%s: the NICs carry %v, and number %d should carry %d", name, r.NICs, i, want)
			}
		}
	}
}

func TestDataTakesTheLinksInsideANode(t *testing.T) {
	m := cluster(2, 1, machine.Link{Bandwidth: 1000})
	m.Local.Bandwidth, m.Device.HostBandwidth = 100, 250
	for _, perRank := range []int{1, 2} {
		r := simulate(t, simulator.Request{Machine: m, Devices: 2, DevicesPerRank: perRank}, rotate(10, 1, 1000))
		near(t, "between two devices", r.LoopSeconds, 10*10, 1e-6)
	}
	m.Node = machine.Node{Devices: 1, NICs: 1}
	r := simulate(t, simulator.Request{Machine: m, Devices: 2}, rotate(10, 1, 1000))
	near(t, "down, across and up", r.LoopSeconds, 10*(4+1+4), 1e-6)
}

func TestAGPUIsGivenAKernelWhileTheOneBeforeRuns(t *testing.T) {
	for _, c := range []struct{ launch, kernel float64 }{{2, 5}, {5, 2}} {
		m := cluster(1, 1, machine.Link{Bandwidth: free})
		m.Host.LaunchSeconds = c.launch
		costs := map[string]simulator.Measurement{"call": {Items: 1, Seconds: c.kernel}}
		r := simulate(t, simulator.Request{Machine: m, Devices: 1, Kernels: costs}, rotate(100, 0, 8))
		near(t, "on a GPU", r.LoopSeconds, 100*5+2, 1e-6)
		r = simulate(t, simulator.Request{Machine: onCPU(m), Devices: 1, Kernels: costs}, rotate(100, 0, 8))
		near(t, "on a CPU", r.LoopSeconds, 100*7, 1e-6)
	}
}

func TestEachGPUOfARankHasAThreadForItsDriver(t *testing.T) {
	for driver, want := range map[float64]float64{0: 4 * 10, 6: 4 * 4, 9: 9} {
		m := cluster(4, 1, machine.Link{Bandwidth: free})
		m.Host.LaunchSeconds, m.Host.DriverSeconds = 10, driver
		r := simulate(t, simulator.Request{Machine: m, Devices: 4, DevicesPerRank: 4}, rotate(100, 0, 8))
		near(t, "a step", r.LoopSeconds/100, want, 0.01)
	}
}

func TestOverlapHidesAHaloBehindTheInterior(t *testing.T) {
	const steps, rows, columns = 100, 2000, 1000
	for _, halo := range []float64{0.5, 3} {
		r := simulator.Request{
			Machine: onCPU(cluster(1, 1, machine.Link{Bandwidth: 4 * columns / halo})), Devices: 2,
			Kernels: map[string]simulator.Measurement{"smooth": {Items: rows * columns, Seconds: 2}},
		}
		near(t, "with overlap", simulate(t, r, stencil(steps, rows, columns)).LoopSeconds/steps, max(1, halo), 0.02)
		near(t, "without", simulate(t, r, stencil(steps, rows, columns), celerity.WithOverlap(false)).LoopSeconds/steps, 1+halo, 0.01)
	}
}

func TestReplaySavesSchedulingAndLookaheadSavesAllocations(t *testing.T) {
	m := onCPU(cluster(1, 1, machine.Link{Bandwidth: free}))
	m.Host.TaskSeconds, m.Host.PlanSeconds = 1, 10
	// A step is a task and a launch, and every fourth has a horizon of two instructions.
	near(t, "afresh", simulate(t, simulator.Request{Machine: m, Devices: 1}, stencil(1000, 8, 8), celerity.WithReplay(false)).LoopSeconds, 1000*(1+25), 0.01)
	near(t, "replayed", simulate(t, simulator.Request{Machine: m, Devices: 1}, stencil(20000, 8, 8)).LoopSeconds, 20000, 0.05)

	m.Host, m.Device.AllocationSeconds = machine.Host{Bandwidth: free}, 1
	grow := func(q *celerity.Queue) error {
		history := buffer.Zeros2[float32](q, 50, 8)
		for row := 1; row < 50; row++ {
			now := history.Bounds().With(0, row, row+1)
			celerity.For2(q, now, smooth{history.Read(rangemapper.Fixed(now.With(0, 0, row))), history.Write(rangemapper.OneToOne())})
		}
		return nil
	}
	with, without := simulate(t, simulator.Request{Machine: m, Devices: 1}, grow), simulate(t, simulator.Request{Machine: m, Devices: 1}, grow, celerity.WithLookahead("none"))
	// A resize is at least an allocation and a free.
	if with.Resizes != 0 || without.Resizes < 20 || without.Seconds-with.Seconds < 2*float64(without.Resizes) {
		t.Errorf("%d resizes and %g s with lookahead, and %d and %g s without", with.Resizes, with.Seconds, without.Resizes, without.Seconds)
	}
}

func TestARingAllGatherTakesItsTextbookTime(t *testing.T) {
	const ranks, bytes, latency, bandwidth = 32, 1000, 3, 100
	m := cluster(1, 1, machine.Link{LatencySeconds: latency, Bandwidth: bandwidth, EagerBytes: bytes})
	r := simulate(t, simulator.Request{Machine: m, Devices: ranks}, func(q *celerity.Queue) error {
		b := buffer.Zeros1[byte](q, ranks*bytes)
		return loop(q, 1, func() {
			celerity.Library(q, b.Bounds(), call{b.Read(rangemapper.OneToOne()), b.Write(rangemapper.OneToOne())})
			celerity.AllGather(q, b)
		})
	}, celerity.WithCollectives("ring"), celerity.WithSchedule("overlap"))
	const barrier = 5 * latency
	near(t, "the time", r.LoopSeconds, (ranks-1)*(latency+bytes/bandwidth)+barrier, 1e-6)
}

func TestASimulationSendsWhatARealRunSends(t *testing.T) {
	const ranks = 6
	for _, how := range append([]collective.Algorithm{"off"}, collective.Algorithms...) {
		var steps int
		dir, algorithm := t.TempDir(), celerity.WithCollectives(string(how))
		t.Setenv("CELERITY_RECORD", filepath.Join(dir, "fences"))
		stats := filepath.Join(dir, "stats")
		if err := celerity.Run(t.Context(), converge(1, &steps), algorithm, celerity.WithRanks(ranks), celerity.WithBalance(false), celerity.WithBackend("go"), celerity.WithDevices(1), celerity.WithStats(stats)); err != nil {
			t.Fatal(err)
		}
		t.Setenv("CELERITY_RECORD", "")
		var real []scheduler.Stats
		text, _ := os.ReadFile(stats)
		if err := json.Unmarshal(text, &real); err != nil {
			t.Fatal(err)
		}
		messages, bytes := 0, 0
		for _, s := range real {
			messages, bytes = messages+s.MessagesSent, bytes+s.BytesSent
		}
		request := simulator.Request{Machine: onCPU(cluster(ranks, 1, machine.Link{Bandwidth: 1})), Devices: ranks, Recorded: filepath.Join(dir, "fences")}
		if r := simulate(t, request, converge(1, &steps), algorithm); r.Messages != messages || r.Bytes != bytes || messages == 0 {
			t.Errorf("%s: %d messages of %d bytes, where a real run has %d of %d", how, r.Messages, r.Bytes, messages, bytes)
		}
	}
}

func TestARecordingOnOneRankSteersASimulationOfMany(t *testing.T) {
	var steps int
	path := filepath.Join(t.TempDir(), "fences")
	t.Setenv("CELERITY_RECORD", path)
	if err := celerity.Run(t.Context(), converge(1, &steps), celerity.WithBackend("go")); err != nil || steps != 7 {
		t.Fatalf("%d steps, and %v", steps, err)
	}
	t.Setenv("CELERITY_RECORD", "")
	request := simulator.Request{
		Machine: onCPU(cluster(1, 1, machine.Link{Bandwidth: free})), Devices: 16, Recorded: path,
		Kernels: map[string]simulator.Measurement{"halve": {Items: 64, Seconds: 16}},
	}
	steps = 0
	if r := simulate(t, request, converge(1, &steps)); steps != 7 || len(r.Warnings) > 0 {
		t.Errorf("%d steps, with the warnings %q", steps, r.Warnings)
	} else {
		near(t, "the loop", r.LoopSeconds, 7, 1e-6)
	}
	if _, err := try(t, request, converge(0.1, &steps)); err == nil || !strings.Contains(err.Error(), "no result for the program's fence 8") {
		t.Errorf("a longer run gives %v", err)
	}
	request.Recorded = ""
	if _, err := try(t, request, converge(1, &steps)); err == nil || !strings.Contains(err.Error(), "programs_test.go") || !strings.Contains(err.Error(), "CELERITY_RECORD") {
		t.Errorf("a loop that ends for lack of data gives %v", err)
	}
}

func TestAFenceThatIsAwaitedLaterCostsNoTime(t *testing.T) {
	m := cluster(1, 1, machine.Link{Bandwidth: free})
	m.Device.HostBandwidth = 8 // the fence takes a second
	for lag, want := range []float64{3, 2} {
		request := simulator.Request{Machine: m, Devices: 1, Kernels: map[string]simulator.Measurement{"call": {Items: 8, Seconds: 2}}}
		r := simulate(t, request, func(q *celerity.Queue) error {
			a, b := buffer.Zeros1[byte](q, 8), buffer.Zeros1[byte](q, 8)
			var futures []*celerity.Future[[]byte]
			return loop(q, 100, func() {
				celerity.Library(q, a.Bounds(), call{a.Read(rangemapper.OneToOne()), b.Overwrite(rangemapper.OneToOne())})
				a, b, futures = b, a, append(futures, celerity.Fence(q, b))
				if len(futures) > lag {
					_, _ = futures[len(futures)-1-lag].Wait()
				}
			})
		})
		near(t, "a step", r.LoopSeconds/100, want, 0.01)
		if len(r.Warnings) != 1 || !strings.Contains(r.Warnings[0], "got no data") {
			t.Errorf("the warnings are %q", r.Warnings)
		}
	}
}

func TestAJobThatTheMachineCannotHoldIsRefused(t *testing.T) {
	small, alone := cluster(4, 1, machine.Link{Bandwidth: 1}), cluster(4, 0, machine.Link{})
	small.Device.CapacityBytes, alone.Network = 3000, nil
	for want, r := range map[string]simulator.Request{
		"at most 3000":            {Machine: small, Devices: 4},
		"ranks of 3 cannot share": {Machine: small, Devices: 6, DevicesPerRank: 3},
		"6 devices cannot be":     {Machine: small, Devices: 6, DevicesPerRank: 4},
		"no [network]":            {Machine: alone, Devices: 5},
		"from 1 to":               {Machine: alone},
	} {
		if _, err := try(t, r, rotate(1, 1, 1000)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}

func TestATraceChangesNothingAndGivesTheKernelsCostsBack(t *testing.T) {
	m, err := machinefile.Load("frontier")
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "trace.json")
	request := simulator.Request{Machine: m, Devices: 16, Kernels: map[string]simulator.Measurement{"call": {Items: 1, Seconds: 1e-3}}}
	want, got := simulate(t, request, rotate(20, 3, 1<<20)), simulate(t, request, rotate(20, 3, 1<<20), celerity.WithTrace(path))
	if !reflect.DeepEqual(got, want) {
		t.Errorf("traced, the result is %+v and not %+v", got, want)
	}
	timeline, err := trace.ReadFile(path)
	if err != nil || timeline.Simulated != "frontier" || len(timeline.Messages()) != 21*16 {
		t.Fatalf("the trace is wrong, or %v", err)
	}
	for _, message := range timeline.Messages() {
		if message.Receive.Ended < message.Send.Began {
			t.Errorf("%+v arrives before it is sent", message.Send.Event)
		}
	}
	measured, err := study.Measured(path)
	if err != nil {
		t.Fatal(err)
	}
	near(t, "the kernel", measured["call"].Seconds, 1e-3, 1e-5)
}

// BenchmarkRingAllGather has a quarter of a million messages.
func BenchmarkRingAllGather(b *testing.B) {
	m, err := machinefile.Load("frontier")
	for err == nil && b.Loop() {
		r := simulator.Request{Machine: m, Devices: 512}
		err = celerity.Run(r.Context(b.Context()), func(q *celerity.Queue) error {
			data := buffer.Zeros1[byte](q, 64<<20)
			celerity.Library(q, data.Bounds(), call{data.Read(rangemapper.OneToOne()), data.Write(rangemapper.OneToOne())})
			celerity.AllGather(q, data)
			return nil
		}, celerity.WithCollectives("ring"), celerity.WithSchedule("overlap"))
		if err == nil {
			b.ReportMetric(float64(r.Result.Messages), "messages")
		}
	}
	if err != nil {
		b.Fatal(err)
	}
}
