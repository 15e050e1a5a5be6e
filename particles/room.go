package particles

import (
	"math"
	"slices"

	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/radix"
)

// This file keeps uneven slabs from taking memory that even ones would not. A thick slab needs more
// of every field, and may come to get the particles of several even ones.

// Every device has as many counters as the thickest slab has cells. So a slab has at most this
// many times the rows of an even one.
const thickestSlab = 4

// A counter returns the particles that a member has on a device.
type counter func(member, device int) int

func (d *division) held(i, device int) int { return d.members[i].counts()[device] }

// thickest returns the most rows that a slab may have. Its device may come to hold those of every
// buffer, and keeps half of its memory for an even share of them and for later ones.
func (d *division) thickest() int {
	even := radix.CeilDiv(d.rows.Len(), d.rows.Devices())
	most := int(float64(even) * min(d.stream.Headroom()/2, thickestSlab))
	for _, m := range d.members {
		most = min(most, radix.MaxLength/m.perRow())
	}
	return max(most, even)
}

// particleBytes returns what the particles of a device take, which is infinite if they are too many.
func (d *division) particleBytes(device int, count counter) (bytes float64) {
	for i, m := range d.members {
		if count(i, device) > radix.MaxLength {
			return math.Inf(1)
		}
		bytes += float64(count(i, device) * m.particleBytes())
	}
	return bytes
}

// capacity returns the memory of a device.
func (d *division) capacity() float64 {
	if d.stream.Capacity == 0 {
		return math.MaxFloat64
	}
	return float64(d.stream.Capacity)
}

// crowded reports whether some device would need half of its memory for particles.
func (d *division) crowded(count counter) bool {
	for device := range d.rows.Devices() {
		if d.particleBytes(device, count) > d.capacity()/2 {
			return true
		}
	}
	return false
}

// need returns about the part of its memory that the fullest device takes under some cuts. It has
// the rows of all other buffers that are in its slab, and those of its even one.
func (d *division) need(under cuts, count counter) (most float64) {
	c, others := d.cutter, float64(d.stream.Capacity)/d.stream.Headroom()*float64(d.rows.Devices())
	for _, m := range d.members {
		others = float64(others) - float64(m.listBytes())
	}
	for device := range d.rows.Devices() {
		shared := max(c.rows[min(under[device+1], c.even[device+1])]-c.rows[max(under[device], c.even[device])], 0)
		rows := under.on(device, c.rows) + c.even.on(device, c.rows) - shared
		most = max(most, d.particleBytes(device, count)+max(others, 0)*float64(rows)/float64(d.rows.Len()))
	}
	return most / d.capacity()
}

// Uneven slabs may fill this part of a device's memory, unless even ones would fill more.
const fullest = 0.75

// affords reports whether there is memory for new cuts, given the particles of each member.
func (d *division) affords(next cuts, counts []profile) bool {
	return d.need(next, next.counter(counts)) <= max(fullest, d.need(d.cutter.even, d.cutter.even.counter(counts)))
}

func (c cuts) counter(counts []profile) counter {
	return func(i, device int) int { return c.on(device, counts[i]) }
}

func (d *division) uneven() bool {
	return d.cutter != nil && !slices.Equal(d.cutter.now, d.cutter.even)
}

// retreat goes back to even slabs if a device would be too full with some particles, and that
// helps. It reports whether it has.
func (d *division) retreat(q *celerity.Queue, count counter) bool {
	q.Helper()
	if !d.uneven() {
		return false
	}
	even, need := d.cutter.even, d.need(d.cutter.now, count)
	if need <= fullest {
		return false
	}
	counts := d.survey(q)
	return counts != nil && d.need(even, even.counter(counts)) < need && d.recutFor(q, d.loadsOf(counts), even, counts)
}
