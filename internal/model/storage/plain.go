package storage

import (
	"fmt"
	"reflect"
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
