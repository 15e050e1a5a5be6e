package celerity_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/instrgraph"
	"github.com/celerity-go/celerity/internal/files/machinefile"
	"github.com/celerity-go/celerity/internal/plan/scheduler"
	"github.com/celerity-go/celerity/internal/run/simulator"
	"github.com/celerity-go/celerity/internal/test/oracle"
	"github.com/celerity-go/celerity/internal/test/testenv"
	"github.com/celerity-go/celerity/internal/transport/collective"
	rm "github.com/celerity-go/celerity/rangemapper"
)

type addAll struct{ Sum buffer.Sum[float64] }

func (k *addAll) Run(i int) { k.Sum.Add(float64(i)) }

func TestAVendorGetsOnlyWhatItCanTake(t *testing.T) {
	const ranks = 8
	onMesh := celerity.Place(celerity.NewMesh(2, 4), 0, 1)
	for _, c := range []struct {
		name    string
		calls   int
		program func(*celerity.Queue)
	}{
		{"an all-gather", 1, func(q *celerity.Queue) { celerity.AllGather(q, numbered(q, 29, 31)) }},
		{"one with idle writers", 1, func(q *celerity.Queue) { celerity.Fence(q, numbered(q, 29, 31, celerity.Multiple(10))) }},
		{"a reduce-scatter", 1, func(q *celerity.Queue) { celerity.ReduceScatter(q, buffer.New1[int32](q, 31), numbered(q, 29, 31)) }},
		{"an all-reduce", 1, func(q *celerity.Queue) { celerity.AllReduce(q, buffer.New1[int32](q, 31), numbered(q, 29, 31)) }},
		{"a sum of bytes", 0, func(q *celerity.Queue) {
			celerity.AllReduce(q, buffer.New1[int8](q, 31), buffer.Zeros2[int8](q, 29, 31))
		}},
		{"a sum of one float", 0, func(q *celerity.Queue) {
			celerity.AllReduce(q, buffer.New1[float32](q, 1), buffer.Zeros2[float32](q, 29, 1))
		}},
		{"a scalar sum", 0, func(q *celerity.Queue) {
			sum := buffer.NewScalar[float64](q)
			celerity.For1(q, grid.Size(100), addAll{sum.Reduce()})
			celerity.FenceValue(q, sum)
		}},
		{"a subgroup", 0, func(q *celerity.Queue) {
			b := numbered(q, 29, 31, onMesh)
			celerity.For2(q, b.Bounds(), look{b.Read(rm.Slice(1))}, onMesh)
		}},
		{"an all-to-all", 0, func(q *celerity.Queue) {
			b := numbered(q, 29, 29)
			celerity.For2(q, b.Bounds(), look{b.Read(rm.Transpose())})
		}},
	} {
		auto := plan(t, ranks, c.program).Instructions
		if len(find(auto, instrgraph.Vendor, "")) > 0 || len(find(auto, instrgraph.Receive, "")) == 0 {
			t.Errorf("%s: without a model, want messages and no vendor in\n%s", c.name, auto)
		}
		for _, vendor := range []string{"mpi", "nccl"} {
			g := plan(t, ranks, c.program, celerity.WithCollectives(vendor)).Instructions
			if c.calls == 0 && g.String() != auto.String() {
				t.Errorf("%s with %s: want the formula's choice, and got\n%s", c.name, vendor, g)
			}
			if len(find(g, instrgraph.Vendor, "ranks, "+vendor)) != c.calls || c.calls > 0 && len(find(g, instrgraph.Receive, "")) > 0 {
				t.Errorf("%s with %s: want %d calls in\n%s", c.name, vendor, c.calls, g)
			}
		}
	}
}

func TestVendorsCollectivesFormAChainAndCopyNothingThatIsContiguous(t *testing.T) {
	for _, vendor := range []string{"mpi", "nccl"} {
		g := plan(t, 4, func(q *celerity.Queue) {
			for range 5 {
				celerity.AllGather(q, numbered(q, 29, 31))
				celerity.ReduceScatter(q, buffer.New1[int32](q, 31), numbered(q, 4, 31))
				celerity.AllReduce(q, buffer.New1[int32](q, 31), numbered(q, 4, 31))
			}
		}, celerity.WithCollectives(vendor)).Instructions
		calls := find(g, instrgraph.Vendor, "")
		if len(calls) != 15 || len(find(g, instrgraph.Copy, "")) > 0 {
			t.Fatalf("%s: want 15 calls and no copy in\n%s", vendor, g)
		}
		for i := 1; i < len(calls); i++ {
			if !calls[i].Follows(calls[i-1]) {
				t.Errorf("%q does not wait for %q", calls[i], calls[i-1])
			}
		}
	}
}

func idle(*celerity.Queue) error { return nil }

func TestAForcedVendorThatIsAbsentIsAnError(t *testing.T) {
	wantError(t, asGo(idle, celerity.WithRanks(2), celerity.WithCollectives("mpi")), "CELERITY_COLLECTIVES=mpi: MPI cannot be used")
	wantError(t, asGo(idle, celerity.WithCollectives("two-level-nccl")), "NCCL cannot be used", "the backend is go")
}

func TestTheSimulatorRefusesAVendorsCollective(t *testing.T) {
	model, err := machinefile.Load("perlmutter")
	must(t, err)
	request := &simulator.Request{Machine: model, Devices: 4}
	err = celerity.Run(request.Context(t.Context()), func(q *celerity.Queue) error {
		celerity.AllReduce(q, buffer.New1[int32](q, 100), buffer.Zeros2[int32](q, 4, 100))
		return nil
	}, celerity.WithCollectives("nccl"))
	wantError(t, err, "the simulator has no cost", "vendor")
}

// withModelFor has a model pick one candidate for every all-reduce.
func withModelFor(folder string, candidate collective.Algorithm) celerity.Option {
	model := collective.Model{Origin: collective.Origin{Machine: "a test"}, Classifiers: []collective.Classifier{{
		Kind: collective.AllReduce.String(), Classes: []collective.Algorithm{candidate}, Gamma: 1,
		Min: collective.Point{Bytes: 1, Members: 2, Nodes: 1}, Max: collective.Point{Bytes: 1 << 30, Members: 8, Nodes: 8},
	}}}
	path := filepath.Join(folder, "model.json")
	if text, err := model.Encode(); err == nil {
		_ = os.WriteFile(path, text, 0o666) // the run reports a missing file
	}
	return celerity.WithDispatcher(path)
}

// sumsAreRight sums rows whose columns have different totals, and gathers them.
func sumsAreRight[T buffer.Number](q *celerity.Queue, columns int) error {
	rows := 2*q.Ranks() - 1
	values, want := make([]T, rows*columns), make([]T, columns)
	for i := range values {
		values[i] = T(i % 1021)
		want[i%columns] += values[i]
	}
	parts, scattered, whole := buffer.From2(q, values, rows, columns), buffer.New1[T](q, columns), buffer.New1[T](q, columns)
	celerity.ReduceScatter(q, scattered, parts)
	celerity.AllReduce(q, whole, parts)
	for _, sum := range []buffer.Buffer1[T]{scattered, whole} {
		if got, err := celerity.Fence(q, sum).Wait(); err != nil || !slices.Equal(got, want) {
			return fmt.Errorf("a sum of %d %T is wrong, or: %v", columns, want, err)
		}
	}
	return nil
}

func manySums(q *celerity.Queue) error {
	return errors.Join(sumsAreRight[float32](q, 60_000), sumsAreRight[float64](q, 20_011), sumsAreRight[int64](q, 101), sumsAreRight[uint32](q, 7), sumsAreRight[uint8](q, 300))
}

// A vendorTrial runs programs with a vendor's candidate, in this process or as a rank of a launched job.
type vendorTrial struct {
	candidate string
	nodes     []int
	opts      []celerity.Option
}

func (v vendorTrial) run(program func(*celerity.Queue) error, more ...celerity.Option) (calls int, err error) {
	var counted atomic.Int64
	abort, cancel := context.WithTimeoutCause(context.Background(), *patience, errors.New("the program hangs"))
	defer cancel()
	err = celerity.RunUntil(abort, program, slices.Concat([]celerity.Option{
		celerity.WithNodes(v.nodes), celerity.WithDevices(1), celerity.WithCollectives(v.candidate),
		celerity.WithRecord(func(_ int, g *scheduler.Graphs) {
			counted.Store(int64(len(find(&g.Instructions, instrgraph.Vendor, ""))))
		}),
	}, v.opts, more)...)
	return int(counted.Load()), err
}

func (v vendorTrial) sums(folder string) error {
	if calls, err := v.run(manySums); err != nil || calls < 12 {
		return fmt.Errorf("%d calls: %v", calls, err)
	}
	calls, err := v.run(manySums, celerity.WithCollectives("auto"), withModelFor(folder, collective.Algorithm(v.candidate)))
	if err != nil || calls < 4 || calls > 8 {
		return fmt.Errorf("%d calls with a model: %v", calls, err)
	}
	return nil
}

func (v vendorTrial) randomPrograms(count uint64) error {
	for seed := *firstSeed; seed < *firstSeed+count; seed++ {
		s := randomSetup(seed)
		p := oracle.Generate(seed, s.loopOdds())
		p.SetsAll = s.Check
		s.Nodes, s.Collectives, s.more = v.nodes, v.candidate, v.opts
		if seed%3 == 0 {
			s.Nodes = slices.Repeat([]int{0}, len(v.nodes))
		} else if seed%3 == 1 { // the last rank alone
			s.Nodes = append(make([]int, len(v.nodes)-1), len(v.nodes)-1)
		}
		if err := s.try(*patience, p); err != nil {
			return fmt.Errorf("-seed %d with %+v: %v\n%s", seed, s, err, p)
		}
	}
	return nil
}

// mishaps has one rank fail, or go its own way, amid a stream of collectives.
func (v vendorTrial) mishaps() error {
	for turn := range 8 {
		if turn > 3 && !testenv.Long {
			break
		}
		fails := turn%2 == 0
		var began atomic.Pointer[time.Time]
		_, err := v.run(func(q *celerity.Queue) error {
			parts, sum := buffer.Zeros2[float32](q, q.Ranks(), 5000), buffer.New1[float32](q, 5000)
			for step := range 40 {
				if step == 20 {
					began.Store(new(time.Now()))
				}
				if step == 20 && q.Rank() == 1 && !fails {
					celerity.ReduceScatter(q, sum, parts)
				} else {
					celerity.AllReduce(q, sum, parts)
				}
			}
			q.Flush()
			if q.Rank() == 1 {
				time.Sleep(time.Duration(turn*turn) * 200 * time.Microsecond)
				if fails {
					return errors.New("the input has run out")
				}
			}
			if turn%4 == 3 { // the odd call is reached before the ranks next compare their tasks
				time.Sleep(200 * time.Millisecond)
			}
			return q.Barrier()
		})
		if want := map[bool]string{true: "rank 1: the input has run out", false: "the ranks diverge at task"}[fails]; err == nil || !strings.Contains(err.Error(), want) {
			return fmt.Errorf("got the error %v, want %q", err, want)
		}
		if at := began.Load(); at != nil && testenv.Long && time.Since(*at) > 5*time.Second {
			return fmt.Errorf("%q took %v", err, time.Since(*at))
		}
	}
	return nil
}

// all runs the mishaps first, since the runs that follow show that they left nothing behind.
func (v vendorTrial) all(folder string, usual uint64) error {
	usual *= uint64(testenv.Size(1, 3, 12))
	if *programs > 0 {
		usual = *programs
	}
	err := v.mishaps()
	if err == nil {
		err = v.sums(folder)
	}
	if err == nil {
		err = v.randomPrograms(usual)
	}
	if err != nil {
		return fmt.Errorf("%s on the nodes %v: %w", v.candidate, v.nodes, err)
	}
	return nil
}

func TestAModelsVendorThatIsAbsentGivesWayToTheFormula(t *testing.T) {
	for _, candidate := range []collective.Algorithm{"mpi", "nccl"} {
		v := vendorTrial{"auto", []int{0, 0, 0}, []celerity.Option{celerity.WithBackend("go"), celerity.WithLog(slog.LevelError)}}
		if calls, err := v.run(manySums, withModelFor(t.TempDir(), candidate)); calls > 0 || err != nil {
			t.Errorf("%s: %d calls, and %v", candidate, calls, err)
		}
	}
}

func onStandIn() bool { return onGPU() && os.Getenv("STANDIN") != "" }

func TestNCCLBetweenTheRanksOfAProcess(t *testing.T) {
	if !onGPU() {
		t.Skip("needs a GPU backend")
	}
	for _, v := range []vendorTrial{{candidate: "nccl", nodes: []int{0, 1}}, {candidate: "two-level-nccl", nodes: []int{0, 1, 0, 1}}} {
		if _, err := v.run(idle); err != nil && !onStandIn() {
			t.Skip(err) // it needs the library, and a GPU for each rank
		}
		must(t, v.all(t.TempDir(), 3))
	}
}

func TestNCCLsErrorsEndTheRun(t *testing.T) {
	if !onStandIn() {
		t.Skip("needs scripts/standin")
	}
	_, err := vendorTrial{candidate: "nccl", nodes: make([]int, 5)}.run(idle)
	wantError(t, err, "NCCL cannot be used", "the same GPU")
	for _, failure := range []string{
		"ncclGetUniqueId:1", "ncclCommInitRankConfig:2", "ncclCommGetAsyncError:2", "ncclGroupStart:3", "ncclAllReduce:2", "ncclBroadcast:2", "ncclGroupEnd:4", "ncclCommFinalize:1",
	} {
		t.Setenv("STANDIN_FAIL", failure)
		_, err := vendorTrial{candidate: "nccl", nodes: make([]int, 3)}.run(func(q *celerity.Queue) error { return sumsAreRight[int32](q, 100) })
		wantError(t, err, "an error of the stand-in")
	}
}

func TestRandomProgramsWithATransportThatTakesDeviceMemory(t *testing.T) {
	if !onStandIn() {
		t.Skip("needs scripts/standin")
	}
	t.Setenv("STANDIN_GPU_AWARE", "1")
	count := max(*programs, uint64(testenv.Size(10, 40, 150)))
	for seed := *firstSeed; seed < *firstSeed+count; seed++ {
		if s := randomSetup(seed); len(s.Nodes) > 1 {
			p := oracle.Generate(seed, s.loopOdds())
			p.SetsAll, s.more = s.Check, []celerity.Option{celerity.WithGPUAwareTransport()}
			if err := s.try(*patience, p); err != nil {
				t.Fatalf("-seed %d with %+v: %v\n%s", seed, s, err, p)
			}
		}
	}
	for _, algorithm := range append([]collective.Algorithm{"auto", "off", "two-level-nccl"}, collective.Algorithms...) {
		_, err := vendorTrial{candidate: string(algorithm), nodes: []int{0, 0, 2, 2}}.run(func(q *celerity.Queue) error { return sumsAreRight[float32](q, 40_001) }, celerity.WithGPUAwareTransport())
		must(t, err)
	}
}
