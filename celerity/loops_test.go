package celerity_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/rangemapper"
)

type (
	words = buffer.Buffer1[uint64]
	word  = buffer.Scalar[uint64]
)

type dotOf struct {
	A, B buffer.Read1[uint64]
	Sum  buffer.Sum[uint64]
}

func (k *dotOf) Run(i int) { k.Sum.Add(k.A.At(i) * k.B.At(i)) }

type addScaled struct {
	Over, Under buffer.Read0[uint64]
	X           buffer.Read1[uint64]
	Y           buffer.ReadWrite1[uint64]
}

func (k *addScaled) Run(i int) { k.Y.Set(i, k.Y.At(i)+(k.Over.At()^k.Under.At()|1)*k.X.At(i)+1) }

func stirInto(q *celerity.Queue, out, in words, read rangemapper.Mapper, step int) {
	celerity.For1(q, out.Bounds(), stir{In: in.Read(read), Step: uint64(step), Out: out.Overwrite(rangemapper.OneToOne())})
}

func dotInto(q *celerity.Queue, sum word, a, b words) {
	celerity.For1(q, a.Bounds(), dotOf{a.Read(rangemapper.OneToOne()), b.Read(rangemapper.OneToOne()), sum.Reduce()})
}

func addScaledTo(q *celerity.Queue, y, x words, over, under word) {
	celerity.For1(q, y.Bounds(), addScaled{over.Read(), under.Read(), x.Read(rangemapper.OneToOne()), y.ReadWrite(rangemapper.OneToOne())})
}

// solves has the tasks of conjugate gradients within a power iteration, as in the NAS benchmark.
func solves(outer int, inner func(solve int) int, scalar func(*celerity.Queue, word) word) func(*celerity.Queue) words {
	return func(q *celerity.Queue) words {
		vector := func() words { return buffer.Zeros1[uint64](q, 64) }
		x, z, r, p, ap, near := vector(), vector(), vector(), vector(), vector(), rangemapper.Star(1)
		rho, next, d, norm := buffer.NewScalar[uint64](q), buffer.NewScalar[uint64](q), buffer.NewScalar[uint64](q), buffer.NewScalar[uint64](q)
		for solve := range outer {
			stirInto(q, z, x, near, 0)
			stirInto(q, r, x, near, 1)
			stirInto(q, p, r, near, 2)
			dotInto(q, rho, r, r)
			for range inner(solve) {
				d, next = scalar(q, d), scalar(q, next)
				stirInto(q, ap, p, rangemapper.All(), 3)
				dotInto(q, d, p, ap)
				addScaledTo(q, z, p, rho, d)
				addScaledTo(q, r, ap, rho, d)
				dotInto(q, next, r, r)
				addScaledTo(q, p, r, next, rho)
				rho, next = next, rho
			}
			stirInto(q, r, z, rangemapper.All(), 4)
			dotInto(q, norm, x, r)
			celerity.FenceValue(q, norm).Wait()
			dotInto(q, d, x, z)
			celerity.FenceValue(q, d).Wait()
			addScaledTo(q, x, z, norm, d)
		}
		return x
	}
}

func sameScalar(_ *celerity.Queue, s word) word { return s }

// expectReplayed runs a program afresh and replayed, and expects the same results,
// messages and memory, and some percentage of the tasks to be replayed.
func expectReplayed(t *testing.T, percent int, program func(*celerity.Queue) words, opts ...celerity.Option) {
	t.Helper()
	// Lookahead lets go of what it holds when the program pauses, as any may on a busy
	// machine, and the allocations then differ. A fault of replay would show each time.
	var difference error
	for range 3 {
		if difference = compareReplayed(t, percent, program, opts); difference == nil {
			return
		}
	}
	t.Error(difference)
}

// compareReplayed fails the test if the results differ, and returns any difference in the counts.
func compareReplayed(t *testing.T, percent int, program func(*celerity.Queue) words, opts []celerity.Option) error {
	t.Helper()
	var results [2][]uint64
	var counts [2][]stats
	for i, replay := range []bool{false, true} {
		counts[i] = statsOf(t, func(q *celerity.Queue) error {
			values, err := celerity.Fence(q, program(q)).Wait()
			if q.Rank() == 0 {
				results[i] = values
			}
			return err
		}, append(opts, celerity.WithReplay(replay), celerity.WithThreads(1))...)
	}
	if !slices.Equal(results[0], results[1]) {
		t.Errorf("%v afresh, and %v replayed", results[0], results[1])
	}
	for rank, got := range counts[1] {
		if want := counts[0][rank]; 100*got.Replayed < percent*got.Tasks || got.BytesSent != want.BytesSent || got.PeakBytes != want.PeakBytes {
			return fmt.Errorf("%+v afresh, and %+v replayed", want, got)
		}
	}
	return nil
}

func onSomeJobs(t *testing.T, test func(t *testing.T, opts ...celerity.Option)) {
	t.Run("alone", func(t *testing.T) { test(t) })
	if testing.Short() {
		return
	}
	t.Run("2 ranks", func(t *testing.T) { test(t, celerity.WithRanks(2), celerity.WithAuditedReplay()) })
	t.Run("3 ranks of 2 devices", func(t *testing.T) { test(t, celerity.WithRanks(3), celerity.WithDevices(2)) })
}

func TestInnerLoopsBetweenFencesAreReplayed(t *testing.T) {
	onSomeJobs(t, func(t *testing.T, opts ...celerity.Option) {
		expectReplayed(t, 70, solves(8, func(int) int { return 25 }, sameScalar), opts...)
		expectReplayed(t, 80, solves(30, func(solve int) int { return 5 + solve*solve%17 }, sameScalar), opts...)
	})
}

func TestTemporaryBuffersDoNotEndAReplay(t *testing.T) {
	near := rangemapper.Star(1)
	steps := func(step func(q *celerity.Queue, u words, n int) words) func(*celerity.Queue) words {
		return func(q *celerity.Queue) words {
			u := buffer.Zeros1[uint64](q, 64)
			for n := range 400 {
				u = step(q, u, n)
			}
			return u
		}
	}
	stirred := func(q *celerity.Queue, in words, read rangemapper.Mapper, n int) words {
		out := buffer.New1[uint64](q, 64)
		stirInto(q, out, in, read, n)
		in.Free()
		return out
	}
	for name, program := range map[string]func(*celerity.Queue) words{
		"a new buffer for each step": steps(func(q *celerity.Queue, u words, n int) words { return stirred(q, u, near, n) }),
		"one line for different uses": steps(func(q *celerity.Queue, u words, n int) words {
			return stirred(q, stirred(q, stirred(q, u, near, n), rangemapper.All(), n), rangemapper.Star(3), n)
		}),
		"zeros that are partly written": steps(func(q *celerity.Queue, u words, n int) words {
			zeros := buffer.Zeros1[uint64](q, 64)
			defer zeros.Free()
			celerity.For1(q, grid.Span(3, 40), stir{In: u.Read(near), Out: zeros.Write(rangemapper.OneToOne())})
			stirInto(q, u, zeros, near, n)
			stirInto(q, zeros, u, near, n) // which the next must not see
			return u
		}),
		"the program's own data": steps(func(q *celerity.Queue, u words, n int) words {
			data, by := buffer.From1(q, slices.Repeat([]uint64{uint64(n)}, 64)), buffer.FromValue(q, uint64(n*n))
			addScaledTo(q, u, data, by, by)
			dotInto(q, by, u, data)
			addScaledTo(q, data, u, by, by)
			u.Free()
			by.Free()
			return data
		}),
		"a break now and then": steps(func(q *celerity.Queue, u words, n int) words {
			if n%131 == 130 {
				celerity.For1(q, grid.Span(0, n%64), stir{In: buffer.Zeros1[uint64](q, 64).Read(near), Out: u.Write(rangemapper.OneToOne())})
			}
			return stirred(q, stirred(q, u, near, n), near, n)
		}),
		"new sums in an inner loop": solves(16, func(int) int { return 25 }, func(q *celerity.Queue, s word) word {
			s.Free()
			return buffer.NewScalar[uint64](q)
		}),
	} {
		t.Run(name, func(t *testing.T) {
			onSomeJobs(t, func(t *testing.T, opts ...celerity.Option) { expectReplayed(t, 70, program, opts...) })
		})
	}
}

func TestTemporaryBuffersAreGivenBackInAReplay(t *testing.T) {
	const n, bytes = 1 << 20, 8 << 20
	s := statsOf(t, func(q *celerity.Queue) error {
		u := buffer.Zeros1[uint64](q, n)
		for step := range 300 {
			for length := n; length <= n+1; length++ {
				temporary := buffer.New1[uint64](q, length)
				stirInto(q, temporary, u, rangemapper.All(), step)
				stirInto(q, u, temporary, rangemapper.All(), step)
				temporary.Free()
			}
		}
		return nil
	}, celerity.WithDryRun(1))[0]
	if s.Replayed < s.Tasks*9/10 || s.PeakBytes > 2*bytes+8 {
		t.Errorf("%+v", s)
	}
}

func TestAMistakeWithATemporaryBufferIsCaughtInAReplay(t *testing.T) {
	const last = 99
	for name, c := range map[string]struct {
		spoil func(q *celerity.Queue, u, temporary, previous words)
		want  []string
	}{
		"the one before": {func(q *celerity.Queue, u, _, previous words) { stirInto(q, u, previous, rangemapper.Star(1), 0) },
			[]string{fmt.Sprintf("buffer %d ", last), "used after Free"}},
		"a read before any write": {func(q *celerity.Queue, u, temporary, _ words) { stirInto(q, u, temporary, rangemapper.Star(1), 0) },
			[]string{fmt.Sprintf("buffer %d ", last+1), "nothing has written"}},
		"an index out of bounds": {func(q *celerity.Queue, u, temporary, _ words) { stirInto(q, temporary, u, rangemapper.Star(1), 0) },
			[]string{fmt.Sprintf("buffer %d ", last+1), "index [8]"}},
	} {
		t.Run(name, func(t *testing.T) {
			wantError(t, asGo(func(q *celerity.Queue) error {
				u, previous := buffer.Zeros1[uint64](q, 8), words{}
				for step := range last + 1 {
					temporary := buffer.New1[uint64](q, 8)
					if step == last {
						c.spoil(q, u, temporary, previous)
					} else {
						stirInto(q, temporary, u, rangemapper.Star(1), step)
					}
					celerity.For1(q, u.Bounds(), pickAt{temporary.Read(rangemapper.All()), u.Write(rangemapper.OneToOne()), step / last * 8})
					temporary.Free()
					previous = temporary
				}
				return nil
			}), c.want...)
		})
	}
}

type pickAt struct {
	In  buffer.Read1[uint64]
	Out buffer.Write1[uint64]
	At  int
}

func (k *pickAt) Run(i int) { k.Out.Set(i, k.In.At(k.At)) }

type stirRow struct {
	Above buffer.Read2[uint64]
	Row   buffer.Write2[uint64]
	T     int
}

func (k *stirRow) Run(i int) { k.Row.Set(k.T, i, 31*k.Above.At(k.T-1, (i+1)%4)+uint64(k.T+i)) }

func TestTasksThatNeverRepeatKeepTheirOwnMappersAndValues(t *testing.T) {
	const rows = 5000 // more than may be in flight
	want := make([]uint64, rows*4)
	for n := 4; n < len(want); n++ {
		want[n] = 31*want[n/4*4-4+(n+1)%4] + uint64(n/4+n%4)
	}
	for _, ranks := range []int{1, 2} {
		must(t, asGo(func(q *celerity.Queue) error {
			history := buffer.Zeros2[uint64](q, rows, 4)
			for row := 1; row < rows; row++ {
				above, own := rangemapper.Axes(rangemapper.Between(row-1, row), rangemapper.Whole()), rangemapper.Axes(rangemapper.Between(row, row+1), rangemapper.Along(0))
				celerity.For1(q, grid.Size(4), stirRow{history.Read(above), history.Write(own), row})
			}
			got, err := celerity.Fence(q, history).Wait()
			if err == nil && !slices.Equal(got, want) {
				t.Errorf("on %d ranks the last row is %v, not %v", ranks, got[len(got)-4:], want[len(want)-4:])
			}
			return err
		}, celerity.WithRanks(ranks), celerity.WithThreads(1)))
	}
}
