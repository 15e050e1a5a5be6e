package main

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/kernel"
	"github.com/celerity-go/celerity/rangemapper"
)

// stencils has the kernels that read neighbours on a grid.
var stencils = []pair{
	{"jacobi", "A 2D stencil of five points", func(t *trial) func() {
		n := t.size(1500, 2)
		from, to := array2(t, n, n, t.uniform), array2(t, n, n, zero[float64])
		return func() { celerity.For2(t.q, inner(to, 1), jacobi{from.Read(rangemapper.Star(1)), to.Write(own)}) }
	}},
	{"red-black", "Both colours of a Gauss-Seidel sweep, in place", func(t *trial) func() {
		n := t.size(1500, 2)
		u, f := array2(t, n, n, t.uniform), array2(t, n, n, t.uniform)
		return func() {
			for colour := range 2 {
				celerity.For2(t.q, inner(u, 1), redBlack{u.Read(rangemapper.Star(1)), f.Read(own), u.Write(own), colour})
			}
		}
	}},
	{"residual", "3D multigrid: a periodic stencil of 27 points", func(t *trial) func() {
		n := t.size(128, 3)
		u, f, r := cube(t, n, t.uniform), cube(t, n, t.uniform), cube(t, n, zero[float64])
		around := rangemapper.Periodic(rangemapper.Neighborhood(1))
		return func() { celerity.For3(t.q, r.Bounds(), residual{u.Read(around), f.Read(own), r.Write(own)}) }
	}},
	{"coarsen", "3D multigrid: the mean of eight cells", func(t *trial) func() {
		n := t.size(64, 3)
		fine, coarse := cube(t, 2*n, t.uniform), cube(t, n, zero[float64])
		return func() { celerity.For3(t.q, coarse.Bounds(), coarsen{fine.Read(whole), coarse.Write(own)}) }
	}},
	{"refine", "3D multigrid: adding the coarse correction", func(t *trial) func() {
		n := t.size(64, 3)
		coarse, fine := cube(t, n, t.uniform), cube(t, 2*n, t.uniform)
		return func() { celerity.For3(t.q, fine.Bounds(), refine{coarse.Read(whole), fine.ReadWrite(own)}) }
	}},
	{"seismic", "A 3D star of 25 points, in float32", func(t *trial) func() {
		n := t.size(160, 3)
		now, speeds, before := cube(t, n, t.uniform32), cube(t, n, t.uniform32), cube(t, n, t.uniform32)
		return func() {
			celerity.For3(t.q, inner(now, 4), seismic{now.Read(rangemapper.Star(4)), speeds.Read(own), before.ReadWrite(own)})
		}
	}},
	{"maxwell", "The curl of three staggered 3D fields", func(t *trial) func() {
		n := t.size(110, 3)
		field, star := func() buffer.Buffer3[float32] { return cube(t, n, t.uniform32) }, rangemapper.Star(1)
		ex, ey, ez, hx, hy, hz := field(), field(), field(), field(), field(), field()
		return func() {
			celerity.For3(t.q, grid.Size(n-1, n-1, n-1), maxwell{
				ex.Read(star), ey.Read(star), ez.Read(star), hx.ReadWrite(own), hy.ReadWrite(own), hz.ReadWrite(own), 0.5,
			})
		}
	}},
	{"upwind", "Advection with a slope limiter, wrapped by hand", func(t *trial) func() {
		n := t.size(1_000_000, 1)
		from, wind, to := array1(t, n, t.uniform), array1(t, n, func(int) float64 { return t.uniform(0) - 0.5 }), array1(t, n, zero[float64])
		return func() {
			celerity.For1(t.q, to.Bounds(), upwind{from.Read(rangemapper.Periodic(rangemapper.Star(2))), wind.Read(own), to.Write(own), n})
		}
	}},
}

//celerity:kernel
type jacobi struct {
	From buffer.Read2[float64]
	To   buffer.Write2[float64]
}

func (k *jacobi) Run(i, j int) {
	k.To.Set(i, j, 0.2*(k.From.At(i, j)+k.From.At(i, j-1)+k.From.At(i, j+1)+k.From.At(i-1, j)+k.From.At(i+1, j)))
}

//celerity:kernel
type redBlack struct {
	U, F   buffer.Read2[float64]
	Next   buffer.Write2[float64]
	Colour int
}

func (k *redBlack) Run(i, j int) {
	if (i+j)%2 != k.Colour {
		return
	}
	k.Next.Set(i, j, 0.25*(k.U.At(i-1, j)+k.U.At(i+1, j)+k.U.At(i, j-1)+k.U.At(i, j+1)+k.F.At(i, j)))
}

//celerity:kernel
type residual struct {
	U, F buffer.Read3[float64]
	R    buffer.Write3[float64]
}

func (k *residual) Run(i, j, l int) {
	sides := func(l int) float64 {
		return k.U.Wrapped(i, j-1, l) + k.U.Wrapped(i, j+1, l) + k.U.Wrapped(i-1, j, l) + k.U.Wrapped(i+1, j, l)
	}
	corners := func(l int) float64 {
		return k.U.Wrapped(i-1, j-1, l) + k.U.Wrapped(i-1, j+1, l) + k.U.Wrapped(i+1, j-1, l) + k.U.Wrapped(i+1, j+1, l)
	}
	k.R.Set(i, j, l, k.F.At(i, j, l)+2.5*k.U.At(i, j, l)-
		0.25*(k.U.Wrapped(i, j, l-1)+k.U.Wrapped(i, j, l+1)+sides(l))-
		0.125*(corners(l)+sides(l-1)+sides(l+1))-
		0.0625*(corners(l-1)+corners(l+1)))
}

//celerity:kernel
type coarsen struct {
	Fine   buffer.Read3[float64]
	Coarse buffer.Write3[float64]
}

func (k *coarsen) Run(i, j, l int) {
	sum := 0.0
	for di := range 2 {
		for dj := range 2 {
			sum += k.Fine.At(2*i+di, 2*j+dj, 2*l) + k.Fine.At(2*i+di, 2*j+dj, 2*l+1)
		}
	}
	k.Coarse.Set(i, j, l, sum/8)
}

//celerity:kernel
type refine struct {
	Coarse buffer.Read3[float64]
	Fine   buffer.ReadWrite3[float64]
}

func (k *refine) Run(i, j, l int) { k.Fine.Set(i, j, l, k.Fine.At(i, j, l)+k.Coarse.At(i/2, j/2, l/2)) }

var eighthOrder = [5]float32{-8.5416667, 1.6, -0.2, 0.0253968, -0.0017857}

//celerity:kernel
type seismic struct {
	Now, Speeds buffer.Read3[float32]
	Before      buffer.ReadWrite3[float32]
}

func (k *seismic) Run(i, j, l int) {
	p := &k.Now
	sum := eighthOrder[0] * p.At(i, j, l)
	for r := 1; r <= 4; r++ {
		sum += eighthOrder[r] * (p.At(i-r, j, l) + p.At(i+r, j, l) + p.At(i, j-r, l) + p.At(i, j+r, l) + p.At(i, j, l-r) + p.At(i, j, l+r))
	}
	k.Before.Set(i, j, l, 2*p.At(i, j, l)-k.Before.At(i, j, l)+k.Speeds.At(i, j, l)*sum)
}

//celerity:kernel
type maxwell struct {
	Ex, Ey, Ez buffer.Read3[float32]
	Hx, Hy, Hz buffer.ReadWrite3[float32]
	C          float32
}

func (k *maxwell) Run(i, j, l int) {
	ex, ey, ez := k.Ex.At(i, j, l), k.Ey.At(i, j, l), k.Ez.At(i, j, l)
	k.Hx.Set(i, j, l, k.Hx.At(i, j, l)-k.C*(k.Ez.At(i, j+1, l)-ez-k.Ey.At(i, j, l+1)+ey))
	k.Hy.Set(i, j, l, k.Hy.At(i, j, l)-k.C*(k.Ex.At(i, j, l+1)-ex-k.Ez.At(i+1, j, l)+ez))
	k.Hz.Set(i, j, l, k.Hz.At(i, j, l)-k.C*(k.Ey.At(i+1, j, l)-ey-k.Ex.At(i, j+1, l)+ex))
}

func minmod(a, b float64) float64 {
	switch {
	case a*b <= 0:
		return 0
	case kernel.Abs(a) < kernel.Abs(b):
		return a
	}
	return b
}

//celerity:kernel
type upwind struct {
	From, Wind buffer.Read1[float64]
	To         buffer.Write1[float64]
	N          int
}

func (k *upwind) Run(i int) {
	at := func(d int) float64 { return k.From.At((i + d + k.N) % k.N) }
	c, slope := k.Wind.At(i), minmod(at(0)-at(-1), at(1)-at(0))
	if c > 0 {
		k.To.Set(i, at(0)-c*(at(0)-at(-1)+0.5*(slope-minmod(at(-1)-at(-2), at(0)-at(-1)))))
	} else {
		k.To.Set(i, at(0)-c*(at(1)-at(0)-0.5*(minmod(at(1)-at(0), at(2)-at(1))-slope)))
	}
}
