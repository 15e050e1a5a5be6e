package simulator_test

import (
	"log/slog"
	"math"
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/machine"
	"github.com/celerity-go/celerity/internal/run/simulator"
	"github.com/celerity-go/celerity/rangemapper"
)

const free = 1e18 // a bandwidth or a rate that costs nothing

// cluster returns a machine of GPUs on which only the network takes time.
func cluster(devices, nics int, network machine.Link) *machine.Model {
	return &machine.Model{
		Name: "test", Backend: "cuda", Node: machine.Node{Devices: devices, NICs: nics, GPUAwareMPI: true},
		Device: machine.Device{
			Memory: machine.Bandwidths{{Bytes: 1, Bandwidth: free}}, NarrowRate: free, WideRate: free, DivisionRate: free, ScatteredRate: free,
			ClearingBandwidth: free, HostBandwidth: free,
		},
		Host: machine.Host{Bandwidth: free}, Local: &machine.Link{Bandwidth: free}, Network: &network,
	}
}

// onCPU makes it run kernels that have no generated code.
func onCPU(m *machine.Model) *machine.Model {
	m.Backend = "cpu"
	return m
}

type program = func(*celerity.Queue) error

var plain = []celerity.Option{celerity.WithLog(slog.LevelError), celerity.WithCollectives("off")}

func try(t *testing.T, r simulator.Request, p program, options ...celerity.Option) (*simulator.Result, error) {
	err := celerity.Run(r.Context(t.Context()), p, append(plain[:len(plain):len(plain)], options...)...)
	return r.Result, err
}

func simulate(t *testing.T, r simulator.Request, p program, options ...celerity.Option) *simulator.Result {
	t.Helper()
	result, err := try(t, r, p, options...)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func near(t *testing.T, what string, got, want, share float64) {
	t.Helper()
	if !(math.Abs(got-want) <= share*want) {
		t.Errorf("%s: got %.6g, want %.6g", what, got, want)
	}
}

// loop times some steps, after two that make all allocations.
func loop(q *celerity.Queue, steps int, step func()) error {
	for _, n := range []int{2, steps} {
		for range n {
			step()
		}
		if err := q.Barrier(); err != nil {
			return err
		}
	}
	return nil
}

// call is a library task, which a GPU runs without generated code.
type call struct {
	From buffer.Read1[byte]
	To   buffer.Write1[byte]
}

func (*call) RunDevice(*celerity.Device) error { return nil }
func (*call) RunHost(*celerity.Host) error     { return nil }

// rotation gives device d the block of device d + By, of as many as there are.
type rotation struct{ By, Devices, Bytes int }

func (r rotation) Map(chunk, _ grid.Box) grid.Region {
	var blocks grid.Region
	for d := chunk.Lo(0); d < chunk.Hi(0); d++ {
		from := (d + r.By) % r.Devices * r.Bytes
		blocks = blocks.Union(grid.Size(0).With(0, from, from+r.Bytes).Region())
	}
	return blocks
}

// rotate has each device receive one block in each step, and send it on in the next.
func rotate(steps, by, bytes int) program {
	return func(q *celerity.Queue) error {
		devices := q.Ranks() * q.Devices()
		a, b := buffer.Zeros1[byte](q, devices*bytes), buffer.Zeros1[byte](q, devices*bytes)
		return loop(q, steps, func() {
			celerity.Library(q, grid.Size(devices), call{a.Read(rotation{by, devices, bytes}), b.Overwrite(rotation{0, devices, bytes})})
			a, b = b, a
		})
	}
}

type smooth struct {
	From buffer.Read2[float32]
	To   buffer.Write2[float32]
}

func (k *smooth) Run(i, j int) { k.To.Set(i, j, (k.From.Clamped(i-1, j)+k.From.Clamped(i+1, j))/2) }

func stencil(steps, rows, columns int) program {
	return func(q *celerity.Queue) error {
		a, b := buffer.Zeros2[float32](q, rows, columns), buffer.Zeros2[float32](q, rows, columns)
		return loop(q, steps, func() {
			celerity.For2(q, a.Bounds(), smooth{a.Read(rangemapper.Star(1)), b.Overwrite(rangemapper.OneToOne())}, celerity.Split1D())
			a, b = b, a
		})
	}
}

type halve struct {
	All   buffer.Read1[float64]
	Next  buffer.Write1[float64]
	Total buffer.Sum[float64]
}

func (k *halve) Run(i int) {
	v := k.All.At(k.All.Len(0)-1-i) / 2
	k.Next.Set(i, v)
	k.Total.Add(v)
}

// converge halves 64 ones until their sum is below a limit, and counts its steps.
func converge(limit float64, steps *int) program {
	return func(q *celerity.Queue) error {
		ones := make([]float64, 64)
		for i := range ones {
			ones[i] = 1
		}
		a, b, total := buffer.From1(q, ones), buffer.New1[float64](q, len(ones)), buffer.NewScalar[float64](q)
		err, n := q.Barrier(), 0
		for sum := math.Inf(1); err == nil && sum >= limit; n++ {
			celerity.For1(q, a.Bounds(), halve{a.Read(rangemapper.All()), b.Overwrite(rangemapper.OneToOne()), total.Reduce()})
			a, b = b, a
			sum, err = celerity.FenceValue(q, total).Wait()
		}
		if q.Rank() == 0 {
			*steps = n
		}
		if failure := q.Barrier(); failure != nil {
			return failure
		}
		return err
	}
}
