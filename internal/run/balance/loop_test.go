package balance

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/machine"
	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/transport/agreement"
)

// A world plays a loop of one kernel in simulated time, and is its Link.
type world struct {
	Layout
	// cost returns the seconds that a device takes for its share in a step.
	cost func(w *world, device int) float64
	// toll, unless nil, returns the seconds that a step takes beyond those of its busiest device.
	toll  func(w *world) float64
	noise float64 // the standard deviation of each time, as a part of it

	loop   *Loop
	random *rand.Rand
	step   int
	now    float64
	moves  []int // the steps after which the cuts moved
	busy   []float64
	wall   float64 // since the latest census
}

func newWorld(frame split.Frame, cost func(w *world, device int) float64) *world {
	w := &world{Layout: Layout{Frame: frame, Room: math.Inf(1)}, cost: cost, noise: 0.02, random: rand.New(rand.NewPCG(1, 2)), busy: make([]float64, frame.Workers())}
	w.Cuts, w.loop = evenCuts(&w.Layout), NewLoop(w, nil, frame.Workers())
	return w
}

func (w *world) Post(c *agreement.Census) {
	c.Numbers[wallNumber] = float32(w.wall)
	for device, seconds := range w.busy {
		c.Numbers[busyNumbers+device] = float32(seconds)
	}
	clear(w.busy)
	w.wall = 0
}

func (*world) Await(*agreement.Census, float64) bool { return true }

func (w *world) run(steps int) {
	for range steps {
		took := 0.0
		for device := range w.busy {
			seconds := w.cost(w, device) * max(1+w.noise*w.random.NormFloat64(), 0.1)
			w.busy[device], took = w.busy[device]+seconds, max(took, seconds)
		}
		if w.toll != nil {
			took += w.toll(w)
		}
		w.step, w.now, w.wall = w.step+1, w.now+took, w.wall+took
		if !w.loop.Due(w.step) {
			continue
		}
		if m := w.loop.Turn(w.step, &w.Layout); m != nil {
			w.Cuts, w.moves = m.Cuts, append(w.moves, w.step)
		}
	}
}

// ends returns where a device's share begins and ends on a line, from 0 to 1.
func (w *world) ends(line, device int) (lo, hi float64) {
	i, units := w.Place(line, device), float64(w.Units[line])
	return float64(w.Cuts[line][i]) / units, float64(w.Cuts[line][i+1]) / units
}

// excess returns by how much the busiest device is above the mean.
func (w *world) excess() float64 {
	var most, total float64
	for device := range w.busy {
		most, total = max(most, w.cost(w, device)), total+w.cost(w, device)
	}
	return most*float64(len(w.busy))/total - 1
}

// spread returns the cost of a step of some seconds, of which a part of the work lies before each place.
func spread(seconds float64, before func(place float64) float64) func(*world, int) float64 {
	return func(w *world, device int) float64 {
		lo, hi := w.ends(0, device)
		return seconds * (before(hi) - before(lo))
	}
}

func flat(x float64) float64    { return x }
func falling(x float64) float64 { return 0.98*(1-math.Pow(1-min(x/0.7, 1), 2)) + 0.02*x }
func band(x float64) float64    { return 0.9*min(max(x-0.4, 0)/0.04, 1) + 0.1*x }

// slowed returns the cost of even work, on devices of which the first takes some times as long.
func slowed(seconds float64, times func(w *world) float64) func(*world, int) float64 {
	return func(w *world, device int) float64 {
		share := seconds
		for line := range w.Axes() {
			lo, hi := w.ends(line, device)
			share *= hi - lo
		}
		if device == 0 {
			return share * times(w)
		}
		return share
	}
}

func twice(*world) float64 { return 2 }

func TestUnevenLoopsAreLevelledInFewMoves(t *testing.T) {
	for _, c := range []struct {
		name      string
		cost      func(*world, int) float64
		mostMoves int
	}{
		{"work that falls along the axis", spread(0.1, falling), 4},
		{"work in a narrow band", spread(0.1, band), 9},
		{"one slow device", slowed(0.1, twice), 4},
	} {
		for _, devices := range []int{2, 3, 4, 16} {
			t.Run(fmt.Sprintf("%s on %d", c.name, devices), func(t *testing.T) {
				w := newWorld(split.Row(devices, 1<<14), c.cost)
				w.run(10_000)
				if w.excess() > 0.08 || len(w.moves) > c.mostMoves || slices.Max(w.moves) > 1000 {
					t.Errorf("after moves at the steps %v the busiest device is %.0f%% above the mean", w.moves, 100*w.excess())
				}
			})
		}
	}
}

func TestAShortLoopGainsMostOfWhatItCould(t *testing.T) {
	w := newWorld(split.Row(2, 384), spread(0.05, falling))
	w.run(150)
	if gain := 150 * 0.05 / w.now; gain < 1.8 {
		t.Errorf("two devices are %.2f times as fast as one, with moves at the steps %v", gain, w.moves)
	}
}

func TestBothAxesOfAGridAreLevelled(t *testing.T) {
	s, err := split.New(machine.Uniform(12, 1), grid.Size(4000, 3000), split.Request{Axes: 0b11})
	if err != nil {
		t.Fatal(err)
	}
	w := newWorld(s.Frame(), func(w *world, device int) float64 {
		top, bottom := w.ends(0, device)
		left, right := w.ends(1, device)
		return 0.1 * (falling(bottom) - falling(top)) * (right*right - left*left)
	})
	w.run(2000)
	if w.Axes() != 2 || w.excess() > 0.08 || len(w.moves) > 5 {
		t.Errorf("after %d moves on %d axes the busiest device is %.0f%% above the mean", len(w.moves), w.Axes(), 100*w.excess())
	}
}

func TestNoiseCausesNoMove(t *testing.T) {
	for _, devices := range []int{2, 7, 256} {
		for _, seconds := range []float64{1e-4, 2e-3, 0.05} {
			w := newWorld(split.Row(devices, 1<<14), spread(seconds*float64(devices), flat))
			w.noise = 0.05
			// Now and then a device loses its core for a tenth of a second.
			w.toll = func(w *world) float64 {
				if w.random.Float64() > seconds/3 {
					return 0
				}
				w.busy[w.random.IntN(devices)] += 0.1
				return 0.1
			}
			if w.run(10_000); len(w.moves) > 0 {
				t.Errorf("%d devices with steps of %g s move at %v", devices, seconds, w.moves)
			}
		}
	}
}

func TestCutsFollowALoadThatComesAndGoes(t *testing.T) {
	slowness := 1.0
	w := newWorld(split.Row(2, 4096), slowed(0.01, func(*world) float64 { return slowness }))
	for _, slowness = range []float64{1, 2, 1} {
		if w.run(3000); w.excess() > 0.06 {
			t.Errorf("with a device %g times as slow the cuts stay at %v", slowness, w.Cuts[0])
		}
	}
	if !w.Cuts.equal(evenCuts(&w.Layout)) || len(w.moves) > 6 {
		t.Errorf("the cuts end at %v, after moves at %v", w.Cuts[0], w.moves)
	}
}

func TestCutsDoNotSwingWithALoadThatDoes(t *testing.T) {
	for _, period := range []float64{0.1, 0.5, 2} {
		w := newWorld(split.Row(2, 4096), slowed(0.01, func(w *world) float64 { return []float64{2, 0.5}[int(w.now/period)%2] }))
		w.run(30_000)
		if late := slices.DeleteFunc(slices.Clone(w.moves), func(step int) bool { return step < 10_000 }); len(late) > 0 || len(w.moves) > 20 {
			t.Errorf("with a load that changes sides every %g s, the cuts move at %v", period, w.moves)
		}
	}
}

func TestAMoveThatSlowsTheLoopIsTakenBack(t *testing.T) {
	w := newWorld(split.Row(2, 4096), slowed(0.01, twice))
	w.toll = func(w *world) float64 { return 0.05 * math.Abs(float64(w.Cuts[0][1])/4096-0.5) }
	w.run(10_000)
	if !w.Cuts.equal(evenCuts(&w.Layout)) || w.now > 1.04*100 || len(w.moves) > 12 {
		t.Errorf("the loop takes %.1f s in place of 100, with moves at %v, and ends at %v", w.now, w.moves, w.Cuts[0])
	}
}

func TestAMoveWaitsUntilItWouldHavePaid(t *testing.T) {
	w := newWorld(split.Row(2, 4096), slowed(0.01, twice))
	w.Bytes = 2 * moveSpeed // a second, which 300 steps save
	if w.run(2000); len(w.moves) == 0 || w.moves[0] < 300 {
		t.Errorf("the cuts move at %v", w.moves)
	}
}

func TestNoShareOutgrowsItsDevicesMemory(t *testing.T) {
	w := newWorld(split.Row(4, 1000), spread(0.1, falling))
	w.Room = 1.5
	w.run(1000)
	for i, at := range w.Cuts[0][1:] {
		if share := at - w.Cuts[0][i]; share < 1 || share > 375 || len(w.moves) == 0 {
			t.Fatalf("the cuts are %v", w.Cuts[0])
		}
	}
}

func TestBriefKernelsAreLeftAloneAndSeldomMeasured(t *testing.T) {
	w := newWorld(split.Row(2, 64), slowed(4e-6, twice))
	if w.run(200_000); len(w.moves) > 0 || w.loop.interval < 4096 {
		t.Errorf("the cuts move at %v, and a census comes every %d kernels", w.moves, w.loop.interval)
	}
}

func TestEmptySharesAreFilled(t *testing.T) {
	w := newWorld(split.Row(4, 400), spread(0.1, flat))
	w.Cuts[0] = []int{0, 0, 400, 400, 400}
	if w.run(100); w.excess() > 0.05 {
		t.Errorf("the cuts are %v", w.Cuts[0])
	}
}

func TestTimesThatOverlapCountOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	m, busy := NewMeter(0, 1, true), make([]bool, 5000)
	for to := 20; to < len(busy); to += random.IntN(12) {
		from := to - random.IntN(20)*random.IntN(2)
		m.Worked(0, time.Duration(from), time.Duration(to))
		for i := from; i < to; i++ {
			busy[i] = true
		}
	}
	if want := len(slices.DeleteFunc(busy, func(b bool) bool { return !b })); m.counts[0].busy != time.Duration(want) {
		t.Errorf("the device was busy for %d ns, and the meter says %v", want, m.counts[0].busy)
	}
}

func TestTimesAreScaledToTheItemsBetweenTwoCensuses(t *testing.T) {
	m, numbers := NewMeter(1, 3, true), make([]float32, busyNumbers+3)
	var now, previous mark
	m.noteGiven(&now)
	m.read(&now, &previous, numbers)
	m.Given(0, 1e6)
	m.Given(1, 1e6)
	m.noteGiven(&now)
	m.Done(0, 2e6) // it has run ahead
	m.Done(1, 1e6)
	m.Worked(0, 0, 2*time.Second)
	m.Worked(1, 0, 3*time.Second)
	m.read(&now, &previous, numbers)
	if busy := numbers[busyNumbers:]; numbers[voidNumber] != 0 || busy[0] != 0 || math.Abs(float64(busy[1]-1)) > 1e-3 || busy[2] != 3 {
		t.Errorf("the numbers are %v", numbers)
	}
}
