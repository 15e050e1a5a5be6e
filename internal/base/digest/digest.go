// Package digest hashes values alike in every process, so that ranks can
// compare them. It guards against mistakes, not against forgery.
package digest

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"
	"reflect"
	"slices"
	"sync"
	"unsafe"

	"github.com/celerity-go/celerity/grid"
)

// Mix adds a word to a hash.
func Mix(hash, word uint64) uint64 {
	hi, lo := bits.Mul64(hash^word^0x9e3779b97f4a7c15, 0xd1342543de82ef95)
	return hi ^ lo + hash<<1
}

// Ints adds some integers to a hash.
func Ints(hash uint64, values ...int) uint64 {
	for _, v := range values {
		hash = Mix(hash, uint64(v))
	}
	return hash
}

// Flag adds a boolean to a hash.
func Flag(hash uint64, set bool) uint64 {
	if set {
		return Mix(hash, 1)
	}
	return Mix(hash, 0)
}

// Box adds a box to a hash.
func Box(hash uint64, b grid.Box) uint64 {
	for a := range b.Dims() {
		hash = Ints(hash, b.Lo(a), b.Hi(a))
	}
	return hash
}

// Bytes adds some bytes to a hash.
func Bytes(hash uint64, data []byte) uint64 {
	for ; len(data) >= 8; data = data[8:] {
		hash = Mix(hash, binary.LittleEndian.Uint64(data))
	}
	if len(data) == 0 {
		return hash
	}
	var rest [8]byte
	copy(rest[:], data)
	return Mix(hash, binary.LittleEndian.Uint64(rest[:]))
}

// Bulk is Bytes for a great many, at the speed of memory.
func Bulk(hash uint64, data []byte) uint64 { return Mix(hash, uint64(crc32.ChecksumIEEE(data))) }

// String returns the hash of a string.
func String(s string) uint64 { return Bytes(0, []byte(s)) }

// Fields are the runs of bytes that hold a type's numbers, booleans and strings.
// They leave out padding and pointers, which differ between equal values.
type Fields []run

type run struct {
	offset, size uintptr // the size is 0 for a string
}

var known sync.Map // reflect.Type to Fields

// FieldsOf returns the fields of a type, but for those inside the given types.
// Every call for one type must skip the same ones.
func FieldsOf(t reflect.Type, skip ...reflect.Type) Fields {
	if f, ok := known.Load(t); ok {
		return f.(Fields)
	}
	f := Fields{}.add(t, 0, skip)
	known.Store(t, f)
	return f
}

func (f Fields) add(t reflect.Type, offset uintptr, skip []reflect.Type) Fields {
	if slices.Contains(skip, t) {
		return f
	}
	switch k := t.Kind(); {
	case k >= reflect.Bool && k <= reflect.Complex128:
		if last := len(f) - 1; last >= 0 && f[last].size > 0 && f[last].offset+f[last].size == offset {
			f[last].size += t.Size()
			return f
		}
		return append(f, run{offset, t.Size()})
	case k == reflect.String:
		return append(f, run{offset: offset})
	case k == reflect.Array:
		for i := range uintptr(t.Len()) {
			f = f.add(t.Elem(), offset+i*t.Elem().Size(), skip)
		}
	case k == reflect.Struct:
		for field := range t.Fields() {
			if field.Name != "_" {
				f = f.add(field.Type, offset+field.Offset, skip)
			}
		}
	}
	return f
}

// Hash adds the fields of the value at p to a hash.
func (f Fields) Hash(hash uint64, p unsafe.Pointer) uint64 {
	for _, r := range f {
		if at := unsafe.Add(p, r.offset); r.size > 0 {
			hash = Bytes(hash, unsafe.Slice((*byte)(at), r.size))
		} else {
			hash = Mix(hash, String(*(*string)(at)))
		}
	}
	return hash
}

// Copy sets the fields of the value at dst to those at src. There must be no string among them.
func (f Fields) Copy(dst, src unsafe.Pointer) {
	for _, r := range f {
		copy(unsafe.Slice((*byte)(unsafe.Add(dst, r.offset)), r.size), unsafe.Slice((*byte)(unsafe.Add(src, r.offset)), r.size))
	}
}

// AppendWords appends the fields of the value at p, four bytes to a word. There
// must be no string among them.
func (f Fields) AppendWords(words []uint32, p unsafe.Pointer) []uint32 {
	for _, r := range f {
		data := unsafe.Slice((*byte)(unsafe.Add(p, r.offset)), r.size)
		for ; len(data) >= 4; data = data[4:] {
			words = append(words, binary.LittleEndian.Uint32(data))
		}
		for _, b := range data {
			words = append(words, uint32(b))
		}
	}
	return words
}

// HashArray adds count values of the given size, one after another, to a hash.
func (f Fields) HashArray(hash uint64, p unsafe.Pointer, size, count int) uint64 {
	if len(f) == 1 && int(f[0].size) == size {
		return Bulk(hash, unsafe.Slice((*byte)(p), size*count))
	}
	for i := range count {
		hash = f.Hash(hash, unsafe.Add(p, i*size))
	}
	return hash
}
