package scan_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/celerity/celeritytest"
	"github.com/celerity-go/celerity/internal/test/algorithms"
	"github.com/celerity-go/celerity/scan"
)

var (
	lengths   = []int{0, 1, 3, 256, 257, 1791}
	unchecked = []celerity.Option{celerity.WithCheck(false), celerity.WithThreads(3)}
)

// both returns the inclusive scan of some terms, and the exclusive one, which it makes in place.
func both[T buffer.Number](t *testing.T, terms []T, splits ...celeritytest.Split) (inclusive, exclusive []T) {
	sums := celeritytest.Run(t, func(q *celerity.Queue) ([2][]T, error) {
		src, dst := buffer.From1(q, terms), buffer.New1[T](q, len(terms))
		scan.Inclusive(q, dst, src)
		scan.Exclusive(q, src, src)
		with, err := celerity.Fence(q, dst).Wait()
		without, _ := celerity.Fence(q, src).Wait()
		return [2][]T{with, without}, err
	}, splits...)
	return sums[0], sums[1]
}

func TestIntegersAreSummedAsByALoop(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, n := range lengths {
		terms := make([]int32, n)
		for i := range terms {
			terms[i] = r.Int32()
		}
		inclusive, exclusive := both(t, terms)
		var sum int32
		for i, term := range terms {
			if sum += term; inclusive[i] != sum || exclusive[i] != sum-term {
				t.Fatalf("of %d terms, the sums at %d are %d and %d, want %d and %d", n, i, inclusive[i], exclusive[i], sum, sum-term)
			}
		}
	}
}

func TestSumsOfFloatsAreAccurateNeverFallAndDependOnNoSplit(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	terms := make([]float32, 2*256*1024+1001) // more than two sections
	for i := range terms {
		terms[i] = max(r.Float32()-0.5, 0)
	}
	inclusive, exclusive := both(t, terms, celeritytest.Split{Options: append(unchecked, celerity.WithThreads(1))}, celeritytest.Split{Ranks: 3, Devices: 2, Options: unchecked})
	var exact float64
	var before float32
	for i, sum := range inclusive {
		if exact += float64(terms[i]); math.Abs(float64(sum)-exact) > 2e-6*exact || sum < before || exclusive[i] != before {
			t.Fatalf("the sums at %d are %v and %v, after %v; the exact one is %v", i, sum, exclusive[i], before, exact)
		}
		before = sum
	}
}

func TestCompactKeepsTheFlaggedElementsInOrder(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	for i, n := range append(lengths, 300, 9000) {
		all, keep, want := make([]algorithms.Record, n), make([]bool, n), []algorithms.Record{}
		for j := range all {
			all[j], keep[j] = algorithms.Record{Index: j, Tag: uint8(j)}, []bool{false, r.IntN(2) == 0, true, j > n/2}[i%4]
			if keep[j] {
				want = append(want, all[j])
			}
		}
		got := celeritytest.Run(t, func(q *celerity.Queue) ([]algorithms.Record, error) {
			kept, err := scan.Compact(q, buffer.From1(q, all), buffer.From1(q, keep))
			if err != nil {
				return nil, err
			}
			return celerity.Fence(q, kept).Wait()
		}, celeritytest.Split{Options: unchecked}, celeritytest.Split{Ranks: 2, Devices: 2}, celeritytest.Split{Ranks: 5})
		if !slices.Equal(got, want) {
			t.Errorf("of %d elements it kept %d, which are not the %d flagged ones", n, len(got), len(want))
		}
	}
}

func TestALoopOfScansIsReplayedOnManyRanks(t *testing.T) {
	stats, err := algorithms.Measure(t.TempDir(), func(q *celerity.Queue) (err error) {
		terms, keep := buffer.Zeros1[float64](q, 1<<30), buffer.Zeros1[bool](q, 1<<30)
		for range 200 {
			scan.Inclusive(q, terms, terms)
			kept, failure := scan.Compact(q, terms, keep)
			err = errors.Join(err, failure)
			kept.Free()
		}
		return err
	}, celerity.WithDryRun(64))
	if err != nil {
		t.Fatal(err)
	}
	if s, share := stats[0], 1<<30/64*8; s.Replayed < s.Tasks*3/4 || s.BytesSent > 200<<16 || s.PeakBytes > share*9/4 {
		t.Errorf("got %+v for a share of %d bytes", s, share)
	}
}

func TestBuffersOfDifferentLengthsAreRefused(t *testing.T) {
	err := celerity.Run(t.Context(), func(q *celerity.Queue) error {
		if _, err := scan.Compact(q, buffer.Zeros1[float64](q, 3), buffer.Zeros1[bool](q, 4)); err == nil {
			t.Error("Compact took 4 flags for 3 elements")
		}
		scan.Inclusive(q, buffer.New1[float64](q, 3), buffer.Zeros1[float64](q, 4))
		return nil
	})
	if err == nil || !strings.Contains(err.Error(), "scan_test.go") || !strings.Contains(err.Error(), "4 elements cannot go into a buffer of 3") {
		t.Errorf("got the error %v", err)
	}
}
