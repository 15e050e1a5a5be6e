package main

import "github.com/celerity-go/celerity/buffer"

// The problem is to learn a shift: each output should be half of the next input.
// Samples and starting weights are worked out from their indices, so they are the
// same on any split.

// noise returns a number in [-1, 1).
func noise(seed, i, j int) float32 {
	h := uint32(seed)*0x9e3779b9 + uint32(i)*0x85ebca6b
	h = (h^h>>15)*0xc2b2ae35 + uint32(j)
	h = (h ^ h>>16) * 0x7feb352d
	h = (h ^ h>>15) * 0x846ca68b
	return float32(int32(h^h>>16)>>8) / (1 << 23)
}

func input(sample, j int) float32 { return noise(0, sample, j) }

func target(sample, j, width int) float32 {
	j++
	if j == width {
		j = 0
	}
	return input(sample, j) / 2
}

//celerity:kernel
type startWeights struct {
	W     buffer.Write3[float32]
	Layer int
	Scale float32
}

func (k *startWeights) Run(copy, i, j int) { k.W.Set(copy, i, j, k.Scale*noise(1+k.Layer, i, j)) }

//celerity:kernel
type samples struct {
	X     buffer.Write2[float32]
	First int
}

func (k *samples) Run(i, j int) { k.X.Set(i, j, input(k.First+i, j)) }

// lastDelta starts the backward pass, for half the sum of the squared errors.
//
//celerity:kernel
type lastDelta struct {
	Y     buffer.Read2[float32]
	Delta buffer.Write2[float32]
	First int
}

func (k *lastDelta) Run(i, j int) {
	y := k.Y.At(i, j)
	k.Delta.Set(i, j, (y-target(k.First+i, j, k.Y.Len(1)))*slope(y))
}

//celerity:kernel
type squaredErrors struct {
	Y     buffer.Read2[float32]
	Sum   buffer.Sum[float64]
	First int
}

func (k *squaredErrors) Run(i, j int) {
	e := float64(k.Y.At(i, j) - target(k.First+i, j, k.Y.Len(1)))
	k.Sum.Add(e * e)
}

// stack copies a layer's weights into an array of all layers.
//
//celerity:kernel
type stack struct {
	W   buffer.Read3[float32]
	All buffer.Write3[float32]
}

func (k *stack) Run(layer, i, j int) { k.All.Set(layer, i, j, k.W.At(0, i, j)) }
