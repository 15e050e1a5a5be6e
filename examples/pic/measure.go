package main

import (
	"errors"
	"math"
	"math/cmplx"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/kernel"
	"github.com/celerity-go/celerity/particles"
	"github.com/celerity-go/celerity/rangemapper"
)

// orNothing lets a dry run, which has no results, go on.
func orNothing(err error) error {
	if errors.Is(err, celerity.ErrDryRun) {
		return nil
	}
	return err
}

//celerity:kernel
type weigh struct {
	Electrons    particles.Read2[electron]
	Field        field
	Lag, PerCell float64
	Energy       buffer.Sum[float64]
}

func (k *weigh) Run(y, x int) {
	corners := k.Field.corners(y, x)
	sum := k.PerCell * (float64(corners[0].X*corners[0].X) + float64(corners[0].Y*corners[0].Y))
	for n := range k.Electrons.Len(y, x) {
		e := k.Electrons.At(y, x, n).kicked(y, x, corners, k.Lag)
		sum = float64(sum) + (float64(e.VX*e.VX) + float64(e.VY*e.VY))
	}
	k.Energy.Add(sum / 2)
}

// energy returns that of the electrons and the field, for each electron and in units of the
// square of the beams' speed. It starts at 1/2.
func (p *plasma) energy(q *celerity.Queue, dt float64) (float64, error) {
	total := buffer.NewScalar[float64](q)
	defer total.Free()
	celerity.For2(q, p.electrons.Bounds(), weigh{p.electrons.Read(), field{p.potential.Read(nearCorners)}, dt / 2, float64(p.perCell), total.Reduce()})
	energy, err := celerity.FenceValue(q, total).Wait()
	return energy / (float64(p.electrons.Len()) * p.speed() * p.speed()), orNothing(err)
}

// The linear phase begins once the growing wave has left the others behind, and ends before it
// traps electrons. These are its ripples in the density.
const linearFrom, linearTo = 100 * seed, 0.02

// A growth fits a line to the logarithm of the wave's amplitude, over the linear phase.
type growth struct {
	N, T, TT, A, TA float64 // the sums of 1, the time, its square, the logarithm, and their product
	Over            bool
}

// observe adds the longest wave along x as it is at some time.
func (g *growth) observe(q *celerity.Queue, p *plasma, time float64) error {
	if g.Over {
		return nil
	}
	mode, err := celerity.FenceBox(q, p.spectrum, grid.Size(1, 2).With(1, 1, 2)).Wait()
	if err != nil {
		return orNothing(err)
	}
	ripple := 2 * cmplx.Abs(mode[0]) * p.waveNumber() * p.waveNumber() / float64(p.cells()*p.cells())
	if g.Over = ripple > linearTo; !g.Over && (ripple > linearFrom || g.N > 0) {
		a := kernel.Log(ripple)
		g.N, g.T, g.TT, g.A, g.TA = g.N+1, g.T+time, g.TT+float64(time*time), g.A+a, g.TA+float64(time*a)
	}
	return nil
}

// rate returns the line's slope, or NaN if too little of the linear phase has been seen.
func (g *growth) rate() float64 {
	const shortest = 5 // about a period of the waves that do not grow
	spread := float64(g.N*g.TT) - float64(g.T*g.T)
	if g.N < 3 || 12*spread < shortest*shortest*g.N*g.N {
		return math.NaN()
	}
	return (float64(g.N*g.TA) - float64(g.T*g.A)) / spread
}

// The picture of phase space has x across, and velocities of up to this many times the beams' speed.
const fastest = 3

// histogram counts the electrons in each pixel of that picture.
//
//celerity:kernel
type histogram struct {
	Electrons   particles.Read2[electron]
	Counts      buffer.Sum2[int]
	Side, Speed float64
}

func (k *histogram) Run(y, x int) {
	rows, columns := k.Counts.Len(0), k.Counts.Len(1)
	for n := range k.Electrons.Len(y, x) {
		e := k.Electrons.At(y, x, n)
		if height := (e.VX/(fastest*k.Speed) + 1) / 2; height >= 0 && height < 1 {
			k.Counts.Add(min(int(height*float64(rows)), rows-1), min(int(e.X/k.Side*float64(columns)), columns-1), 1)
		}
	}
}

func (p *plasma) phaseSpace(q *celerity.Queue, counts buffer.Buffer2[int]) {
	celerity.For2(q, p.electrons.Bounds(), histogram{p.electrons.Read(), counts.Reduce(rangemapper.All()), float64(p.cells()), p.speed()})
}
