package cpu

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/celerity-go/celerity/internal/device/hostmem"
)

func TestAllocationsStartAsZerosAndNeverOverlap(t *testing.T) {
	var a allocator
	var live [12][]byte // each is filled with its position plus one
	sizes := []int{1, page, 5000, pooledBytes, pooledBytes + 1, 300_000, hugePage - 1, hugePage, 5 << 20}
	holds := func(memory []byte, value int) bool { return bytes.Count(memory, []byte{byte(value)}) == len(memory) }
	random := rand.New(rand.NewPCG(1, 1))
	for range 150 {
		i := random.IntN(len(live))
		if old := live[i]; old != nil {
			if !holds(old, i+1) {
				t.Fatalf("an allocation of %d bytes has been overwritten", len(old))
			}
			if err := a.free(unsafe.Pointer(&old[0]), len(old)); err != nil || a.keeping > keptBytes {
				t.Fatalf("got %v, with %d bytes kept", err, a.keeping)
			}
		}
		size := sizes[random.IntN(len(sizes))] + random.IntN(2)*random.IntN(100)
		p, err := a.alloc(size)
		if err != nil || uintptr(p)%cacheLine != 0 || !holds(hostmem.Bytes(p, size), 0) {
			t.Fatalf("%d bytes: got %p, %v, or it is not zeros", size, p, err)
		}
		live[i] = hostmem.Bytes(p, size)
		copy(live[i], slices.Repeat([]byte{byte(i + 1)}, size))
	}
	if err := a.close(); err != nil {
		t.Error(err)
	}
}
