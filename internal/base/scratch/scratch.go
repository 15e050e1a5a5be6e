// Package scratch gives the memory of long lists back to the system as soon as they have served.
//
// Go's collector lets the heap grow to twice what is in use, and then keeps what it has freed. So
// work that makes one long list from another, again and again, takes several times the memory
// that it needs. Forcing collections would make it pay for the whole heap of the user's program.
// The lists here are ordinary slices, which the collector frees as always: only their pages go early.
package scratch

import (
	"os"
	"unsafe"
)

const (
	// leastBytes is the size from which a list is worth a system call.
	leastBytes = 128 << 10
	// stepBytes is how much of a list is copied before it is dropped.
	stepBytes = 1 << 20
)

// Bytes views a list as its bytes.
func Bytes[T any](list []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(list))), len(list)*int(unsafe.Sizeof(*new(T))))
}

// Drop gives up the items of some lists, which must hold no pointers. Their values are undefined
// afterwards. A short list is cleared, so that a test on small input notices a later use too.
func Drop[T any](lists ...[]T) {
	for _, list := range lists {
		all, page := Bytes(list), os.Getpagesize()
		if len(all) < max(leastBytes, 2*page) {
			clear(all)
			continue
		}
		all = all[-uintptr(unsafe.Pointer(&all[0]))%uintptr(page):]
		dropPages(all[:len(all)/page*page])
	}
}

// eachStep calls f for one run of a list after another, and drops each afterwards.
func eachStep[T any](list []T, f func(first int, run []T)) {
	step := max(stepBytes/max(int(unsafe.Sizeof(*new(T))), 1), 1)
	for first := 0; first < len(list); first += step {
		run := list[first:min(first+step, len(list))]
		f(first, run)
		Drop(run)
	}
}

// Move copies a list to the start of another, and drops it as it goes.
func Move[T any](to, from []T) {
	eachStep(from, func(first int, run []T) { copy(to[first:], run) })
}

// Convert returns the results of a function for the items of a list, which it uses up. Results
// that fit take the place of the items, so they must hold no pointers either.
func Convert[T, R any](list []T, f func(T) R) []R {
	var item T
	var result R
	if len(list) > 0 && unsafe.Sizeof(result) <= unsafe.Sizeof(item) && unsafe.Alignof(result) <= unsafe.Alignof(item) {
		results := unsafe.Slice((*R)(unsafe.Pointer(&list[0])), len(list))
		for i := range list {
			results[i] = f(list[i])
		}
		Drop(Bytes(list)[len(Bytes(results)):])
		return results
	}
	results := make([]R, len(list))
	eachStep(list, func(first int, run []T) {
		for i, item := range run {
			results[first+i] = f(item)
		}
	})
	return results
}

// Concat joins some lists, and drops them.
func Concat[T any](lists ...[]T) []T {
	length := 0
	for _, list := range lists {
		length += len(list)
	}
	joined := make([]T, 0, length)
	for _, list := range lists {
		joined = joined[:len(joined)+len(list)]
		Move(joined[len(joined)-len(list):], list)
	}
	return joined
}

// Append is Go's append, but drops the memory that a long list outgrows.
func Append[T any](list []T, items ...T) []T {
	if len(list)+len(items) > cap(list) {
		list = grow(list, len(items))
	}
	return append(list, items...)
}

func grow[T any](list []T, more int) []T {
	grown := make([]T, len(list), 2*len(list)+more)
	if spare := grown[len(list):cap(grown)]; len(Bytes(spare)) >= leastBytes {
		Drop(spare) // Go has touched it, if it reuses memory
	}
	Move(grown, list)
	return grown
}
