package calibrate

//go:generate go tool celerity gen

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/kernel"
)

// Each kernel does one kind of work, and as little else as it can. None is the
// kernel of an example, so that those remain a test of the calibration.

//celerity:kernel
type stream struct {
	From buffer.Read1[float32]
	To   buffer.ReadWrite1[float32]
}

func (k *stream) Run(i int) { k.To.Set(i, k.To.At(i)+k.From.At(i)) }

// churn does arithmetic in independent chains, so that no operation waits for another.
type churn[T float32 | float64] struct {
	Rounds        int
	Factor, Shift T
}

func (k *churn[T]) of(a T) T {
	b, c, d, e, f, g, h := a+1, a+2, a+3, a+4, a+5, a+6, a+7
	for range k.Rounds {
		a, b, c, d = a*k.Factor+k.Shift, b*k.Factor+k.Shift, c*k.Factor+k.Shift, d*k.Factor+k.Shift
		e, f, g, h = e*k.Factor+k.Shift, f*k.Factor+k.Shift, g*k.Factor+k.Shift, h*k.Factor+k.Shift
	}
	return (a + b + c + d + e + f + g + h) / 8
}

//celerity:kernel
type arithmetic[T float32 | float64] struct {
	Values buffer.ReadWrite1[T]
	Churn  churn[T]
}

func (k *arithmetic[T]) Run(i int) { k.Values.Set(i, k.Churn.of(k.Values.At(i))) }

//celerity:kernel
type divide struct {
	Values buffer.ReadWrite1[float32]
	Rounds int
}

func (k *divide) Run(i int) {
	x, sum := k.Values.At(i), float32(0)
	for n := range k.Rounds {
		sum += 3 / kernel.Sqrt(x+float32(n+1))
	}
	k.Values.Set(i, sum)
}

// mix has a quotient and a root beside about as much other arithmetic.
//
//celerity:kernel
type mix struct {
	Values        buffer.ReadWrite1[float32]
	Rounds        int
	Factor, Shift float32
}

func (k *mix) Run(i int) {
	x, sum := k.Values.At(i), float32(0)
	a, b, c, d, e, f, g, h := x, x+1, x+2, x+3, x+4, x+5, x+6, x+7
	for n := range k.Rounds {
		a, b, c, d = a*k.Factor+k.Shift, b*k.Factor+k.Shift, c*k.Factor+k.Shift, d*k.Factor+k.Shift
		e, f, g, h = e*k.Factor+k.Shift, f*k.Factor+k.Shift, g*k.Factor+k.Shift, h*k.Factor+k.Shift
		sum += 3 / kernel.Sqrt(x+float32(n+1))
	}
	k.Values.Set(i, sum+(a+b+c+d+e+f+g+h)/8)
}

// tableSide makes a table that a CPU's second cache holds, and its first does not.
const tableSide = 250

// lookUp reads a table at places that its data gives.
//
//celerity:kernel
type lookUp struct {
	Table  buffer.Read2[float32]
	Places buffer.Read2[place]
	Values buffer.ReadWrite1[float32]
}

type place struct{ Row, Column int32 }

func (k *lookUp) Run(i int) {
	sum := k.Values.At(i)
	for n := range k.Places.Len(0) {
		p := k.Places.At(n, i)
		sum += k.Table.At(int(p.Row), int(p.Column))
	}
	k.Values.Set(i, sum)
}

// shift makes each row from the next. With a row for each rank, that is a message.
//
//celerity:kernel
type shift struct {
	From buffer.Read2[float32]
	To   buffer.Write2[float32]
}

func (k *shift) Run(row, i int) { k.To.Set(row, i, k.From.Wrapped(row+1, i)+1) }

// ponder is a slow shift, by no row or by one.
//
//celerity:kernel
type ponder struct {
	From  buffer.Read2[float32]
	To    buffer.Write2[float32]
	By    int
	Churn churn[float32]
}

func (k *ponder) Run(row, i int) { k.To.Set(row, i, k.Churn.of(k.From.Wrapped(row+k.By, i))) }

// spread makes all rows from one.
//
//celerity:kernel
type spread struct {
	From buffer.Read2[float32]
	To   buffer.Write2[float32]
	Row  int
}

func (k *spread) Run(row, i int) { k.To.Set(row, i, k.From.At(k.Row, i)+1) }

// announce is a host task that gives all ranks a number of rank 0.
type announce struct {
	To    buffer.Write0[float64]
	Value float64
}

func (t *announce) Run(*celerity.Host) error {
	t.To.Set(t.Value)
	return nil
}
