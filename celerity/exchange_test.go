package celerity_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/rangemapper"
)

type renumber struct {
	Values buffer.ReadWrite1[int]
	Factor int
}

func (k *renumber) Run(i int) { k.Values.Set(i, k.Values.At(i)+k.Factor*i) }

func randomShares(r *rand.Rand, length, devices int) rangemapper.Shares {
	cuts := []int{0, length}
	for len(cuts) <= devices {
		cuts = append(cuts, []int{r.IntN(length + 1), cuts[len(cuts)-1]}[r.IntN(5)/4])
	}
	slices.Sort(cuts)
	lengths := make([]int, devices)
	for d := range lengths {
		lengths[d] = cuts[d+1] - cuts[d]
	}
	return rangemapper.NewShares(lengths)
}

// randomTransfers writes some of the indices [lo, hi) from those below from.
func randomTransfers(r *rand.Rand, from, lo, hi int) (all []celerity.Transfer) {
	for at := lo; at < hi; {
		n := r.IntN(min(hi-at, from, []int{5, hi}[r.IntN(2)]) + 1)
		all, at = append(all, celerity.Transfer{From: r.IntN(from - n + 1), To: at, Count: n}), at+n+r.IntN(3)
	}
	r.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all
}

// exchangeAtRandom runs a loop of exchanges and of kernels on uneven shares, beside the same on slices.
func exchangeAtRandom(q *celerity.Queue, seed uint64) error {
	r := rand.New(rand.NewPCG(seed, 0))
	n := []int{2, 40, 9000}[seed%3]
	want := [][]int{make([]int, n), make([]int, n), r.Perm(n)}
	buffers := []buffer.Buffer1[int]{buffer.Zeros1[int](q, n), buffer.Zeros1[int](q, n), buffer.From1(q, want[2])}
	var steps []func()
	for range 5 {
		to, from := r.IntN(3), r.IntN(3)
		toShares, fromShares := randomShares(r, n, q.AllDevices()), randomShares(r, n, q.AllDevices())
		transfers := randomTransfers(r, n, 0, n)
		if to == from {
			transfers = randomTransfers(r, n/2, n/2, n)
		}
		route := celerity.NewRoute(toShares, fromShares, transfers)
		mapper := []rangemapper.Mapper{rangemapper.PerDevice(toShares, toShares), rangemapper.OneToOne()}[r.IntN(2)]
		items := grid.Span(r.IntN(n), n)
		steps = append(steps, func() {
			celerity.Exchange(q, buffers[to], buffers[from], route)
			celerity.For1(q, items, renumber{buffers[to].ReadWrite(mapper), from + 1})
			for _, t := range transfers {
				copy(want[to][t.To:][:t.Count], want[from][t.From:])
			}
			for i := items.Lo(0); i < n; i++ {
				want[to][i] += (from + 1) * i
			}
		})
	}
	for range min(400/n+2, 20) {
		for _, step := range steps {
			step()
		}
	}
	for i, b := range buffers {
		if got, err := celerity.Fence(q, b).Wait(); err != nil || !slices.Equal(got, want[i]) {
			return fmt.Errorf("buffer %d is not as on slices (%v)", i, err)
		}
	}
	return nil
}

func TestExchangesAndUnevenSharesActAsOnSlices(t *testing.T) {
	for seed := range uint64(24) {
		ranks, devices := int(1+seed/3%4), int(1+seed/12*2)
		watched := celerity.WithAuditedReplay()
		if seed%5 == 4 && seed%3 == 2 {
			watched = celerity.WithSanityChecks(func(err error) { t.Errorf("seed %d: %v", seed, err) })
		}
		err := asGo(func(q *celerity.Queue) error { return exchangeAtRandom(q, seed) }, celerity.WithRanks(ranks),
			celerity.WithDevices(devices), celerity.WithCheck(seed%6 == 1), celerity.WithShuffledMessages(seed), watched)
		if err != nil {
			t.Errorf("seed %d, on %d ranks of %d devices: %v", seed, ranks, devices, err)
		}
	}
}

// ghosts gives each device 1,000 elements, and behind those a copy of the first 10 of the next device.
func ghosts(q *celerity.Queue, steps int) error {
	devices := q.AllDevices()
	shares := rangemapper.EvenShares(1010*devices, devices)
	var transfers []celerity.Transfer
	for d := range devices {
		transfers = append(transfers, celerity.Transfer{From: (d + 1) % devices * 1010, To: d*1010 + 1000, Count: 10})
	}
	values, route, own := buffer.Zeros1[int](q, shares.Len()), celerity.NewRoute(shares, shares, transfers), rangemapper.PerDevice(shares, shares)
	for range steps {
		celerity.For1(q, values.Bounds(), renumber{values.ReadWrite(own), 1})
		celerity.Exchange(q, values, values, route)
	}
	return nil
}

func TestAnExchangeSendsOnlyItsTransfersAndIsReplayed(t *testing.T) {
	s := statsOf(t, func(q *celerity.Queue) error { return ghosts(q, 500) }, celerity.WithDryRun(4096))[0]
	if s.MessagesSent != 500 || s.BytesSent != 500*80 || s.PeakBytes != 1010*8 || s.Replayed < 900 {
		t.Errorf("got %+v, want 500 messages of 80 bytes, no memory but the share, and nearly all of 1,000 tasks replayed", s)
	}
}

func TestBadRoutesAndSharesAreRefused(t *testing.T) {
	shares := rangemapper.NewShares([]int{3, 7})
	exchange := func(n int, transfers ...celerity.Transfer) func(*celerity.Queue) {
		return func(q *celerity.Queue) {
			b := buffer.Zeros1[int](q, n)
			celerity.Exchange(q, b, b, celerity.NewRoute(shares, shares, transfers))
		}
	}
	run := func(n int, m rangemapper.Mapper, opts ...celerity.TaskOption) func(*celerity.Queue) {
		return func(q *celerity.Queue) {
			celerity.For1(q, grid.Size(n), renumber{buffer.Zeros1[int](q, n).ReadWrite(m), 1}, opts...)
		}
	}
	own, three, negative := rangemapper.PerDevice(shares, shares), rangemapper.EvenShares(10, 3), rangemapper.NewShares([]int{-1, 11})
	for want, program := range map[string]func(*celerity.Queue){
		"does not fit a source of 10":    exchange(10, celerity.Transfer{From: 8, Count: 3}),
		"two transfers write element 6":  exchange(10, celerity.Transfer{To: 5, Count: 2}, celerity.Transfer{To: 6, Count: 1}),
		"both reads and writes":          exchange(10, celerity.Transfer{To: 1, Count: 2}),
		"leads from 10 elements to 10":   exchange(11),
		"shares for 3 devices":           run(10, rangemapper.PerDevice(three, three)),
		"items for 2 devices":            run(10, rangemapper.PerDevice(shares, three)),
		"negative":                       run(10, rangemapper.PerDevice(negative, shares)),
		"reaches beyond the 10 indices":  run(11, own),
		"no option may place the task":   run(10, own, celerity.Oversubscribe(2)),
		"both write":                     run(10, rangemapper.PerDeviceSpans(shares, [][]grid.Box{{grid.Span(0, 4)}, {grid.Span(3, 10)}})),
		"the mapper gives it only [0,2)": run(10, rangemapper.PerDevice(shares, rangemapper.NewShares([]int{2, 8}))),
	} {
		t.Run(want, func(t *testing.T) {
			wantError(t, asGo(func(q *celerity.Queue) error { program(q); return nil }, celerity.WithRanks(2)), want, "exchange_test.go")
		})
	}
}
