package mapping

import (
	"fmt"
	"reflect"
	"sync"

	"github.com/celerity-go/celerity/internal/base/digest"
)

// Frozen is, with those of a List, the only pointer that a user's mapper may hold:
// nothing changes the list once it is made.
type Frozen struct {
	List *[]int
	Hash uint64 // of the list
}

// Hash returns a digest of a mapper that is the same in every process.
func Hash(m Mapper) uint64 {
	switch m := m.(type) {
	case Affine:
		return m.hash
	case PerDevice:
		return m.hash()
	case Routed:
		return digest.Mix(m.hash(), m.bySender.Hash)
	}
	value := reflect.New(reflect.TypeOf(m))
	value.Elem().Set(reflect.ValueOf(m))
	return digest.FieldsOf(reflect.TypeOf(m)).Hash(digest.String(value.Type().String()), value.UnsafePointer())
}

var checked sync.Map // reflect.Type to error or nil

// Check reports why a mapper cannot join a range to a buffer.
func Check(m Mapper, rangeDims, bufferDims int) error {
	if affine, ok := m.(Affine); ok {
		return affine.Check(rangeDims, bufferDims)
	}
	if m == nil {
		return fmt.Errorf("the mapper is nil")
	}
	t := reflect.TypeOf(m)
	verdict, ok := checked.Load(t)
	if !ok {
		verdict = checkValue(t, t.String())
		checked.Store(t, verdict)
	}
	err, _ := verdict.(error)
	return err
}

// checkValue insists on a type that a copy isolates from later changes.
func checkValue(t reflect.Type, path string) error {
	switch t.Kind() {
	case reflect.Array:
		return checkValue(t.Elem(), path+"[0]")
	case reflect.Struct:
		if t == reflect.TypeFor[Frozen]() || t == reflect.TypeFor[Cuts]() || t == reflect.TypeFor[PerDevice]() {
			return nil
		}
		for f := range t.Fields() {
			if err := checkValue(f.Type, path+"."+f.Name); err != nil {
				return err
			}
		}
	case reflect.Pointer, reflect.UnsafePointer, reflect.Slice, reflect.Map, reflect.Func, reflect.Chan, reflect.Interface:
		return fmt.Errorf("a mapper must be a plain comparable value, but %s is of kind %s; pass a struct by value, and keep a list in a rangemapper.Table", path, t.Kind())
	}
	return nil
}
