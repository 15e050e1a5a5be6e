package particles

import (
	"math/bits"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/radix"
	"github.com/celerity-go/celerity/rangemapper"
)

// This file sorts particles by their keys, without moving them. The result is an order: a list
// of slots. A slot counts from the start of the device's share of its own particles or, if it is
// negative, its complement counts from the start of the device's inbox.

// A sequence is a device's particles in the order that they had in the set: those that have
// come from lower devices, its own, and those from higher ones.
type sequence struct {
	Below, Count, Above int
	Own, Inbox, Order   int // where the device's shares of those lists begin
}

// keyed is the keys of the devices' sequences.
type keyed struct {
	Sequences    buffer.Read1[sequence]
	Own, Arrived buffer.Read1[uint32]
	Least        uint32 // the key of the first bin
}

func (k *keyed) binOf(s sequence, slot int32) uint32 {
	if slot < 0 {
		return k.Arrived.At(s.Inbox+int(^slot)) - k.Least
	}
	return k.Own.At(s.Own+int(slot)) - k.Least
}

// A pass is one of a counting sort. The first goes through the sequences, and leaves out the keys
// beyond its bins. A later one goes through the order that the one before has made.
type pass struct {
	keyed
	Before           buffer.Read1[int32]
	Starts           buffer.Read2[int32] // whose last column has the length of that order
	Blocks, Shift    int
	Bins, DigitsMask uint32
}

// walk visits the slots of a block.
func (p *pass) walk(device, block int, visit func(slot int32, digit int)) {
	s := p.Sequences.At(device)
	if p.Shift > 0 {
		lo, hi := radix.Extent{First: s.Order, Count: int(p.Starts.At(device, p.Starts.Len(1)-1))}.Block(block, p.Blocks)
		for i := lo; i < hi; i++ {
			slot := p.Before.At(i)
			visit(slot, int(p.binOf(s, slot)>>(p.Shift&31)&p.DigitsMask))
		}
		return
	}
	try := func(slot int, key uint32) {
		if bin := key - p.Least; bin < p.Bins {
			visit(int32(slot), int(bin&p.DigitsMask))
		}
	}
	lo, hi := radix.Extent{Count: s.Below + s.Count + s.Above}.Block(block, p.Blocks)
	for i := lo; i < min(hi, s.Below); i++ {
		try(^i, p.Arrived.At(s.Inbox+i))
	}
	for i := max(lo-s.Below, 0); i < min(hi-s.Below, s.Count); i++ {
		try(i, p.Own.At(s.Own+i))
	}
	for i := max(lo-s.Count, s.Below); i < hi-s.Count; i++ {
		try(^i, p.Arrived.At(s.Inbox+i))
	}
}

//celerity:kernel
type countSlots struct {
	pass
	Counter radix.Counter
}

func (k *countSlots) Run(device, block int) {
	k.Counter.Begin(device, block)
	k.walk(device, block, func(_ int32, digit int) { k.Counter.Add(device, block, digit, 1) })
}

//celerity:kernel
type placeSlots struct {
	pass
	Placer radix.Placer
	Order  buffer.Write1[int32]
}

func (k *placeSlots) Run(device, block int) {
	k.Placer.Begin(device, block)
	first := k.Sequences.At(device).Order
	k.walk(device, block, func(slot int32, digit int) { k.Order.Set(first+k.Placer.Next(device, block, digit), slot) })
}

// findStarts searches an order for where each bin begins, which a sort of several passes does not tell.
//
//celerity:kernel
type findStarts struct {
	keyed
	Order  buffer.Read1[int32]
	Digits buffer.Read2[int32] // whose last column has the length of the order
	Starts buffer.Write2[int32]
}

func (k *findStarts) Run(device, bin int) {
	s := k.Sequences.At(device)
	lo, hi := int32(0), k.Digits.At(device, k.Digits.Len(1)-1)
	for lo < hi {
		if middle := lo + (hi-lo)/2; int(k.binOf(s, k.Order.At(s.Order+int(middle)))) < bin {
			lo = middle + 1
		} else {
			hi = middle
		}
	}
	k.Starts.Set(device, bin, lo)
}

// A binner has the counters of a sort into some number of bins.
type binner struct {
	tally  *radix.Tally
	digits buffer.Buffer2[int32] // where each digit begins, if there are several passes
}

func (b *binner) free() {
	b.tally.Free()
	b.digits.Free()
	*b = binner{}
}

// prepare makes the counters for lists of up to some length. It returns the number of passes,
// and the bits of a digit. One pass needs a counter for each bin in each block, so it takes
// several where those would outnumber the particles.
func (b *binner) prepare(t radix.Team, bins, longest int) (passes, width int) {
	t.Helper()
	blocks, width := t.Blocks(longest), bits.Len(uint(bins))
	passes, digits := 1, bins
	if most := max(2*longest/blocks, 256); bins > most && (blocks > 1 || t.Wide) {
		passes = radix.CeilDiv(width, bits.Len(uint(most))-1)
		width = radix.CeilDiv(width, passes)
		digits = 1 << width
	}
	if b.tally == nil || b.tally.Blocks != blocks || b.tally.Digits != digits {
		b.free()
		b.tally = radix.NewTally(t, blocks, digits)
		if passes > 1 {
			b.digits = radix.NewStarts(t, digits)
		}
	}
	return passes, width
}

// sort makes m.order the slots of those particles whose keys are in some bins, from least on. It
// sets where each bin begins in starts, which also gives their number. The order gets some shares.
func (m *mover[T]) sort(b *binner, sequences []sequence, least int, starts buffer.Buffer2[int32], shares rangemapper.Shares) {
	q, t, bins := m.q, m.t, starts.Bounds().Len(1)-1
	q.Helper()
	passes, width := b.prepare(t, bins, radix.Longest(shares))
	digits := starts
	m.order.resize(m.layout, shares, orderName)
	if passes > 1 {
		digits = b.digits
		m.otherOrder.resize(m.layout, shares, orderName)
	} else if m.otherOrder.shares != shares {
		m.otherOrder.resize(m.layout, m.none(), orderName)
	}
	for d := range sequences {
		sequences[d].Order = shares.Of(d).Lo(0)
	}
	table := buffer.From1(q, sequences).Named("sequences of particles")
	defer table.Free()
	own := func(s rangemapper.Shares) rangemapper.Mapper { return m.mapper(t.Each, s) }
	keys := keyed{table.Read(t.Own), m.keys.Read(own(m.keys.shares)), m.arrivedKeys.Read(own(m.arrivedKeys.shares)), uint32(least)}
	for n := range passes {
		from, to := &m.otherOrder, &m.order
		if (passes-n)%2 == 0 {
			from, to = to, from
		}
		p := pass{keys, from.Read(own(from.shares)), digits.Read(t.Own), b.tally.Blocks, n * width, uint32(bins), 1<<width - 1}
		celerity.For2(q, b.tally.Range(), countSlots{p, b.tally.Counter()})
		celerity.For2(q, b.tally.Range(), placeSlots{p, b.tally.Sum(digits), to.Write(own(shares))})
	}
	if passes > 1 {
		celerity.For2(q, starts.Bounds(), findStarts{keys, m.order.Read(own(shares)), digits.Read(t.Own), starts.Overwrite(t.Own)})
	}
}

const orderName = "order of particles"

// interleave makes the order that merges two stores, cell by cell. The second stands for the inbox.
//
//celerity:kernel
type interleave struct {
	Old, New buffer.Read2[int32]
	Starts   buffer.Write2[int32]
	Shares   buffer.Read1[radix.Extent]
	Order    buffer.Write1[int32]
}

func (k *interleave) Run(device, cell int) {
	old, added, next := k.Old.At(device, cell), k.New.At(device, cell), min(cell+1, k.Old.Len(1)-1)
	k.Starts.Set(device, cell, old+added)
	first := k.Shares.At(device).First
	for end := k.Old.At(device, next); old < end; old++ {
		k.Order.Set(first+int(old+added), old)
	}
	for end := k.New.At(device, next); added < end; added++ {
		k.Order.Set(first+int(old+added), ^added)
	}
}
