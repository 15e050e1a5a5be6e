package main

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/rangemapper"
)

// images has more kernels on arrays of small integers.
var images = []pair{
	{"curve", "Bytes through a table", func(t *trial) func() {
		n := t.size(4_000_000, 1)
		table, from, to := array1(t, 256, t.anyByte), array1(t, n, t.anyByte), array1(t, n, zero[uint8])
		return func() { celerity.For1(t.q, to.Bounds(), curve{table.Read(whole), from.Read(own), to.Write(own)}) }
	}},
	{"halve", "An image of bytes at half its size", func(t *trial) func() {
		n := t.size(1000, 2)
		from, to := array2(t, 2*n, 2*n, t.anyByte), array2(t, n, n, zero[uint8])
		return func() { celerity.For2(t.q, to.Bounds(), halve{from.Read(whole), to.Write(own)}) }
	}},
	{"census", "The number of bytes that are set", func(t *trial) func() {
		n := t.size(2000, 2)
		cells, alive := array2(t, n, n, func(int) uint8 { return t.anyByte(0) & 1 }), scalar[int](t)
		return func() { celerity.For2(t.q, cells.Bounds(), census{cells.Read(own), alive.Reduce()}) }
	}},
	{"torus", "Life on a torus", func(t *trial) func() {
		n := t.size(1000, 2)
		from, to := array2(t, n, n, func(int) uint8 { return t.anyByte(0) & 1 }), array2(t, n, n, zero[uint8])
		around := rangemapper.Periodic(rangemapper.Neighborhood(1))
		return func() { celerity.For2(t.q, to.Bounds(), torus{from.Read(around), to.Write(own)}) }
	}},
	{"sharpen", "A 5×5 convolution of bytes, with weights in a field", func(t *trial) func() {
		n := t.size(1000, 2)
		from, to := array2(t, n, n, t.anyByte), array2(t, n, n, zero[uint8])
		var weights [5][5]int32
		array2(t, 5, 5, func(at int) int32 { weights[at/5][at%5] = t.random.Int32N(20) - 5; return weights[at/5][at%5] })
		return func() {
			celerity.For2(t.q, inner(to, 2), sharpen{from.Read(rangemapper.Neighborhood(2)), to.Write(own), weights})
		}
	}},
	{"tally", "A histogram of bytes", func(t *trial) func() {
		n := t.size(2000, 2)
		image, counts := array2(t, n, n, t.anyByte), array1(t, 256, zero[int32])
		return func() { celerity.For2(t.q, image.Bounds(), tally{image.Read(own), counts.Reduce(whole)}) }
	}},
	{"running", "The running sum along each row of int32", func(t *trial) func() {
		n := t.size(1500, 2)
		from, to := array2(t, n, n, func(int) int32 { return t.random.Int32N(100) }), array2(t, n, n, zero[int32])
		row := rangemapper.Axes(rangemapper.Along(0), rangemapper.Whole())
		return func() { celerity.For1(t.q, grid.Size(n), running{from.Read(row), to.Write(row)}) }
	}},
}

//celerity:kernel
type running struct {
	From buffer.Read2[int32]
	To   buffer.Write2[int32]
}

func (k *running) Run(i int) {
	var sum int32
	for j := range k.From.Len(1) {
		sum += k.From.At(i, j)
		k.To.Set(i, j, sum)
	}
}

//celerity:kernel
type curve struct {
	Table, From buffer.Read1[uint8]
	To          buffer.Write1[uint8]
}

func (k *curve) Run(i int) { k.To.Set(i, k.Table.At(int(k.From.At(i)))) }

//celerity:kernel
type halve struct {
	From buffer.Read2[uint8]
	To   buffer.Write2[uint8]
}

func (k *halve) Run(i, j int) {
	at := func(di, dj int) int { return int(k.From.At(2*i+di, 2*j+dj)) }
	k.To.Set(i, j, uint8((at(0, 0)+at(0, 1)+at(1, 0)+at(1, 1)+2)/4))
}

//celerity:kernel
type census struct {
	Cells buffer.Read2[uint8]
	Alive buffer.Sum[int]
}

func (k *census) Run(i, j int) { k.Alive.Add(int(k.Cells.At(i, j))) }

//celerity:kernel
type torus struct {
	From buffer.Read2[uint8]
	To   buffer.Write2[uint8]
}

func (k *torus) Run(i, j int) {
	n := 0
	for di := -1; di <= 1; di++ {
		for dj := -1; dj <= 1; dj++ {
			n += int(k.From.Wrapped(i+di, j+dj))
		}
	}
	var next uint8
	switch n {
	case 3:
		next = 1
	case 4:
		next = k.From.At(i, j)
	}
	k.To.Set(i, j, next)
}

//celerity:kernel
type sharpen struct {
	From    buffer.Read2[uint8]
	To      buffer.Write2[uint8]
	Weights [5][5]int32
}

func (k *sharpen) Run(i, j int) {
	var sum int32
	for di := range 5 {
		for dj := range 5 {
			sum += k.Weights[di][dj] * int32(k.From.At(i+di-2, j+dj-2))
		}
	}
	k.To.Set(i, j, uint8(min(max(sum>>7, 0), 255)))
}

//celerity:kernel
type tally struct {
	Image  buffer.Read2[uint8]
	Counts buffer.Sum1[int32]
}

func (k *tally) Run(i, j int) { k.Counts.Add(int(k.Image.At(i, j)), 1) }
