package main

import (
	"cmp"
	"math"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/fft"
	"github.com/celerity-go/celerity/kernel"
	"github.com/celerity-go/celerity/particles"
)

// seed is the ripple in the density at the start, as a part of the mean.
const seed = 1e-6

func newPlasma(q *celerity.Queue, of physics) *plasma {
	cells := of.Cells
	p := &plasma{
		electrons: particles.New2(q, cells, cells, byPosition{}),
		bottom:    buffer.New2[[2]float64](q, cells, cells).Named("bottom edges"),
		top:       buffer.New2[[2]float64](q, cells, cells).Named("top edges"),
		density:   buffer.New2[float64](q, cells, cells).Named("density"),
		potential: buffer.New2[float64](q, cells, cells).Named("potential"),
		fourier:   fft.NewReal2[float64, complex128](q, cells, cells),
		perCell:   of.PerCell,
	}
	if of.Half {
		p.edge = cells / 2
	}
	p.spectrum = p.fourier.NewSpectrum().Named("spectrum")
	return p
}

func (p *plasma) cells() int { return p.electrons.Bounds().Len(0) }

func (p *plasma) waveNumber() float64 { return 2 * math.Pi / float64(p.cells()) }

// speed returns that of the beams, at which the box's longest wave is the one that grows fastest.
func (p *plasma) speed() float64 { return math.Sqrt(3.0/8) / p.waveNumber() }

// launch adds the beams, and sets their velocities back by half a step.
func (p *plasma) launch(q *celerity.Queue, dt float64) error {
	electrons := buffer.New1[electron](q, cmp.Or(p.edge, p.cells())*p.cells()*p.perCell).Named("beams")
	celerity.For1(q, electrons.Bounds(), beams{electrons.Write(own), p.cells(), p.perCell, p.speed(), p.waveNumber()})
	err := p.electrons.Add(electrons)
	electrons.Free()
	p.solve(q)
	celerity.For2(q, p.electrons.Bounds(), push{p.electrons.ReadWrite(), field{p.potential.Read(nearCorners)}, -dt / 2, 0})
	return err
}

// beams spaces the electrons of each beam evenly along the middle of each cell, since random
// places would make more of a ripple than the seed does. From row to row, the beams take
// turns to have a cell's odd electron.
//
//celerity:kernel
type beams struct {
	Electrons         buffer.Write1[electron]
	Cells, PerCell    int
	Speed, WaveNumber float64
}

func (k *beams) Run(i int) {
	row, column, n := i/k.PerCell/k.Cells, i/k.PerCell%k.Cells, i%k.PerCell
	x := float64(column) + (float64(n/2)+0.5)/float64((k.PerCell+1-n%2)/2)
	k.Electrons.Set(i, electron{
		X:  x + float64(seed/k.WaveNumber*kernel.Sin(k.WaveNumber*x)),
		Y:  float64(row) + 0.5,
		VX: float64(1-(n+row)%2*2) * k.Speed,
	})
}
