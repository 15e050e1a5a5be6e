package npyfile

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"unsafe"
)

// A number is any value that can be converted, held without loss.
type number struct {
	kind    byte   // intKind, uintKind, floatKind or complexKind
	integer uint64 // in two's complement for intKind
	re, im  float64
}

func (v number) String() string {
	switch v.kind {
	case intKind:
		return fmt.Sprint(int64(v.integer))
	case uintKind:
		return fmt.Sprint(v.integer)
	case floatKind:
		return fmt.Sprint(v.re)
	}
	return fmt.Sprint(complex(v.re, v.im))
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// wordSize returns the size of the unit that the byte order applies to.
func (d *dtype) wordSize() int {
	if d.kind == complexKind {
		return d.size / 2
	}
	return d.size
}

func (d *dtype) loadWord(p unsafe.Pointer) uint64 {
	var word uint64
	size := d.wordSize()
	switch size {
	case 1:
		word = uint64(*(*byte)(p))
	case 2:
		word = uint64(binary.LittleEndian.Uint16((*[2]byte)(p)[:]))
	case 4:
		word = uint64(binary.LittleEndian.Uint32((*[4]byte)(p)[:]))
	default:
		word = binary.LittleEndian.Uint64((*[8]byte)(p)[:])
	}
	if d.bigEndian {
		return bits.ReverseBytes64(word) >> (64 - 8*size)
	}
	return word
}

func (d *dtype) storeWord(p unsafe.Pointer, word uint64) {
	size := d.wordSize()
	if d.bigEndian {
		word = bits.ReverseBytes64(word) >> (64 - 8*size)
	}
	switch size {
	case 1:
		*(*byte)(p) = byte(word)
	case 2:
		binary.LittleEndian.PutUint16((*[2]byte)(p)[:], uint16(word))
	case 4:
		binary.LittleEndian.PutUint32((*[4]byte)(p)[:], uint32(word))
	default:
		binary.LittleEndian.PutUint64((*[8]byte)(p)[:], word)
	}
}

// load reads the number at p, which need not be aligned.
func (d *dtype) load(p unsafe.Pointer) number {
	word := d.loadWord(p)
	switch d.kind {
	case boolKind:
		return number{kind: uintKind, integer: min(word, 1)}
	case uintKind:
		return number{kind: uintKind, integer: word}
	case intKind:
		return number{kind: intKind, integer: signExtend(word, d.size)}
	case floatKind:
		return number{kind: floatKind, re: floatFromBits(word, d.size)}
	}
	half := d.size / 2
	return number{kind: complexKind, re: floatFromBits(word, half), im: floatFromBits(d.loadWord(unsafe.Add(p, half)), half)}
}

func signExtend(word uint64, size int) uint64 {
	unused := 64 - 8*size
	return uint64(int64(word<<unused) >> unused)
}

func floatFromBits(word uint64, size int) float64 {
	switch size {
	case 8:
		return math.Float64frombits(word)
	case 4:
		return float64(math.Float32frombits(uint32(word)))
	}
	sign, exponent, fraction := 1-2*float64(word>>15), int(word>>10&31), float64(word&1023)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 31:
		return sign * math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		return sign * math.Inf(1)
	}
	return math.NaN()
}

// store writes v at p and reports whether it fits. A float may be rounded, but
// must not overflow; an integer must be exact.
func (d *dtype) store(p unsafe.Pointer, v number) bool {
	switch d.kind {
	case floatKind:
		return d.storeFloat(p, v)
	case complexKind:
		return d.storeFloat(p, v) && d.storeFloat(unsafe.Add(p, d.size/2), number{kind: floatKind, re: v.im})
	}
	if v.kind == floatKind {
		switch {
		case v.re != math.Trunc(v.re) || v.re < math.MinInt64 || v.re >= 1<<64:
			return false
		case v.re < 0:
			v = number{kind: intKind, integer: uint64(int64(v.re))}
		default:
			v = number{kind: uintKind, integer: uint64(v.re)}
		}
	}
	d.storeWord(p, v.integer)
	negative := v.kind == intKind && int64(v.integer) < 0
	if d.kind == intKind {
		return signExtend(v.integer, d.size) == v.integer && negative == (int64(v.integer) < 0)
	}
	return !negative && bits.Len64(v.integer) <= 8*d.size
}

func (d *dtype) storeFloat(p unsafe.Pointer, v number) bool {
	if d.wordSize() == 8 {
		d.storeWord(p, math.Float64bits(nearest[float64](v)))
		return true
	}
	x := nearest[float32](v)
	d.storeWord(p, uint64(math.Float32bits(x)))
	return isFinite(float64(x)) || !isFinite(v.re)
}

// nearest rounds the real part of v once.
func nearest[F float32 | float64](v number) F {
	switch v.kind {
	case intKind:
		return F(int64(v.integer))
	case uintKind:
		return F(v.integer)
	}
	return F(v.re)
}
