package radix

import (
	"fmt"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/rangemapper"
)

// A Team is the devices of a job. The first index of its kernels is the device's number.
type Team struct {
	*celerity.Queue
	Each rangemapper.Shares // one index for each device
	Own  rangemapper.Mapper // gives each device its index on a buffer's first axis
	// Wide is set on GPUs, which need many short items. A CPU is quickest with few passes.
	Wide bool
}

// NewTeam returns the team of a queue.
func NewTeam(q *celerity.Queue) Team {
	each := rangemapper.EvenShares(q.AllDevices(), q.AllDevices())
	return Team{q, each, rangemapper.PerDevice(each, each), OnGPUs(q)}
}

// OnGPUs reports whether a queue's devices are GPUs.
func OnGPUs(q *celerity.Queue) bool { return q.Backend() == "cuda" || q.Backend() == "hip" }

// Range returns the range that has some items for each device.
func (t Team) Range(items int) grid.Box { return grid.Size(t.AllDevices(), items) }

// Blocks returns into how many blocks to cut lists of up to some length.
func (t Team) Blocks(longest int) int {
	const onGPU, worthAThread = 256, 2048 // elements
	if t.Wide {
		return max(CeilDiv(longest, onGPU), 1)
	}
	return max(min(t.Threads(), longest/worthAThread), 1)
}

// CeilDiv divides a number that is not negative, and rounds up.
func CeilDiv(a, b int) int { return (a + b - 1) / b }

// An Extent is the indices of a device's list within a buffer.
type Extent struct{ First, Count int }

// Block returns the indices [lo, hi) of one of the extent's blocks.
func (e Extent) Block(block, blocks int) (lo, hi int) {
	length := CeilDiv(e.Count, blocks)
	return e.First + min(block*length, e.Count), e.First + min((block+1)*length, e.Count)
}

// Extents returns a new buffer with the extent of each share.
func (t Team) Extents(s rangemapper.Shares) buffer.Buffer1[Extent] {
	t.Helper()
	extents := make([]Extent, s.Devices())
	for d := range extents {
		extents[d] = Extent{s.Of(d).Lo(0), s.Of(d).Count()}
	}
	return buffer.From1(t.Queue, extents)
}

// Longest returns the length of the longest share.
func Longest(s rangemapper.Shares) (length int) {
	for d := range s.Devices() {
		length = max(length, s.Of(d).Count())
	}
	return length
}

// MaxLength is the most elements that a device can sort. Places have 32 bits, since
// the counters must fit the cache, and a caller needs some values to spare.
const MaxLength = 2_000_000_000

// CheckLength refuses a list that is too long for one device.
func CheckLength(length int, what string) error {
	if length > MaxLength {
		return fmt.Errorf("a device would have %d %s, and the limit is %d; use more devices", length, what, MaxLength)
	}
	return nil
}

// Identity returns the route that copies each share to itself.
func Identity(s rangemapper.Shares) celerity.Route {
	return celerity.NewRoute(s, s, []celerity.Transfer{{Count: s.Len()}})
}
