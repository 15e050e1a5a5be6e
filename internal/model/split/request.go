package split

import (
	"errors"
	"fmt"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/machine"
	"github.com/celerity-go/celerity/internal/model/mapping"
)

// A Request is what a submit asks of the split. Zeros ask for nothing.
type Request struct {
	Step     [3]int
	Multiple [3]int // of items, in a chunk
	Axes     Axes   // to cut
	Chunks   int    // for each worker
	OnHost   bool
	Mesh     Mesh
	Shares   mapping.Cuts      // of the first axis, if a mapper dictates them
	Active   mapping.List[int] // the part of each of those shares that runs: see mapping.PerDevice
}

// Axes is a set of axes, with bit a for axis a.
type Axes uint8

const (
	AllAxes Axes = 0b111
	// FirstLong stands for the first axis of a range that can be cut.
	FirstLong Axes = 1 << 3
	// Named, beside some axes, makes it an error that the range lacks one of them.
	Named Axes = 1 << 4
)

// Has reports whether the set has an axis.
func (s Axes) Has(axis int) bool { return s&(1<<axis) != 0 }

// A Mesh is a binding placement: the devices First + Σ c[a]·Stride[a], for c
// below Parts, take the shares of the range's axes.
type Mesh struct {
	First         int
	Parts, Stride [3]int
}

// New returns the plain split of a range over the devices, or the ranks, of a job: the one
// with even cuts that its request gives, whatever the task touches.
func New(t *machine.Topology, rng grid.Box, r Request) (Split, error) {
	s := Split{Topology: t, Range: rng, Chunks: max(r.Chunks, 1), OnHost: r.OnHost}
	for a := range s.Step {
		if a >= rng.Dims() && (r.Step[a] > 1 || r.Multiple[a] > 1 || r.Axes&Named != 0 && r.Axes.Has(a)) {
			return s, fmt.Errorf("an option names axis %d of a range with %d axes", a, rng.Dims())
		}
		s.Step[a] = max(r.Step[a], 1)
		s.Unit[a] = s.Step[a] * max(r.Multiple[a], 1)
	}
	var g Grid
	switch axes := r.AxesOf(&s); {
	case r.Shares != mapping.Cuts{}:
		return s.cutAt(&r)
	case r.Mesh != Mesh{}:
		return s.place(&r.Mesh)
	case rng.Empty():
	case axes == 1<<s.firstLongAxis():
		g[s.firstLongAxis()] = Line{}.then(min(s.Workers(), s.Units(s.firstLongAxis())), 1)
	default:
		lengths := [3]int{rng.Len(0), rng.Len(1), rng.Len(2)}
		parts := ShortestCuts(s.Workers(), lengths, [3]int{s.Units(0), s.Units(1), s.Units(2)}, axes)
		g = Grid{}.within(parts, 1)
		if !r.OnHost {
			g, _ = NewGrid(t, parts, lengths, false)
		}
	}
	return s.On(0, g, [3]Ruler{}), nil
}

func (s *Split) place(m *Mesh) (Split, error) {
	var g Grid
	last := m.First
	for a, parts := range m.Parts {
		if parts > 1 && a >= s.Range.Dims() {
			return Split{}, errors.New("the placement has more axes than the range")
		}
		g[a] = Line{}.then(parts, m.Stride[a])
		last += g[a].Offset(parts - 1)
	}
	if last >= s.Workers() {
		return Split{}, fmt.Errorf("the placement needs %d devices, and the job has %d", last+1, s.Workers())
	}
	return s.On(m.First, g, [3]Ruler{}), nil
}

// cutAt returns the split of a request with Shares.
func (s *Split) cutAt(r *Request) (Split, error) {
	cuts, rng := r.Shares.Values(), s.Range
	switch devices := len(cuts) - 1; {
	case devices != s.Topology.Devices():
		return Split{}, fmt.Errorf("a mapper has shares for %d devices, and the job has %d", devices, s.Topology.Devices())
	case r.Mesh != Mesh{} || r.Chunks > 1 || s.Unit[0] > 1 || r.Axes&AllAxes > 1:
		return Split{}, errors.New("a mapper gives each device its share of the first axis, so no option may place the task, cut it otherwise, or stride along that axis")
	case !rng.Empty() && (rng.Lo(0) < 0 || rng.Hi(0) > cuts[devices]):
		return Split{}, fmt.Errorf("the range %s reaches beyond the %d indices that a mapper shares out among the devices", rng, cuts[devices])
	case rng.Empty():
		return s.On(0, Grid{}, [3]Ruler{}), nil
	case r.Active != mapping.List[int]{}:
		s.cuts, s.active = r.Shares, r.Active
		for w := range devices {
			s.leavesOut = s.leavesOut || s.Share(w).Empty()
		}
		return s.On(0, Grid{Line{}.then(devices, 1)}, [3]Ruler{}), nil
	}
	own := make([]int, s.Workers()+1)
	for w := range own {
		device := w
		if s.OnHost && w > 0 {
			_, device = s.Topology.DevicesOf(w - 1)
		}
		own[w] = min(max(cuts[device], rng.Lo(0)), rng.Hi(0))
	}
	// Even cuts give the plain split, so that data which other tasks have written is seen to be in place.
	even := s.On(0, Grid{Line{}.then(min(s.Workers(), rng.Len(0)), 1)}, [3]Ruler{})
	isEven := true
	for w, at := range own {
		isEven, s.leavesOut = isEven && at == even.Cut(0, min(w, even.Parts[0])), s.leavesOut || w > 0 && at == own[w-1]
	}
	if isEven {
		return even, nil
	}
	s.cuts = mapping.NewList(own)
	return s.On(0, Grid{Line{}.then(s.Workers(), 1)}, [3]Ruler{}), nil
}

// AxesOf returns the axes that a request without a Mesh has the plain split s cut.
func (r *Request) AxesOf(s *Split) Axes {
	if r.Axes&AllAxes == 0 {
		return 1 << s.firstLongAxis()
	}
	return r.Axes & (1<<s.Range.Dims() - 1)
}

// Cuts says what a request that gave the split s means for a job of any size: the
// axes that are cut whatever the task touches, and those that are never cut. The
// runtime cuts the others only where it sees that the task's writes allow it.
func (r *Request) Cuts(s *Split) (always, never [3]bool) {
	placed := r.Mesh != Mesh{}
	for a := range s.Range.Dims() {
		always[a] = r.Mesh.Stride[a] > 0 || !placed && r.AxesOf(s).Has(a) || r.Chunks > 1 && a == s.firstLongAxis()
		never[a] = !always[a] && (placed || r.Axes != 0)
	}
	return always, never
}
