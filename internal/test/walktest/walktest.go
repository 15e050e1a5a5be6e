// Package walktest tests the walks of compiler/cpucode: the accesses that a work group makes in
// a loop, with strides that are known only at run time.
package walktest

//go:generate go tool celerity gen

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/kernel"
)

// lanes makes whole vectors and a part of one, or only a part, depending on their width.
const lanes = 11

// A route has a row and a column: where it starts, and how far each lane and each turn go on.
type route struct{ Start, PerLane, PerTurn [2]int }

func (r *route) at(first, lane, turn int) (row, column int) {
	return r.Start[0] + first + lane*r.PerLane[0] + turn*r.PerTurn[0], r.Start[1] + lane*r.PerLane[1] + turn*r.PerTurn[1]
}

// A carrier takes elements along one route, and puts them along another.
type carrier[T any] struct {
	From buffer.Read2[T]
	To   buffer.Write2[T]
}

// carry moves elements of each size that a walk can have.
//
//celerity:kernel
type carry struct {
	Floats       carrier[float32]
	Pairs        carrier[complex64]
	Doubles      carrier[complex128]
	From, To     route
	Lanes, Turns int
}

func (k *carry) Run(group int) {
	first := group * group // which no submit sees through
	for lane := range kernel.Items1(lanes) {
		if lane < k.Lanes {
			for turn := range k.Turns {
				i, j := k.From.at(first, lane, turn)
				y, x := k.To.at(first, lane, turn)
				k.Floats.To.Set(y, x, k.Floats.From.At(i, j))
				k.Pairs.To.Set(y, x, k.Pairs.From.At(i, j))
				k.Doubles.To.Set(y, x, k.Doubles.From.At(i, j))
			}
		}
	}
}
