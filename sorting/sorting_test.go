package sorting_test

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/celerity/celeritytest"
	"github.com/celerity-go/celerity/internal/test/algorithms"
	"github.com/celerity-go/celerity/rangemapper"
	"github.com/celerity-go/celerity/sorting"
)

type record = algorithms.Record

var (
	unchecked = []celerity.Option{celerity.WithCheck(false), celerity.WithThreads(3)}
	checked   = []celeritytest.Split{{}, {Ranks: 2, Devices: 2}}
	quick     = []celeritytest.Split{{Options: unchecked}, {Ranks: 3, Options: unchecked}}
	asGo      = []celeritytest.Split{{Backend: "go", Options: unchecked}, {Ranks: 3, Backend: "go", Options: unchecked}}
)

func numbered(n int) []record {
	records := make([]record, n)
	for i := range records {
		records[i] = record{Index: i, Tag: uint8(i)}
	}
	return records
}

// sortsStably compares ByKey with the standard library's stable sort.
func sortsStably[K buffer.Number](t *testing.T, name string, n int, key func(i int) K, splits []celeritytest.Split) {
	t.Helper()
	keys, want := make([]K, n), numbered(n)
	for i := range keys {
		keys[i] = key(i)
	}
	slices.SortStableFunc(want, func(a, b record) int { return cmp.Compare(keys[a.Index], keys[b.Index]) })
	type result struct {
		Keys   []K
		Values []record
	}
	got := celeritytest.Run(t, func(q *celerity.Queue) (r result, err error) {
		k, v := buffer.From1(q, keys), buffer.From1(q, numbered(n))
		if err := sorting.ByKey(q, k, v); err != nil {
			return r, err
		}
		r.Keys, _ = celerity.Fence(q, k).Wait()
		r.Values, err = celerity.Fence(q, v).Wait()
		return r, err
	}, splits...)
	for i, w := range want {
		if k := keys[w.Index]; got.Values[i] != w || cmp.Compare(got.Keys[i], k) != 0 || math.Signbit(float64(got.Keys[i])) != math.Signbit(float64(k)) {
			t.Fatalf("%d keys, %s: place %d has %v with %v, want %v with %v", n, name, i, got.Keys[i], got.Values[i], k, w)
		}
	}
}

func TestKeysOfAnyDistributionAreSortedStably(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	odd := []float64{math.NaN(), -math.NaN(), math.Inf(1), math.Inf(-1), 0, math.Copysign(0, -1), 5e-324, -math.MaxFloat64, 1}
	special := func(int) float64 { return odd[r.IntN(len(odd))] }
	for _, n := range []int{0, 1, 3, 100} {
		sortsStably(t, "special", n, special, checked)
	}
	for name, key := range map[string]func(int) float64{
		"equal":   func(int) float64 { return 7 },
		"falling": func(i int) float64 { return float64(-i / 3) },
		"mixed":   func(i int) float64 { return []float64{special(i), r.NormFloat64()}[min(i%9, 1)] },
		// Each crowd holds a smaller one, down to the last bit.
		"nested": func(int) float64 { return math.Float64frombits(1<<62 | r.Uint64()>>(3+r.IntN(61))) },
	} {
		sortsStably(t, name, 7000, key, quick)
	}
	sortsStably(t, "signed", 3000, func(int) int32 { return int32(r.Uint32()) >> r.IntN(32) }, quick)
	sortsStably(t, "int8", 500, func(int) int8 { return int8(r.Uint32()) }, asGo)
	sortsStably(t, "uint16", 500, func(int) uint16 { return uint16(r.Uint32()) }, asGo)
	sortsStably(t, "int64", 500, func(i int) int64 { return []int64{math.MinInt64, math.MaxInt64, int64(r.Uint64())}[i%3] }, asGo)
	sortsStably(t, "uint64", 500, func(i int) uint64 { return []uint64{0, math.MaxUint64, r.Uint64()}[i%3] }, asGo)
	sortsStably(t, "float32", 500, func(i int) float32 { return float32([]float64{special(i), r.NormFloat64()}[i%2]) }, asGo)
}

type draw struct {
	Keys     buffer.Write1[uint64]
	Multiple uint64
}

func (k *draw) Run(i int) { k.Keys.Set(i, uint64(i)*k.Multiple) }

func TestARankHoldsTwiceItsShareAndSendsEachKeyAtMostOnce(t *testing.T) {
	const ranks, share = 16, 8 << 13 // bytes
	const search = 64 << 10          // the sums by which the ranks find where to cut
	for multiple, most := range map[uint64]int{0: search, 0x9e3779b97f4a7c15: share + search} {
		stats, err := algorithms.Measure(t.TempDir(), func(q *celerity.Queue) error {
			keys := buffer.New1[uint64](q, ranks*share/8)
			celerity.For1(q, keys.Bounds(), draw{keys.Write(rangemapper.OneToOne()), multiple})
			return sorting.Sort(q, keys)
		}, celerity.WithRanks(ranks), celerity.WithBackend("go"), celerity.WithBalance(false))
		if err != nil {
			t.Fatal(err)
		}
		for rank, s := range stats {
			if s.BytesSent > most || s.PeakBytes > 3*share {
				t.Errorf("with the keys i × %#x, rank %d has %+v for a share of %d bytes", multiple, rank, s, share)
			}
		}
	}
}

func TestALoopOfSortsIsReplayedInADryRun(t *testing.T) {
	const ranks, n, turns = 12, 1_000_003, 60
	stats, err := algorithms.Measure(t.TempDir(), func(q *celerity.Queue) (err error) {
		keys, values := buffer.Zeros1[int32](q, n), buffer.Zeros1[record](q, n)
		for range turns {
			err = errors.Join(err, sorting.ByKey(q, keys, values))
		}
		return err
	}, celerity.WithDryRun(ranks), celerity.WithBackend("go"))
	if err != nil {
		t.Fatal(err)
	}
	if s, share := stats[0], n/ranks*20; s.Replayed < s.Tasks*3/4 || s.BytesSent < turns*share*9/10 || s.BytesSent > turns*share {
		t.Errorf("got %+v for a share of %d bytes", s, share)
	}
}

func TestScatterPermutesOrSaysWhyItCannot(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for _, c := range []struct {
		n     int
		spoil func(targets []int32)
		want  string
	}{
		{0, nil, "<nil>"}, {2, nil, "<nil>"}, {300, nil, "<nil>"},
		{300, func(targets []int32) { targets[slices.Index(targets, 7)] = 150 }, "the target 150 is repeated"},
		{30, func(targets []int32) { targets[5] = 30 }, "the target 30 lies outside"},
		{30, func(targets []int32) { targets[5] = -1 }, "the target -1 lies outside"},
	} {
		targets, want := make([]int32, c.n), numbered(c.n)
		for i, to := range r.Perm(c.n) {
			targets[i], want[to] = int32(to), record{Index: i, Tag: uint8(i)}
		}
		if c.spoil != nil {
			c.spoil(targets)
			want = numbered(c.n)
		}
		type result struct {
			Elements []record
			Error    string
		}
		got := celeritytest.Run(t, func(q *celerity.Queue) (r result, err error) {
			b := buffer.From1(q, numbered(c.n))
			r.Error = fmt.Sprint(sorting.Scatter(q, b, b, buffer.From1(q, targets)))
			r.Elements, err = celerity.Fence(q, b).Wait()
			return r, err
		}, checked...)
		if !slices.Equal(got.Elements, want) || !strings.Contains(got.Error, c.want) {
			t.Errorf("of %d elements: got the error %s, want %q; the elements are right: %t", c.n, got.Error, c.want, slices.Equal(got.Elements, want))
		}
	}
}

func TestBuffersThatDoNotGoTogetherAreRefused(t *testing.T) {
	err := celerity.Run(t.Context(), func(q *celerity.Queue) error {
		three, four := buffer.Zeros1[int32](q, 3), buffer.Zeros1[int32](q, 4)
		for want, err := range map[string]error{
			"3 keys and 4 values":   sorting.ByKey(q, three, four),
			"both keys and values":  sorting.ByKey(q, three, three),
			"3 elements, 4 targets": sorting.Scatter(q, three, three, four),
		} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got the error %v, want one with %q", err, want)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
