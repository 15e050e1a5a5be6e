package split

import (
	"errors"
	"fmt"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/base/digest"
	"github.com/celerity-go/celerity/internal/model/machine"
)

// A Request is what a submit asks of the split. Zeros ask for nothing.
type Request struct {
	Step     [3]int
	Multiple [3]int // of items, in a chunk
	Axes     int    // to cut: 1 or 2
	Grid     Grid   // of devices, from a Chooser
	Chunks   int    // for each worker
	OnHost   bool
	Mesh     Mesh
}

// A Mesh is a binding placement: the devices First + Σ c[a]·Stride[a], for c
// below Parts, take the shares of the range's axes.
type Mesh struct {
	First         int
	Parts, Stride [3]int
}

// New splits a range over the devices, or the ranks, of a job.
func New(t *machine.Topology, rng grid.Box, r Request) (Split, error) {
	s, err := shape(t, rng, r)
	s.setHash()
	return s, err
}

// Cuts says what a request that gave the split s means for a job of any size: the
// axes that are cut whatever the task touches, and those that are never cut. The
// runtime cuts the others only where it sees that the task's writes allow it.
func (r Request) Cuts(s *Split) (always, never [3]bool) {
	placed := r.Mesh != Mesh{}
	for a := range s.Range.Dims() {
		always[a] = r.Mesh.Stride[a] > 0 || !placed && r.Axes == 2 && a < 2
	}
	if !placed && r.Axes != 2 || r.Chunks > 1 {
		always[s.firstLongAxis()] = true
	}
	for a := range s.Range.Dims() {
		never[a] = !always[a] && (placed || r.Axes != 0)
	}
	return always, never
}

func (s *Split) setHash() {
	s.Hash = digest.Flag(digest.Ints(digest.Box(0, s.Range), s.First, s.Chunks), s.OnHost)
	for a := range s.Parts {
		s.Hash = digest.Ints(s.Hash, s.Step[a], s.Unit[a], s.Parts[a], s.Stride[a])
	}
}

func shape(t *machine.Topology, rng grid.Box, r Request) (Split, error) {
	s := Split{Topology: t, Range: rng, Parts: [3]int{1, 1, 1}, Chunks: max(r.Chunks, 1), OnHost: r.OnHost}
	for a := range s.Step {
		if a >= rng.Dims() && (r.Step[a] > 1 || r.Multiple[a] > 1) {
			return s, fmt.Errorf("an option names axis %d of a range with %d axes", a, rng.Dims())
		}
		s.Step[a] = max(r.Step[a], 1)
		s.Unit[a] = s.Step[a] * max(r.Multiple[a], 1)
	}
	_, workers := s.WorkersOf(t.Ranks() - 1)
	switch {
	case r.Mesh != Mesh{}:
		err := s.place(&r.Mesh, workers)
		return s, err
	case rng.Empty():
	case r.Grid != Grid{} && s.tile(r.Grid):
	case r.Axes == 2 && rng.Dims() > 1:
		s.cutTwoAxes(workers)
	default:
		axis := s.firstLongAxis()
		s.Parts[axis], s.Stride[axis] = min(workers, s.units(axis)), 1
	}
	return s, nil
}

func (s *Split) place(m *Mesh, workers int) error {
	last := m.First
	for a, parts := range m.Parts {
		if parts > 1 && a >= s.Range.Dims() {
			return errors.New("the placement has more axes than the range")
		}
		if parts > 1 {
			s.Parts[a], s.Stride[a] = parts, m.Stride[a]
			last += (parts - 1) * m.Stride[a]
		}
	}
	if last >= workers {
		return fmt.Errorf("the placement needs %d devices, and the job has %d", last+1, workers)
	}
	s.First = m.First
	return nil
}

// tile cuts the range like a grid of the job's devices, and reports whether it can.
func (s *Split) tile(g Grid) bool {
	if s.OnHost {
		// Where a rank has whole rows of the grid, the default split gives it the same.
		lo, hi := s.Topology.DevicesOf(0)
		if g.Columns%(hi-lo) != 0 || g.Columns == hi-lo {
			return false
		}
		g.Columns /= hi - lo
	}
	if s.units(0) < g.Rows || s.units(1) < g.Columns {
		return false
	}
	s.Parts[0], s.Parts[1], s.Stride[0], s.Stride[1] = g.Rows, g.Columns, g.Columns, 1
	return true
}

// cutTwoAxes picks, of the grids on the first two axes that use the most
// workers, the one with the shortest cuts.
func (s *Split) cutTwoAxes(workers int) {
	used, shortest := 0, 0.0
	try := func(rows, columns int) {
		rows, columns = min(rows, s.units(0)), min(columns, s.units(1))
		length := float64(rows-1)*float64(s.Range.Len(1)) + float64(columns-1)*float64(s.Range.Len(0))
		if rows*columns > used || rows*columns == used && length < shortest {
			used, shortest = rows*columns, length
			s.Parts[0], s.Parts[1], s.Stride[0], s.Stride[1] = rows, columns, columns, 1
		}
	}
	for few := 1; few*few <= workers; few++ {
		if workers%few == 0 {
			try(workers/few, few)
			try(few, workers/few)
		}
	}
}
