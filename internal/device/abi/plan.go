package abi

import (
	"math"
	"math/bits"
	"slices"

	"github.com/celerity-go/celerity/internal/model/launch"
)

// A deviceHeader mirrors the prelude's Header, whose axes are x, y and z.
type deviceHeader struct {
	fault, tag           uint64
	lanes, blocks        int
	first, step, threads [3]int
	lo                   int
	last                 [2]int
}

const (
	maxBlock = 256 // threads; the prelude says so too
	minBlock = 64  // a whole number of warps on any GPU
	// sweepBlocks is how many blocks of a sweep each multiprocessor gets.
	sweepBlocks = 8
)

func (c *code) Plan(l *launch.Launch, target *launch.Target, plan *launch.Plan) {
	d := c.deviceFor(l)
	plan.Checks, plan.Table = l.Checks, plan.Table[:0]
	if d.CheckWords > 0 {
		plan.Table = appendChecks(plan.Table, l)
	}
	choice := d.choose(l, target, plan.Table)
	v := d.variants[choice]
	plan.Defines, plan.FastMath, plan.Dispatches = d.defines[choice], c.FastMath, plan.Dispatches[:0]

	header := d.header(l, v)
	header.fault, header.tag, header.lanes = uint64(uintptr(target.Fault)), d.tag, target.Lanes
	block := d.blockShape(header.threads, target)
	var grid [3]int
	for axis := range grid {
		// HIP counts the threads along an axis in 32 bits.
		grid[axis] = min(ceilDiv(header.threads[axis], block[axis]), target.MaxGrid[axis], math.MaxInt32/max(block[axis], d.Group))
	}
	if d.Sweeps {
		grid = shrink(grid, sweepBlocks*max(target.Multiprocessors, 1))
		header.blocks = grid[0] * grid[1] * grid[2]
	}
	p := planner{deviceCode: d, launch: l, variant: v, plan: plan, header: header, cellsAt: (header.blocks*d.Partial + 15) &^ 15}

	cells := p.sizeScratch()
	if v&checked != 0 {
		p.placeChecks()
	}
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

// deviceFor returns the section of the device code that runs a launch.
func (c *code) deviceFor(l *launch.Launch) *deviceCode {
	d := c.device()
	if l.Checks != nil && d.checked != nil {
		return d.checked
	}
	return d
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
	if d.Group > 0 {
		return [3]int{1, 1, 1} // counted in groups; see dispatch
	}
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
	launch   *launch.Launch
	variant  variant
	plan     *launch.Plan
	header   deviceHeader
	cellsAt  int // in scratch memory, after the blocks' partial results
	checksAt int // in scratch memory, or −1 if the checks are in the parameter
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
	if p.Group > 0 && entry == p.Entry {
		block[0] = p.Group
	}
	p.setParams(p.next(entry, grid, block))
}

// next appends a dispatch whose Params are empty, and reuses their capacity.
func (p *planner) next(entry string, grid, block [3]int) *launch.Dispatch {
	n := len(p.plan.Dispatches)
	p.plan.Dispatches = slices.Grow(p.plan.Dispatches, 1)[:n+1]
	next := &p.plan.Dispatches[n]
	*next = launch.Dispatch{Entry: entry, Grid: grid, Block: block, Params: next.Params[:0]}
	return next
}
