package mapping

import (
	"unique"
	"unsafe"

	"github.com/celerity-go/celerity/internal/base/digest"
)

// A List is an immutable list of integers, or of structs of integers. Lists with equal
// contents are equal, and as quick to compare as a pointer. Unlike the forms of built-in
// mappers, one that is no longer used is collected, since a program may make one in each step.
type List[T any] struct {
	bytes unique.Handle[string]
	Hash  uint64
}

// NewList copies some values. The list of none is the zero List.
func NewList[T any](values []T) List[T] {
	if len(values) == 0 {
		return List[T]{}
	}
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), len(values)*int(unsafe.Sizeof(values[0])))
	return List[T]{unique.Make(unsafe.String(&bytes[0], len(bytes))), digest.Bytes(1, bytes)}
}

// Values returns the list itself, which must not be changed.
func (l List[T]) Values() []T {
	if l == (List[T]{}) {
		return nil
	}
	bytes := l.bytes.Value()
	first := (*T)(unsafe.Pointer(unsafe.StringData(bytes)))
	return unsafe.Slice(first, len(bytes)/int(unsafe.Sizeof(*first)))
}
