package main

//go:generate go tool celerity gen

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/kernel"
	"github.com/celerity-go/celerity/rangemapper"
)

type float interface{ float32 | float64 }

// A point is all that other bodies need to know of a body.
type point[T float] struct{ X, Y, Z, Mass T }

type vector[T float] struct{ X, Y, Z T }

// A system is a set of bodies under their own gravity, with G = 1.
type system[T float] struct {
	pos, next buffer.Buffer1[point[T]]
	vel       buffer.Buffer1[vector[T]]
	softening T
	fastmath  bool
}

// advance accelerates the bodies for the time kick, then moves them for the time drift.
func (s *system[T]) advance(q *celerity.Queue, kick, drift T) {
	k := step[T]{
		Pos:  s.pos.Read(rangemapper.All()),
		Vel:  s.vel.ReadWrite(rangemapper.OneToOne()),
		Next: s.next.Write(rangemapper.OneToOne()),
		Kick: kick, Drift: drift, Softening2: s.softening * s.softening,
	}
	if s.fastmath {
		celerity.For1(q, s.pos.Bounds(), fastStep[T]{k})
	} else {
		celerity.For1(q, s.pos.Bounds(), k)
	}
	s.pos, s.next = s.next, s.pos
}

// leapfrog takes a kick-drift-kick step. The half kicks on either side of a
// step's end use the same force, so inside a run they are taken as one.
func (s *system[T]) leapfrog(q *celerity.Queue, dt T, first, last bool) {
	if first {
		s.advance(q, dt/2, dt)
	} else {
		s.advance(q, dt, dt)
	}
	if last {
		s.advance(q, dt/2, 0)
	}
}

//celerity:kernel
type step[T float] struct {
	Pos                     buffer.Read1[point[T]]
	Vel                     buffer.ReadWrite1[vector[T]]
	Next                    buffer.Write1[point[T]]
	Kick, Drift, Softening2 T
}

func (k *step[T]) Run(i int) {
	p := k.Pos.At(i)
	var a vector[T]
	for j := range k.Pos.Len(0) {
		if j == i {
			continue
		}
		o := k.Pos.At(j)
		dx, dy, dz := o.X-p.X, o.Y-p.Y, o.Z-p.Z
		inv := kernel.InvSqrt(k.Softening2 + dx*dx + dy*dy + dz*dz)
		pull := o.Mass * inv * inv * inv
		a.X += dx * pull
		a.Y += dy * pull
		a.Z += dz * pull
	}
	v := k.Vel.At(i)
	v = vector[T]{v.X + a.X*k.Kick, v.Y + a.Y*k.Kick, v.Z + a.Z*k.Kick}
	k.Vel.Set(i, v)
	k.Next.Set(i, point[T]{p.X + v.X*k.Drift, p.Y + v.Y*k.Drift, p.Z + v.Z*k.Drift, p.Mass})
}

// fastStep is step, compiled for speed instead of the same bits everywhere.
//
//celerity:kernel fastmath
type fastStep[T float] struct{ Step step[T] }

func (k *fastStep[T]) Run(i int) { k.Step.Run(i) }

// energy starts to compute the total energy, in float64 whatever T is.
func (s *system[T]) energy(q *celerity.Queue) *celerity.Future[float64] {
	total := buffer.NewScalar[float64](q).Named("energy")
	defer total.Free()
	celerity.For1(q, s.pos.Bounds(), addEnergy[T]{
		Pos:       s.pos.Read(rangemapper.All()),
		Vel:       s.vel.Read(rangemapper.OneToOne()),
		Total:     total.Reduce(),
		Softening: float64(s.softening),
	})
	return celerity.FenceValue(q, total)
}

//celerity:kernel
type addEnergy[T float] struct {
	Pos       buffer.Read1[point[T]]
	Vel       buffer.Read1[vector[T]]
	Total     buffer.Sum[float64]
	Softening float64
}

func (k *addEnergy[T]) Run(i int) {
	p, v := k.Pos.At(i), k.Vel.At(i)
	potential := 0.0
	for j := range k.Pos.Len(0) {
		if j == i {
			continue
		}
		o := k.Pos.At(j)
		r2 := square(float64(o.X)-float64(p.X), float64(o.Y)-float64(p.Y), float64(o.Z)-float64(p.Z))
		potential -= float64(o.Mass) / kernel.Sqrt(r2+k.Softening*k.Softening)
	}
	// Both bodies of a pair count its potential energy, so each takes half.
	k.Total.Add(0.5 * float64(p.Mass) * (square(float64(v.X), float64(v.Y), float64(v.Z)) + potential))
}

func square(x, y, z float64) float64 { return x*x + y*y + z*z }
