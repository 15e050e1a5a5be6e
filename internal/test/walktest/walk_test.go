package walktest

import (
	"errors"
	"math/rand/v2"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/rangemapper"
)

const side = 40

// allButOneRow leaves a gap in what it reads.
type allButOneRow struct{ row int }

func (m allButOneRow) Map(_, bounds grid.Box) grid.Region {
	return grid.Union(bounds.With(0, 0, m.row), bounds.With(0, m.row+1, side))
}

// prepare fills in a carrier, and returns a function that fetches what it has written.
func prepare[T any](q *celerity.Queue, c *carrier[T], m rangemapper.Mapper, element func(float32) T) func() (any, error) {
	data := make([]T, side*side)
	for i := range data {
		data[i] = element(float32(i + 1))
	}
	to := buffer.Zeros2[T](q, side, side)
	c.From, c.To = buffer.From2(q, data, side, side).Read(m), to.Write(rangemapper.All())
	return func() (any, error) { return celerity.Fence(q, to).Wait() }
}

func run(t *testing.T, backend string, k carry, m rangemapper.Mapper) (results [3]any, err error) {
	err = celerity.Run(t.Context(), func(q *celerity.Queue) (failed error) {
		fetches := []func() (any, error){
			prepare(q, &k.Floats, m, func(x float32) float32 { return x }),
			prepare(q, &k.Pairs, m, func(x float32) complex64 { return complex(x, -x) }),
			prepare(q, &k.Doubles, m, func(x float32) complex128 { return complex128(complex(x, -x)) }),
		}
		celerity.For1(q, grid.Size(1), k)
		for i, fetch := range fetches {
			results[i], err = fetch()
			failed = errors.Join(failed, err)
		}
		return failed
	}, celerity.WithBackend(backend), celerity.WithRanks(1), celerity.WithDevices(1))
	return results, err
}

func TestAWalkMovesWhatGoMovesOrStraysWhereGoDoes(t *testing.T) {
	code, err := os.ReadFile("celerity_gen.c")
	if walks := strings.Count(string(code), "= start_walk("); walks != 6 {
		t.Fatalf("%d of the 6 accesses are walks (%v)", walks, err)
	}
	random, strays := rand.New(rand.NewPCG(1, 2)), 0
	// The lanes and the turns follow different axes, so no element is written twice.
	draw := func() (r route) {
		axis, steps := random.IntN(2), []int{1, 1, 1, -1, 2}
		r.Start = [2]int{8 + random.IntN(16), 8 + random.IntN(16)}
		r.PerLane[axis], r.PerTurn[1-axis] = steps[random.IntN(len(steps))], steps[random.IntN(len(steps))]
		if random.IntN(20) == 0 { // the fifth turn comes round to the first
			r.PerTurn[axis] = 1 << 62
		}
		return r
	}
	const trials = 150
	for range trials {
		k, m := carry{From: draw(), To: draw(), Lanes: min(1+random.IntN(2*lanes), lanes), Turns: random.IntN(14)}, rangemapper.All()
		if random.IntN(4) == 0 {
			m = allButOneRow{random.IntN(12)}
		}
		want, wantErr := run(t, "go", k, m)
		got, gotErr := run(t, "cpu", k, m)
		if (wantErr == nil) != (gotErr == nil) || wantErr == nil && !reflect.DeepEqual(got, want) {
			t.Fatalf("from %v to %v in %d lanes and %d turns, under %v: the results differ, or the errors: %v, and in Go %v", k.From, k.To, k.Lanes, k.Turns, m, gotErr, wantErr)
		}
		if wantErr != nil {
			strays++
		}
	}
	if strays < trials/10 || strays > trials/2 {
		t.Errorf("%d of %d trials strayed", strays, trials)
	}
}
