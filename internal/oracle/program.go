// Package oracle makes seeded random programs, and runs them both on the
// runtime and on a plain sequential interpreter that gives the right answer.
//
// All buffers have three axes, often of length 1: below the typed accessors that
// is just how the runtime sees fewer. Values are integers, so sums are exact in
// any order.
package oracle

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/celerity-go/celerity/grid"
)

// A program works on this many buffers and scalars, which operations may
// replace or swap. Any list of operations is a valid program.
const (
	fieldSlots  = 4
	scalarSlots = 3
)

type opKind string

const (
	opStore   opKind = "store"
	opUpdate  opKind = "update"
	opScatter opKind = "scatter"
	opFold    opKind = "fold"
	opHost    opKind = "host" // a store, as a host task
	opFence   opKind = "fence"
	opValue   opKind = "value" // a fence of a scalar
	opRenew   opKind = "renew" // frees a buffer, and makes another
	opSwap    opKind = "swap"
	opBarrier opKind = "barrier"
	opFlush   opKind = "flush"
	opLoop    opKind = "loop"
)

type source struct {
	Slot    int
	Pattern pattern
}

type op struct {
	Kind   opKind
	Range  grid.Box
	Step   [3]int
	Hints  hints
	In     [2]source
	Scalar int
	Out    source
	Other  int // the second buffer of a swap; with Out.Slot, the scalars of a fold
	Mode   int // chooses among the kind's variants

	Body  []op // of a loop
	Times int
}

type hints struct {
	Split2D       bool
	Oversubscribe int
	Multiple      [3]int
	Placed        int // unless 0, chooses a mesh
	Lane          string
}

// A Program is a list of operations.
type Program struct {
	shapes [fieldSlots][3]int
	ops    []op
}

// Results are the values that a program's fences return, in order. The last
// ones are the final contents of every buffer and scalar.
type Results [][]uint64

func (p *Program) String() string {
	var text strings.Builder
	fmt.Fprintln(&text, "shapes", p.shapes)
	for _, o := range p.ops {
		fmt.Fprintln(&text, o)
	}
	return text.String()
}

func (o op) String() string {
	switch {
	case o.Kind == opLoop:
		return fmt.Sprintf("%d times %v", o.Times, o.Body)
	case o.Step[0] == 0:
		return fmt.Sprintf("%s buffer %d %s scalar %d mode %d", o.Kind, o.Out.Slot, o.Range, o.Scalar, o.Mode)
	}
	return fmt.Sprintf("%s mode %d over %s by %v %v\n\tfrom %v, scalar %d\n\tto %v, %d", o.Kind, o.Mode, o.Range, o.Step, o.Hints, o.In, o.Scalar, o.Out, o.Other)
}

// steps yields the operations with the loops unrolled, each with a salt of its own.
func (p *Program) steps() iter.Seq2[uint64, op] {
	var all []op
	var unroll func([]op)
	unroll = func(ops []op) {
		for _, o := range ops {
			for range o.Times {
				unroll(o.Body)
			}
			all = append(all, o)
		}
	}
	for slot := range fieldSlots {
		all = append(all, op{Kind: opRenew, Out: source{Slot: slot}, Mode: slot})
	}
	unroll(p.ops)
	for slot, shape := range p.shapes {
		all = append(all, op{Kind: opFence, Out: source{Slot: slot}, Range: grid.Size(shape[:]...)})
	}
	for slot := range scalarSlots {
		all = append(all, op{Kind: opValue, Scalar: slot})
	}
	return func(yield func(uint64, op) bool) {
		for i, o := range all {
			if !yield(uint64(i), o) {
				return
			}
		}
	}
}

// Shrink returns a program, with as few operations as it can find, that still fails.
func (p *Program) Shrink(fails func(*Program) bool) *Program {
	for smaller := range without(p.ops) {
		if candidate := (&Program{p.shapes, smaller}); fails(candidate) {
			return candidate.Shrink(fails)
		}
	}
	return p
}

// without yields the lists that lack one operation, or have one loop cut short.
func without(ops []op) iter.Seq[[]op] {
	return func(yield func([]op) bool) {
		for i, o := range ops {
			variants := [][]op{nil}
			if o.Times > 1 {
				variants = append(variants, []op{{Kind: opLoop, Body: o.Body, Times: o.Times / 2}})
			}
			for body := range without(o.Body) {
				variants = append(variants, []op{{Kind: opLoop, Body: body, Times: o.Times}})
			}
			for _, v := range variants {
				if !yield(slices.Concat(ops[:i], v, ops[i+1:])) {
					return
				}
			}
		}
	}
}

func items(b grid.Box, step [3]int) iter.Seq[[3]int] {
	return func(yield func([3]int) bool) {
		for i := b.Lo(0); i < b.Hi(0); i += step[0] {
			for j := b.Lo(1); j < b.Hi(1); j += step[1] {
				for k := b.Lo(2); k < b.Hi(2); k += step[2] {
					if !yield([3]int{i, j, k}) {
						return
					}
				}
			}
		}
	}
}

// initial returns the contents of a buffer that is made from data.
func initial(salt uint64, shape [3]int) []uint64 {
	data := make([]uint64, shape[0]*shape[1]*shape[2])
	for i := range data {
		data[i] = stir(salt+1, uint64(i))
	}
	return data
}

// The variants of opRenew.
const (
	renewFromData = iota
	renewZeros
	renewSparse // unwritten, and then written in part
	renewKinds
)

// firstStore is the operation that writes a new, unwritten buffer.
func firstStore(slot int, shape [3]int) op {
	nothing := source{Slot: slot, Pattern: pattern{Axes: [3]reach{{Kind: between}, {Kind: between}, {Kind: between}}}}
	return op{Kind: opStore, Mode: storeSparse, Range: grid.Size(shape[:]...), Step: [3]int{1, 1, 1}, In: [2]source{nothing, nothing}, Out: source{slot, oneToOne(shape)}}
}

// The variants of opStore and opHost.
const (
	storeAll = iota
	storeSparse
	storeOverwrite
)

func oneToOne(shape [3]int) pattern {
	return pattern{Extent: shape, Axes: [3]reach{{From: 0, Mul: 1, Div: 1}, {From: 1, Mul: 1, Div: 1}, {From: 2, Mul: 1, Div: 1}}}
}
