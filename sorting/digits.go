package sorting

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/radix"
)

// widthOf returns the bits of a key.
func widthOf[K buffer.Number]() int {
	var key K
	return 8 * int(unsafe.Sizeof(key))
}

// ordinal returns an unsigned number, of the key's width, that is ordered as the key is.
func ordinal[K buffer.Number](key K) uint64 {
	var zero K
	sign := uint64(1) << (widthOf[K]() - 1)
	switch {
	case (zero+1)/2 == 0 && zero-1 > 0: // unsigned
		return uint64(key)
	case (zero+1)/2 == 0:
		return uint64(key) + sign
	case key != key:
		return 0
	}
	raw := math.Float64bits(float64(key))
	if widthOf[K]() == 32 {
		raw = uint64(math.Float32bits(float32(key)))
	}
	// This is sign ± the magnitude, without a branch that random signs would defeat.
	negative := raw >> (widthOf[K]() - 1)
	return sign + (raw&^sign ^ -negative) + negative
}

// A spread is the least and the greatest ordinal of some keys.
type spread struct{ Least, Greatest uint64 }

func noSpread() spread { return spread{math.MaxUint64, 0} }

func (s spread) with(o spread) spread {
	return spread{min(s.Least, o.Least), max(s.Greatest, o.Greatest)}
}

// A digit is some bits of how far an ordinal lies above Least.
type digit struct {
	Least uint64
	Shift int
}

// leading returns the digit of some width that tells the keys of a spread apart best.
func (s spread) leading(width int) digit {
	return digit{s.Least, max(bits.Len64(s.Greatest-s.Least)-width, 0)}
}

func (d digit) of(ordinal uint64) int { return int((ordinal - d.Least) >> (d.Shift & 63)) }

// A pass is what the kernels of one pass of a counting sort share.
type pass[K buffer.Number] struct {
	Keys    buffer.Read1[K]
	Extents buffer.Read1[radix.Extent]
	// Spreads has that of each block, if the pass is by the leading digit. Otherwise it has no
	// columns, and the digit begins at the bit Shift.
	Spreads              buffer.Read2[spread]
	Blocks, Shift, Width int
}

func (p *pass[K]) digit(device int) digit {
	if p.Spreads.Len(1) == 0 {
		return digit{0, p.Shift}
	}
	all := noSpread()
	for block := range p.Spreads.Len(1) {
		all = all.with(p.Spreads.At(device, block))
	}
	return all.leading(p.Width)
}

//celerity:kernel
type measure[K buffer.Number] struct {
	Keys    buffer.Read1[K]
	Extents buffer.Read1[radix.Extent]
	Spreads buffer.Write2[spread]
}

func (k *measure[K]) Run(device, block int) {
	all := noSpread()
	lo, hi := k.Extents.At(device).Block(block, k.Spreads.Len(1))
	for i := lo; i < hi; i++ {
		o := ordinal(k.Keys.At(i))
		all = all.with(spread{o, o})
	}
	k.Spreads.Set(device, block, all)
}

//celerity:kernel
type count[K buffer.Number] struct {
	pass[K]
	Counter radix.Counter
}

func (k *count[K]) Run(device, block int) {
	k.Counter.Begin(device, block)
	d, mask := k.digit(device), 1<<k.Width-1
	lo, hi := k.Extents.At(device).Block(block, k.Blocks)
	for i := lo; i < hi; i++ {
		k.Counter.Add(device, block, d.of(ordinal(k.Keys.At(i)))&mask, 1)
	}
}

//celerity:kernel
type place[K buffer.Number, V any] struct {
	pass[K]
	Placer   radix.Placer
	Values   buffer.Read1[V]
	ToKeys   buffer.Write1[K]
	ToValues buffer.Write1[V]
	Paired   bool
}

func (k *place[K, V]) Run(device, block int) {
	k.Placer.Begin(device, block)
	d, mask, extent := k.digit(device), 1<<k.Width-1, k.Extents.At(device)
	lo, hi := extent.Block(block, k.Blocks)
	for i := lo; i < hi; i++ {
		key := k.Keys.At(i)
		to := extent.First + k.Placer.Next(device, block, d.of(ordinal(key))&mask)
		k.ToKeys.Set(to, key)
		if k.Paired {
			k.ToValues.Set(to, k.Values.At(i))
		}
	}
}

const (
	// A wider leading digit would write to more places at once than the cache has room for.
	widestLead = 11
	// A bucket of the leading digit should have about this many keys, or more.
	bucketKeys = 1 << 10
)

// sortShares sorts each device's share of a pile. It overwrites a spare one.
//
// A GPU makes a pass for each digit, from the lowest. That would take a CPU through its memory
// too often, so it makes one pass by the leading digit, and then sorts each bucket in its cache.
func sortShares[K buffer.Number, V any](j job, p, spare pile[K, V]) {
	j.Helper()
	longest := radix.Longest(j.shares)
	blocks := j.Blocks(longest)
	width, measured := min(bits.Len(uint(longest/bucketKeys)), widestLead), blocks
	if j.Wide {
		width, measured = min(widthOf[K]()/2, 8), 0 // an even number of passes ends in p
	}
	tally, starts := radix.NewTally(j.Team, blocks, 1<<width), radix.NewStarts(j.Team, 1<<width)
	spreads := buffer.New2[spread](j.Queue, j.AllDevices(), measured)
	deal := func(to, from pile[K, V], shift int) {
		j.Helper()
		by := pass[K]{from.keys.Read(j.share), j.extents.Read(j.Own), spreads.Read(j.Own), blocks, shift, width}
		celerity.For2(j.Queue, tally.Range(), count[K]{by, tally.Counter()})
		celerity.For2(j.Queue, tally.Range(), place[K, V]{
			by, tally.Sum(starts), from.values.Read(j.share), to.keys.Overwrite(j.share), to.values.Overwrite(j.share), p.paired,
		})
	}
	if j.Wide {
		for shift := 0; shift < widthOf[K](); shift += 2 * width {
			deal(spare, p, shift)
			deal(p, spare, shift+width)
		}
	} else {
		celerity.For2(j.Queue, tally.Range(), measure[K]{p.keys.Read(j.share), j.extents.Read(j.Own), spreads.Overwrite(j.Own)})
		deal(spare, p, 0)
		celerity.For2(j.Queue, j.Range(1<<width), sortBuckets[K, V]{
			p.keys.ReadWrite(j.share), spare.keys.ReadWrite(j.share), p.values.ReadWrite(j.share), spare.values.ReadWrite(j.share),
			j.extents.Read(j.Own), starts.Read(j.Own), p.paired,
		})
	}
	tally.Free()
	starts.Free()
	spreads.Free()
}
