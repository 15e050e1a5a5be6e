package split

import (
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/mapping"
)

// Costs are in bytes: those that a link of 10 GB/s carries in the same time.
// They are constants, so that every rank comes to the same choice.
const (
	messageCost = 16 << 10 // latency, and the runtime's work at both ends
	// A halo that is not contiguous takes two more launches.
	packingOnCPU, packingOnGPU = 16 << 10, 128 << 10
	runCost                    = 64       // each run of such a halo takes a cache line
	computeCost                = 1.0 / 32 // of a byte that a kernel passes over
	// Tiles must save this much, since a task that needs whole rows is dear after them.
	leastSaving = 0.1
)

// A Grid is how many shares the first two axes are cut into. The zero Grid
// stands for the default, which cuts one axis.
type Grid struct{ Rows, Columns int }

func (g Grid) fits(shape grid.Box) bool { return g.Rows <= shape.Len(0) && g.Columns <= shape.Len(1) }

// A Use is a task's access to a buffer.
type Use struct {
	Bounds   grid.Box
	ElemSize int
	Mapper   mapping.Mapper
	Writes   bool
}

// A stencil is a use whose first two axes follow those of the range.
type stencil struct {
	bounds, touched grid.Box
	elemSize        int
	axes            [2]mapping.Axis
	corners         bool
}

func (s *stencil) hasHalo() bool {
	return max(s.axes[0].Lo, s.axes[0].Hi, s.axes[1].Lo, s.axes[1].Hi) > 0
}

// cost returns what the use costs the busiest worker of a grid.
func (s *stencil) cost(g Grid, packingCost float64) float64 {
	parts := [2]int{min(g.Rows, s.touched.Len(0)), min(g.Columns, s.touched.Len(1))}
	var length, sides [2]float64
	for a := range parts {
		length[a] = float64((s.touched.Len(a) + parts[a] - 1) / parts[a])
	}
	cell := float64(s.touched.Len(2)) * float64(s.elemSize)
	total := length[0] * length[1] * cell * computeCost
	for a, axis := range s.axes {
		var costs [2]float64
		for side, halo := range [2]int{axis.Lo, axis.Hi} {
			if halo <= 0 || parts[a] == 1 {
				continue
			}
			depth := float64(min(halo, s.touched.Len(a)))
			messages, bytes := max(depth/length[a], 1), depth*length[1-a]*cell
			costs[side] = messages*messageCost + bytes
			if runs := [2]float64{depth, length[0]}[a]; parts[1] > 1 && runs > 1 {
				costs[side] += messages*packingCost + bytes + runs*runCost
			}
			sides[a]++
		}
		if parts[a] == 2 && !axis.Periodic { // no worker has both neighbours
			total, sides[a] = total+max(costs[0], costs[1]), min(sides[a], 1)
		} else {
			total += costs[0] + costs[1]
		}
	}
	if s.corners {
		total += sides[0] * sides[1] * messageCost
	}
	return total
}

// cheapest returns the grid on which the uses of a shape cost
// least, or the zero Grid if none saves enough.
func (c *Chooser) cheapest(shape grid.Box, uses []stencil) (best Grid) {
	grids := c.grids
	cost := func(g Grid) (total float64) {
		for i := range uses {
			total += uses[i].cost(g, c.packing)
		}
		return total
	}
	least := cost(Grid{grids[0].Rows * grids[0].Columns, 1}) * (1 - leastSaving)
	for _, g := range grids {
		if bytes := cost(g); bytes < least && g.fits(shape) {
			best, least = g, bytes
		}
	}
	return best
}

// gridsOf returns the grids of some devices that have several rows and columns,
// and in which each run of perRank devices makes a box.
func gridsOf(devices, perRank int) (grids []Grid) {
	for few := 2; few*few <= devices; few++ {
		for _, columns := range [2]int{few, devices / few} {
			if devices%few == 0 && (perRank%columns == 0 || columns%perRank == 0) {
				grids = append(grids, Grid{devices / columns, columns})
			}
		}
	}
	return grids
}
