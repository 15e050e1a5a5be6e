// Package scan computes prefix sums of buffers, and picks out some of a buffer's elements.
//
// Both are ordinary kernels, which run on every backend and spread over all devices. They are
// generic, so `celerity gen` compiles them into the package that uses them.
//
// Integers wrap around. Floats are added in an order that depends on the index alone, so the
// result has the same bits on any split. It differs from that of a plain loop by rounding, and
// is usually more accurate. As in that loop, the sums of numbers that are not negative never
// fall, and the exclusive sum at i+1 is the inclusive one at i.
package scan

//go:generate go tool celerity gen

import (
	"fmt"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/radix"
	"github.com/celerity-go/celerity/rangemapper"
)

// Inclusive sets element i of dst to the sum of the elements 0 to i of src. The buffers have
// the same length, and may be the same. It is a submit: a mistake ends the run.
func Inclusive[T buffer.Number](q *celerity.Queue, dst, src buffer.Buffer1[T]) {
	q.Helper()
	sum(q, dst, src, false)
}

// Exclusive is [Inclusive] without element i itself, so the first sum is 0.
func Exclusive[T buffer.Number](q *celerity.Queue, dst, src buffer.Buffer1[T]) {
	q.Helper()
	sum(q, dst, src, true)
}

// The elements form groups of four, the groups blocks, and the blocks sections. An element's sum is
//
//	sections before + (blocks before in the section + (groups before in the block + sum within the group))
//
// To add the first two terms beforehand would be quicker, but the sum at the end of a block would then
// round differently from that at the start of the next, and might exceed it. Groups shorten the
// chain of additions that wait for each other.
const (
	block   = 256  // elements
	section = 1024 // blocks
)

var (
	ofBlock      = rangemapper.Axes(rangemapper.Along(0).Scale(block, 1))
	ofSection    = rangemapper.Axes(rangemapper.Along(0).Scale(section, 1))
	inItsSection = rangemapper.Axes(rangemapper.Along(0).Scale(1, section))
)

func sum[T buffer.Number](q *celerity.Queue, dst, src buffer.Buffer1[T], exclusive bool) {
	q.Helper()
	n := src.Bounds().Len(0)
	if dst.Bounds() != src.Bounds() {
		q.Fail(fmt.Errorf("a scan of %d elements cannot go into a buffer of %d", n, dst.Bounds().Len(0)))
		return
	}
	blocks := buffer.Zeros1[T](q, radix.CeilDiv(n, block)).Named("sums of blocks")
	sections := buffer.Zeros1[T](q, radix.CeilDiv(n, block*section)).Named("sums of sections")
	defer blocks.Free()
	defer sections.Free()
	own, all := rangemapper.OneToOne(), rangemapper.All()
	if q.AllDevices() == 1 && q.Threads() == 1 && !radix.OnGPUs(q) {
		// A single thread comes by the sums of the blocks as it goes, and so reads the elements only once.
		celerity.For1(q, grid.Size(min(n, 1)), scanBlocks[T]{src.Read(all), dst.Overwrite(all), blocks.Read(own), sections.Read(own), blocks.Bounds().Len(0), exclusive})
		return
	}
	total := buffer.New1[T](q, 1).Named("sum of a scan")
	defer total.Free()
	celerity.For1(q, blocks.Bounds(), sumBlocks[T]{src.Read(ofBlock), blocks.Overwrite(own)})
	celerity.For1(q, sections.Bounds(), scanSums[T]{blocks.ReadWrite(ofSection), sections.Overwrite(own), section})
	celerity.For1(q, grid.Size(1), scanSums[T]{sections.ReadWrite(all), total.Overwrite(own), sections.Bounds().Len(0)})
	celerity.For1(q, blocks.Bounds(), scanBlocks[T]{src.Read(ofBlock), dst.Overwrite(ofBlock), blocks.Read(own), sections.Read(inItsSection), 1, exclusive})
}

// sumBlocks may leave out the end of the last block, since no block comes after that.
//
//celerity:kernel
type sumBlocks[T buffer.Number] struct {
	In   buffer.Read1[T]
	Sums buffer.Write1[T]
}

func (k *sumBlocks[T]) Run(b int) {
	var sum T
	for group := range min(block, k.In.Len(0)-b*block) / 4 {
		i := b*block + 4*group
		sum += k.In.At(i) + k.In.At(i+1) + k.In.At(i+2) + k.In.At(i+3)
	}
	k.Sums.Set(b, sum)
}

// scanSums replaces each run of Length sums by its exclusive scan.
//
//celerity:kernel
type scanSums[T buffer.Number] struct {
	Sums   buffer.ReadWrite1[T]
	Totals buffer.Write1[T]
	Length int
}

func (k *scanSums[T]) Run(run int) {
	var total T
	for i := run * k.Length; i < min((run+1)*k.Length, k.Sums.Len(0)); i++ {
		sum := k.Sums.At(i)
		k.Sums.Set(i, total)
		total += sum
	}
	k.Totals.Set(run, total)
}

// scanBlocks has each item scan Length blocks, from the one with its own index on.
//
//celerity:kernel
type scanBlocks[T buffer.Number] struct {
	In               buffer.Read1[T]
	Out              buffer.Write1[T]
	Blocks, Sections buffer.Read1[T]
	Length           int
	Exclusive        bool
}

func (k *scanBlocks[T]) Run(first int) {
	sections, blocks := k.Sections.At(first/section), k.Blocks.At(first)
	for b := first; b < first+k.Length; b++ {
		sum := k.scan(b*block, sections, blocks)
		blocks += sum
		if (b+1)%section == 0 {
			sections, blocks = sections+blocks, 0
		}
	}
}

// scan scans the block that begins at an index, and returns the sum of its whole groups.
func (k *scanBlocks[T]) scan(first int, sections, blocks T) (groups T) {
	upTo := func(inGroup T) T { return sections + (blocks + (groups + inGroup)) }
	last := upTo(0)
	length := min(block, k.In.Len(0)-first)
	for group := range length / 4 {
		i := first + 4*group
		one := k.In.At(i)
		two := one + k.In.At(i+1)
		three := two + k.In.At(i+2)
		four := three + k.In.At(i+3)
		sums := [4]T{upTo(one), upTo(two), upTo(three), upTo(four)}
		if k.Exclusive {
			sums, last = [4]T{last, sums[0], sums[1], sums[2]}, sums[3]
		}
		for j, sum := range sums {
			k.Out.Set(i+j, sum)
		}
		groups += four
	}
	var inGroup T
	for j := length / 4 * 4; j < length; j++ {
		before := inGroup
		inGroup += k.In.At(first + j)
		if !k.Exclusive {
			before = inGroup
		}
		k.Out.Set(first+j, upTo(before))
	}
	return groups
}
