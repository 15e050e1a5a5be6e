package particles

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/celerity-go/celerity/rangemapper"
)

// follow plays a cutter through some moves, in which the rows have loads. It returns how often the
// cuts changed, how often it surveyed, and the time of all moves over that with even cuts.
func follow(devices, moves int, load func(move, row int) int) (recuts, surveys int, time float64) {
	const rows = 256
	c := newCutter(rangemapper.EvenShares(rows, devices), false)
	spent, withEven := 0, 0
	for move := range moves {
		loads := make(profile, len(c.rows))
		for band, row := range c.rows[:len(c.rows)-1] { // each has one row
			loads[band+1] = loads[band] + load(move, row)
		}
		spent, withEven = spent+slices.Max(c.now.shares(loads)), withEven+slices.Max(c.even.shares(loads))
		if !c.wantsSurvey(c.now.shares(loads)) {
			continue
		}
		surveys++
		if next := c.consider(loads, thickestSlab*rows/devices); next != nil {
			c.adopt(next)
			recuts, spent = recuts+1, spent+c.costInMoves*loads[len(loads)-1]/devices
		}
	}
	return recuts, surveys, float64(spent) / float64(withEven)
}

// clump returns the load of a row, if the particles fill some rows from a first one on.
func clump(row, first, rows int) int {
	if (row-first)&255 < rows {
		return 1 << 22 / rows
	}
	return 256
}

func TestCutsFollowALoadThatStaysOrDriftsAndNoOther(t *testing.T) {
	r := rand.New(rand.NewPCG(6, 6))
	const moves = 2000
	for name, c := range map[string]struct {
		load                    func(move, row int) int
		mostRecuts, mostSurveys int
		mostTime                float64
	}{
		"chance":               {func(_, _ int) int { return 10_000 + int(100*r.NormFloat64()) }, 0, 0, 1},
		"one half":             {func(_, row int) int { return clump(row, 0, 128) }, 1, moves / 30, 0.65},
		"one row":              {func(_, row int) int { return clump(row, 9, 1) }, 0, moves / 30, 1},
		"a drift":              {func(move, row int) int { return clump(row, move/16, 64) }, moves / 20, moves / 2, 0.7},
		"a passing clump":      {func(move, row int) int { return clump(row, 0, 256>>(2/(2+move%500))) }, 0, moves / 20, 1},
		"sides in turn":        {func(move, row int) int { return clump(row, move%2*128, 128) }, 2, moves / 20, 1.05},
		"sides for a while":    {func(move, row int) int { return clump(row, move/15%2*128, 128) }, 8, moves / 10, 1.25},
		"sides for a long one": {func(move, row int) int { return clump(row, move/500%2*128, 128) }, 8, moves / 10, 0.9},
	} {
		for _, devices := range []int{2, 16} {
			if recuts, surveys, time := follow(devices, moves, c.load); recuts > c.mostRecuts || surveys > c.mostSurveys || time > c.mostTime {
				t.Errorf("%s, on %d devices: %d changes of the cuts after %d surveys, and %.2f times the time of even ones", name, devices, recuts, surveys, time)
			}
		}
	}
}

func TestTheBestCutsAreThoseOfASearchThroughAll(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 7))
	for range 300 {
		rows := 4 + r.IntN(12)
		c, loads, thickest := newCutter(rangemapper.EvenShares(rows, 3), false), make(profile, rows+1), (rows+2)/3+r.IntN(rows)
		c.setSpeeds([]int{0, 1 + r.IntN(9), 10 + r.IntN(9), 19 + r.IntN(9)})
		for row := range rows {
			loads[row+1] = loads[row] + 1 + r.IntN(1000)>>r.IntN(10)
		}
		least := c.slowest(loads, c.even)
		for a := range rows + 1 {
			for b := a; b <= rows; b++ {
				if max(a, b-a, rows-b) <= thickest {
					least = min(least, c.slowest(loads, cuts{0, a, b, rows}))
				}
			}
		}
		got := c.best(loads, thickest)
		time, shares := c.slowest(loads, got), got.shares(c.rows)
		if nearly := slices.Equal(got, c.even) && time <= least+time/32+1; time != least && !nearly || got[3] != rows || slices.Max(shares) > thickest {
			t.Fatalf("the loads %v get the slabs %v of up to %d rows, with the time %d and not %d", loads, shares, thickest, time, least)
		}
	}
}

func TestARoomComesToKeepThePeaksOfACountThatSwingsAndFollowsOneThatFalls(t *testing.T) {
	var swinging, falling room
	late := 0
	for move := range 400 {
		if swinging.fit(10_000+move%7*3000, listMargin) && move >= 100 {
			late++
		}
		count := 100_000 - 240*move
		if falling.fit(count, listMargin); falling.size < count || falling.size > count*13/10 {
			t.Fatalf("a room of %d has a count of %d", falling.size, count)
		}
	}
	if late > 0 {
		t.Errorf("the room of a count that swings has changed %d more times", late)
	}
}
