package abi

import (
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/celerity-go/celerity/internal/access"
	"github.com/celerity-go/celerity/internal/launch"
)

// The parameter of every dispatch is a header, a view for each field, cells for
// each float array sum, the plain values, and in some variants each field's gaps.
// These types mirror those of the prelude, whose axes are x, y and z.
type (
	deviceHeader struct {
		scratch, fault, tag  uint64
		lanes, blocks        int
		first, step, threads [3]int
		lo                   int
		last                 [2]int
	}
	deviceView struct {
		base, origin int
		stride       [2]int
		len          [3]int
	}
	deviceCells struct{ states, at, count int }
	deviceGaps  struct{ at, len [3]int }
)

const (
	maxBlock = 256 // threads; the prelude says so too
	minBlock = 64  // a whole number of warps on any GPU
	// sweepBlocks is how many blocks of a sweep each multiprocessor gets.
	sweepBlocks = 8
)

func (c *code) Plan(l *launch.Launch, target *launch.Target, plan *launch.Plan) {
	d := c.device()
	choice := d.choose(l, target)
	v := d.variants[choice]
	plan.Defines, plan.FastMath, plan.Dispatches = d.defines[choice], c.FastMath, plan.Dispatches[:0]

	header := d.header(l, v)
	header.fault, header.tag, header.lanes = uint64(uintptr(target.Fault)), d.tag, target.Lanes
	block := d.blockShape(header.threads, target)
	var grid [3]int
	for axis := range grid {
		// HIP counts the threads along an axis in 32 bits.
		grid[axis] = min(ceilDiv(header.threads[axis], block[axis]), target.MaxGrid[axis], math.MaxInt32/block[axis])
	}
	if d.Sweeps {
		grid = shrink(grid, sweepBlocks*max(target.Multiprocessors, 1))
		header.blocks = grid[0] * grid[1] * grid[2]
	}
	p := planner{d, l, v, plan, header, (header.blocks*d.Partial + 15) &^ 15}

	cells := p.sizeScratch()
	cellGrid := [3]int{min(ceilDiv(cells, maxBlock), sweepBlocks*max(target.Multiprocessors, 1), target.MaxGrid[0]), 1, 1}
	if cells > 0 {
		p.dispatch(d.clear, cellGrid, [3]int{maxBlock, 1, 1})
	}
	if d.Sweeps {
		p.dispatch(d.Entry, grid, block)
	} else {
		p.cover(grid, block)
	}
	if cells > 0 {
		p.dispatch(d.settle, cellGrid, [3]int{maxBlock, 1, 1})
	}
	if d.Partial > 0 {
		p.dispatch(d.finish, [3]int{1, 1, 1}, [3]int{maxBlock, 1, 1})
	}
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// header lays the threads over the items. Tiles start at multiples of their width.
func (d *deviceCode) header(l *launch.Launch, v variant) deviceHeader {
	h := deviceHeader{step: [3]int{1, 1, 1}, threads: [3]int{1, 1, 1}}
	last := l.Kernel.Dims - 1
	for axis := range last + 1 {
		h.first[axis], h.threads[axis] = l.Items.Lo[last-axis], l.Items.Len(last-axis)
		if h.threads[axis] > 1 {
			h.step[axis] = l.Items.Step[last-axis]
		}
	}
	if v&tiled != 0 {
		h.lo, h.last = h.first[0], [2]int{h.first[0] + h.threads[0] - d.Columns, h.first[1] + h.threads[1] - d.Rows}
		before := h.lo & (d.Columns - 1)
		h.first[0] -= before
		h.step[0], h.threads[0] = d.Columns, ceilDiv(before+h.threads[0], d.Columns)
		h.step[1], h.threads[1] = d.Rows, ceilDiv(h.threads[1], d.Rows)
	}
	return h
}

// blockShape keeps a warp along the last axis if that is long enough. Blocks
// shrink when there would be too few to keep every multiprocessor busy.
func (d *deviceCode) blockShape(threads [3]int, target *launch.Target) (block [3]int) {
	size := maxBlock
	for size > 2*minBlock && threads[0]*threads[1]*threads[2] < 4*size*target.Multiprocessors {
		size /= 2
	}
	if threads[0]*threads[1]*threads[2] <= minBlock*target.Multiprocessors {
		size = minBlock
	}
	roundUp := func(n int) int { return 1 << bits.Len(uint(n-1)) }
	block[0] = min(roundUp(threads[0]), max(target.Lanes, 32))
	block[1] = min(roundUp(threads[1]), size/block[0])
	block[2] = min(roundUp(threads[2]), size/block[0]/block[1], 64)
	block[0] = size / block[1] / block[2]
	return block
}

// shrink cuts a grid down to at most limit blocks.
func shrink(grid [3]int, limit int) [3]int {
	for axis := range grid {
		grid[axis] = min(grid[axis], limit)
		limit /= grid[axis]
	}
	return grid
}

// A planner appends the dispatches of one launch.
type planner struct {
	*deviceCode
	launch  *launch.Launch
	variant variant
	plan    *launch.Plan
	header  deviceHeader
	cellsAt int // in scratch memory, after the blocks' partial results
}

// sizeScratch returns the number of cells.
func (p *planner) sizeScratch() (cells int) {
	p.plan.Scratch = p.cellsAt
	for i, f := range p.Fields {
		if f.Slots > 0 {
			_, n := span(&p.launch.Views[i], f.Dims)
			cells, p.plan.Scratch = cells+n, p.plan.Scratch+8*f.Slots*n
		}
	}
	return cells
}

// span returns the run of a view's allocation that holds its region, in elements.
func span(view *access.View, dims int) (first, n int) {
	last := 0
	for _, a := range view.Axes[:dims] {
		if a.Hi <= a.Lo {
			return 0, 0
		}
		first, last = first+a.Offset(a.Lo), last+a.Offset(a.Hi-1)
	}
	return first, last + 1 - first
}

// cover dispatches grids of at most the given size until every thread has run.
func (p *planner) cover(most, block [3]int) {
	whole := p.header
	var at [3]int
	for at[2] = 0; at[2] < whole.threads[2]; at[2] += most[2] * block[2] {
		for at[1] = 0; at[1] < whole.threads[1]; at[1] += most[1] * block[1] {
			for at[0] = 0; at[0] < whole.threads[0]; at[0] += most[0] * block[0] {
				var grid [3]int
				for axis := range grid {
					p.header.first[axis] = whole.first[axis] + at[axis]*whole.step[axis]
					p.header.threads[axis] = min(whole.threads[axis]-at[axis], most[axis]*block[axis])
					grid[axis] = ceilDiv(p.header.threads[axis], block[axis])
				}
				p.dispatch(p.Entry, grid, block)
			}
		}
	}
}

func (p *planner) dispatch(entry string, grid, block [3]int) {
	n := len(p.plan.Dispatches)
	p.plan.Dispatches = slices.Grow(p.plan.Dispatches, 1)[:n+1]
	next := &p.plan.Dispatches[n]
	*next = launch.Dispatch{Entry: entry, Grid: grid, Block: block, Params: p.appendParams(next.Params[:0])}
}

func (p *planner) appendParams(params []byte) []byte {
	params = p.appendViews(appendStruct(params, &p.header))
	for _, run := range p.Params {
		params = append(params, unsafe.Slice((*byte)(unsafe.Add(p.launch.Args, run.From)), run.Size)...)
	}
	for len(params)%8 != 0 {
		params = append(params, 0)
	}
	if p.variant&gaps != 0 {
		for i := range p.Fields {
			var g deviceGaps
			for axis, a := range &p.launch.Views[i].Axes {
				g.at[axis], g.len[axis] = a.GapAt, a.Gap
			}
			params = appendStruct(params, &g)
		}
	}
	return params
}

func (p *planner) appendViews(params []byte) []byte {
	cells, at := make([]deviceCells, 0, 8), p.cellsAt
	for i, f := range p.Fields {
		view := &p.launch.Views[i]
		v := deviceView{base: f.base(view), origin: view.Axes[0].Origin, stride: [2]int{view.Axes[0].Stride, view.Axes[1].Stride}}
		for axis := range v.len {
			v.len[axis] = view.Axes[axis].Extent
		}
		if f.Slots > 0 {
			first, n := span(view, f.Dims)
			v.base = at - (first+bias(view, f.Dims))*8*f.Slots
			cells, at = append(cells, deviceCells{int(uintptr(view.Data)) + first*f.Size, at, n}), at+8*f.Slots*n
		}
		params = appendStruct(params, &v)
	}
	for i := range cells {
		params = appendStruct(params, &cells[i])
	}
	return params
}

// base returns the address that device code counts from.
func (f *DeviceField) base(view *access.View) int {
	return int(uintptr(view.Data)) - bias(view, f.Dims)*f.Size
}

// bias is how far that lies before the allocation, in elements. Only the first of
// several axes has its origin subtracted on the device, to keep the offsets small.
func bias(view *access.View, dims int) (elements int) {
	for axis := min(dims-1, 1); axis >= 0 && axis < dims; axis++ {
		elements += view.Axes[axis].Origin * view.Axes[axis].Stride
	}
	return elements
}

func appendStruct[T any](to []byte, v *T) []byte {
	return append(to, unsafe.Slice((*byte)(unsafe.Pointer(v)), unsafe.Sizeof(*v))...)
}
