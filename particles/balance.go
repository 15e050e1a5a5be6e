package particles

import (
	"slices"

	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/radix"
	"github.com/celerity-go/celerity/internal/run/submit"
	"github.com/celerity-go/celerity/rangemapper"
)

// Every device has as many counters as the thickest slab has cells. So a slab has at most this
// many times the rows of an even one.
const thickestSlab = 4

// A division is the slabs of all the sets whose grids have the same length on the first axis.
// They are cut alike, so that one kernel can use several.
type division struct {
	stream  *submit.Stream
	rows    rangemapper.Shares
	members []member

	cutter *cutter          // nil if the slabs are to stay as they are
	timer  *submit.Balancer // notices slow devices, and work that counts do not show
	// These are the devices' loads and their running sums. They are kept to spare allocations.
	loads, loadEnds []int
}

// divisions has those of a queue, by their lengths.
type divisions struct{ byLength map[int]*division }

// A member is a set of any type.
type member interface {
	counts() []int // of each device
	perRow() int
	particleBytes() int
	// survey waits for the particles that lie before each band, given the rows that do. It
	// returns nil if the run has failed.
	survey(rows profile, now cuts) profile
	// recut gives each device some rows, in which the set has some particles.
	recut(rows rangemapper.Shares, counts []int)
}

// divisionFor returns the division that a new grid is to join.
func divisionFor(q *celerity.Queue, length, perRow int) *division {
	q.Helper()
	stream := submit.Of(q)
	all, devices := submit.Common[divisions](stream), q.AllDevices()
	if d := all.byLength[length]; d != nil {
		if radix.Longest(d.rows) > radix.MaxLength/perRow {
			d.evenOut(q)
		}
		return d
	}
	d := &division{stream: stream, rows: rangemapper.EvenShares(length, devices)}
	if (stream.Settings.Balance || stream.Settings.Test.RandomCuts != 0) && !q.DryRun() && devices > 1 && length > devices {
		d.cutter, d.timer = newCutter(d.rows, radix.OnGPUs(q)), stream.NewBalancer("particles")
		d.loads, d.loadEnds = make([]int, devices), make([]int, devices+1)
	}
	if all.byLength == nil {
		all.byLength = map[int]*division{}
	}
	all.byLength[length] = d
	return d
}

func (d *division) leave(m member) {
	d.members = slices.DeleteFunc(d.members, func(o member) bool { return o == m })
	if all := submit.Common[divisions](d.stream); len(d.members) == 0 && all.byLength[d.rows.Len()] == d {
		delete(all.byLength, d.rows.Len())
		if d.rows != rangemapper.EvenShares(d.rows.Len(), d.rows.Devices()) {
			d.timer.SetSlabs(split.EvenCuts(d.rows.Len(), d.rows.Devices()))
		}
	}
}

// review is called after each move, and cuts the slabs anew if that pays.
func (d *division) review(q *celerity.Queue) {
	q.Helper()
	switch {
	case d.cutter == nil:
		return
	case d.timer.Pinned(): // a sum would round in another way under other cuts
		d.evenOut(q)
		d.cutter = nil
		return
	}
	bytes := 0.0
	clear(d.loads)
	for _, m := range d.members {
		for device, count := range m.counts() {
			d.loads[device] += count + m.perRow()*d.rows.Of(device).Count()
			bytes += float64(count * m.particleBytes())
		}
	}
	for device, load := range d.loads {
		d.loadEnds[device+1] = d.loadEnds[device] + load
	}
	timed := d.timer.Turn(d.loadEnds, bytes)
	if timed == nil && !d.cutter.wantsSurvey(d.loads) {
		return
	}
	counts := d.survey(q)
	if counts == nil {
		return
	}
	loads := d.loadsOf(counts)
	if timed != nil { // which the timer has reported
		d.cutter.setSpeeds(timed)
		d.recut(q, d.cutter.best(loads, d.thickest()), counts)
	} else if next := d.cutter.consider(loads, d.thickest()); next != nil {
		d.recutFor(q, loads, next, counts)
	}
}

// makeRoom is told how many particles an Add would bring to each device. If that would crowd one,
// as when a run resumes with its particles in a clump, it cuts the slabs for them first, and
// reports true. Any other unevenness can wait until the kernels of the loop have been seen.
func (d *division) makeRoom(q *celerity.Queue, to member, replaces bool, coming []int, survey func(rows profile) profile) bool {
	q.Helper()
	if d.cutter == nil || d.timer.Pinned() || !d.crowded(func(i, device int) int {
		switch m := d.members[i]; {
		case m != to:
			return m.counts()[device]
		case replaces:
			return coming[device]
		default:
			return m.counts()[device] + coming[device]
		}
	}) {
		return false
	}
	counts, added := d.survey(q), survey(d.cutter.rows)
	if counts == nil || added == nil {
		return false
	}
	after, i := slices.Clone(counts), slices.Index(d.members, to)
	for band := range added {
		if !replaces {
			added[band] += counts[i][band]
		}
	}
	after[i] = added
	loads := d.loadsOf(after)
	next := d.cutter.best(loads, d.thickest())
	return 10*d.cutter.slowest(loads, next) < 9*d.cutter.slowest(loads, d.cutter.now) && d.recutFor(q, loads, next, counts)
}

// crowded reports whether some device would need half of its memory for particles, or have too
// many of them, if it had some of each member's.
func (d *division) crowded(count func(member, device int) int) bool {
	for device := range d.rows.Devices() {
		bytes := 0
		for i, m := range d.members {
			if bytes += count(i, device) * m.particleBytes(); count(i, device) > radix.MaxLength {
				return true
			}
		}
		if d.stream.Capacity > 0 && bytes > d.stream.Capacity/2 {
			return true
		}
	}
	return false
}

// evenOut goes back to even slabs, unless the particles would crowd a device.
func (d *division) evenOut(q *celerity.Queue) {
	q.Helper()
	if c := d.cutter; c != nil && !slices.Equal(c.now, c.even) {
		if counts := d.survey(q); counts != nil && !d.crowded(func(i, device int) int { return c.even.on(device, counts[i]) }) {
			d.recutFor(q, d.loadsOf(counts), c.even, counts)
		}
	}
}

// survey returns the particles of each member, or nil if the run has failed.
func (d *division) survey(q *celerity.Queue) []profile {
	q.Helper()
	counts := make([]profile, len(d.members))
	for i, m := range d.members {
		if counts[i] = m.survey(d.cutter.rows, d.cutter.now); counts[i] == nil {
			return nil
		}
	}
	return counts
}

func (d *division) loadsOf(counts []profile) profile {
	loads := make(profile, len(d.cutter.rows))
	for i, m := range d.members {
		for band, rows := range d.cutter.rows {
			loads[band] += counts[i][band] + m.perRow()*rows
		}
	}
	return loads
}

// thickest returns the most rows that a slab may have. Its device may come to hold those of every
// field of the grid, beside an even share of them.
func (d *division) thickest() int {
	even := radix.CeilDiv(d.rows.Len(), d.rows.Devices())
	most := int(float64(even) * min(d.stream.Headroom()-1, thickestSlab))
	for _, m := range d.members {
		most = min(most, radix.MaxLength/m.perRow())
	}
	return max(most, even)
}

// recutFor is recut, and tells the log and the trace how uneven some loads were.
func (d *division) recutFor(q *celerity.Queue, loads profile, next cuts, counts []profile) bool {
	q.Helper()
	slowest, mean := d.cutter.slowest(loads, d.cutter.now), float64(loads[len(loads)-1])/float64(d.rows.Devices())
	changed := d.recut(q, next, counts)
	if changed {
		d.timer.Report(next.ends(d.cutter.rows), float64(slowest)/mean-1)
	}
	return changed
}

// recut goes over to some cuts, given the particles of each member. It reports whether they are
// other ones, and no device would have too many particles.
func (d *division) recut(q *celerity.Queue, next cuts, counts []profile) bool {
	q.Helper()
	tooMany := func(p profile) bool { return slices.Max(next.shares(p)) > radix.MaxLength }
	if slices.Equal(next, d.cutter.now) || slices.ContainsFunc(counts, tooMany) {
		return false
	}
	d.cutter.adopt(next)
	d.rows = rangemapper.NewShares(next.shares(d.cutter.rows))
	d.timer.SetSlabs(next.ends(d.cutter.rows))
	for i, m := range d.members {
		m.recut(d.rows, next.shares(counts[i]))
	}
	return true
}
