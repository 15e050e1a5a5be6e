package picture

import "github.com/celerity-go/celerity/buffer"

func isFinite(v float64) bool { return v-v == 0 }

// level returns what a cell adds to the sum of its block. Halving keeps the differences finite.
func level(v, lo, hi float64) uint64 {
	if !isFinite(v) {
		return notFinite
	}
	share := 0.5
	if span := float64(0.5*hi) - float64(0.5*lo); span > 0 {
		share = (float64(0.5*v) - float64(0.5*lo)) / span
	}
	return uint64(int32(float64(min(max(share, 0), 1)*topLevel) + 0.5))
}

//celerity:kernel
type pin struct {
	Lo, Hi   buffer.Write0[float64]
	From, To float64
}

func (k *pin) Run(int) {
	k.Lo.Set(k.From)
	k.Hi.Set(k.To)
}

//celerity:kernel
type survey2[T buffer.Number] struct {
	Cells buffer.Read2[T]
	Lo    buffer.Min[float64]
	Hi    buffer.Max[float64]
}

func (k *survey2[T]) Run(y, x int) {
	if v := float64(k.Cells.At(y, x)); isFinite(v) {
		k.Lo.Add(v)
		k.Hi.Add(v)
	}
}

//celerity:kernel
type survey3[T buffer.Number] struct {
	Cells buffer.Read3[T]
	Lo    buffer.Min[float64]
	Hi    buffer.Max[float64]
}

func (k *survey3[T]) Run(z, y, x int) {
	if v := float64(k.Cells.At(z, y, x)); isFinite(v) {
		k.Lo.Add(v)
		k.Hi.Add(v)
	}
}

//celerity:kernel
type shade2[T buffer.Number] struct {
	Cells  buffer.Read2[T]
	Lo, Hi buffer.Read0[float64]
	Sums   buffer.Sum2[uint64]
	Y, X   uint // the shifts from a cell to its block
}

func (k *shade2[T]) Run(y, x int) {
	k.Sums.Add(y>>k.Y, x>>k.X, level(float64(k.Cells.At(y, x)), k.Lo.At(), k.Hi.At()))
}

//celerity:kernel
type shade3[T buffer.Number] struct {
	Cells   buffer.Read3[T]
	Lo, Hi  buffer.Read0[float64]
	Sums    buffer.Sum3[uint64]
	Z, Y, X uint // the shifts from a cell to its block
}

func (k *shade3[T]) Run(z, y, x int) {
	k.Sums.Add(z>>k.Z, y>>k.Y, x>>k.X, level(float64(k.Cells.At(z, y, x)), k.Lo.At(), k.Hi.At()))
}
