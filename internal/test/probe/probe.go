// Package probe holds the generated kernels that mappers are tested against.
package probe

//go:generate go tool celerity gen

import "github.com/celerity-go/celerity/buffer"

// Fields are the input and the output of every kernel here.
type Fields struct {
	In  buffer.Read2[int]
	Out buffer.Write2[int]
}

// Cross reads a clamped five-point stencil.
//
//celerity:kernel
type Cross struct{ Fields }

// Run computes one item.
func (k *Cross) Run(i, j int) {
	k.Out.Set(i, j, k.In.Clamped(i-1, j)+2*k.In.Clamped(i+1, j)+3*k.In.Clamped(i, j-1)+5*k.In.Clamped(i, j+1))
}

// Corner reads a periodic diagonal neighbour.
//
//celerity:kernel
type Corner struct{ Fields }

// Run computes one item.
func (k *Corner) Run(i, j int) { k.Out.Set(i, j, k.In.At(i, j)+2*k.In.Wrapped(i-1, j+2)) }

// Coarsen reads a transposed grid of twice the size.
//
//celerity:kernel
type Coarsen struct{ Fields }

// Run computes one item.
func (k *Coarsen) Run(i, j int) { k.Out.Set(i, j, k.In.At(2*j+1, 2*i)) }

// Row sums the item's row.
//
//celerity:kernel
type Row struct{ Fields }

// Run computes one item.
func (k *Row) Run(i, j int) {
	sum := k.In.At(i, j)
	for n := range k.In.Len(1) {
		sum += k.In.At(i, n)
	}
	k.Out.Set(i, j, sum)
}

// Guarded reads the row above, where there is one.
//
//celerity:kernel
type Guarded struct{ Fields }

// Run computes one item.
func (k *Guarded) Run(i, j int) {
	v := 0
	if i > 0 {
		v = k.In.At(i-1, j)
	}
	k.Out.Set(i, j, v)
}

// Refine reads a grid of half the size.
//
//celerity:kernel
type Refine struct{ Fields }

// Run computes one item.
func (k *Refine) Run(i, j int) { k.Out.Set(i, j, k.In.At(i/2, j>>1)+2*k.In.At((i+1)/2, j>>1+1)) }

// Thirds divides indices that are negative at first, and soon beyond the buffer.
//
//celerity:kernel
type Thirds struct{ Fields }

// Run computes one item.
func (k *Thirds) Run(i, j int) { k.Out.Set(i, j, k.In.Clamped((2*i-4)/3+1, (5*j+2)/3)) }

// Chessboard reads the row above for the squares of one colour.
//
//celerity:kernel
type Chessboard struct {
	Fields
	Colour int
}

// Run computes one item.
func (k *Chessboard) Run(i, j int) {
	if (i+j)%2 == k.Colour {
		k.Out.Set(i, j, k.In.At(i-1, j))
	}
}

// Pairs reads the other row of a pair from the second.
//
//celerity:kernel
type Pairs struct{ Fields }

// Run computes one item.
func (k *Pairs) Run(i, j int) {
	if i&1 == 0 {
		return
	}
	k.Out.Set(i, j, k.In.At(i-1, j))
}
