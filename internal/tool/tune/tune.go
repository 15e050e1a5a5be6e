// Package tune is behind `celerity tune`: it has the candidates for each
// collective timed, fits a dispatcher's model to the times, and shows them.
//
// The timing itself is done by package probe, a program that is built with the
// machine's tags: the tool has neither MPI nor a GPU backend.
package tune

import (
	"cmp"
	"maps"
	"slices"

	"github.com/celerity-go/celerity/internal/model/machine"
	"github.com/celerity-go/celerity/internal/transport/collective"
)

// Kinds are the collectives that are tuned. The cost formula chooses for the others.
var Kinds = []collective.Kind{collective.AllGather, collective.ReduceScatter, collective.AllReduce}

// An Order tells the probe what to time, on one number of ranks.
type Order struct {
	Sizes   []int // in bytes, of the whole vector
	Repeats int
	// With a Machine the probe simulates a job of some Ranks. Otherwise it is that job.
	Machine               *machine.Model
	Ranks, DevicesPerRank int
}

// A Timing is the times of the candidates for one problem.
type Timing struct {
	Problem collective.Problem
	Seconds map[collective.Algorithm]float64
	// NICSpread, if simulated, is how far a node's NICs stray from their mean of
	// bytes sent, as a share of it.
	NICSpread map[collective.Algorithm]float64
}

// candidates returns those that were timed, in a fixed order.
func (t *Timing) candidates() []collective.Algorithm { return slices.Sorted(maps.Keys(t.Seconds)) }

// Winner returns the fastest candidate.
func (t *Timing) Winner() collective.Algorithm {
	return slices.MinFunc(t.candidates(), func(a, b collective.Algorithm) int { return cmp.Compare(t.Seconds[a], t.Seconds[b]) })
}

// Gain returns how many times faster than a flat ring the winner is. Among two
// ranks a ring is a direct exchange.
func (t *Timing) Gain() float64 {
	return cmp.Or(t.Seconds[collective.Ring], t.Seconds[collective.Direct]) / t.Seconds[t.Winner()]
}
