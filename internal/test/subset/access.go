package subset

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/internal/test/subset/shapes"
	"github.com/celerity-go/celerity/kernel"
)

//celerity:kernel
type Clamped struct {
	In  buffer.Read2[float32]
	Out buffer.ReadWrite2[float32]
}

func (k *Clamped) Run(i, j int) {
	around := k.In.Clamped(i-1, j) + k.In.Clamped(i+1, j) + k.In.Clamped(i, j-1) + k.In.Clamped(i, j+1)
	k.Out.Set(i, j, around-k.In.At(i, j)-k.Out.At(i, j))
}

//celerity:kernel
type Wrapped struct {
	In  buffer.Read2[float32]
	Out buffer.ReadWrite2[float32]
}

func (k *Wrapped) Run(i, j int) {
	around := k.In.Wrapped(i-1, j) + k.In.Wrapped(i+1, j) + k.In.Wrapped(i, j-1) + k.In.Wrapped(i, j+1)
	k.Out.Set(i, j, around-k.In.At(i, j)-k.Out.At(i, j))
}

// Fringes passes the ends of rows by several elements, of each size.
//
//celerity:kernel
type Fringes struct {
	Bytes buffer.Read2[int8]
	Words buffer.Read2[uint16]
	Wide  buffer.Read2[[2]int]
	Out   buffer.Write2[int]
}

func (k *Fringes) Run(i, j int) {
	sum := int(k.Bytes.Clamped(i, j-3)) + 3*int(k.Words.Wrapped(i+2, j+3)) + 5*k.Wide.Clamped(i-3, j+2)[1]
	if k.Bytes.At(i, j) > 0 {
		sum += k.Wide.Wrapped(i, j-3)[0]
	}
	k.Out.Set(i, j, sum)
}

// Blur has offsets that are known only when it runs.
//
//celerity:kernel
type Blur struct {
	In     buffer.Read2[int16]
	Wide   buffer.Read2[int]
	Out    buffer.Write2[int]
	Radius int
}

func (k *Blur) Run(i, j int) {
	sum := 0
	for d := -k.Radius; d <= k.Radius; d++ {
		sum = 3*sum + int(k.In.Clamped(i+d, j-d)) + k.Wide.Wrapped(i-d, j+d) + k.Wide.Wrapped(i, j+sum%2)
		if j+d >= 0 && j+d < k.Wide.Len(1) {
			sum += k.Wide.At(i, j+d)
		}
	}
	k.Out.Set(i, j, sum)
}

// Reshape reads across rows, backwards, scaled, and far outside the buffer.
//
//celerity:kernel
type Reshape struct {
	In     buffer.Read2[float64]
	Flat   buffer.Read1[uint32]
	Scalar buffer.Read0[int8]
	Out    buffer.Write2[[6]float64]
	Corner buffer.Write0[bool]
}

func (k *Reshape) Run(i, j int) {
	n := k.In.Len(1)
	k.Out.Set(i, j, [...]float64{
		k.In.Clamped(j, i), k.In.At(i, n-1-j), k.In.Clamped(2*i-9, 2*j-9), k.In.Wrapped(j-1000, 3*j+1000),
		float64(k.Flat.Wrapped(i*n + j/2)), k.In.Clamped(i, j+int(k.Scalar.At())),
	})
	if i == 6 && j == 21 {
		k.Corner.Set(k.Flat.At(j) > 9)
	}
}

//celerity:kernel
type Cube struct {
	In  buffer.Read3[float64]
	Out buffer.Write3[float64]
}

func (k *Cube) Run(z, y, x int) {
	sum := 0.0
	for d := -1; d <= 1; d++ {
		sum += k.In.Wrapped(z+d, y, x-d) - k.In.Clamped(z, y+d, x)
	}
	k.Out.Set(z, y, x, sum)
}

// RedBlack reads the buffer that it writes.
//
//celerity:kernel
type RedBlack struct {
	In  buffer.Read2[float32]
	Out buffer.Write2[float32]
}

func (k *RedBlack) Run(i, j int) {
	if (i+j)%2 == 0 && j > 0 && j < k.In.Len(1)-1 {
		k.Out.Set(i, j, k.In.At(i, j-1)-k.In.At(i, j+1))
		k.Out.Set(i, j, 2*k.In.At(i, j))
	}
}

// Ends reads the first and last elements of rows whose middle may not be stored.
//
//celerity:kernel
type Ends struct {
	In    buffer.Read2[int32]
	Out   buffer.Write2[int32]
	Times int
}

func (k *Ends) Run(i, j int) {
	if j < 5 || j >= k.In.Len(1)-5 {
		sum := k.In.At(i, j)
		for t := range k.Times {
			sum += k.In.At(i, j+t/k.Times)
		}
		k.Out.Set(i, j, sum)
	}
}

type populations struct{ F [5]buffer.Read2[float32] }

func (p *populations) arriving(q, i, j int) float32 {
	down, right := shapes.Direction(q)
	return p.F[q].Wrapped(i-down, j-right)
}

//celerity:kernel
type Lattice struct {
	From populations
	Wall buffer.Read2[uint8]
	To   [5]buffer.Write2[float32]
}

func (k *Lattice) Run(i, j int) {
	for q := range k.To {
		k.To[q].Set(i, j, k.From.arriving(q, i, j))
	}
	if wall := k.Wall.At(i, j); wall < 5 {
		chosen := k.From.F[4-wall]
		k.To[wall].Set(i, j, chosen.At(i, j))
	}
}

// Sparse indexes through integer buffers.
//
//celerity:kernel
type Sparse struct {
	Length, Column buffer.Read1[uint8]
	X              buffer.Read1[float64]
	Y              buffer.Write1[float64]
}

func (k *Sparse) Run(row int) {
	sum := 0.0
	for p := row / 2; p < row/2+int(k.Length.At(row)%8); p++ {
		sum += k.X.At(int(k.Column.At(p)) % k.X.Len(0))
	}
	k.Y.Set(row, sum)
}

//celerity:kernel
type Product struct {
	A, B buffer.Read2[float32]
	C    buffer.Write2[float32]
}

func (k *Product) Run(i, j int) {
	var sum float32
	for p := range k.B.Len(0) {
		sum += float32(k.A.At(i, p) * k.B.At(p, j))
	}
	k.C.Set(i, j, sum)
}

//celerity:kernel
type Pairs[T kernel.Float] struct {
	Pos  buffer.Read1[shapes.Vec[T]]
	Pull buffer.Write1[T]
}

func (k *Pairs[T]) Run(i int) {
	var pull T
	p := k.Pos.At(i)
	for j := range k.Pos.Len(0) {
		if j == i {
			continue
		}
		d := shapes.Vec[T]{X: k.Pos.At(j).X - p.X, Y: k.Pos.At(j).Y - p.Y}
		pull += kernel.InvSqrt(d.Dot(d))
	}
	k.Pull.Set(i, pull)
}

//celerity:kernel fastmath
type FastPairs[T kernel.Float] struct{ Pairs[T] }

//celerity:kernel
type Exp struct {
	In  buffer.Read1[float32]
	Out buffer.Write1[float32]
}

func (k *Exp) Run(i int) { k.Out.Set(i, kernel.Exp(k.In.At(i))) }
