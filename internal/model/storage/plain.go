package storage

import (
	"fmt"
	"math"
	"reflect"

	"github.com/celerity-go/celerity/grid"
)

// CheckPlain reports why values of a type cannot live in a buffer, or be passed
// to a kernel: anything but numbers, booleans, and arrays and structs of them.
func CheckPlain(t reflect.Type) error {
	switch k := t.Kind(); {
	case k >= reflect.Bool && k <= reflect.Complex128:
		return nil
	case k == reflect.Array:
		return CheckPlain(t.Elem())
	case k == reflect.Struct:
		for f := range t.Fields() {
			if err := CheckPlain(f.Type); err != nil {
				return fmt.Errorf("field %s: %w", f.Name, err)
			}
		}
		return nil
	}
	return fmt.Errorf("%s is not a number, a boolean, or an array or struct of them", t)
}

// maxBufferBytes leaves room to multiply sizes without overflow.
const maxBufferBytes = math.MaxInt >> 8

// CheckSize refuses a box whose elements, at the given size, cannot be counted.
func CheckSize(b grid.Box, elemSize int) error {
	bytes := float64(elemSize)
	for a := range b.Dims() {
		if max(math.Abs(float64(b.Lo(a))), math.Abs(float64(b.Hi(a)))) > maxBufferBytes {
			bytes = math.Inf(1)
		}
		bytes *= float64(max(b.Len(a), 1))
	}
	if bytes > maxBufferBytes {
		return fmt.Errorf("the size of %s overflows", b)
	}
	return nil
}
