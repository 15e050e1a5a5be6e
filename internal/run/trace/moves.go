package trace

import (
	"math"
	"slices"
	"time"
)

// A Move is a change of cuts that was made to balance a loop.
type Move struct {
	// At is when the program of rank 0 began to submit tasks with the new cuts.
	At   time.Duration `json:"at_ns"`
	What string        `json:"what"`
	Site string        `json:"site,omitempty"`
	// Smallest and Largest are the extremes of the new shares, as parts of an even one.
	Smallest float64 `json:"smallest"`
	Largest  float64 `json:"largest"`
	// Excess is the part by which the busiest device had been above the mean.
	Excess float64 `json:"excess"`
	// Back is set if the move returns to earlier cuts.
	Back bool `json:"back,omitempty"`
}

// NewMove describes a move, but for its time. It has the cuts of each axis of a grid of devices, from 0.
func NewMove(what, site string, cuts [][]int, excess float64, back bool) Move {
	smallest, largest := 1.0, 1.0
	for _, line := range cuts {
		shares := make([]float64, len(line)-1)
		for i := range shares {
			shares[i] = float64(line[i+1]-line[i]) * float64(len(shares)) / float64(line[len(shares)])
		}
		smallest, largest = smallest*slices.Min(shares), largest*slices.Max(shares)
	}
	short := func(x float64) float64 { return math.Round(1000*x) / 1000 }
	return Move{What: what, Site: site, Smallest: short(smallest), Largest: short(largest), Excess: short(excess), Back: back}
}
