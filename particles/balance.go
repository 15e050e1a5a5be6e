package particles

import (
	"slices"

	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/radix"
	"github.com/celerity-go/celerity/internal/run/submit"
	"github.com/celerity-go/celerity/rangemapper"
)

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
	listBytes() int // of the buffers that have an element for each particle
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
	d := &division{stream: stream, rows: rangemapper.EvenShares(length, devices), timer: stream.NewBalancer("particles")}
	if (stream.Settings.Balance || stream.Settings.Test.RandomCuts != 0) && !q.DryRun() && devices > 1 && length > devices {
		d.cutter = newCutter(d.rows, radix.OnGPUs(q))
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
	if d.cutter == nil || d.timer.Pinned() {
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
		if next := d.cutter.best(loads, d.thickest()); d.affords(next, counts) {
			d.recut(q, next, counts)
		}
	} else if next := d.cutter.consider(loads, d.thickest()); next != nil && d.affords(next, counts) {
		d.recutFor(q, loads, next, counts)
	}
}

// guard comes before a new kind of task uses a member. If that rounds by its split, it must have the
// bits that it would have had without any move. So for it the slabs become even, and stay so.
func (d *division) guard(q *celerity.Queue, rounds bool) {
	q.Helper()
	if rounds {
		d.evenOut(q)
		d.cutter = nil
	}
	d.retreat(q, d.held)
}

// makeRoom is told how many particles an Add would bring to each device. If that would crowd one,
// as when a run resumes with its particles in a clump, it cuts the slabs for them first, and
// reports true. Any other unevenness can wait until the kernels of the loop have been seen.
func (d *division) makeRoom(q *celerity.Queue, to member, replaces bool, coming []int, survey func(rows profile) profile) bool {
	q.Helper()
	if d.cutter == nil || d.timer.Pinned() || !d.crowded(d.with(to, replaces, coming)) {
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

// with counts the particles that there will be once some have come to a member.
func (d *division) with(to member, replaces bool, coming []int) counter {
	return func(i, device int) int {
		switch {
		case d.members[i] != to:
			return d.held(i, device)
		case replaces:
			return coming[device]
		default:
			return d.held(i, device) + coming[device]
		}
	}
}

// evenOut goes back to even slabs. If it cannot, the run fails, as it would have with those all along.
func (d *division) evenOut(q *celerity.Queue) {
	q.Helper()
	if !d.uneven() {
		return
	}
	if counts := d.survey(q); counts != nil {
		for _, p := range counts {
			q.Fail(radix.CheckLength(slices.Max(d.cutter.even.shares(p)), "particles"))
		}
		d.recutFor(q, d.loadsOf(counts), d.cutter.even, counts)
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
