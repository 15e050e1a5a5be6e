package particles

import (
	"math"
	"slices"
	"sort"

	"github.com/celerity-go/celerity/internal/radix"
	"github.com/celerity-go/celerity/rangemapper"
)

// This file decides where the slabs are cut. It submits nothing, and computes with integers, so
// all ranks decide alike. Work is counted in loads: in a move, each particle is 1, and so is each
// cell, even an empty one.

const (
	// Slabs are cut between bands of rows. An even slab has up to this many.
	bandsPerSlab = 128
	// usualSpeed is the mean of the devices' speeds.
	usualSpeed = 256

	// New cuts are judged by no fewer surveys than these, and no more.
	fewestSurveys, mostSurveys = 3, 8
	// Surveys come ever more seldom, but at least once in so many moves. Their gaps are odd, so
	// that they see both states of a load that alternates.
	longestGap = 63
	// They end once the loads have been even for so many moves.
	calmMoves = 32
	// Each mistake makes new cuts seem dearer, up to this many times.
	mostCaution = 64
	// Half of that is forgotten after so many moves.
	cautiousMoves = 1024
)

// A profile has what lies before each band, and lastly the total.
type profile []int

// cuts has the first band of each device, and lastly the number of bands.
type cuts []int

// on returns what a device has of a profile.
func (c cuts) on(device int, p profile) int { return p[c[device+1]] - p[c[device]] }

// shares returns what each device has of a profile.
func (c cuts) shares(p profile) []int {
	shares := make([]int, len(c)-1)
	for d := range shares {
		shares[d] = c.on(d, p)
	}
	return shares
}

// ends returns what lies before each device, and lastly the total.
func (c cuts) ends(p profile) []int {
	ends := make([]int, len(c))
	for d, band := range c {
		ends[d] = p[band]
	}
	return ends
}

// A survey is the loads at one move, which stand for those of some moves.
type survey struct {
	loads profile
	moves int
}

// A cutter follows the loads. While they are uneven, it asks for surveys. It proposes new cuts
// once hindsight shows that those would have saved what it costs to go over to them. So neither
// chance, nor a passing clump, nor a load that swings quickly to and fro moves the slabs.
type cutter struct {
	rows              profile
	even, now, before cuts
	speeds            []int
	// New cuts cost as much as this many moves, and as this load on top.
	costInMoves, fixedCost int

	surveys []survey
	// These count moves: since the loads became uneven, up to the last survey, since they were
	// last uneven, and since the cuts last changed.
	watched, surveyed, calm, age int
	caution                      int
}

func newCutter(even rangemapper.Shares, onGPUs bool) *cutter {
	c := &cutter{speeds: slices.Repeat([]int{usualSpeed}, even.Devices()), costInMoves: 2, fixedCost: 200_000, caution: 1}
	if onGPUs { // whose kernels are quick beside their allocations and their links
		c.costInMoves, c.fixedCost = 10, 16_000_000
	}
	for d := range even.Devices() {
		slab := even.Of(d)
		c.even = append(c.even, len(c.rows))
		for band, bands := 0, min(slab.Count(), bandsPerSlab); band < bands; band++ {
			c.rows = append(c.rows, slab.Lo(0)+slab.Count()*band/bands)
		}
	}
	c.even = append(c.even, len(c.rows))
	c.rows = append(c.rows, even.Len())
	c.now, c.before = c.even, c.even
	return c
}

// cost returns what new cuts must save, if a device has some load on average.
func (c *cutter) cost(mean int) int {
	return (c.costInMoves*mean + c.fixedCost) * max(c.caution>>(c.age/cautiousMoves), 1)
}

// wantsSurvey is told the load of each device after each move.
func (c *cutter) wantsSurvey(loads []int) bool {
	total, slowest := 0, 0
	for d, load := range loads {
		total, slowest = total+load, max(slowest, load*usualSpeed/c.speeds[d])
	}
	mean := total / len(loads)
	chance := 4 * int(math.Sqrt(float64(mean)))
	c.age, c.calm = c.age+1, c.calm+1
	if lost := slowest - mean; lost > mean/20+chance && lost*longestGap*mostSurveys > c.cost(mean) {
		c.calm = 0
	} else if c.watched == 0 || c.calm > calmMoves {
		c.surveys, c.watched, c.surveyed = nil, 0, 0
		return false
	}
	c.watched++
	return c.watched-c.surveyed >= min(c.surveyed/4|1, longestGap)
}

// consider takes a survey, and returns the cuts to go over to, or nil. No slab of them has
// more than some rows.
func (c *cutter) consider(loads profile, thickest int) cuts {
	c.surveys = append(c.surveys[max(len(c.surveys)+1-mostSurveys, 0):], survey{loads, c.watched - c.surveyed})
	c.surveyed = c.watched
	if len(c.surveys) < fewestSurveys {
		return nil
	}
	sum := make(profile, len(loads))
	for _, s := range c.surveys {
		for band, load := range s.loads {
			sum[band] += s.moves * load
		}
	}
	spent := func(under cuts) (time int) {
		for _, s := range c.surveys {
			time += s.moves * c.slowest(s.loads, under)
		}
		return time
	}
	next := c.best(sum, thickest)
	if spent(c.now)-spent(next) < max(c.cost(loads[len(loads)-1]/len(c.speeds)), spent(c.now)/25) {
		return nil
	}
	// If the load has come back, the last change was a mistake, and this one may be too.
	if spent(c.before) < spent(c.now) {
		c.caution = min(4*c.caution, mostCaution)
	} else {
		c.caution = max(c.caution/2, 1)
	}
	return next
}

// adopt notes that the slabs now have some cuts.
func (c *cutter) adopt(next cuts) {
	c.before, c.now = c.now, next
	c.surveys, c.watched, c.surveyed, c.age = nil, 0, 0, 0
}

// setSpeeds takes the devices to be as quick as would finish some shares together.
func (c *cutter) setSpeeds(shareEnds []int) {
	mean := float64(shareEnds[len(c.speeds)]) / float64(len(c.speeds))
	for d := range c.speeds {
		c.speeds[d] = max(int(float64(shareEnds[d+1]-shareEnds[d])/mean*usualSpeed), usualSpeed/16)
	}
}

// slowest returns the time that the slowest device takes.
func (c *cutter) slowest(loads profile, under cuts) (time int) {
	for d, speed := range c.speeds {
		time = max(time, under.on(d, loads)*usualSpeed/speed)
	}
	return time
}

// best returns the cuts under which the slowest device is done soonest. Those are the even
// ones if they are nearly as good, since other buffers lie in those.
func (c *cutter) best(loads profile, thickest int) cuts {
	next, bands, withEven := make(cuts, len(c.even)), len(c.rows)-1, c.slowest(loads, c.even)
	// fill gives each device in turn all that it can do in some time, and reports whether that is all.
	fill := func(time int) bool {
		for d, speed := range c.speeds {
			first := next[d]
			next[d+1] = first + sort.Search(bands-first, func(n int) bool {
				return (loads[first+n+1]-loads[first])*usualSpeed/speed > time || c.rows[first+n+1]-c.rows[first] > thickest
			})
		}
		return next[len(c.speeds)] == bands
	}
	if time := sort.Search(withEven, fill); time < withEven-radix.CeilDiv(withEven, 32) && fill(time) {
		return next
	}
	return c.even
}
