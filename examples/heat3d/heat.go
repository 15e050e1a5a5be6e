package main

//go:generate go tool celerity gen

import (
	"math"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/kernel"
	"github.com/celerity-go/celerity/rangemapper"
)

// A cube conducts heat. Its outermost cells are never written, so they stay at 0.
type cube struct {
	cur, next buffer.Buffer3[float64]
	rate      float64 // diffusivity · dt / dx²
}

func (c *cube) advance(q *celerity.Queue) {
	celerity.For3(q, c.cur.Bounds().Grow(-1), diffuse{
		Cur:  c.cur.Read(rangemapper.Star(1)),
		Next: c.next.Write(rangemapper.OneToOne()),
		Rate: c.rate,
	})
	c.cur, c.next = c.next, c.cur
}

//celerity:kernel
type diffuse struct {
	Cur  buffer.Read3[float64]
	Next buffer.Write3[float64]
	Rate float64
}

func (k *diffuse) Run(z, y, x int) {
	mid := k.Cur.At(z, y, x)
	around := k.Cur.At(z-1, y, x) + k.Cur.At(z+1, y, x) +
		k.Cur.At(z, y-1, x) + k.Cur.At(z, y+1, x) +
		k.Cur.At(z, y, x-1) + k.Cur.At(z, y, x+1)
	k.Next.Set(z, y, x, mid+k.Rate*(around-6*mid))
}

// mode is half a sine wave along each axis of a cube of n cells a side. A step
// keeps this shape, and only scales it by [decay].
func mode(n, z, y, x int) float64 {
	phase := math.Pi / float64(n-1)
	return kernel.Sin(phase*float64(z)) * kernel.Sin(phase*float64(y)) * kernel.Sin(phase*float64(x))
}

func decay(n int, rate float64) float64 { return 1 - 6*rate*(1-kernel.Cos(math.Pi/float64(n-1))) }

//celerity:kernel
type warm struct{ Cur buffer.Write3[float64] }

func (k *warm) Run(z, y, x int) { k.Cur.Set(z, y, x, mode(k.Cur.Len(0), z, y, x)) }

// compare finds how far the field is from the mode at a given amplitude.
//
//celerity:kernel
type compare struct {
	Cur       buffer.Read3[float64]
	Amplitude float64
	Error     buffer.Max[float64]
}

func (k *compare) Run(z, y, x int) {
	k.Error.Add(kernel.Abs(k.Cur.At(z, y, x) - k.Amplitude*mode(k.Cur.Len(0), z, y, x)))
}
