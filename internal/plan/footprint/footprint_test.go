package footprint_test

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/commandgraph"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/test/probe"
	rm "github.com/celerity-go/celerity/rangemapper"
)

const n = 12

type submit func(*celerity.Queue, grid.Box, probe.Fields)

func kernel[K ~struct{ probe.Fields }, P interface {
	*K
	Run(i, j int)
}](q *celerity.Queue, rng grid.Box, f probe.Fields) {
	celerity.For2[K, P](q, rng, K{f}, celerity.Split2D())
}

// run applies a kernel to a distributed field. It returns the result, and the
// pushes that brought the input.
func run(k submit, rng grid.Box, in rm.Mapper, opts ...celerity.Option) (result []int, pushes int32, err error) {
	var count atomic.Int32
	err = celerity.Run(context.Background(), func(q *celerity.Queue) error {
		data := make([]int, n*n)
		for i := range data {
			data[i] = i * i
		}
		a, out := buffer.New2[int](q, n, n).Named("a"), buffer.Zeros2[int](q, n, n)
		kernel[probe.Cross](q, a.Bounds(), probe.Fields{In: buffer.From2(q, data, n, n).Read(rm.All()), Out: a.Write(rm.OneToOne())})
		k(q, rng, probe.Fields{In: a.Read(in), Out: out.Write(rm.Auto())})
		got, err := celerity.Fence(q, out).Wait()
		if q.Rank() == 0 {
			result = got
		}
		return err
	}, append(opts, celerity.WithInspection(func(g celerity.Graphs) {
		for node := range g.Commands.Nodes() {
			if node.Kind() == commandgraph.Push && strings.Contains(node.String(), " a[") {
				count.Add(1)
			}
		}
	}))...)
	return result, count.Load(), err
}

func chessboard(q *celerity.Queue, rng grid.Box, f probe.Fields) {
	celerity.For2(q, rng, probe.Chessboard{Fields: f, Colour: 1}, celerity.Split2D())
}

var whole, lower = grid.Size(n, n), grid.Size(n, n).With(0, 1, n)

func TestAutoMovesWhatTheBestMapperDoesAndGivesTheSameResult(t *testing.T) {
	for name, c := range map[string]struct {
		kernel submit
		rng    grid.Box
		best   rm.Mapper
	}{
		"cross":   {kernel[probe.Cross], whole, rm.Star(1)},
		"corner":  {kernel[probe.Corner], whole, rm.Periodic(rm.Axes(rm.Along(0).Halo(1, 0), rm.Along(1).Halo(0, 2)))},
		"coarsen": {kernel[probe.Coarsen], grid.Size(n/2, n/2), rm.Axes(rm.Along(1).Scale(2, 1).Halo(-1, 1), rm.Along(0).Scale(2, 1))},
		"refine":  {kernel[probe.Refine], whole, rm.Axes(rm.Along(0).Scale(1, 2).Halo(0, 1), rm.Along(1).Scale(1, 2).Halo(0, 1))},
		"colours": {chessboard, lower, rm.Axes(rm.Along(0).Halo(1, -1), rm.Along(1))},
		"row":     {kernel[probe.Row], whole, rm.Slice(1)},
		"guarded": {kernel[probe.Guarded], whole, rm.Axes(rm.Along(0).Halo(1, -1), rm.Along(1))},
	} {
		want, _, errAll := run(c.kernel, c.rng, rm.All(), celerity.WithBackend("go"))
		_, least, errBest := run(c.kernel, c.rng, c.best, celerity.WithRanks(4))
		got, pushes, err := run(c.kernel, c.rng, rm.Auto(), celerity.WithRanks(4), celerity.WithCheck(true))
		if errAll != nil || errBest != nil || err != nil || !slices.Equal(got, want) || pushes != least {
			t.Errorf("%s: errors %v, %v, %v; %d pushes for %d; result %v, want %v", name, errAll, errBest, err, pushes, least, got, want)
		}
	}
}

func TestAMapperThatIsTooSmallIsRefusedEvenOnOneDevice(t *testing.T) {
	for name, c := range map[string]struct {
		kernel submit
		rng    grid.Box
		mapper rm.Mapper
		want   string
	}{
		"no halo":          {kernel[probe.Cross], whole, rm.OneToOne(), `too small: item [5 0] touches index [4 0]`},
		"no corners":       {kernel[probe.Corner], whole, rm.Periodic(rm.Star(2)), `touches index [11 2] of buffer "a"`},
		"not periodic":     {kernel[probe.Corner], whole, rm.Neighborhood(2), `touches index [11 2] of buffer "a"`},
		"the wrong slice":  {kernel[probe.Row], whole, rm.Axes(rm.Between(0, 3), rm.Whole()), `item [5 0] touches index [5 0]`},
		"behind an if":     {kernel[probe.Guarded], whole, rm.OneToOne(), "the mapper is too small: item [5 0] touches index [4 0]"},
		"half the size":    {kernel[probe.Refine], whole, rm.Axes(rm.Along(0).Scale(1, 2), rm.Whole()), "item [5 0] touches index [3 1]"},
		"one colour":       {chessboard, lower, rm.OneToOne(), "too small: item [1 0] touches index [0 0]"},
		"every other row":  {kernel[probe.Pairs], lower, rm.OneToOne(), "too small: item [1 0] touches index [0 0]"},
		"one past the end": {kernel[probe.Coarsen], grid.Size(n/2+1, n/2), rm.All(), `item [6 0] touches index [1 12], outside buffer "a"`},
		"an index of -1":   {kernel[probe.Coarsen], grid.Size(2, 2).With(1, -1, 2), rm.All(), `touches index [-1 0], outside`},
	} {
		for _, opts := range [][]celerity.Option{nil, {celerity.WithBackend("go")}, {celerity.WithDryRun(1000)}} {
			_, _, err := run(c.kernel, c.rng, c.mapper, opts...)
			if err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), "footprint_test.go:") {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

func TestAutoCoversRoundedAndClampedIndicesInEveryChunk(t *testing.T) {
	for _, k := range []submit{kernel[probe.Thirds], kernel[probe.Refine]} {
		want, _, errAll := run(k, whole, rm.All(), celerity.WithBackend("go"))
		got, _, err := run(k, whole, rm.Auto(), celerity.WithDevices(36), celerity.WithCheck(true))
		if errAll != nil || err != nil || !slices.Equal(got, want) {
			t.Errorf("errors %v, %v; result %v, want %v", errAll, err, got, want)
		}
	}
}

func TestAMapperThatSuitsOnlyTheRightColourIsAccepted(t *testing.T) {
	pairs := func(q *celerity.Queue, rng grid.Box, f probe.Fields) {
		celerity.For2(q, rng, probe.Pairs{Fields: f}, celerity.Multiple(2, 1))
	}
	if _, _, err := run(pairs, whole, rm.OneToOne(), celerity.WithDevices(4), celerity.WithCheck(true)); err != nil {
		t.Error(err)
	}
}

func TestAStencilInPlaceIsRefusedUnlessItsItemsKeepApart(t *testing.T) {
	strided := func(steps ...int) submit {
		return func(q *celerity.Queue, rng grid.Box, f probe.Fields) {
			celerity.For2(q, rng, probe.Cross{Fields: f}, celerity.Stride(steps...))
		}
	}
	for name, c := range map[string]struct {
		kernel submit
		rng    grid.Box
		want   string
	}{
		"every item":    {kernel[probe.Cross], whole, `field Fields.In: at probe.go:21: item [5 0] reads element [4 0] of buffer "a"`},
		"behind an if":  {kernel[probe.Guarded], whole, "which item [4 0] of the same task writes"},
		"whole rows":    {strided(2, 1), whole, "which item [0 4] of the same task writes"},
		"strided":       {strided(2, 2), whole, ""},
		"red and black": {chessboard, lower, ""},
		"a single row":  {kernel[probe.Guarded], whole.With(0, 3, 4), ""},
	} {
		// Where it is accepted, the check of every access must agree.
		err := celerity.Run(t.Context(), func(q *celerity.Queue) error {
			a := buffer.Zeros2[int](q, n, n).Named("a")
			c.kernel(q, c.rng, probe.Fields{In: a.Read(rm.Star(1)), Out: a.Write(rm.OneToOne())})
			return nil
		}, celerity.WithCheck(c.want == ""))
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
