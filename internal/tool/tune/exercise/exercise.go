// Package exercise repeats one collective, for `celerity tune` and the benchmarks.
package exercise

//go:generate go tool celerity gen

import (
	"fmt"
	"time"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/transport/collective"
	"github.com/celerity-go/celerity/rangemapper"
)

// An Exercise is a collective on float32 among all devices of a job.
type Exercise struct {
	q     *celerity.Queue
	kind  collective.Kind
	parts buffer.Buffer2[float32] // a row for each device
	sum   buffer.Buffer1[float32]
}

// New prepares an all-gather, a reduce-scatter or an all-reduce. Its size is that
// of the whole vector, which is rounded down to a multiple of the devices.
func New(q *celerity.Queue, kind collective.Kind, bytes int) *Exercise {
	devices := q.AllDevices()
	columns := max(bytes/4/devices, 1)
	if kind != collective.AllGather {
		columns *= devices
	}
	e := &Exercise{q, kind, buffer.New2[float32](q, devices, columns), buffer.Zeros1[float32](q, columns)}
	celerity.For2(q, e.parts.Bounds(), number{e.parts.Overwrite(rangemapper.OneToOne())})
	return e
}

// Collect submits the collective. Its data must be fresh: call renew before each further one.
func (e *Exercise) Collect() {
	switch e.kind {
	case collective.AllGather:
		celerity.AllGather(e.q, e.parts)
	case collective.ReduceScatter:
		celerity.ReduceScatter(e.q, e.sum, e.parts)
	default:
		celerity.AllReduce(e.q, e.sum, e.parts)
	}
}

var (
	ownRow        = rangemapper.Axes(rangemapper.Along(0), rangemapper.Whole())
	noRows, noSum = rangemapper.Fixed(grid.Size(0, 0)), rangemapper.Fixed(grid.Size(0))
)

// ownShare maps device i to its share of a sum.
type ownShare struct{ devices int }

func (m ownShare) Map(chunk, sum grid.Box) grid.Region {
	n := sum.Len(0) / m.devices
	return grid.Span(chunk.Lo(0)*n, chunk.Hi(0)*n).Region()
}

// renew makes each device's row count as new, once the device has its result.
// So, as with a blocking call, no round overlaps the next.
func (e *Exercise) renew() {
	k := touch{Mine: e.parts.Write(ownRow), Gathered: e.parts.Read(noRows), Sum: e.sum.Read(noSum)}
	switch e.kind {
	case collective.AllGather:
		k.Gathered = e.parts.Read(rangemapper.All())
	case collective.ReduceScatter:
		k.Sum = e.sum.Read(ownShare{e.parts.Bounds().Len(0)})
	default:
		k.Sum = e.sum.Read(rangemapper.All())
	}
	celerity.For1(e.q, grid.Size(e.parts.Bounds().Len(0)), k)
}

// Time returns the seconds of one round, of some that follow a few to warm up.
// It checks the result.
func Time(q *celerity.Queue, kind collective.Kind, bytes, rounds int) (float64, error) {
	e := New(q, kind, bytes)
	defer e.parts.Free()
	defer e.sum.Free()
	var start time.Time
	// Scratch memory alternates between two sets, and both must exist.
	for _, n := range [...]int{max(rounds/4, 2), rounds} {
		start = time.Now()
		for range n {
			e.Collect()
			e.renew()
		}
		if err := q.Barrier(); err != nil {
			return 0, err
		}
	}
	seconds := time.Since(start).Seconds() / float64(rounds)
	return seconds, e.check()
}

func (e *Exercise) check() error {
	devices, columns := e.parts.Bounds().Len(0), e.parts.Bounds().Len(1)
	last, want := celerity.FenceBox(e.q, e.parts, e.parts.Bounds().With(0, devices-1, devices).With(1, columns-1, columns)), devices
	if e.kind != collective.AllGather {
		last, want = celerity.FenceBox(e.q, e.sum, grid.Span(columns-1, columns)), devices*(devices+1)/2
	}
	got, err := last.Wait()
	if err == nil && got[0] != float32(want) {
		err = fmt.Errorf("the %s ends with %g, not %d", e.kind, got[0], want)
	}
	return err
}

//celerity:kernel
type number struct{ Out buffer.Write2[float32] }

func (k *number) Run(i, j int) { k.Out.Set(i, j, float32(i+1)) }

//celerity:kernel
type touch struct {
	Mine     buffer.Write2[float32]
	Gathered buffer.Read2[float32]
	Sum      buffer.Read1[float32]
}

func (k *touch) Run(i int) { k.Mine.Set(i, 0, float32(i+1)) }
