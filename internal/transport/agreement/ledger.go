// Package agreement lets the ranks confirm that they have submitted the same
// tasks, meet at barriers, decide together when to stop, and share what they have measured.
//
// It works beside the graphs, with tags of its own, because it has to work
// when the ranks' graphs do not fit together. The n-th agreement of one rank
// meets the n-th of every other, whatever each takes it to be, and carries a
// digest of the tasks since the one before.
package agreement

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/celerity-go/celerity/internal/base/callsite"
	"github.com/celerity-go/celerity/internal/base/digest"
)

// Window is the most steps that one agreement covers. It is no more than the
// number of tasks that a program may run ahead, so a program that is stuck behind a
// diverged task has already entered an agreement that covers it.
const Window = 128

// ErrDiverged is wrapped by the error that names the first step that differs.
var ErrDiverged = errors.New("the ranks diverge")

// A Step is what a program has done, as far as other ranks must do the same.
type Step struct {
	Hash uint64
	What int // a position in the names given to NewLedger
	Site callsite.Site
}

// A ballot is the message that ranks exchange.
type ballot struct {
	hash   uint64 // of all steps so far
	before uint64 // of the steps before these
	first  int64  // how many steps came before these
	count  int64
	vote   Vote
	steps  [Window]entry
}

type entry struct {
	tag  uint32 // the hash so far, with What in the lowest bits
	site int32  // from anchor, since ranks may be loaded at different addresses
}

const whatMask = 1<<4 - 1

func (e entry) what() int { return int(e.tag & whatMask) }

var anchor = int64(reflect.ValueOf(NewLedger).Pointer())

// A Vote is combined over all ranks.
type Vote struct {
	Stop     bool  // if any rank says so
	Interval int32 // the least
}

// An Agreement is one exchange among all ranks.
type Agreement struct {
	// Done is closed once every rank is known to have entered it with the same steps.
	// It is nil in a routine agreement, and in a census.
	Done chan struct{}
	// Reached is Done for the executor's goroutine.
	Reached bool
	// Cast, unless nil, gives the rank's vote at the moment that it enters.
	Cast func() Vote
	// Early is set on a vote that has overtaken some of the tasks before it.
	Early bool
	// Census, unless nil, is what the agreement is a part of.
	Census *Census
	// Tiled is set, before Cast or a census's Fill is called, if the steps before it gain from being seen many at a time.
	Tiled bool

	number int
	names  []string
	spent  atomic.Bool // a routine agreement may be used again
	ballot ballot
}

// Outcome returns the combined vote, once Done is closed.
func (a *Agreement) Outcome() Vote { return a.ballot.vote }

// A Ledger collects the steps of one rank's program.
type Ledger struct {
	names  []string
	open   ballot
	closed int
	// The routine agreements, from the oldest at the position given round to the newest.
	routine []*Agreement
	oldest  int
}

// NewLedger returns a ledger for steps with the given names, at most 16.
func NewLedger(names []string) *Ledger { return &Ledger{names: names} }

// Add notes a step, and reports whether an agreement is due.
func (l *Ledger) Add(s Step) (due bool) {
	b := &l.open
	b.hash = digest.Mix(b.hash, s.Hash+uint64(s.What))
	b.steps[b.count] = entry{uint32(b.hash)&^whatMask | uint32(s.What), int32(int64(s.Site) - anchor)}
	b.count++
	return b.count == Window
}

// Close returns the agreement on the steps so far.
func (l *Ledger) Close() *Agreement { return l.closeInto(&Agreement{Done: make(chan struct{})}) }

// CloseRoutinely is Close for an agreement that nobody waits for, and that the
// caller forgets once it has entered it. It recycles those that have been reached.
func (l *Ledger) CloseRoutinely() *Agreement {
	if len(l.routine) == 0 || !l.routine[l.oldest].spent.Swap(false) {
		l.routine = slices.Insert(l.routine, l.oldest, new(Agreement))
	}
	a := l.routine[l.oldest]
	l.oldest = (l.oldest + 1) % len(l.routine)
	return l.closeInto(a)
}

func (l *Ledger) closeInto(a *Agreement) *Agreement {
	b := &l.open
	a.Reached, a.number, a.names, a.ballot = false, l.closed, l.names, *b
	l.closed++
	b.before, b.first, b.count = b.hash, b.first+b.count, 0
	return a
}

// divergence describes the first step in which another rank's ballot differs.
// It returns nil if that step came before these: an earlier agreement names it.
func (a *Agreement) divergence(rank, peer int, theirs *ballot) error {
	mine := &a.ballot
	if mine.before != theirs.before {
		return nil
	}
	i := int64(0)
	for i < min(mine.count, theirs.count)-1 && mine.steps[i].tag == theirs.steps[i].tag {
		i++
	}
	describe := func(rank int, e entry) string {
		return fmt.Sprintf("rank %d has %s at %s", rank, a.names[e.what()%len(a.names)], callsite.Site(int64(e.site)+anchor))
	}
	lower, higher := describe(rank, mine.steps[i]), describe(peer, theirs.steps[i])
	if peer < rank {
		lower, higher = higher, lower
	}
	detail := ""
	if mine.steps[i].what() == theirs.steps[i].what() && mine.steps[i].site == theirs.steps[i].site {
		detail = ", with different buffers, ranges, mappers or values"
	}
	return fmt.Errorf("%w at task %d: %s, and %s%s; every rank must submit the same tasks", ErrDiverged, mine.first+i+1, lower, higher, detail)
}
