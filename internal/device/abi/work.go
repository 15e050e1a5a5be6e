package abi

import (
	"slices"

	"github.com/celerity-go/celerity/internal/model/launch"
)

// Work is what one item does, for predicting a kernel's time. Every branch
// counts as taken. What is the same for neighbouring items, or only forms an
// affine index, does not count: vector lanes share it.
type Work struct {
	Narrow int `json:",omitempty"` // operations on up to 32 bits
	Wide   int `json:",omitempty"` // on 64 bits
	// Divisions are divisions, remainders and square roots. One of 64 bits counts twice.
	Divisions int `json:",omitempty"`
	// Scattered are the loads and stores whose addresses, from one item to the
	// next, are neither equal nor in consecutive elements.
	Scattered int `json:",omitempty"`
	// Bytes are those loaded and stored, by field.
	Bytes []int `json:",omitempty"`
	// Loops are those whose length is not constant. Their work comes on top.
	Loops []Loop `json:",omitempty"`
	// Threads is the size of a work group, and 0 for an item that is none.
	Threads int `json:",omitempty"`
}

// A Loop does its Work Trips times, or an unknown number of times if that is nil.
type Loop struct {
	Trips *Count `json:",omitempty"`
	Work
}

// A Count is an expression of values that are known at a launch.
type Count struct {
	// Op is "const", "index" (the item's on Axis), "len" (of Field on Axis),
	// "param" (the Size-byte integer at the Param.From Value), or one of + - * /.
	Op                       string
	Value, Field, Axis, Size int     `json:",omitempty"`
	Args                     []Count `json:",omitempty"`
}

// Totals is Work with the lengths of its loops filled in.
type Totals struct {
	Narrow, Wide, Divisions, Scattered float64
	Bytes                              []float64
	// Guessed is set if a loop of unknown length was counted once.
	Guessed bool
}

// Total works out the totals of the middle item of a launch, reusing t's capacity.
func (w *Work) Total(l *launch.Launch, t *Totals) {
	*t = Totals{Bytes: slices.Grow(t.Bytes[:0], len(l.Views))[:len(l.Views)]}
	clear(t.Bytes)
	w.add(l, 1, t)
}

func (w *Work) add(l *launch.Launch, times float64, t *Totals) {
	t.Narrow += times * float64(w.Narrow)
	t.Wide += times * float64(w.Wide)
	t.Divisions += times * float64(w.Divisions)
	t.Scattered += times * float64(w.Scattered)
	for field, bytes := range w.Bytes {
		t.Bytes[field] += times * float64(bytes)
	}
	for i := range w.Loops {
		loop, trips := &w.Loops[i], 1.0
		if loop.Trips == nil {
			t.Guessed = true
		} else {
			trips = max(loop.Trips.eval(l), 0)
		}
		loop.add(l, times*trips, t)
	}
}

func (c *Count) eval(l *launch.Launch) float64 {
	switch c.Op {
	case "const":
		return float64(c.Value)
	case "index":
		return float64(l.Items.Lo[c.Axis]+l.Items.Hi[c.Axis]-1) / 2
	case "len":
		return float64(l.Views[c.Field].Axes[c.Axis].Extent)
	case "param":
		if c.Size == 4 {
			return float64(*(*int32)(plainField(&l.Kernel.Struct, l.Args, c.Value)))
		}
		return float64(*(*int64)(plainField(&l.Kernel.Struct, l.Args, c.Value)))
	}
	a, b := c.Args[0].eval(l), c.Args[1].eval(l)
	switch {
	case c.Op == "+":
		return a + b
	case c.Op == "-":
		return a - b
	case c.Op == "*":
		return a * b
	case b == 0:
		return 0
	}
	return a / b
}
