package cpu

import (
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/celerity-go/celerity/internal/base/clock"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/launch"
)

const (
	// sliceTime is how long the network may go unpolled, where the items allow.
	sliceTime = 150 * time.Microsecond
	// Where Go has one processor, its monitor takes that away from any C call that
	// it sees twice, and then looks every 70 µs, on the core that the kernel needs.
	sliceTimeAlone = 50 * time.Microsecond
	// shareTime is the least work that is worth a thread which may be spinning,
	// and wakeTime the least for one that is surely asleep.
	shareTime = 8 * time.Microsecond
	wakeTime  = 60 * time.Microsecond
)

// A job is an op in progress. Jobs are reused. A thread may find one in its
// queue long after the op has been returned, so it looks at op only while it
// holds a slice.
type job struct {
	op       *device.Op
	priority priority
	space    space
	parts    []part
	cost     *cost // of an item: the kernel's, or guess
	guess    cost
	least    int // items in a slice, if the part has as many
	// piece is 0 unless the kernel has a reduction that rounds. The kernel is
	// then always given the same pieces of about this many items, and each part
	// is run in order, into partial states of its own.
	piece int

	work         // of a launch
	reduces bool // it is one that has a reduction
	sweep   sweep

	begun      atomic.Bool  // only if ops are timed
	unfinished atomic.Int64 // items
	holders    atomic.Int32 // queues that the job is in
}

// A part is the share of a job that one thread starts with.
type part struct {
	next atomic.Int64 // the first item that nobody has claimed
	end  int
	busy atomic.Bool // a thread is running its pieces
	_    [108]byte   // keeps parts in different cache lines
}

// A slice is the items [from, to) of a part.
type slice struct{ part, from, to int }

// A cost estimates the nanoseconds that an item takes. It is 0 until known.
type cost struct{ bits atomic.Uint64 }

func (c *cost) get() float64   { return math.Float64frombits(c.bits.Load()) }
func (c *cost) set(ns float64) { c.bits.Store(math.Float64bits(ns)) }

// itemsIn returns how many items, of most, fill some time. It is never less than least.
func (c *cost) itemsIn(d time.Duration, least, most int) int {
	if ns := c.get(); ns > 0 {
		return max(least, int(min(float64(d)/ns, float64(most))))
	}
	return least
}

// observe believes bad news at once, since slices that are too long stall other
// ranks, while short ones cost little. Most of a very short time is not the items'.
func (c *cost) observe(items int, took time.Duration) {
	ns := float64(max(took-time.Microsecond, took/4, 1)) / float64(items)
	c.set(max(ns, (ns+c.get())/2))
}

// plan prepares the job for an op, and returns how many threads it is for.
func (j *job) plan(b *backend, op *device.Op) (threads int) {
	j.op, j.priority, j.cost = op, priorityOf(op), &j.guess
	j.least, j.piece, j.reduces = vectorItems, 0, false
	switch op.Kind {
	case device.KindSweep:
		return j.planSweep(b)
	case device.KindCopy:
		j.space = newSpace(counted(op.Copy.Planes, op.Copy.Rows, op.Copy.Width))
		j.guess.set(byteCost + rowCost/float64(op.Copy.Width))
	case device.KindFragments:
		table := op.Fragments.Table
		j.space, j.least = newSpace(counted(len(table.Fragments), 1, 1)), 1
		j.guess.set(tableCost(table) / float64(len(table.Fragments)))
	case device.KindFill:
		j.space = newSpace(counted(op.Fill.Count, 1, 1))
		j.guess.set(byteCost * float64(len(op.Fill.Pattern)))
	case device.KindAdd:
		j.space = newSpace(counted(op.Add.Count, 1, 1))
		j.guess.set(addCost(&op.Add))
	default:
		j.planLaunch(b, &op.Launch)
	}
	if j.space.count == 0 {
		// Even nothing takes one slice, which is what reports the op.
		j.space = space{count: 1, row: 1}
	}
	threads = j.threadsWorthUsing(b)
	if op.Kind == device.KindLaunch && op.Launch.InOrder() {
		threads = 1
	}
	parts := threads
	if j.reduces && j.kernel.rounds {
		parts = j.planPieces(len(b.threads))
		threads = min(threads, parts)
	}
	j.divide(parts)
	return threads
}

func (j *job) threadsWorthUsing(b *backend) int {
	most, ns := min(len(b.threads), j.space.count), j.cost.get()
	if most == 1 || ns == 0 {
		return most
	}
	return max(int(min(ns*float64(j.space.count)/float64(b.share), float64(most))), 1)
}

// planPieces sets the size of a piece and returns the number of parts. Both
// decide how a sum is rounded, so neither may depend on anything measured.
func (j *job) planPieces(threads int) (parts int) {
	parts = min(max(j.space.count/16, 1), threads)
	j.piece = min(max(j.space.count/parts/32, 4*vectorItems), 1<<14)
	if j.kernel.native && j.kernel.of.Code.Grouped() { // a few dozen groups can outlast many slices
		j.piece = 1
	}
	return parts
}

func (j *job) divide(parts int) {
	j.parts = slices.Grow(j.parts[:0], parts)[:parts]
	from := 0
	for i := range j.parts {
		p := &j.parts[i]
		p.next.Store(int64(from))
		p.end = j.space.count
		if i+1 < parts {
			p.end = j.space.boundary(i+1, parts)
		}
		from = p.end
	}
	j.unfinished.Store(int64(j.space.count))
}

// advance runs a slice if the job has one for the thread, and reports whether the job is then finished.
func (j *job) advance(t *thread) (ran, finished bool) {
	if j.priority == sweeping {
		return j.advanceSweep(t)
	}
	s, ran := j.claim(t.index, t.backend.sliceTime)
	return ran, ran && j.run(t, s)
}

// claim takes a slice from the thread's own part, or else from a later one.
func (j *job) claim(thread int, sliceTime time.Duration) (slice, bool) {
	want := j.cost.itemsIn(sliceTime, j.least, j.space.count)
	for n := range j.parts {
		s := slice{part: thread + n}
		if s.part >= len(j.parts) {
			s.part -= len(j.parts)
		}
		if p := &j.parts[s.part]; j.piece > 0 {
			s.from, s.to = j.claimPieces(p, want)
		} else {
			s.from, s.to = j.claimAny(p, want)
		}
		if s.from < s.to {
			return s, true
		}
	}
	return slice{}, false
}

func (j *job) claimAny(p *part, want int) (from, to int) {
	for {
		from = int(p.next.Load())
		if from == p.end {
			return 0, 0
		}
		if len(j.parts) > 1 {
			// Slices shrink towards the end, so that threads finish together.
			want = min(want, max((p.end-from)/2, want/8, j.least))
		}
		to = j.space.cut(from, want, p.end)
		if p.next.CompareAndSwap(int64(from), int64(to)) {
			return from, to
		}
	}
}

// claimPieces takes whole pieces, and locks the part until they have run. A
// thread that finds it locked may forget the job: the holder will come back.
func (j *job) claimPieces(p *part, want int) (from, to int) {
	if int(p.next.Load()) == p.end || !p.busy.CompareAndSwap(false, true) {
		return 0, 0
	}
	from = int(p.next.Load())
	for to = from; to < p.end && to-from < want; {
		to = j.space.cut(to, j.piece, p.end)
	}
	p.next.Store(int64(to))
	if from == to {
		p.busy.Store(false)
	}
	return from, to
}

// run carries out a slice, and reports whether the job is now finished.
func (j *job) run(t *thread, s slice) (finished bool) {
	returned := false
	defer t.backend.catch(j.op, &returned)
	if t.backend.timed && !j.begun.Swap(true) {
		j.op.Began = clock.Now()
	}
	var err error
	if j.op.Kind == device.KindLaunch {
		err = j.compute(t, s)
	} else {
		j.move(s)
	}
	if err != nil {
		t.backend.fail(j.op, err)
	} else {
		finished = j.unfinished.Add(int64(s.from-s.to)) == 0
	}
	if finished && j.reduces {
		j.combine()
	}
	if finished && t.backend.timed {
		j.begun.Store(false)
		j.op.Ended = clock.Now()
	}
	returned = true
	return finished
}

func counted(a, b, c int) launch.Items {
	return launch.Items{Hi: [3]int{a, b, c}, Step: [3]int{1, 1, 1}}
}
