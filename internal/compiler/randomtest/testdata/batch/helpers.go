package main

import (
	"math"

	"github.com/celerity-go/celerity/buffer"
)

// A column is what a kernel has of one type.
type column[T any] struct {
	In    buffer.Read2[T]
	Out   buffer.ReadWrite2[T]
	Plain [3]T
}

// world is the fields of every kernel.
type world struct {
	Bool       column[bool]
	Int        column[int]
	Int8       column[int8]
	Int16      column[int16]
	Int32      column[int32]
	Int64      column[int64]
	Uint8      column[uint8]
	Uint16     column[uint16]
	Uint32     column[uint32]
	Uint64     column[uint64]
	Float32    column[float32]
	Float64    column[float64]
	Complex64  column[complex64]
	Complex128 column[complex128]
	Hash       column[uint64]
	Total      buffer.Sum[float64]
	Count      buffer.Sum[int32]
	Greatest   buffer.Max[float32]
}

type record[T any] struct {
	one T
	row [3]T
}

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

func quotient[T int | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64](x, y T) T {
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
