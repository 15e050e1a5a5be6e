package particles

import (
	"errors"
	"math"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/mapping"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/radix"
	"github.com/celerity-go/celerity/rangemapper"
)

// The numbers of particles change in every step, and a task is replayed only if its sizes are
// what they were. So buffers and messages have some room to spare, and get a new size only once
// that is too little or too much. The exact numbers reach the kernels as data: see jobs.

// A margin says how much room to spare: a part of the count, for a drift, and a few times its
// square root, for chance.
type margin struct{ part, roots int }

func (m margin) of(count int) int {
	return count/m.part + m.roots*int(math.Sqrt(float64(count))) + 2
}

// longestSwing is the most moves for which a room stays larger than it need be.
const longestSwing = 64

// A room is the size of a device's share, or of a message, for a count that varies. One that
// has had to grow soon after it shrank waits longer before it shrinks again, so a count that
// swings comes to keep the room of its peaks.
type room struct {
	size     int
	patience int // for how many moves it may be far too large
	// It has been so for slack moves, in which the highest count was peak.
	slack, peak int
	onTrial     int // for so many moves yet, growth shows that it has shrunk in vain
}

// fit makes the room suit a count, and reports whether that has changed it.
func (r *room) fit(count int, m margin) bool {
	r.onTrial = max(r.onTrial-1, 0)
	switch {
	case count > r.size:
		if r.onTrial > 0 {
			r.patience, r.onTrial = min(4*r.patience+4, longestSwing), 0
		}
	case r.size <= count+3*m.of(r.size):
		r.slack, r.peak = 0, 0
		return false
	case r.slack < r.patience:
		r.slack, r.peak = r.slack+1, max(r.peak, count)
		return false
	default:
		count, r.onTrial = max(r.peak, count), longestSwing/4+r.patience
	}
	r.size, r.slack, r.peak = count+m.of(count), 0, 0
	return true
}

func freeAll(buffers ...interface{ Free() }) {
	for _, b := range buffers {
		b.Free()
	}
}

// A list is a buffer of which each device has a share. The zero list has no buffer yet.
type list[T any] struct {
	buffer.Buffer1[T]
	shares rangemapper.Shares
}

// resize gives the list new shares, unless it has those. Its elements are then lost.
func (l *list[T]) resize(on *layout, shares rangemapper.Shares, name string) {
	on.q.Helper()
	if l.shares != shares {
		l.Free()
		*l = list[T]{buffer.Zeros1[T](on.q, shares.Len()).Named(name), shares}
		storage.Of(l.Buffer1).Library.AfterFree = errListGone
	}
}

var errListGone = errors.New("a set of particles is used after Free, or through an accessor from before the latest Move or Add; make accessors in the submit that uses them")

func (l *list[T]) free() {
	l.Free()
	*l = list[T]{}
}

// passOn frees a list whose slabs have been cut anew. Its accessors go over to the list and the mapper
// that are in some variables at their submit.
func (l list[T]) passOn(to *list[T], m *rangemapper.Mapper) {
	storage.Of(l.Buffer1).Library.Successor = func() (*storage.Buffer, mapping.Mapper) { return storage.Of(to.Buffer1), *m }
	l.Free()
}

func (l *list[T]) bytes() int {
	if l.shares == (rangemapper.Shares{}) {
		return 0
	}
	return l.shares.Len() * storage.Of(l.Buffer1).ElemSize
}

// none returns shares that are all empty.
func (l *layout) none() rangemapper.Shares { return rangemapper.EvenShares(0, l.q.AllDevices()) }

// mapper is rangemapper.PerDevice, remembered.
func (l *layout) mapper(items, elements rangemapper.Shares) rangemapper.Mapper {
	const most = 64 // a step needs about 20
	key := [2]rangemapper.Shares{items, elements}
	if l.mappers[key] == nil {
		if l.mappers == nil || len(l.mappers) == most {
			l.mappers = map[[2]rangemapper.Shares]rangemapper.Mapper{}
		}
		l.mappers[key] = rangemapper.PerDevice(items, elements)
	}
	return l.mappers[key]
}

// A store holds particles in the order of their cells. Each device's begin its share of the list.
type store[T any] struct {
	list[T]
	counts []int                 // of each device
	rooms  []room                // the lengths of the shares
	starts buffer.Buffer2[int32] // where each cell begins in its device's share, and the last ends
}

const listName = "particles"

// clear makes a zero store an empty one.
func (s *store[T]) clear(on *layout) {
	on.q.Helper()
	s.resize(on, on.none(), listName)
	s.counts, s.starts = make([]int, on.q.AllDevices()), radix.NewStarts(on.t, on.bins)
}

func (s *store[T]) free() {
	s.Free()
	s.starts.Free()
	*s = store[T]{}
}

func (s *store[T]) len() (n int) {
	for _, count := range s.counts {
		n += count
	}
	return n
}

var listMargin = margin{part: 24, roots: 3}

// sharesFor returns the shares that the store is to have for other counts: its own, if those suit.
func (s *store[T]) sharesFor(counts []int) rangemapper.Shares {
	changed := s.rooms == nil
	if changed {
		s.rooms = make([]room, len(counts))
	}
	for d, count := range counts {
		changed = s.rooms[d].fit(count, listMargin) || changed
	}
	if !changed {
		return s.shares
	}
	// Since the list is made anew, every device gets its full margin back.
	lengths := make([]int, len(counts))
	for d, count := range counts {
		r := &s.rooms[d]
		if needed := count + listMargin.of(count); needed > r.size || r.patience+r.onTrial == 0 {
			r.size = needed
		}
		lengths[d] = r.size
	}
	return rangemapper.NewShares(lengths)
}

// jobs is a table of what the devices are to do in one kernel, whose range has an index for
// each job, and one for each block of a job.
type jobs[J any] struct {
	*layout
	table  buffer.Buffer1[J]
	shares rangemapper.Shares
	blocks int
}

// newJobs makes the table of some jobs, which are in the order of their devices. Each device has
// its share of them, and they cover no more than its share of some room. The caller frees the table.
func newJobs[J any](l *layout, all []J, shares, room rangemapper.Shares) *jobs[J] {
	l.q.Helper()
	grain := 512 // elements in a block
	if l.t.Wide {
		grain = 1
	}
	blocks := radix.CeilDiv(radix.Longest(room), grain*max(radix.Longest(shares), 1))
	return &jobs[J]{l, buffer.From1(l.q, all).Named("jobs on particles"), shares, max(blocks, 1)}
}

func (j *jobs[J]) items() grid.Box { return grid.Size(j.shares.Len(), j.blocks) }

// on returns the mapper that gives the jobs of each device its share of a list.
func (j *jobs[J]) on(elements rangemapper.Shares) rangemapper.Mapper {
	return j.mapper(j.shares, elements)
}

// A jobReader is a kernel's field for its jobs.
type jobReader[J any] struct {
	Jobs   buffer.Read1[J]
	Blocks int
}

func (j *jobs[J]) read() jobReader[J] { return jobReader[J]{j.table.Read(j.on(j.shares)), j.blocks} }
