package report

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/celerity-go/celerity/internal/run/trace"
)

// A Kernel is all launches of a kernel from one place in the program.
type Kernel struct {
	Name, Site string
	Launches   int
	// Mean is the time that the average worker spent in it. Longest is that of the
	// worker called Slowest.
	Mean, Longest time.Duration
	Slowest       string

	items, slowestItems float64 // of the average worker, and of the slowest
}

func (r *Report) sumKernels() {
	type key struct{ name, site string }
	type sum struct {
		time            time.Duration
		launches, items int
	}
	all := map[key]*Kernel{}
	for _, w := range r.workers {
		sums := map[key]sum{}
		for _, window := range r.windows {
			w.exclusive(window, func(e *trace.Event, d time.Duration, ends bool) {
				s := sums[key{e.Name, e.Site}]
				s.time += d
				if ends {
					s.items += e.Size
					if r.ranks[w.rank].byID[e.ID] == e || e.Lane != trace.Tiles {
						s.launches++
					}
				}
				if e.Lane == trace.Tiles {
					r.tiled += d / time.Duration(len(r.workers))
				}
				sums[key{e.Name, e.Site}] = s
			})
		}
		for key, s := range sums {
			if all[key] == nil {
				all[key] = &Kernel{Name: key.name, Site: key.site, Longest: -1}
			}
			k := all[key]
			k.Launches, k.Mean, k.items = k.Launches+s.launches, k.Mean+s.time, k.items+float64(s.items)
			if s.time > k.Longest {
				k.Longest, k.Slowest, k.slowestItems = s.time, w.name, float64(s.items)
			}
		}
	}
	for _, k := range all {
		k.Mean, k.items = k.Mean/time.Duration(len(r.workers)), k.items/float64(len(r.workers))
		r.Kernels = append(r.Kernels, *k)
	}
	slices.SortFunc(r.Kernels, func(a, b Kernel) int {
		return cmp.Or(cmp.Compare(b.Mean, a.Mean), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Site, b.Site))
	})
}

// exclusive shares a worker's busy time in a window out to its kernels, in pieces.
// Where two overlap, the later one has it: an urgent kernel interrupts the other.
func (w *worker) exclusive(window span, give func(e *trace.Event, d time.Duration, ends bool)) {
	var open []*trace.Event
	now := window.from
	runUntil := func(t time.Duration) {
		for len(open) > 0 {
			top := open[len(open)-1]
			piece := span{now, min(t, top.Ended)}
			give(top, piece.within(window).length(), top.Ended <= t)
			now = max(now, piece.to)
			if top.Ended > t {
				break
			}
			open = open[:len(open)-1]
		}
		now = max(now, t)
	}
	for _, e := range w.kernels {
		if e.Ended >= window.from && e.Began <= window.to {
			runUntil(e.Began)
			open = append(open, e)
		}
	}
	runUntil(math.MaxInt64)
}

// skew returns how many times as long as the average the slowest worker took.
func (k Kernel) skew() float64 { return float64(max(k.Longest, 1)) / float64(max(k.Mean, 1)) }
