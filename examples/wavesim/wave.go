package main

//go:generate go tool celerity gen

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/kernel"
	"github.com/celerity-go/celerity/rangemapper"
)

// A wave is a height field at two successive times. Leapfrog needs no third:
// the next field replaces the previous one, cell by cell.
type wave struct {
	u, prev  buffer.Buffer2[float32]
	dt       float32
	periodic bool
}

// release lets u go from rest.
func (w *wave) release(q *celerity.Queue) {
	celerity.For2(q, w.u.Bounds(), fromRest{
		U: w.u.Read(w.stencil()), Prev: w.prev.Write(rangemapper.OneToOne()), C: w.dt * w.dt, Periodic: w.periodic,
	})
}

func (w *wave) advance(q *celerity.Queue) {
	u, prev := w.u.Read(w.stencil()), w.prev.ReadWrite(rangemapper.OneToOne())
	if w.periodic {
		celerity.For2(q, w.u.Bounds(), periodicStep{U: u, Prev: prev, C: w.dt * w.dt})
	} else {
		celerity.For2(q, w.u.Bounds(), step{U: u, Prev: prev, C: w.dt * w.dt})
	}
	w.u, w.prev = w.prev, w.u
}

func (w *wave) stencil() rangemapper.Mapper {
	if w.periodic {
		return rangemapper.Periodic(rangemapper.Star(1))
	}
	return rangemapper.Star(1)
}

//celerity:kernel
type step struct {
	U    buffer.Read2[float32]
	Prev buffer.ReadWrite2[float32]
	C    float32
}

func (k *step) Run(y, x int) {
	k.Prev.Set(y, x, 2*k.U.At(y, x)-k.Prev.At(y, x)+clampedLaplacian(&k.U, y, x, k.C))
}

//celerity:kernel
type periodicStep struct {
	U    buffer.Read2[float32]
	Prev buffer.ReadWrite2[float32]
	C    float32
}

func (k *periodicStep) Run(y, x int) {
	k.Prev.Set(y, x, 2*k.U.At(y, x)-k.Prev.At(y, x)+wrappedLaplacian(&k.U, y, x, k.C))
}

//celerity:kernel
type fromRest struct {
	U        buffer.Read2[float32]
	Prev     buffer.Write2[float32]
	C        float32
	Periodic bool
}

func (k *fromRest) Run(y, x int) {
	var l float32
	if k.Periodic {
		l = wrappedLaplacian(&k.U, y, x, k.C)
	} else {
		l = clampedLaplacian(&k.U, y, x, k.C)
	}
	k.Prev.Set(y, x, k.U.At(y, x)+0.5*l)
}

func clampedLaplacian(u *buffer.Read2[float32], y, x int, c float32) float32 {
	m := u.At(y, x)
	return c*curvature(u.Clamped(y-1, x), m, u.Clamped(y+1, x)) + c*curvature(u.Clamped(y, x-1), m, u.Clamped(y, x+1))
}

func wrappedLaplacian(u *buffer.Read2[float32], y, x int, c float32) float32 {
	m := u.At(y, x)
	return c*curvature(u.Wrapped(y-1, x), m, u.Wrapped(y+1, x)) + c*curvature(u.Wrapped(y, x-1), m, u.Wrapped(y, x+1))
}

func curvature(before, mid, after float32) float32 { return (after - mid) - (mid - before) }

// pulse is the default starting field: a Gaussian hump.
//
//celerity:kernel
type pulse struct {
	U             buffer.Write2[float32]
	Centre, Width float32
}

func (k *pulse) Run(y, x int) {
	dx, dy := float32(x)-k.Centre, float32(y)-k.Centre
	exponent := -(dx*dx + dy*dy) / (2 * k.Width * k.Width)
	k.U.Set(y, x, float32(kernel.Exp(float64(exponent))))
}
