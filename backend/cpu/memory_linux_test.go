package cpu

import (
	"testing"

	"github.com/celerity-go/celerity/internal/device"
)

func TestLargeAllocationsStartAtDifferentPlacesInAPage(t *testing.T) {
	b, seen := open(t, 1), map[uintptr]bool{}
	for range 8 {
		p, err := b.Alloc(device.Of(0), 4<<20)
		if err != nil || seen[uintptr(p)%page] {
			t.Fatalf("got %p, %v after %v", p, err, seen)
		}
		seen[uintptr(p)%page] = true
	}
}
