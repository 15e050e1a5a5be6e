package kernels

import (
	"math"
	"math/bits"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/kernel"
)

var _, _, _ = math.Abs, bits.Len, kernel.Abs[float32]

type cell539 struct {
	f0 int
	f1 [3]int
	f2 int
}

var table539Bool = [3]bool{true, false, false}
var table539Float32 = [3]float32{1, 0, (-2.5)}
var table539Int = [3]int{math.MinInt, 'a', 2}
var table539Uint16 = [3]uint16{math.MaxUint16, (math.MaxInt16 + 1), (math.MaxInt16 + 1)}
var table539Uint64 = [3]uint64{1e2, 1, 16}

// In device code, a loop's counter must not be named like the type i32.
//
//celerity:kernel
type seed539 struct {
	Safe, Row    int
	Far1Uint16   buffer.Read1[uint16]
	Far2Int      buffer.Read2[int]
	Hash2Uint64  buffer.ReadWrite2[uint64]
	Near2Cell    buffer.Read2[cell539]
	Near2Int     buffer.Read2[int]
	Near2Int32   buffer.Read2[int32]
	Near2Uint16  buffer.Read2[uint16]
	Past2Int32   buffer.Read2[int32]
	Plain0Uint16 [3]uint16
	First        [3]int
}

func init() { add[seed539](539, [3]int{1, 23, 1}, false) }

func (k *seed539) Run(i, j int) {
	var h uint64
	var local1 [23]int
	var local2 [23]int
	var local3 [23][3]uint16
	var local4 [3]int32
	v5 := &[3]record[uint16]{}
items6:
	for x := range kernel.Items1(23) {
		j, n := j+x, x
		h := h + k.Hash2Uint64.At(i, j)
		local1[22-n] = choose((k.Far1Uint16.Clamped(3*i-4) < k.Plain0Uint16[0]), local2[(7*n+3)%23], local2[(7*n+3)%23])
		kernel.AtomicMax(&local4[local2[0]&1], k.Past2Int32.At(i+3, j+2))
		local1[22-n] = i
		h += 13
		h = h*31 + uint64(local3[x][0])
		h = h*31 + uint64(n)
		h = h*31 + uint64(local1[22-n])
		h = h*31 + uint64(local2[n])
		k.Hash2Uint64.Set(i, j, h)
		continue items6
	}
items7:
	for x := range kernel.Items1(23) {
		j, n := j+x, x
		h := h + k.Hash2Uint64.At(i, j)
		local3[x][0] = (same[uint16](7) ^ k.Near2Uint16.At(i, j))
		local2[(n+1)%23] = (1 % (j | 1))
		h += 0
		h = h*31 + uint64(local3[x][0])
		h = h*31 + uint64(n)
		h = h*31 + uint64(local1[uint(k.Near2Cell.Clamped(i-k.Row%4, j+j%4).f2)%23])
		h = h*31 + uint64(local2[(n+1)%23])
		h = h*31 + uint64(local4[1])
		k.Hash2Uint64.Set(i, j, h)
		continue items7
	}
items8:
	for x := range kernel.Items1(23) {
		j, n := j+x, x
		h := h + k.Hash2Uint64.At(i, j)
		local2[(7*n+3)%23] = (local2[(7*n+3)%23] / 7)
		kernel.AtomicMax(&local4[2], k.Near2Int32.Wrapped(i, j-1))
		local3[x][uint(j)%3] ^= (v5[0].one * k.Near2Uint16.Clamped(i+3, j))
		c9 := k.Near2Cell.At(i, j)
		c9.f2 = (k.Far2Int.Clamped(j, j) / (k.Near2Int.Wrapped(i, j) | 1))
		h = h*31 + boolBits(c9 == k.Near2Cell.Clamped(i, j+3))
		v10 := ((same[uint16](31) << 32) * (k.Plain0Uint16[uint(i)%3] & same[uint16](0)))
		h = h*31 + uint64(c9.f2)
		h = h*31 + uint64(v10)
		h += 80
		h = h*31 + uint64(local3[x][0])
		h = h*31 + uint64(n)
		h = h*31 + uint64(local1[(7*n+3)%23])
		h = h*31 + uint64(local2[(7*n+3)%23])
		k.Hash2Uint64.Set(i, j, h)
		continue items8
	}
	if 'a' > k.Plain0Uint16[uint(i)%3] {
		k.Hash2Uint64.Set(i, j, k.Hash2Uint64.At(i, j)*31+h)
		return
	}
	h = h*31 + uint64(v5[uint(local2[0])%3].one)
	h = h*31 + uint64(local1[0])
	h = h*31 + uint64(local2[uint(local1[0])%23])
	h = h*31 + uint64(local4[1])
	k.Hash2Uint64.Set(i, j, k.Hash2Uint64.At(i, j)*31+h)
	return
}
