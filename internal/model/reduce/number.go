package reduce

import (
	"math/bits"
	"unsafe"
)

// A Number is a type that devices can add. Integers wrap, so their sign is no matter.
type Number uint8

const (
	Int8 Number = iota + 1
	Int16
	Int32
	Int64
	Float32
	Float64
	// The last two are the Windows in which floats of each size are summed.
	Window32
	Window64
)

// Size returns the bytes of one element.
func (n Number) Size() int { return [...]int{0, 1, 2, 4, 8, 4, 8, WindowSize, WindowSize}[n] }

// IsWindow reports whether the numbers are Windows, which must be rounded to become elements.
func (n Number) IsWindow() bool { return n >= Window32 }

// Numeric is any integer or float.
type Numeric interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

// Addable is any integer, float or complex number.
type Addable interface {
	Numeric | ~complex64 | ~complex128
}

// numberOf is for integers and floats.
func numberOf[T Addable]() Number {
	n := Number(bits.Len(uint(unsafe.Sizeof(T(0)))))
	if T(1)/2 != 0 {
		n += Float32 - Int32
	}
	return n
}
