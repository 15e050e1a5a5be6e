package balance

import (
	"math"
	"slices"
	"sort"

	"github.com/celerity-go/celerity/internal/model/split"
)

// A knot says which part of all the work lies before a place on a line. Both are from 0 to 1.
type knot struct {
	place, work float64
	age         int // how many moves ago it was measured
}

// A knot is forgotten after this many moves.
const oldestKnot = 8

// A profile says where on each line of a grid the work lies.
//
// A reading gives a knot at each cut, and between knots the work is taken to be spread evenly.
// With only those, cuts would jump to and fro over a narrow band of dear items. So the knots of a
// trial's earlier readings count too, where the latest does not contradict them.
type profile struct {
	knots, past [3][]knot
	// For each line and share, sums has the part of the work that it had, and factors by how much other cuts change that.
	sums, factors [3][]float64
}

func (p *profile) forget() {
	for line := range p.past {
		p.past[line] = p.past[line][:0]
	}
}

// remember keeps the knots for the readings after a move.
func (p *profile) remember() {
	p.forget()
	for line, knots := range p.knots {
		for _, k := range knots {
			if k.age++; k.age <= oldestKnot {
				p.past[line] = append(p.past[line], k)
			}
		}
	}
}

// fit sets the profile from how long each device was busy under a layout.
func (p *profile) fit(l *Layout, load []float64) {
	const least = 1e-3 // of the busiest, so that every share has some work
	floor := max(float64(least*slices.Max(load)), 1e-12)
	for line := range l.Axes() {
		cuts := l.Cuts[line]
		sums, total := zeros(p.sums[line], len(cuts)-1), 0.0
		for device, seconds := range load {
			sums[l.Place(line, device)] += max(seconds, floor)
			total += max(seconds, floor)
		}
		knots, past, from := append(p.knots[line][:0], knot{}), p.past[line], knot{}
		for i := range sums {
			sums[i] /= total
			to := knot{place: float64(cuts[i+1]) / float64(l.Units[line]), work: from.work + sums[i]}
			for ; len(past) > 0 && past[0].place < to.place; past = past[1:] {
				if k := past[0]; k.place > from.place && k.work > from.work && k.work < to.work {
					knots = append(knots, k)
				}
			}
			knots, from = append(knots, to), to
		}
		p.knots[line], p.sums[line] = knots, sums
	}
}

func zeros(old []float64, n int) []float64 { return append(old[:0], make([]float64, n)...) }

// workBefore returns the part of the work that lies before a place on a line.
func (p *profile) workBefore(line int, place float64) float64 {
	knots := p.knots[line]
	i := sort.Search(len(knots)-1, func(i int) bool { return knots[i].place >= place })
	if i == 0 {
		return 0
	}
	a, b := knots[i-1], knots[i]
	return a.work + float64((b.work-a.work)*((place-a.place)/(b.place-a.place)))
}

// placeAfter returns the place on a line before which a part of the work lies, which is more than none.
func (p *profile) placeAfter(line int, work float64) float64 {
	knots := p.knots[line]
	i := sort.Search(len(knots)-1, func(i int) bool { return knots[i].work >= work })
	a, b := knots[i-1], knots[i]
	return a.place + float64((b.place-a.place)*((work-a.work)/(b.work-a.work)))
}

// level sets the cuts that give the shares of each line the same work.
func (p *profile) level(l *Layout, to *Cuts) {
	for line := range to {
		to[line] = append(to[line][:0], l.Cuts[line]...)
		if parts := len(to[line]) - 1; parts > 1 {
			for i := 1; i < parts; i++ {
				to[line][i] = nearest(p.placeAfter(line, float64(i)/float64(parts)), l.Units[line])
			}
			confine(l, line, to[line])
		}
	}
}

// anticipate takes the first cuts of a trial somewhat further.
//
// The profile takes the time to lie with the items. Where it lies with a slow device, or the items
// grow dearer along the line, the right cuts are beyond those. They are short of the cuts that
// only the devices' speeds would give, and the further so the more the devices differ.
func (p *profile) anticipate(l *Layout, cuts Cuts) {
	for line := range l.Axes() {
		now, sums := l.Cuts[line], p.sums[line]
		speed := func(i int) float64 { return float64(now[i+1]-now[i]) / sums[i] }
		var total, before float64
		for i := range sums {
			total += speed(i)
		}
		trust := math.Sqrt(slices.Min(sums) / slices.Max(sums))
		for i := 1; i < len(sums); i++ {
			before += speed(i - 1)
			cuts[line][i] += int(trust * float64(nearest(before/total, l.Units[line])-cuts[line][i]))
		}
		confine(l, line, cuts[line])
	}
}

// saving returns how many seconds less the busiest device would have had under other cuts. The
// profile has been fitted to the load.
func (p *profile) saving(l *Layout, load []float64, cuts Cuts) float64 {
	axes := l.Axes()
	for line := range axes {
		at, factors, from := cuts[line], p.factors[line][:0], 0.0
		for i, had := range p.sums[line] {
			to := p.workBefore(line, float64(at[i+1])/float64(at[len(at)-1]))
			factors, from = append(factors, (to-from)/had), to
		}
		p.factors[line] = factors
	}
	busiest := 0.0
	for device, seconds := range load {
		for line := range axes {
			seconds *= p.factors[line][l.Place(line, device)]
		}
		busiest = max(busiest, seconds)
	}
	return slices.Max(load) - busiest
}

func nearest(place float64, units int) int { return int(math.Round(place * float64(units))) }

// thinnest is how many times smaller than an even one a share may be.
const thinnest = 64

// confine moves the cuts of a line as little as leaves no share too thin, and none too large for its device.
func confine(l *Layout, line int, cuts []int) {
	parts, units, room := len(cuts)-1, l.Units[line], l.Room
	for range l.Axes() - 1 { // the shares of all lines multiply
		room = math.Sqrt(room)
	}
	least := max(units/parts/thinnest, 1)
	most := max(int(min(room/float64(parts), 1)*float64(units)), (units+parts-1)/parts)
	for i := 1; i < parts; i++ {
		left := parts - i
		lo, hi := max(cuts[i-1]+least, units-min(left, units/most+1)*most), min(cuts[i-1]+most, units-left*least)
		cuts[i] = min(max(cuts[i], lo), hi)
	}
}

func evenCuts(l *Layout) (cuts Cuts) {
	for line := range l.Axes() {
		cuts[line] = split.EvenCuts(l.Units[line], l.Lines[line].Parts())
	}
	return cuts
}
