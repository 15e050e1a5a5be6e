package partition

import (
	"math"

	"github.com/celerity-go/celerity/internal/base/scratch"
	"github.com/celerity-go/celerity/internal/irregular/team"
)

type point struct {
	At     [3]float64
	Number int32
}

// ByCoordinates cuts a set by recursive bisection: a group of members cuts its points across
// their longest side, and each half of the group takes one part. It takes the coordinates, which
// must be finite.
func ByCoordinates(m *team.Member, set team.Cuts, coordinates [][3]float64) []int32 {
	first, count := set[m.Number], 0
	points := scratch.Convert(coordinates, func(at [3]float64) point {
		count++
		return point{at, int32(first + count - 1)}
	})
	g := group{0, m.Count}
	for size := 1; size < m.Count; size *= 2 {
		keys := keysOf(m, g, points)
		threshold := findThreshold(m, g, keys)
		p := team.NewPost(m, shareOut(m, g, keys, threshold))
		points = team.Send(p, points)
		p.Drop()
		if middle := g.middle(); m.Number < middle {
			g.hi = middle
		} else {
			g.lo = middle
		}
	}
	devices := make([]int32, count)
	team.Scatter(m, set, func(add func(number, device int32)) {
		for _, p := range points {
			add(p.Number, int32(m.Number))
		}
		scratch.Drop(points)
	}, func(i, device int32) { devices[i] = device })
	return devices
}

// A group is the members [lo, hi). One of a single member puts all its points into the upper half.
type group struct{ lo, hi int }

func (g group) middle() int { return (g.lo + g.hi) / 2 }

type box struct{ Lo, Hi [3]float64 }

func (b *box) include(lo, hi [3]float64) {
	for a := range lo {
		b.Lo[a], b.Hi[a] = min(b.Lo[a], lo[a]), max(b.Hi[a], hi[a])
	}
}

// side is half the length on an axis, which does not overflow.
func (b *box) side(axis int) float64 { return b.Hi[axis]/2 - b.Lo[axis]/2 }

// keysOf orders points along the longest side of the group's box. Those in one plane, as on a
// regular grid, go by the next longest, and those in one place by their numbers.
func keysOf(m *team.Member, g group, points []point) []uint64 {
	const far = math.MaxFloat64
	around := box{[3]float64{far, far, far}, [3]float64{-far, -far, -far}}
	for _, p := range points {
		around.include(p.At, p.At)
	}
	for _, b := range team.All(m, around)[g.lo:g.hi] {
		around.include(b.Lo, b.Hi)
	}
	longest := 0
	for a := range 3 {
		if around.side(a) > around.side(longest) {
			longest = a
		}
	}
	next := (longest + 1) % 3
	if other := (longest + 2) % 3; around.side(other) > around.side(next) {
		next = other
	}
	scaled := func(p *point, axis, bits int) uint64 {
		if around.side(axis) == 0 {
			return 0
		}
		return uint64((p.At[axis]/2 - around.Lo[axis]/2) / around.side(axis) * float64(uint64(1)<<bits-1))
	}
	return team.Map(points, func(p point) uint64 {
		return scaled(&p, longest, 32)<<32 | scaled(&p, next, 16)<<16 | uint64(uint16(p.Number))
	})
}

// findThreshold returns a key below which the lower half of the group has its share, to a
// thousandth. Each round finds one more byte of it, from a histogram.
func findThreshold(m *team.Member, g group, keys []uint64) (threshold uint64) {
	type tally struct {
		Bins [256]int32
		Done bool
	}
	total := 0
	for _, n := range team.All(m, len(keys))[g.lo:g.hi] {
		total += n
	}
	lacking := int(int64(total) * int64(g.middle()-g.lo) / int64(g.hi-g.lo))
	for shift := 56; shift >= 0; shift -= 8 {
		own := tally{Done: lacking <= total/1024}
		for i := 0; !own.Done && i < len(keys); i++ {
			if bin := (keys[i] - threshold) >> shift; keys[i] >= threshold && bin < 256 {
				own.Bins[bin]++
			}
		}
		all, done := team.All(m, own), true
		for d := range all {
			done = done && all[d].Done
		}
		if done {
			break
		}
		for bin := 0; !own.Done && bin < 255; bin++ {
			count := 0
			for d := g.lo; d < g.hi; d++ {
				count += int(all[d].Bins[bin])
			}
			if count > lacking {
				break
			}
			threshold, lacking = threshold+1<<shift, lacking-count
		}
	}
	return threshold
}

// shareOut takes the keys, and returns the member for each, so that the members of each half get equally many.
func shareOut(m *team.Member, g group, keys []uint64, threshold uint64) []int32 {
	half := func(key uint64) int {
		if key < threshold {
			return 0
		}
		return 1
	}
	var own, before, total [2]int64
	for _, key := range keys {
		own[half(key)]++
	}
	for d, counts := range team.All(m, own)[g.lo:g.hi] {
		if g.lo+d == m.Number {
			before = total
		}
		total[0], total[1] = total[0]+counts[0], total[1]+counts[1]
	}
	halves := [2]group{{g.lo, g.middle()}, {g.middle(), g.hi}}
	return scratch.Convert(keys, func(key uint64) int32 {
		h := half(key)
		before[h]++
		return int32(int64(halves[h].lo) + (before[h]-1)*int64(halves[h].hi-halves[h].lo)/total[h])
	})
}
