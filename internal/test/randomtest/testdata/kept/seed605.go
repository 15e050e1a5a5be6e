package kernels

import (
	"math"
	"math/bits"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/kernel"
)

var _, _, _ = math.Abs, bits.Len, kernel.Abs[float32]

type cell605 struct {
	f0 int
	f1 int
	f2 [3]int
}

var table605Bool = [3]bool{false, true, true}
var table605Complex128 = [3]complex128{(0.1 - 3i), 1, 1}
var table605Float64 = [3]float64{0.1, (7 / 2), (1.0 / 3)}
var table605Int = [3]int{16, (-1), 0}
var table605Int32 = [3]int32{math.MaxInt32, 2, 1}

// The vectoriser of gcc 12 fuses this complex product, even where that is forbidden.
//
//celerity:kernel
type seed605 struct {
	Safe, Row         int
	Hash2Uint64       buffer.ReadWrite2[uint64]
	Near2Float64      buffer.Read2[float64]
	Set2Complex128    buffer.Write2[complex128]
	Set2Float64       buffer.Write2[float64]
	Square1Complex128 buffer.Read1[complex128]
	First             [3]int
}

func init() { add[seed605](605, [3]int{1, 1, 1}, false) }

func (k *seed605) Run(i, j int) {
	var h uint64
	var v1 complex128
	for p := range k.Square1Complex128.Len(0) {
		if j != j {
			continue
		}
		v1 += complex128(k.Square1Complex128.At(p) * k.Square1Complex128.At(j))
	}
	k.Set2Complex128.Set(i, j, v1)
	k.Set2Float64.Set(i, j, k.Near2Float64.Wrapped(i-3, j+3))
	h = h*31 + complex128Bits(v1)
	k.Hash2Uint64.Set(i, j, k.Hash2Uint64.At(i, j)*31+h)
	return
}
