//go:build !cgo

package cpu

import (
	"unsafe"

	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/reduce"
)

// addRange carries out the elements [from, to) of a sum.
func addRange(a *device.Add, from, to int) {
	switch a.Number {
	case reduce.Float32:
		add[float32](a, from, to)
	case reduce.Float64:
		add[float64](a, from, to)
	case reduce.Int8:
		add[uint8](a, from, to)
	case reduce.Int16:
		add[uint16](a, from, to)
	case reduce.Int32:
		add[uint32](a, from, to)
	case reduce.Int64:
		add[uint64](a, from, to)
	}
}

func add[T float32 | float64 | uint8 | uint16 | uint32 | uint64](a *device.Add, from, to int) {
	dst, x, y := unsafe.Slice((*T)(a.Dst), to)[from:], unsafe.Slice((*T)(a.X), to)[from:], unsafe.Slice((*T)(a.Y), to)[from:]
	for i := range dst {
		dst[i] = x[i] + y[i]
	}
}
