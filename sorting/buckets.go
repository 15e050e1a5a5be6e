package sorting

import (
	"math/bits"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/internal/radix"
)

const (
	// Up to this many keys with one digit are left to insertion. More are a crowd.
	fewKeys = 24
	// A digit within a bucket has as many bits as the number of its keys has, up to these.
	widestDigit = 12
	// So that of a crowd has at least 5, and crowds within crowds go no deeper than this.
	deepest = 64/5 + 2
)

// sortBuckets moves each bucket of the leading digit from the spare pile to the other, sorted.
//
// It deals the keys out by a further digit, which leaves about one key for each value. It does the
// same again to each crowd, and at last inserts the keys, none of which has far to go.
//
//celerity:kernel
type sortBuckets[K buffer.Number, V any] struct {
	Keys, SpareKeys     buffer.ReadWrite1[K]
	Values, SpareValues buffer.ReadWrite1[V]
	Extents             buffer.Read1[radix.Extent]
	Starts              buffer.Read2[int32]
	Paired              bool
}

// A crowded range has been dealt out by a digit, and ends at End.
type crowded struct {
	digit
	End int
}

func (k *sortBuckets[K, V]) Run(device, bucket int) {
	base := k.Extents.At(device).First
	first, end := base+int(k.Starts.At(device, bucket)), base+int(k.Starts.At(device, bucket+1))
	var counts [1 << widestDigit]int32
	var open [deepest]crowded // the ranges that are being searched for crowds, outermost first
	for lo, hi, depth := first, end, 0; lo < hi; {
		if d, hasCrowds := k.deal(lo, hi, &counts); hasCrowds {
			open[depth], hi = crowded{d, hi}, lo
			depth++
		}
		for lo = hi; depth > 0 && lo == hi; {
			if lo, hi = k.nextCrowd(hi, open[depth-1]); lo == hi {
				depth--
			}
		}
		for i := lo; i < hi; i++ {
			k.SpareKeys.Set(i, k.Keys.At(i))
			if k.Paired {
				k.SpareValues.Set(i, k.Values.At(i))
			}
		}
	}
	k.insert(first, end)
}

// deal moves a range out of the spare pile, in the order of its own leading digit. It reports
// whether that leaves a crowd whose keys may differ.
func (k *sortBuckets[K, V]) deal(lo, hi int, counts *[1 << widestDigit]int32) (d digit, hasCrowds bool) {
	const mask = 1<<widestDigit - 1 // which spares the test of each index
	all := noSpread()
	for i := lo; i < hi; i++ {
		o := ordinal(k.SpareKeys.At(i))
		all = all.with(spread{o, o})
	}
	d = all.leading(min(bits.Len(uint(hi-lo)), widestDigit))
	digits := d.of(all.Greatest) + 1
	for n := range digits {
		counts[n&mask] = 0
	}
	for i := lo; i < hi; i++ {
		counts[d.of(ordinal(k.SpareKeys.At(i)))&mask]++
	}
	var sum, most int32
	for n := range digits {
		count := counts[n&mask]
		counts[n&mask], sum, most = sum, sum+count, max(most, count)
	}
	for i := lo; i < hi; i++ {
		key := k.SpareKeys.At(i)
		n := d.of(ordinal(key)) & mask
		to := lo + int(counts[n])
		counts[n]++
		k.Keys.Set(to, key)
		if k.Paired {
			k.Values.Set(to, k.SpareValues.At(i))
		}
	}
	return d, most > fewKeys && d.Shift > 0
}

// nextCrowd returns the first crowd from an index on, or else the empty range at the end.
func (k *sortBuckets[K, V]) nextCrowd(from int, in crowded) (lo, hi int) {
	at := func(i int) int { return in.of(ordinal(k.Keys.At(i))) }
	for lo = from; lo+fewKeys < in.End; lo++ {
		if n := at(lo); n == at(lo+fewKeys) {
			for hi = lo + fewKeys; hi < in.End && at(hi) == n; hi++ {
			}
			return lo, hi
		}
	}
	return in.End, in.End
}

func (k *sortBuckets[K, V]) insert(lo, hi int) {
	var greatest uint64
	for i := lo; i < hi; i++ {
		key := k.Keys.At(i)
		o := ordinal(key)
		if o >= greatest {
			greatest = o
			continue
		}
		to := i
		for ; to > lo && ordinal(k.Keys.At(to-1)) > o; to-- {
			k.Keys.Set(to, k.Keys.At(to-1))
		}
		k.Keys.Set(to, key)
		if k.Paired {
			value := k.Values.At(i)
			for at := i; at > to; at-- {
				k.Values.Set(at, k.Values.At(at-1))
			}
			k.Values.Set(to, value)
		}
	}
}
