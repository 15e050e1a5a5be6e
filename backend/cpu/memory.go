package cpu

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/celerity-go/celerity/internal/device/hostmem"
)

const (
	cacheLine = 64
	page      = 4 << 10
	hugePage  = 2 << 20

	// Allocations up to pooledBytes are cut from slabs, in powers of two.
	sizeClasses = 10
	pooledBytes = cacheLine << (sizeClasses - 1)
	slabBytes   = 1 << 20

	// Larger ones that have been freed are kept, up to keptBytes in all, for a request
	// of the same size. Mapping them anew is slow, and unmapping splits huge pages.
	keptBytes = 32 << 20
)

// An allocator serves all memories of a backend. They are separate in that no
// allocation belongs to two.
type allocator struct {
	live  map[unsafe.Pointer]allocation
	large int // how many allocations were not pooled

	pools     [sizeClasses][]unsafe.Pointer
	slabs     []unsafe.Pointer
	uncut     int // bytes at the end of the last slab
	staggered int // how many blocks of a page or more have been cut

	arena   arena
	kept    []allocation // oldest first
	keeping int          // their bytes
}

type allocation struct {
	data    unsafe.Pointer
	bytes   int
	mapping unsafe.Pointer // nil if pooled
	mapped  int
}

func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }

func sizeClass(bytes int) int { return bits.Len(uint(max(bytes, 1)-1) / cacheLine) }

func (a *allocator) alloc(bytes int) (p unsafe.Pointer, err error) {
	if bytes < 0 || bytes > math.MaxInt/2 {
		return nil, errors.New("the size is out of range")
	}
	record := allocation{bytes: bytes}
	if bytes <= pooledBytes {
		p, err = a.fromPool(sizeClass(bytes))
	} else if a.reuse(&record) {
		p = record.data
	} else {
		p, err = a.fromSystem(&record)
	}
	if err != nil {
		return nil, errors.Unwrap(err) // the caller names the size that was asked for
	}
	if a.live == nil {
		a.live = map[unsafe.Pointer]allocation{}
	}
	record.data = p
	a.live[p] = record
	return p, nil
}

func (a *allocator) fromPool(class int) (unsafe.Pointer, error) {
	size := cacheLine << class
	if last := len(a.pools[class]) - 1; last >= 0 {
		p := a.pools[class][last]
		a.pools[class] = a.pools[class][:last]
		clear(hostmem.Bytes(p, size))
		return p, nil
	}
	if a.uncut < size+page {
		slab, err := hostmem.Alloc(slabBytes)
		if err != nil {
			return nil, err
		}
		a.slabs, a.uncut = append(a.slabs, slab), slabBytes
	}
	if size >= page {
		a.uncut -= (a.uncut + stagger(a.staggered)) % page
		a.staggered++
	}
	p := unsafe.Add(a.slabs[len(a.slabs)-1], slabBytes-a.uncut)
	a.uncut -= size
	return p, nil
}

func (a *allocator) fromSystem(record *allocation) (p unsafe.Pointer, err error) {
	offset := stagger(a.large)
	a.large++
	if record.bytes < hugePage {
		offset %= page // they follow each other
		record.mapping, record.mapped, err = a.arena.cut(offset + record.bytes)
		return unsafe.Add(record.mapping, offset), err
	}
	record.mapped = offset + record.bytes + hugePage - page
	record.mapping, err = hostmem.Alloc(record.mapped)
	if err != nil {
		return nil, err
	}
	start := unsafe.Add(record.mapping, -uintptr(record.mapping)%hugePage)
	preferHugePages(hostmem.Bytes(start, offset+record.bytes))
	return unsafe.Add(start, offset), nil
}

// stagger returns how far into its pages the nth large allocation begins.
//
// A kernel walks its buffers in step. Were they aligned alike, their elements
// would compete for the same cache sets, and loads would wait for stores whose
// addresses agree in the low 12 bits. Reversing the bits of n keeps neighbours
// farthest apart within a page.
func stagger(n int) int {
	const positions = 16
	n %= positions
	return n*page + int(bits.Reverse8(uint8(n)))/positions*(page/positions)
}

func (a *allocator) free(p unsafe.Pointer, bytes int) error {
	record, ok := a.live[p]
	if !ok || record.bytes != bytes {
		return fmt.Errorf("there is no allocation of %d bytes at %p to free", bytes, p)
	}
	delete(a.live, p)
	if record.mapping != nil {
		return a.keep(record)
	}
	a.pools[sizeClass(bytes)] = append(a.pools[sizeClass(bytes)], p)
	return nil
}

func (a *allocator) keep(record allocation) error {
	if record.bytes > keptBytes/4 {
		return hostmem.Free(record.mapping, record.mapped)
	}
	a.kept, a.keeping = append(a.kept, record), a.keeping+record.bytes
	return a.keepAtMost(keptBytes)
}

func (a *allocator) keepAtMost(bytes int) (err error) {
	n := 0
	for ; a.keeping > bytes; n++ {
		a.keeping -= a.kept[n].bytes
		err = errors.Join(err, hostmem.Free(a.kept[n].mapping, a.kept[n].mapped))
	}
	a.kept = slices.Delete(a.kept, 0, n)
	return err
}

// reuse completes a record with a kept allocation of its size, if there is one.
func (a *allocator) reuse(record *allocation) bool {
	for i, kept := range slices.Backward(a.kept) {
		if kept.bytes == record.bytes {
			*record, a.kept, a.keeping = kept, slices.Delete(a.kept, i, i+1), a.keeping-kept.bytes
			clear(hostmem.Bytes(record.data, record.bytes))
			return true
		}
	}
	return false
}

func (a *allocator) close() (err error) {
	for p, record := range a.live {
		err = errors.Join(err, a.free(p, record.bytes))
	}
	for _, slab := range a.slabs {
		err = errors.Join(err, hostmem.Free(slab, slabBytes))
	}
	err = errors.Join(err, a.keepAtMost(0), a.arena.close())
	*a = allocator{}
	return err
}
