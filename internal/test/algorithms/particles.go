package algorithms

import (
	"math"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/particles"
)

// A Walker is a particle that hops from cell to cell of a 2D grid.
type Walker struct {
	Y, X, ID int32
	Seen     uint32 // a hash of the walkers that it has met, in their order
}

// ByCell removes the walkers whose ID is negative.
type ByCell struct{}

// Cell implements particles.Locator2.
func (ByCell) Cell(w Walker) (y, x int, keep bool) { return int(w.Y), int(w.X), w.ID >= 0 }

// A Hop says how walkers move in one step.
type Hop struct {
	Rows, Columns int32
	Reach         int32  // the most cells that a walker goes along each axis; with 0, all go to the last cell
	Deaths        uint32 // out of 16
	Radius        int    // within which it meets others
}

// Meet returns a walker after it has met another.
func (w Walker) Meet(other Walker) Walker {
	w.Seen = (w.Seen+uint32(other.ID))*2654435761 + other.Seen>>9
	return w
}

// Take returns a walker after the hop, whose length depends on those that it has met.
func (h Hop) Take(w Walker) Walker {
	draw := func(shift, length int32) int32 { return int32(w.Seen>>shift%uint32(2*h.Reach+1)) + (length-1)*h.Reach }
	w.Y, w.X = (w.Y+draw(8, h.Rows))%h.Rows, (w.X+draw(16, h.Columns))%h.Columns
	if h.Reach == 0 {
		w.Y, w.X = h.Rows-1, h.Columns-1
	}
	if w.Seen>>28 < h.Deaths {
		w.ID = -1
	}
	return w
}

// Walk has each walker meet the first and the last of each cell around it, and hop.
//
//celerity:kernel
type Walk struct {
	Walkers particles.ReadWrite2[Walker]
	Others  particles.Read2[Walker]
	Hop     Hop
}

// Run handles a cell.
func (k *Walk) Run(y, x int) {
	for n := range k.Walkers.Len(y, x) {
		w := k.Walkers.At(y, x, n)
		for dy := -k.Hop.Radius; dy <= k.Hop.Radius; dy++ {
			for dx := -k.Hop.Radius; dx <= k.Hop.Radius; dx++ {
				if count := k.Others.Len(y+dy, x+dx); count > 0 {
					w = w.Meet(k.Others.At(y+dy, x+dx, 0)).Meet(k.Others.At(y+dy, x+dx, count-1))
				}
			}
		}
		k.Walkers.Set(y, x, n, k.Hop.Take(w))
	}
}

// An Atom is a particle of Lennard-Jones dynamics, with unit mass, size and depth of the well.
type Atom struct{ Position, Velocity [3]float64 }

// Cutoff is how far the force reaches, and the side of a cell.
const Cutoff = 2.5

// InCube puts atoms into cells whose side is the Cutoff.
type InCube struct{ Cells int }

// Cell implements particles.Locator3.
func (c InCube) Cell(a Atom) (i, j, k int, keep bool) {
	cell := func(axis int) int { return min(int(a.Position[axis]/Cutoff), c.Cells-1) }
	return cell(2), cell(1), cell(0), true
}

// Leapfrog takes a step, and sums the energy that the atoms have at its start.
//
//celerity:kernel
type Leapfrog struct {
	Atoms    particles.ReadWrite3[Atom]
	Others   particles.Read3[Atom]
	Energy   buffer.Sum[float64]
	Side, Dt float64
}

// Run handles a cell.
func (k *Leapfrog) Run(z, y, x int) {
	const atCutoff = 1.0 / (Cutoff * Cutoff * Cutoff * Cutoff * Cutoff * Cutoff)
	for n := range k.Atoms.Len(z, y, x) {
		atom, energy := k.Atoms.At(z, y, x, n), 0.0
		var force [3]float64
		for around := range 27 {
			oz, oy, ox := z+around/9-1, y+around/3%3-1, x+around%3-1
			for m := range k.Others.Len(oz, oy, ox) {
				var r [3]float64
				square := 0.0
				for a, at := range k.Others.At(oz, oy, ox, m).Position {
					r[a] = atom.Position[a] - at
					r[a] -= float64(k.Side * math.Round(r[a]/k.Side))
					square += float64(r[a] * r[a])
				}
				if square < Cutoff*Cutoff && (around != 13 || m != n) {
					s := 1 / (square * square * square)
					energy += float64(2 * (float64(s*(s-1)) - atCutoff*(atCutoff-1)))
					for a := range r {
						force[a] += 24 * s * (float64(2*s) - 1) * r[a] / square
					}
				}
			}
		}
		for a, f := range force {
			now := atom.Velocity[a] + f*k.Dt/2
			energy += now * now / 2
			atom.Velocity[a] += float64(f * k.Dt)
			at := atom.Position[a] + float64(atom.Velocity[a]*k.Dt)
			atom.Position[a] = at - float64(k.Side*math.Floor(at/k.Side))
		}
		k.Atoms.Set(z, y, x, n, atom)
		k.Energy.Add(energy)
	}
}

var _, _ = particles.New2[Walker, ByCell], particles.New3[Atom, InCube]
