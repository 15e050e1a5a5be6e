package fft

import (
	"math/bits"
	"slices"
)

// A length of up to 256 takes one pass. A longer one is split into factors of up to 256, and
// takes a pass for each, by Stockham's method: every pass moves the elements, so that they end
// in their natural order. A length with a large prime factor becomes a convolution of a longer
// and smoother length, by Bluestein's method, and takes the passes of that length twice.

// A leg is a pass as far as the length of its axis decides it.
type leg[C Complex] struct {
	axis int
	// A line has some runs, each of some places for a short transform of some points.
	runs, places, points int
	from, to             side
	length               int // of the lines that it writes
	factors              [2]walk
	table                *table[C]
}

// upTo returns the walk without the positions from a length on. It must have one run, and its
// places side by side, unless it has only one.
func (w walk) upTo(length int) walk {
	w.Points, w.Places = length/w.PerPoint, length%w.PerPoint
	return w
}

// shorten has a leg write lines of no more than a length. It must be the last of its transform.
func (l *leg[C]) shorten(length int) { l.to.walk, l.length = l.to.upTo(length), length }

// A table has the roots of unity for the short transforms of a pass, in whole vectors, and then its factors.
type table[C Complex] struct{ entries []C }

// add appends some entries, and returns a walk through them that is otherwise like another.
func (t *table[C]) add(like walk, count int, entry func(i int) point[float64]) walk {
	like.Start = len(t.entries)
	t.entries = slices.Grow(t.entries, count)
	for i := range count {
		t.entries = append(t.entries, complexOf[C](entry(i)))
	}
	return like
}

// legsOf returns the passes that transform an axis of the length n, and those of the
// inverse. If half is set, the spectrum has only the modes up to n/2.
// Inverses are done as forward transforms, with the parts swapped at both ends of the whole.
func legsOf[C Complex](axis, n int, half bool) (forward, inverse []leg[C]) {
	modes := n
	if half {
		modes = n/2 + 1
	}
	var input func(j int) point[float64]
	if _, smooth := primesOf(n); smooth {
		forward, input = stockham[C](axis, n), func(int) point[float64] { return point[float64]{1, 0} }
	} else {
		forward, input = bluestein[C](axis, n), func(j int) point[float64] { return chirp(j, n) }
	}
	inverse = slices.Clone(forward)
	if first := &inverse[0]; half {
		// A real field is the real part of the sum of these modes, with each counted for its conjugate too.
		weight := func(k int) float64 { return float64(min(k, n-2*k, 1) + 1) }
		first.factors[0] = first.table.add(first.from.upTo(modes), modes, func(k int) point[float64] { return input(k).scaled(weight(k)) })
	}
	forward[len(forward)-1].shorten(modes)
	inverse[0].from.walk = inverse[0].from.upTo(modes)
	return forward, inverse
}

// stockham returns the passes for a length with no large prime factor.
func stockham[C Complex](axis, n int) (legs []leg[C]) {
	done := 1 // the length of the transforms that the passes so far have finished
	for _, points := range passLengths(n) {
		l := leg[C]{axis: axis, runs: n / points / done, places: done, points: points, length: n, table: new(table[C])}
		l.from.walk = walk{PerRun: done, PerPlace: 1, PerPoint: n / points, Points: points}
		l.to.walk = walk{PerRun: done * points, PerPlace: 1, PerPoint: done, Points: points}
		l.table.add(walk{}, ceilDiv(points, lanes)*lanes, func(k int) point[float64] { return root(k, points) })
		if done == 1 { // one long run fills the lanes, which many runs of one place would not
			l.runs, l.places, l.to.PerPlace = 1, n/points, points
		} else {
			twiddle := func(i int) point[float64] { return root(i/done*(i%done), done*points) }
			l.factors[0] = l.table.add(walk{PerPlace: 1, PerPoint: done, Points: points}, done*points, twiddle)
		}
		legs, done = append(legs, l), done*points
	}
	return legs
}

// bluestein returns the passes for any length. Since jk = (j² + k² − (k−j)²)/2, a transform
// is a product with a chirp, a convolution with its conjugate, and another such product.
func bluestein[C Complex](axis, n int) []leg[C] {
	length := smoothLength(2*n - 1)
	there := stockham[C](axis, length)
	back := slices.Clone(there)
	first, last := 0, len(there)-1
	spectrum := chirpSpectrum(n, length)
	there[first].from.walk = there[first].from.upTo(n)
	back[last].shorten(n)
	there[first].factors[0] = there[first].table.add(there[first].from.walk, n, func(j int) point[float64] { return chirp(j, n) })
	there[last].factors[1] = there[last].table.add(there[last].to.walk, length, func(k int) point[float64] { return spectrum[k] })
	// The last product comes before the parts are swapped back, which conjugates its factor.
	back[last].factors[1] = back[last].table.add(back[last].to.walk, n, func(k int) point[float64] { return chirp(k, n).conjugate() })
	back[first].from.Swap, back[last].to.Swap = 1, 1
	return append(there, back...)
}

// primesOf returns the prime factors of n up to the largest radix, rising, and whether those are all.
func primesOf(n int) (primes []int, all bool) {
	for p := 2; p <= largestRadix; p++ {
		for ; n%p == 0; n /= p {
			primes = append(primes, p)
		}
	}
	return primes, n == 1
}

// smoothLength returns the least length from n on that has no prime factor above 5.
func smoothLength(n int) int {
	best := 2 * n
	for fives := 1; fives < best; fives *= 5 {
		for odd := fives; odd < best; odd *= 3 {
			best = min(best, odd<<bits.Len(uint(ceilDiv(n, odd)-1)))
		}
	}
	return best
}

// passLengths splits a length into a few factors of about one size that fit into a tile, falling.
func passLengths(n int) []int {
	primes, _ := primesOf(n)
	for passes := 1; ; passes++ {
		lengths := slices.Repeat([]int{1}, passes)
		for _, p := range slices.Backward(primes) {
			lengths[slices.Index(lengths, slices.Min(lengths))] *= p
		}
		if slices.Max(lengths) <= slots {
			slices.Sort(lengths)
			slices.Reverse(lengths)
			return lengths
		}
	}
}

// evenRadices has the stages for each power of two. The last stage has no twiddles, so it is the widest.
var evenRadices = [...][]int{{}, {2}, {4}, {8}, {4, 4}, {4, 8}, {8, 8}, {4, 4, 8}, {4, 8, 8}}

// setStages plans the short transforms of a geometry that has its Points, its Shift and its Crew.
func (g *geometry) setStages() {
	primes, _ := primesOf(g.Points)
	twos := bits.TrailingZeros(uint(g.Points))
	radices := slices.Concat(primes[twos:], evenRadices[twos])
	g.StageCount, g.Step, g.SlotStep = len(radices), 1<<g.Crew, 1<<(g.Crew+g.Shift)
	block := g.Points
	for i, radix := range radices {
		span := block / radix << g.Shift
		g.Stages[i] = stage{
			Radix: int32(radix), Span: int32(span), Butterflies: int32(g.Points / radix << g.Shift), Direction: 1,
			Reciprocal: int32(ceilDiv(1<<16, span)), Stride: int32(g.Points / block), Corner: int32(g.Points / radix),
		}
		if s := &g.Stages[i]; i%2 == 0 {
			s.First, s.Direction = s.Butterflies-1, -1
		}
		// The lowest digit of a result's number says in which part of the first block it ends.
		for k := range g.Points {
			g.Order[k] += uint8(k / (g.Points / block) % radix * (block / radix) << g.Shift)
		}
		block /= radix
	}
}
