package device

import (
	"sync"
	"sync/atomic"

	"github.com/celerity-go/celerity/internal/model/launch"
	"github.com/celerity-go/celerity/internal/model/mapping"
)

// A Chain is a sequence of launches that a CPU runs tile by tile, so that each finds in
// the cache what those before it have left there. Package tiling plans it.
//
// The items of all links lie in one plane, and a tile is a part of that. A front sweeps
// along its first axis, Stride positions at a time. At each stop the links run in turn,
// and each stays as far behind the front as its Fall says.
type Chain struct {
	Links  []Link
	Stride int

	dropped atomic.Int32 // how many of the last links must not run any more
	mu      sync.Mutex
	err     error
}

// A Link is the part of a launch that runs in a chain. Its reductions are exact, and have one state each.
type Link struct {
	ID     int // as in an Op
	Launch launch.Launch
	Skews  [2]Skew
	Took   atomic.Int64 // nanoseconds, of all threads together
}

// A Skew places a link's items on one axis of the plane.
type Skew struct {
	// An item's position is Origin plus its index on the axis From of the range.
	// If From is negative, all items lie at Origin.
	From, Origin int
	// For any c, the items before c−Fall need only those that earlier links have before
	// their own c−Fall. The items from c+Rise on need only those from their c+Rise on.
	Fall, Rise int
}

// A Tile has a Span on each axis of the plane.
type Tile [2]Span

// A Span is the positions [Lo, Hi), which narrow from link to link so that they need nothing
// from outside. A valley widens instead, and fills the gap between two of the others.
type Span struct {
	Lo, Hi int
	Valley bool
}

// A Sweep is the op that runs some tiles of a chain, in any order.
type Sweep struct {
	*Chain
	Tiles []Tile
}

func (s Span) of(skew Skew) (lo, hi int) {
	if s.Valley {
		return s.Lo - skew.Fall, s.Hi + skew.Rise
	}
	return s.Lo + skew.Rise, s.Hi - skew.Fall
}

// End returns where the front has passed all of a tile. It starts at tile[0].Lo.
func (c *Chain) End(tile Tile) (end int) {
	end = tile[0].Lo
	for i := range c.Links {
		skew := c.Links[i].Skews[0]
		_, hi := tile[0].of(skew)
		end = max(end, hi+skew.Fall)
	}
	return end
}

// Items returns what a link runs at one stop of the front in a tile. That may be nothing.
func (c *Chain) Items(link int, tile Tile, front int) (items launch.Items, some bool) {
	l := &c.Links[link]
	items = l.Launch.Items
	for axis, skew := range l.Skews {
		lo, hi := tile[axis].of(skew)
		if axis == 0 {
			lo, hi = max(lo, front-skew.Fall), min(hi, front+c.Stride-skew.Fall)
		}
		lo, hi = lo-skew.Origin, hi-skew.Origin
		if a := skew.From; a >= 0 {
			items.Lo[a] += mapping.CeilDiv(max(lo-items.Lo[a], 0), items.Step[a]) * items.Step[a]
			items.Hi[a] = min(items.Hi[a], hi)
			some = items.Lo[a] < items.Hi[a]
		} else {
			some = lo <= 0 && 0 < hi
		}
		if !some {
			break
		}
	}
	return items, some
}

// Sound returns how many links are still run: those before the first that has failed.
func (c *Chain) Sound() int { return len(c.Links) - int(c.dropped.Load()) }

// Fail stops a link and all later ones. The earlier ones go on, since one of them may fail
// too, and the error of a run must not depend on its tiles.
func (c *Chain) Fail(link int, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if link < c.Sound() {
		c.err = err
		c.dropped.Store(int32(len(c.Links) - link))
	}
}

// Err returns the error of the first link that has failed, once no Sweep is running.
func (c *Chain) Err() error { return c.err }
