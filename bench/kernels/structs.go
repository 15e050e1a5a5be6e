package main

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/kernel"
	"github.com/celerity-go/celerity/rangemapper"
)

// structs has the kernels whose elements are several numbers.
var structs = []pair{
	{"push", "Particles of six float64 in a magnetic field", func(t *trial) func() {
		n := t.size(500_000, 1)
		particles := array1(t, n, func(int) particle { return particle{t.vec3(), t.vec3()} })
		return func() {
			celerity.For1(t.q, particles.Bounds(), push{particles.ReadWrite(own), 0.01, vec3{0.02, 0.01, 0.03}})
		}
	}},
	{"euler", "Rusanov fluxes on cells of five float64", func(t *trial) func() {
		n := t.size(300_000, 1)
		cells := array1(t, n, func(int) gas { return gas{1 + t.uniform(0), t.vec3(), 5 + t.uniform(0)} })
		fluxes := array1(t, n, zero[gas])
		return func() {
			celerity.For1(t.q, grid.Size(n-1), euler{cells.Read(rangemapper.Neighborhood(1)), fluxes.Write(own)})
		}
	}},
	{"boltzmann", "Lattice Boltzmann, D2Q9, on cells of [9]float32", func(t *trial) func() {
		n := t.size(600, 2)
		from := array2(t, n, n, func(int) (cell [9]float32) {
			for d := range cell {
				cell[d] = weights[d] * (1 + t.uniform32(0)/10)
			}
			return cell
		})
		to := array2(t, n, n, zero[[9]float32])
		return func() {
			celerity.For2(t.q, inner(to, 1), boltzmann{from.Read(rangemapper.Neighborhood(1)), to.Write(own), 1.25})
		}
	}},
	{"phases", "A product of two arrays of complex128", func(t *trial) func() {
		n := t.size(1_000_000, 1)
		t.tolerance = 1e-15
		number := func(int) complex128 { return complex(t.uniform(0), t.uniform(0)) }
		a, b, c := array1(t, n, number), array1(t, n, number), array1(t, n, zero[complex128])
		return func() { celerity.For1(t.q, c.Bounds(), phases{a.Read(own), b.Read(own), c.Write(own)}) }
	}},
}

func (t *trial) vec3() vec3 { return vec3{t.uniform(0), t.uniform(0), t.uniform(0)} }

type particle struct{ At, Velocity vec3 }

//celerity:kernel
type push struct {
	Particles buffer.ReadWrite1[particle]
	Dt        float64
	B         vec3
}

func (k *push) Run(i int) {
	p := k.Particles.At(i)
	v, b := p.Velocity, k.B
	v = vec3{v.X + k.Dt*(v.Y*b.Z-v.Z*b.Y), v.Y + k.Dt*(v.Z*b.X-v.X*b.Z), v.Z + k.Dt*(v.X*b.Y-v.Y*b.X)}
	k.Particles.Set(i, particle{vec3{p.At.X + k.Dt*v.X, p.At.Y + k.Dt*v.Y, p.At.Z + k.Dt*v.Z}, v})
}

type gas struct {
	Mass     float64
	Momentum vec3
	Energy   float64
}

// flux returns the flux along x, and the speed of the fastest wave.
func (g gas) flux() (gas, float64) {
	m := g.Momentum
	u, pressure := m.X/g.Mass, 0.4*(g.Energy-0.5*(m.X*m.X+m.Y*m.Y+m.Z*m.Z)/g.Mass)
	return gas{m.X, vec3{m.X*u + pressure, m.Y * u, m.Z * u}, (g.Energy + pressure) * u}, kernel.Abs(u) + kernel.Sqrt(1.4*pressure/g.Mass)
}

//celerity:kernel
type euler struct {
	Cells  buffer.Read1[gas]
	Fluxes buffer.Write1[gas]
}

func (k *euler) Run(i int) {
	l, r := k.Cells.At(i), k.Cells.At(i+1)
	f, leftSpeed := l.flux()
	g, rightSpeed := r.flux()
	speed := max(leftSpeed, rightSpeed)
	mix := func(f, g, l, r float64) float64 { return 0.5 * (f + g - speed*(r-l)) }
	k.Fluxes.Set(i, gas{mix(f.Mass, g.Mass, l.Mass, r.Mass), vec3{
		mix(f.Momentum.X, g.Momentum.X, l.Momentum.X, r.Momentum.X),
		mix(f.Momentum.Y, g.Momentum.Y, l.Momentum.Y, r.Momentum.Y),
		mix(f.Momentum.Z, g.Momentum.Z, l.Momentum.Z, r.Momentum.Z),
	}, mix(f.Energy, g.Energy, l.Energy, r.Energy)})
}

var (
	cx      = [9]int{0, 1, 0, -1, 0, 1, -1, -1, 1}
	cy      = [9]int{0, 0, 1, 0, -1, 1, 1, -1, -1}
	weights = [9]float32{4.0 / 9, 1.0 / 9, 1.0 / 9, 1.0 / 9, 1.0 / 9, 1.0 / 36, 1.0 / 36, 1.0 / 36, 1.0 / 36}
)

//celerity:kernel
type boltzmann struct {
	From  buffer.Read2[[9]float32]
	To    buffer.Write2[[9]float32]
	Omega float32
}

func (k *boltzmann) Run(y, x int) {
	var f [9]float32
	var density, u, v float32
	for d := range 9 {
		f[d] = k.From.At(y-cy[d], x-cx[d])[d]
		density, u, v = density+f[d], u+float32(cx[d])*f[d], v+float32(cy[d])*f[d]
	}
	u, v = u/density, v/density
	for d := range 9 {
		along := 3 * (float32(cx[d])*u + float32(cy[d])*v)
		f[d] += k.Omega * (weights[d]*density*(1+along+0.5*along*along-1.5*(u*u+v*v)) - f[d])
	}
	k.To.Set(y, x, f)
}

//celerity:kernel
type phases struct {
	A, B buffer.Read1[complex128]
	C    buffer.Write1[complex128]
}

func (k *phases) Run(i int) { k.C.Set(i, k.A.At(i)*k.B.At(i)) }
