package balance

import "time"

// A Meter sums up how long the devices of a rank have been busy. It belongs to the executor's
// goroutine, and its times are those of package clock.
type Meter struct {
	first, devices int // which of the job's devices are the rank's
	apart          bool
	rested         time.Duration
	counts         []count  // for each device if they are apart, and else one for all
	recent         [][]span // for each device, the latest times in which it worked, in order
}

// A count is what a device has been given and has done, from the start.
type count struct {
	given, done int // items of kernels
	busy        time.Duration
	settled     time.Duration // the end of the spans that have been forgotten
}

type span struct{ from, to time.Duration }

// recentSpans is more than the launches that end while a longer one runs beside them.
const recentSpans = 32

// NewMeter returns the meter of the job's devices [lo, hi). If they are apart, as GPUs are, it must
// be told when each has Worked. Otherwise they are busy whenever the rank has not Rested.
func NewMeter(lo, hi int, apart bool) *Meter {
	m := &Meter{first: lo, devices: hi - lo, apart: apart, counts: make([]count, 1)}
	if apart {
		m.counts, m.recent = make([]count, hi-lo), make([][]span, hi-lo)
	}
	return m
}

// Apart reports whether the devices are timed one by one.
func (m *Meter) Apart() bool { return m.apart }

func (m *Meter) place(device int) int { return min(device, len(m.counts)-1) }

// Given notes that the executor has admitted a launch of some items.
func (m *Meter) Given(device, items int) { m.counts[m.place(device)].given += items }

// Done notes that some of those items have run.
func (m *Meter) Done(device, items int) { m.counts[m.place(device)].done += items }

// Rested notes a time in which no device had anything to do.
func (m *Meter) Rested(d time.Duration) { m.rested += d }

// Worked notes a time in which a device had work, and that ends no earlier than those before it.
// What overlaps them counts once.
func (m *Meter) Worked(device int, from, to time.Duration) {
	c, spans := &m.counts[device], m.recent[device]
	from = max(from, c.settled)
	for last := len(spans) - 1; last >= 0 && spans[last].to >= from; last-- {
		c.busy -= spans[last].to - spans[last].from
		from, spans = min(from, spans[last].from), spans[:last]
	}
	if len(spans) == recentSpans {
		c.settled = spans[recentSpans/2-1].to
		spans = spans[:copy(spans, spans[recentSpans/2:])]
	}
	c.busy += to - from
	m.recent[device] = append(spans, span{from, to})
}

// A mark is the state of a meter at a census.
type mark struct {
	at     time.Duration
	counts []count
	early  bool // the census had overtaken some tasks
	tiled  bool // the kernels before it ran tile by tile
}

// The numbers of a census are these, and then the busy seconds of each device of the job.
const (
	voidNumber  = iota // 1 if a rank cannot tell what its times are for
	tiledNumber        // 1 if a rank's kernels run tile by tile
	wallNumber         // the seconds since the census before
	busyNumbers
)

// A device may have run this many times the items between two censuses, or as small a part of them.
const mostAhead = 4

// noteGiven enters in a mark what has been admitted before its census.
func (m *Meter) noteGiven(k *mark) { k.counts = append(k.counts[:0], m.counts...) }

// read completes a mark that has its time, sets the rank's numbers for the time since the previous one, and
// makes it that previous one.
//
// Launches run out of order and in chains, so some of those after a census have run before it
// is taken. The times are scaled to the items that lie between the two censuses in the stream.
func (m *Meter) read(k, previous *mark, numbers []float32) {
	if !m.apart {
		m.counts[0].busy = k.at - m.rested
	}
	for i, c := range m.counts {
		k.counts[i].done, k.counts[i].busy = c.done, c.busy
	}
	clear(numbers)
	void := k.early || previous.early || previous.counts == nil
	for device := 0; device < m.devices && !void; device++ {
		now, before := k.counts[m.place(device)], previous.counts[m.place(device)]
		given, done := float64(now.given-before.given+1), float64(now.done-before.done+1)
		void = given > mostAhead*done || done > mostAhead*given
		numbers[busyNumbers+m.first+device] = float32(max(now.busy-before.busy, 0).Seconds() * given / done)
		numbers[wallNumber] = max(numbers[wallNumber], float32((k.at-previous.at).Seconds()*given/done))
	}
	if k.tiled {
		numbers[tiledNumber] = 1
	}
	if void {
		numbers[voidNumber] = 1
	}
	previous.at, previous.early, previous.counts = k.at, k.early, append(previous.counts[:0], k.counts...)
}
