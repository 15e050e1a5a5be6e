package tiling

import (
	"slices"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/mapping"
)

const (
	// A link runs about callItems at each stop of the front, so that a call of its code costs little beside them.
	callItems = 1 << 16
	// A band has at least bandItems at each position of the front: memory is slow in short runs.
	bandItems = 1 << 11
	// A stop of the front in a single row is a multiple of every vector loop's width.
	vectorItems = 64
	// Threads that finish their tiles early wait for the others, so each should have this many.
	tilesPerThread = 16
	// Tiles are cut as if the data lay evenly in the plane. No large link may lie more than
	// mostUneven times as densely, or a few tiles would have all of it.
	mostUneven = 8
)

// A size sums up a chain.
type size struct {
	positions  [2]interval
	fall, rise [2]int // the greatest
	items      int    // of the largest link
	// The links pass over some bytes, of which some are distinct. Only the accesses that move
	// with the front count: tiles are no help to the others.
	passed, distinct int
	densest          float64 // the most bytes that a large link passes over at one position
}

func (s size) reuse() float64 { return float64(s.passed) / float64(max(s.distinct, 1)) }

func (s size) length(axis int) int { return s.positions[axis].length() }

// density returns the distinct bytes at one position, on average.
func (s size) density() float64 { return float64(s.distinct) / area(s.positions) }

// slope returns by how much a span narrows over the whole chain.
func (s size) slope(axis int) int { return s.fall[axis] + s.rise[axis] }

// with returns the size after one more link.
func (s size) with(l *link, box grid.Box, uses []use, large bool) size {
	for axis, at := range l.positions {
		if s.items > 0 {
			at = interval{min(at.lo, s.positions[axis].lo), max(at.hi, s.positions[axis].hi)}
		}
		s.positions[axis], s.fall[axis], s.rise[axis] = at, max(s.fall[axis], l.skews[axis].Fall), max(s.rise[axis], l.skews[axis].Rise)
	}
	s.items = max(s.items, box.Count())
	before := s.passed
	for i := range uses {
		u := &uses[i]
		if u.own && u.axes[0] != 0 && !slices.ContainsFunc(uses[:i], func(o use) bool { return o.array == u.array && o.axes[0] != 0 }) {
			s.passed += u.box.Count() * u.elemSize
			s.distinct += min(u.sweeps().Count()*u.elemSize-u.array.bytes, u.box.Count()*u.elemSize)
		}
	}
	if large {
		s.densest = max(s.densest, float64(s.passed-before)/area(l.positions))
	}
	return s
}

// widest returns how many positions of the second axis a tile can have. It holds those between
// the front and its last link, and one more on each side.
func (p *Planner) widest(s size) int {
	return int(min(float64(p.TileBytes())/s.density()/float64(s.fall[0]+3), float64(s.length(1))))
}

// fits reports whether a chain's tiles fit the cache, and are enough for all threads.
func (p *Planner) fits(s size) bool {
	if s.densest > mostUneven*s.density() {
		return false
	}
	width, bands := p.widest(s), 1
	if width < s.length(1) {
		mean := width - s.slope(1)/2
		if mean < max(s.slope(1), bandItems*s.length(0)*s.length(1)/s.items, 1) {
			return false
		}
		bands = max(s.length(1)/(2*mean), 1)
	}
	return p.Threads == 1 || s.length(0)/max(s.slope(0), 1)*bands >= p.Threads
}

// cut returns the stride of the front and the tiles. A tile comes after those that it lies between.
func (p *Planner) cut() (stride int, phases [][]device.Tile) {
	width, peaks := p.widest(p.size), 1
	if p.Tiny != 0 {
		width = p.slope(1) + 1 + p.draw(44, 4)
	}
	bands := p.spans(1, p.length(1), 0)
	if width < p.length(1) {
		bands = p.spans(1, width, max(width-p.slope(1), 0))
	}
	if p.Threads > 1 {
		across := (len(bands) + 1) / 2
		// The valleys pass over memory once more, so they should be a small part.
		peaks = min(p.length(0)/(8*max(p.slope(0), 1)), tilesPerThread*p.Threads/across)
		peaks = max(peaks/p.Threads*p.Threads, mapping.CeilDiv(p.Threads, across))
	}
	length := mapping.CeilDiv(p.length(0), peaks)
	row := max(p.items/p.length(0)*min(width, p.length(1))/p.length(1), 1)
	stride = max(min(callItems/row, p.TileBytes()/8/max(p.distinct/p.length(0)*width/p.length(1), 1)), 1)
	if stride > vectorItems {
		stride -= stride % vectorItems
	}
	if p.Tiny != 0 {
		length, stride = 1+p.draw(48, 2*p.length(0)), 1+p.draw(56, 3)
	}
	phases = make([][]device.Tile, 3)
	for _, slab := range p.spans(0, max(length, p.slope(0)), 0) {
		for _, band := range bands {
			phase := 0
			for _, s := range [...]device.Span{slab, band} {
				if s.Valley {
					phase++
				}
			}
			phases[phase] = append(phases[phase], device.Tile{slab, band})
		}
	}
	return stride, slices.DeleteFunc(phases, func(tiles []device.Tile) bool { return tiles == nil })
}

// spans covers an axis with spans that narrow and valleys in turn, each of some length at the first
// link. The former must be as long as the slope, or the valleys would meet. The outermost reach so
// far out that they lose nothing.
func (p *Planner) spans(axis, peak, valley int) (spans []device.Span) {
	end := p.positions[axis].hi + 1
	for at := p.positions[axis].lo; at < end; {
		s := device.Span{Lo: at, Hi: at + peak, Valley: len(spans)%2 == 1}
		if s.Valley {
			s.Hi = at + valley
		}
		spans, at = append(spans, s), s.Hi
	}
	spans[0].Lo -= p.rise[axis]
	spans[len(spans)-1].Hi = end + p.fall[axis]
	return spans
}
