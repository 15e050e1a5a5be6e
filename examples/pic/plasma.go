package main

//go:generate go tool celerity gen

import (
	"math"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/fft"
	"github.com/celerity-go/celerity/particles"
	"github.com/celerity-go/celerity/rangemapper"
)

// An electron's position is in cells. The unit of time is 1 over the plasma frequency.
type electron struct{ X, Y, VX, VY float64 }

type byPosition struct{}

func (byPosition) Cell(e electron) (y, x int, keep bool) { return int(e.Y), int(e.X), true }

// The grid's points are the corners of the cells: cell (y, x) lies between (y, x) and (y+1, x+1).
type plasma struct {
	electrons          particles.Set2[electron]
	bottom, top        buffer.Buffer2[[2]float64] // what each cell gives to the two corners of an edge
	density, potential buffer.Buffer2[float64]
	spectrum           buffer.Buffer2[complex128]
	fourier            *fft.Plan[buffer.Buffer2[float64], buffer.Buffer2[complex128]]
	perCell            int
	edge               int // unless 0, the rows from here on start empty, and have no background
}

var (
	own         = rangemapper.OneToOne()
	cellsBefore = rangemapper.Periodic(rangemapper.Axes(rangemapper.Along(0).Halo(1, 0), rangemapper.Along(1).Halo(1, 0)))
	cellToLeft  = rangemapper.Periodic(rangemapper.Axes(rangemapper.Along(0), rangemapper.Along(1).Halo(1, 0)))
	nearCorners = rangemapper.Periodic(rangemapper.Axes(rangemapper.Along(0).Halo(1, 2), rangemapper.Along(1).Halo(1, 2)))
)

// advance takes a leapfrog step. The velocities are half a step behind the positions.
func (p *plasma) advance(q *celerity.Queue, dt float64) error {
	celerity.For2(q, p.electrons.Bounds(), push{p.electrons.ReadWrite(), field{p.potential.Read(nearCorners)}, dt, dt})
	err := p.electrons.Move()
	p.solve(q)
	return err
}

// solve finds the potential of the electrons and the background.
func (p *plasma) solve(q *celerity.Queue) {
	cells := p.electrons.Bounds()
	celerity.For2(q, cells, deposit{p.electrons.Read(), p.bottom.Write(own), p.top.Write(own)})
	celerity.For2(q, cells, collect{p.bottom.Read(cellToLeft), p.top.Read(cellsBefore), p.density.Write(own), 1 / float64(p.perCell), p.edge})
	p.fourier.Forward(p.spectrum, p.density)
	celerity.For2(q, p.spectrum.Bounds(), poisson{p.spectrum.ReadWrite(own)})
	p.fourier.Inverse(p.potential, p.spectrum)
}

//celerity:kernel
type deposit struct {
	Electrons   particles.Read2[electron]
	Bottom, Top buffer.Write2[[2]float64]
}

func (k *deposit) Run(y, x int) {
	var bottom, top [2]float64
	for n := range k.Electrons.Len(y, x) {
		e := k.Electrons.At(y, x, n)
		up, right := e.Y-float64(y), e.X-float64(x)
		bottom = [2]float64{bottom[0] + float64((1-up)*(1-right)), bottom[1] + float64((1-up)*right)}
		top = [2]float64{top[0] + float64(up*(1-right)), top[1] + float64(up*right)}
	}
	k.Bottom.Set(y, x, bottom)
	k.Top.Set(y, x, top)
}

//celerity:kernel
type collect struct {
	Bottom, Top buffer.Read2[[2]float64]
	Density     buffer.Write2[float64]
	Weight      float64
	Edge        int
}

func (k *collect) Run(y, x int) {
	density := float64(k.Weight * (k.Bottom.At(y, x)[0] + k.Bottom.Wrapped(y, x-1)[1] + k.Top.Wrapped(y-1, x)[0] + k.Top.Wrapped(y-1, x-1)[1]))
	if y < k.Edge { // a background with an edge lies in the cells above this point
		density -= 0.5
	}
	if y > 0 && y <= k.Edge { // and in those below
		density -= 0.5
	}
	k.Density.Set(y, x, density)
}

// poisson solves ∇²φ = density − its mean, mode by mode.
//
//celerity:kernel
type poisson struct{ Spectrum buffer.ReadWrite2[complex128] }

func (k *poisson) Run(i, j int) {
	n, factor := k.Spectrum.Len(0), 0.0 // an even background cancels the mean
	if m := fft.Mode(i, n); m != 0 || j != 0 {
		factor = -float64(n*n) / (4 * math.Pi * math.Pi * float64(m*m+j*j))
	}
	mode := k.Spectrum.At(i, j)
	k.Spectrum.Set(i, j, complex(factor*real(mode), factor*imag(mode)))
}

type field struct{ Potential buffer.Read2[float64] }

// A pull is the acceleration of an electron, which is the gradient of the potential.
type pull struct{ X, Y float64 }

func (f *field) at(y, x int) pull {
	u := &f.Potential
	return pull{(u.Wrapped(y, x+1) - u.Wrapped(y, x-1)) / 2, (u.Wrapped(y+1, x) - u.Wrapped(y-1, x)) / 2}
}

func (f *field) corners(y, x int) [4]pull {
	return [4]pull{f.at(y, x), f.at(y, x+1), f.at(y+1, x), f.at(y+1, x+1)}
}

func (a pull) towards(b pull, part float64) pull {
	return pull{a.X + float64(part*(b.X-a.X)), a.Y + float64(part*(b.Y-a.Y))}
}

// kicked returns an electron of a cell after it has been pulled for some time.
func (e electron) kicked(y, x int, c [4]pull, time float64) electron {
	right := e.X - float64(x)
	a := c[0].towards(c[1], right).towards(c[2].towards(c[3], right), e.Y-float64(y))
	return electron{e.X, e.Y, e.VX + float64(time*a.X), e.VY + float64(time*a.Y)}
}

//celerity:kernel
type push struct {
	Electrons   particles.ReadWrite2[electron]
	Field       field
	Kick, Drift float64
}

func (k *push) Run(y, x int) {
	corners, side := k.Field.corners(y, x), float64(k.Field.Potential.Len(0))
	for n := range k.Electrons.Len(y, x) {
		e := k.Electrons.At(y, x, n).kicked(y, x, corners, k.Kick)
		e.X, e.Y = wrap(e.X+float64(k.Drift*e.VX), side), wrap(e.Y+float64(k.Drift*e.VY), side)
		k.Electrons.Set(y, x, n, e)
	}
}

func wrap(x, side float64) float64 {
	if x < 0 {
		x += side // which may round to side
	}
	if x >= side {
		x -= side
	}
	return x
}
