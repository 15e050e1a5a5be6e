package modeltest

import (
	"cmp"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/celerity/celeritytest"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/rangemapper"
)

var (
	groupSplits = []celeritytest.Split{{}, {Ranks: 2, Devices: 2}}
	perGroup    = rangemapper.Axes(rangemapper.Along(0).Scale(1, groupWidth))
)

// numbers returns whole numbers of either sign.
func numbers[T int | int32 | uint8 | float64](n int) []T {
	random, all := rand.New(rand.NewPCG(1, uint64(n))), make([]T, n)
	for i := range all {
		all[i] = T(random.IntN(2001) - 1000)
	}
	return all
}

func expect[T comparable](t *testing.T, got, want []T) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("there are %d elements, want %d", len(got), len(want))
	}
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("element %d is %v, want %v", i, got[i], want[i])
		}
	}
}

func TestATiledProductHasTheBitsOfPlainLoops(t *testing.T) {
	const m, inner, n = 23, 10, 41
	a, b, want := numbers[float64](m*inner), numbers[float64](inner*n), make([]float64, m*n)
	for i := range a {
		a[i] /= 7
	}
	for at := range want {
		for l := range inner {
			want[at] += float64(a[at/n*inner+l] * b[l*n+at%n])
		}
	}
	expect(t, celeritytest.Run(t, func(q *celerity.Queue) ([]float64, error) {
		c := buffer.New2[float64](q, m, n)
		celerity.For2(q, c.Bounds(), tiledProduct{
			A: buffer.From2(q, a, m, inner).Read(rangemapper.Slice(1)),
			B: buffer.From2(q, b, inner, n).Read(rangemapper.Slice(0)),
			C: c.Overwrite(oneToOne),
		}, celerity.Stride(tileRows, tileColumns), celerity.Split2D())
		return celerity.Fence(q, c).Wait()
	}, groupSplits...), want)
}

func TestAGroupStoresAndReducesOnce(t *testing.T) {
	const groups, n = 41, 40*groupWidth + 37
	in, want, total := numbers[int32](n), make([]int32, groups), 0
	for i, v := range in {
		want[i/groupWidth], total = want[i/groupWidth]+v, total+int(v)
	}
	type result struct {
		sums         []int32
		total, items int
		halves       float64
	}
	got := celeritytest.Run(t, func(q *celerity.Queue) (r result, err error) {
		sums, total, items, halves := buffer.New1[int32](q, groups), buffer.NewScalar[int](q), buffer.NewScalar[int](q), buffer.NewScalar[float64](q)
		celerity.For1(q, grid.Size(n), tree{
			In: buffer.From1(q, in).Read(oneToOne), Sums: sums.Overwrite(perGroup), Total: total.Reduce(), Items: items.Reduce(), Halves: halves.Reduce(),
		}, celerity.Stride(groupWidth))
		r.total, _ = celerity.FenceValue(q, total).Wait()
		r.items, _ = celerity.FenceValue(q, items).Wait()
		r.halves, _ = celerity.FenceValue(q, halves).Wait()
		r.sums, err = celerity.Fence(q, sums).Wait()
		return r, err
	}, groupSplits...)
	expect(t, got.sums, want)
	expect(t, []float64{float64(got.total), float64(got.items), got.halves}, []float64{float64(total), n, float64(total) / 2})
}

func TestTheLargestGroupScansInPlace(t *testing.T) {
	const run = scanRounds * scanWidth
	in := numbers[int](3 * run)
	want := slices.Clone(in)
	for i := range want {
		if i%run > 0 {
			want[i] += want[i-1]
		}
	}
	expect(t, celeritytest.Run(t, func(q *celerity.Queue) ([]int, error) {
		data := buffer.From1(q, in)
		celerity.For1(q, data.Bounds(), scan{Data: data.ReadWrite(oneToOne)}, celerity.Stride(run))
		return celerity.Fence(q, data).Wait()
	}, groupSplits...), want)
}

func TestAtomicsCountEveryItemOnce(t *testing.T) {
	const groups = 9
	type result struct {
		counts    []int32
		summaries []groupSummary
	}
	in, want := numbers[int32](groups*groupWidth), result{counts: make([]int32, bins)}
	for run := range slices.Chunk(in, groupWidth) {
		s := groupSummary{Least: int(slices.Min(run)), Greatest: int(slices.Max(run)), Least32: slices.Min(run), Tickets: groupWidth}
		for _, v := range run {
			want.counts[uint32(v)%bins]++
			s.GreatestUnsigned, s.Sum = max(s.GreatestUnsigned, uint32(v)), s.Sum+float32(v)
		}
		want.summaries = append(want.summaries, s)
	}
	got := celeritytest.Run(t, func(q *celerity.Queue) (r result, err error) {
		counts, summaries := buffer.New1[int32](q, bins), buffer.New1[groupSummary](q, groups)
		celerity.For1(q, grid.Size(len(in)), groupHistogram{
			In: buffer.From1(q, in).Read(oneToOne), Counts: counts.Reduce(rangemapper.All()), Summaries: summaries.Overwrite(perGroup),
		}, celerity.Stride(groupWidth))
		r.counts, _ = celerity.Fence(q, counts).Wait()
		r.summaries, err = celerity.Fence(q, summaries).Wait()
		return r, err
	}, groupSplits...)
	expect(t, got.counts, want.counts)
	expect(t, got.summaries, want.summaries)
}

func TestGroupsStayWholeBesideAHalo(t *testing.T) {
	const planes, m, n, steps = 12, 6 * groupSide, 2 * groupSide, 3
	in := numbers[uint8](planes * m * n)
	want := make([]uint8, len(in))
	for at := range want {
		plane, i, j := at/(m*n), at/n%m, at%n
		want[at] = in[((plane+planes-steps)%planes*m+i/groupSide*groupSide+j%groupSide)*n+j/groupSide*groupSide+i%groupSide]
	}
	expect(t, celeritytest.Run(t, func(q *celerity.Queue) ([]uint8, error) {
		from, to := buffer.From3(q, in, planes, m, n), buffer.New3[uint8](q, planes, m, n)
		for range steps {
			celerity.For3(q, to.Bounds(), mirror{In: from.Read(rangemapper.Periodic(rangemapper.Star(1))), Out: to.Overwrite(oneToOne)},
				celerity.Stride(1, groupSide, groupSide), celerity.Split2D())
			from, to = to, from
		}
		return celerity.Fence(q, from).Wait()
	}, groupSplits...), want)
}

func TestAFaultInOneItemEndsItsGroup(t *testing.T) {
	divisors := slices.Repeat([]int32{1}, 4*groupWidth)
	program := func(q *celerity.Queue) ([]int32, error) {
		rounds := buffer.New1[int32](q, 4)
		celerity.For1(q, grid.Size(len(divisors)), countDown{Divisors: buffer.From1(q, divisors).Read(oneToOne), Rounds: rounds.Overwrite(perGroup)}, celerity.Stride(groupWidth))
		return celerity.Fence(q, rounds).Wait()
	}
	expect(t, celeritytest.Run(t, program, groupSplits...), []int32{3, 3, 3, 3})

	divisors[2*groupWidth+70] = 0
	for _, backend := range []string{"go", cmp.Or(os.Getenv("CELERITY_BACKEND"), "cpu")} {
		err := celerity.Run(t.Context(), func(q *celerity.Queue) error {
			_, err := program(q)
			return err
		}, celerity.WithBackend(backend), celerity.WithCheck(false))
		if err == nil || !strings.Contains(err.Error(), "groups.go:") || !strings.Contains(err.Error(), "divide by zero") {
			t.Errorf("on %s, the error is %v", backend, err)
		}
	}
}

func TestItemsThatPartWaysKeepTheirOwnState(t *testing.T) {
	const items = 3 * groupSide
	want := make([][3]int32, 5*items)
	for i := range want {
		for n, at := 0, 0; n < 4 && i/items%3 != 1; n++ {
			for limit := i/items*items + 9*n; at < limit; at += i%groupSide + 1 {
				if at%5 == 4 {
					at++
					break
				}
				want[i][at%3] += weights[i%items/groupSide]
			}
		}
	}
	expect(t, celeritytest.Run(t, func(q *celerity.Queue) ([][3]int32, error) {
		out := buffer.Zeros1[[3]int32](q, len(want))
		celerity.For1(q, out.Bounds(), walk{Out: out.Write(oneToOne)}, celerity.Stride(items))
		return celerity.Fence(q, out).Wait()
	}, groupSplits...), want)
}
