// Package kernels is what random kernels call, and the list of them.
package kernels

import (
	"math"

	"github.com/celerity-go/celerity/internal/model/launch"
	"github.com/celerity-go/celerity/internal/test/launchtest"
)

// A Seeded is a random kernel. Each of its items covers a tile, which is one
// element unless it has work groups.
type Seeded = struct {
	Seed     int
	Tile     [3]int
	Describe func() (*launch.Kernel, error)
	Faults   bool // it may panic if its field Safe is 0
}

// All has the package's kernels.
var All []Seeded

func add[K any](seed int, tile [3]int, faults bool) {
	All = append(All, Seeded{seed, tile, launchtest.Describe[K], faults})
}

type record[T any] struct {
	one T
	row [3]T
}

func (r *record[T]) rotate(x T) (old T, last T) {
	old, r.one, r.row = r.one, r.row[0], [3]T{r.row[1], r.row[2], x}
	return old, r.row[1]
}

type parity struct {
	Bits uint64
	Odd  bool
}

// xor is a reduction of the user's own.
type xor struct{}

func (xor) Identity() parity           { return parity{} }
func (xor) Combine(a, b parity) parity { return parity{a.Bits ^ b.Bits, a.Odd != b.Odd} }

// same hides a constant from the type checker, but not from the optimiser.
func same[T any](x T) T { return x }

func choose[T any](first bool, x, y T) T {
	if first {
		return x
	}
	return y
}

func exchange[T any](p *T, x T) (old T) {
	old, *p = *p, x
	return
}

func quotient[T int | int8 | int16 | int32 | int64 | uint | uint8 | uint16 | uint32 | uint64](x, y T) T {
	if y != 0 {
		x /= y
	}
	return x
}

// These give all NaNs the same bits.

func boolBits(x bool) uint64             { return choose[uint64](x, 1, 0) }
func float32Bits(x float32) uint64       { return choose(x != x, 1, uint64(math.Float32bits(x))) }
func float64Bits(x float64) uint64       { return choose(x != x, 1, math.Float64bits(x)) }
func complex64Bits(x complex64) uint64   { return float32Bits(real(x)) + 3*float32Bits(imag(x)) }
func complex128Bits(x complex128) uint64 { return float64Bits(real(x)) + 3*float64Bits(imag(x)) }
