package settings

import (
	"math"
	"strconv"

	"github.com/celerity-go/celerity/internal/plan/instr"
	"github.com/celerity-go/celerity/internal/plan/partition"
)

// Knobs are what only tests and studies change. They make small problems take the paths
// of large ones, or stand in for hardware. Users can set none, and none is promised.
type Knobs struct {
	// Shuffle, unless 0, seeds a delay and reordering of in-process messages.
	Shuffle uint64
	// Nodes, unless nil, gives each rank a node other than its real one.
	Nodes []int
	// DryRank, unless 0, is the rank that a dry run plans for in place of the middle one.
	DryRank int
	// NodeBytes, unless 0, stands in for the memory of the node.
	NodeBytes int
	// HostTouchesDevices has any transport take device memory, which works on the
	// stand-in for a GPU.
	HostTouchesDevices bool

	// Pieces, unless 0, is how many pieces every collective is cut into along with its
	// kernels, and Segments is how many segments each piece is cut into.
	Pieces, Segments int
	// Without switches parts of the partitioned schedule off.
	Without partition.Parts
	// Restless changes the decomposition every few tasks, whatever that costs.
	Restless bool
	// RandomCuts, unless 0, seeds moves to random cuts at random kernels, whatever is measured.
	RandomCuts uint64
	// OverlapItems is the size from which a chunk is cut into edges and an interior.
	OverlapItems int
	// TinyTiles, unless 0, seeds chains of tiles for launches of any size.
	TinyTiles uint64
	// CacheBytes, unless 0, stands in for a thread's share of the cache.
	CacheBytes int

	// AuditReplay plans every task afresh too, and fails a run in which replay changes a plan.
	AuditReplay bool
}

var defaultKnobs = Knobs{OverlapItems: instr.WorthOverlapping}

// set turns the knob of the variable CELERITY_TEST_name. It passes over other names, which
// tests use for their own ends.
func (k *Knobs) set(name, value string) error {
	switch name {
	case "WITHOUT":
		return k.Without.Set(value)
	case "CUTS":
		k.RandomCuts, _ = strconv.ParseUint(value, 10, 64)
	case "RESTLESS":
		k.Restless = true
	case "TINY_TILES":
		k.TinyTiles, _ = strconv.ParseUint(value, 10, 64)
	case "NODE_BYTES":
		return count(&k.NodeBytes, value, math.MaxInt)
	}
	return nil
}
