package main

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/kernel"
	"github.com/celerity-go/celerity/rangemapper"
)

// narrow has the kernels on integers of 8 and 16 bits.
var narrow = []pair{
	{"life", "Conway's Life on uint8", func(t *trial) func() {
		n := t.size(2000, 2)
		from, to := array2(t, n, n, func(int) uint8 { return t.anyByte(0) & 1 }), array2(t, n, n, zero[uint8])
		return func() { celerity.For2(t.q, inner(to, 1), life{from.Read(rangemapper.Neighborhood(1)), to.Write(own)}) }
	}},
	{"blur", "A 3×3 convolution of bytes", func(t *trial) func() {
		n := t.size(2000, 2)
		from, to := array2(t, n, n, t.anyByte), array2(t, n, n, zero[uint8])
		return func() { celerity.For2(t.q, inner(to, 1), blur{from.Read(rangemapper.Neighborhood(1)), to.Write(own)}) }
	}},
	{"ripple", "A wave on int16, with clamped edges", func(t *trial) func() {
		n := t.size(2000, 2)
		height := func(int) int16 { return int16(t.random.IntN(2000) - 1000) }
		now, before := array2(t, n, n, height), array2(t, n, n, height)
		return func() { celerity.For2(t.q, now.Bounds(), ripple{now.Read(rangemapper.Star(1)), before.ReadWrite(own)}) }
	}},
	{"edges", "Sobel's filter, from bytes through floats to bytes", func(t *trial) func() {
		n := t.size(2000, 2)
		from, to := array2(t, n, n, t.anyByte), array2(t, n, n, zero[uint8])
		return func() { celerity.For2(t.q, inner(to, 1), edges{from.Read(rangemapper.Neighborhood(1)), to.Write(own)}) }
	}},
	{"grey", "Pixels of three bytes to one", func(t *trial) func() {
		n := t.size(4_000_000, 1)
		from := array1(t, n, func(int) pixel { return pixel{t.anyByte(0), t.anyByte(0), t.anyByte(0)} })
		to := array1(t, n, zero[uint8])
		return func() { celerity.For1(t.q, to.Bounds(), grey{from.Read(own), to.Write(own)}) }
	}},
}

//celerity:kernel
type life struct {
	From buffer.Read2[uint8]
	To   buffer.Write2[uint8]
}

func (k *life) Run(i, j int) {
	var neighbours uint8
	for di := -1; di <= 1; di++ {
		for dj := -1; dj <= 1; dj++ {
			if di != 0 || dj != 0 {
				neighbours += k.From.At(i+di, j+dj)
			}
		}
	}
	if neighbours == 3 || neighbours == 2 && k.From.At(i, j) == 1 {
		k.To.Set(i, j, 1)
	} else {
		k.To.Set(i, j, 0)
	}
}

var binomial = [3][3]int{{1, 2, 1}, {2, 4, 2}, {1, 2, 1}}

//celerity:kernel
type blur struct {
	From buffer.Read2[uint8]
	To   buffer.Write2[uint8]
}

func (k *blur) Run(i, j int) {
	sum := 0
	for di := range 3 {
		for dj := range 3 {
			sum += binomial[di][dj] * int(k.From.At(i+di-1, j+dj-1))
		}
	}
	k.To.Set(i, j, uint8((sum+8)/16))
}

//celerity:kernel
type ripple struct {
	Now    buffer.Read2[int16]
	Before buffer.ReadWrite2[int16]
}

func (k *ripple) Run(i, j int) {
	around := k.Now.Clamped(i-1, j) + k.Now.Clamped(i+1, j) + k.Now.Clamped(i, j-1) + k.Now.Clamped(i, j+1)
	next := around>>1 - k.Before.At(i, j)
	k.Before.Set(i, j, next-next>>5)
}

//celerity:kernel
type edges struct {
	From buffer.Read2[uint8]
	To   buffer.Write2[uint8]
}

func (k *edges) Run(i, j int) {
	at := func(di, dj int) float32 { return float32(k.From.At(i+di, j+dj)) }
	x := at(-1, 1) + 2*at(0, 1) + at(1, 1) - at(-1, -1) - 2*at(0, -1) - at(1, -1)
	y := at(1, -1) + 2*at(1, 0) + at(1, 1) - at(-1, -1) - 2*at(-1, 0) - at(-1, 1)
	k.To.Set(i, j, uint8(min(kernel.Sqrt(x*x+y*y), 255)))
}

type pixel struct{ R, G, B uint8 }

//celerity:kernel
type grey struct {
	From buffer.Read1[pixel]
	To   buffer.Write1[uint8]
}

func (k *grey) Run(i int) {
	p := k.From.At(i)
	k.To.Set(i, uint8((77*int(p.R)+150*int(p.G)+29*int(p.B))>>8))
}
