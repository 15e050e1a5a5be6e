package radix

import (
	"math"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
)

// A Tally has a counter for each digit, in each block of each device.
type Tally struct {
	Blocks, Digits int

	team Team
	// A GPU has too many blocks to add up in one walk, so it first adds up each group of them.
	// A CPU has one group, whose sums are the totals.
	group                  int                   // blocks
	counts, groups, totals buffer.Buffer3[int32] // by device; block, group or 0; and digit
}

// NewTally makes the counters. The caller frees them.
func NewTally(t Team, blocks, digits int) *Tally {
	t.Helper()
	y := &Tally{Blocks: blocks, Digits: digits, team: t, group: blocks}
	if t.Wide {
		y.group = int(math.Ceil(math.Sqrt(float64(blocks))))
	}
	counters := func(rows int) buffer.Buffer3[int32] {
		t.Helper()
		return buffer.Zeros3[int32](t.Queue, t.AllDevices(), rows, digits).Named("counters")
	}
	y.counts, y.groups = counters(blocks), counters(CeilDiv(blocks, y.group))
	y.totals = y.groups
	if y.group < blocks {
		y.totals = counters(1)
	}
	return y
}

// Free frees the counters of a Tally, which may be nil.
func (y *Tally) Free() {
	if y == nil {
		return
	}
	y.counts.Free()
	y.groups.Free()
	if y.totals != y.groups {
		y.totals.Free()
	}
}

// Range returns the range of the kernels that count and place: each device's blocks.
func (y *Tally) Range() grid.Box { return y.team.Range(y.Blocks) }

// NewStarts makes the buffer in which Sum says where each of some digits begins.
func NewStarts(t Team, digits int) buffer.Buffer2[int32] {
	t.Helper()
	return buffer.Zeros2[int32](t.Queue, t.AllDevices(), digits+1).Named("starts")
}

// A Counter is the field of a kernel that counts.
type Counter struct{ counts buffer.ReadWrite3[int32] }

// Counter returns that field.
func (y *Tally) Counter() Counter { return Counter{y.counts.ReadWrite(y.team.Own)} }

// Begin comes first in each item.
func (c *Counter) Begin(device, block int) {
	for digit := range c.counts.Len(2) {
		c.counts.Set(device, block, digit, 0)
	}
}

// Add counts a digit some times.
func (c *Counter) Add(device, block, digit int, times int32) {
	c.counts.Set(device, block, digit, c.counts.At(device, block, digit)+times)
}

// sumColumns replaces each counter by the sum of those before it in its group of rows.
//
//celerity:kernel
type sumColumns struct {
	Rows  buffer.ReadWrite3[int32]
	Sums  buffer.Write3[int32]
	Group int
}

func (k *sumColumns) Run(device, group, digit int) {
	var sum int32
	for row := group * k.Group; row < min((group+1)*k.Group, k.Rows.Len(1)); row++ {
		count := k.Rows.At(device, row, digit)
		k.Rows.Set(device, row, digit, sum)
		sum += count
	}
	k.Sums.Set(device, group, digit, sum)
}

//celerity:kernel
type sumDigits struct {
	Totals buffer.Read3[int32]
	Starts buffer.Write2[int32]
}

func (k *sumDigits) Run(device int) {
	var sum int32
	for digit := range k.Totals.Len(2) {
		k.Starts.Set(device, digit, sum)
		sum += k.Totals.At(device, 0, digit)
	}
	k.Starts.Set(device, k.Totals.Len(2), sum)
}

// Sum turns the counts into places. It sets, for each device, the place at which each digit
// starts, and after those the number of elements. It returns the field of the kernel that places.
func (y *Tally) Sum(starts buffer.Buffer2[int32]) Placer {
	t := y.team
	t.Helper()
	celerity.For3(t.Queue, y.groups.Bounds(), sumColumns{y.counts.ReadWrite(t.Own), y.groups.Overwrite(t.Own), y.group})
	if y.totals != y.groups {
		celerity.For3(t.Queue, y.totals.Bounds(), sumColumns{y.groups.ReadWrite(t.Own), y.totals.Overwrite(t.Own), y.groups.Bounds().Len(1)})
	}
	celerity.For1(t.Queue, grid.Size(t.AllDevices()), sumDigits{y.totals.Read(t.Own), starts.Overwrite(t.Own)})
	return Placer{y.counts.ReadWrite(t.Own), y.groups.Read(t.Own), starts.Read(t.Own), y.group}
}

// A Placer is the field of a kernel that moves elements to their places.
type Placer struct {
	next   buffer.ReadWrite3[int32]
	groups buffer.Read3[int32]
	starts buffer.Read2[int32]
	group  int
}

// Begin comes first in each item.
func (p *Placer) Begin(device, block int) {
	group := block / p.group
	for digit := range p.next.Len(2) {
		before := p.starts.At(device, digit)
		if group > 0 {
			before += p.groups.At(device, group, digit)
		}
		p.next.Set(device, block, digit, before+p.next.At(device, block, digit))
	}
}

// Next returns the place, within its device's list, of the block's next element with a digit.
func (p *Placer) Next(device, block, digit int) int {
	place := p.next.At(device, block, digit)
	p.next.Set(device, block, digit, place+1)
	return int(place)
}
