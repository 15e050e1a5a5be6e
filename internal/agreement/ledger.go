// Package agreement lets the ranks confirm that they have submitted the same
// tasks, meet at barriers, and decide together when to stop.
//
// It works beside the graphs, with tags of its own, because it has to work
// when the ranks' graphs do not fit together. The n-th agreement of one rank
// meets the n-th of every other, whatever each takes it to be, and carries a
// digest of the tasks since the one before.
package agreement

import (
	"fmt"
	"reflect"

	"github.com/celerity-go/celerity/internal/digest"
	"github.com/celerity-go/celerity/internal/storage"
)

// Window is the most steps that one agreement covers. It is below the number
// of tasks that a program may run ahead, so a program that is stuck behind a
// diverged task has already entered an agreement that covers it.
const Window = 32

// A Step is what a program has done, as far as other ranks must do the same.
type Step struct {
	Hash uint64
	What string // one of the names given to NewLedger
	Site storage.Site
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
	hash uint32
	what uint32
	site int64 // from anchor, since ranks may be loaded at different addresses
}

var anchor = int64(reflect.ValueOf(NewLedger).Pointer())

// A Vote is combined over all ranks.
type Vote struct {
	Stop     bool  // if any rank says so
	Interval int32 // the least
}

// An Agreement is one exchange among all ranks.
type Agreement struct {
	// Done is closed once every rank is known to have entered it with the same steps.
	Done chan struct{}
	// Reached is Done for the executor's goroutine.
	Reached bool

	number int
	names  []string
	ballot ballot
}

// Outcome returns the combined vote, once Done is closed.
func (a *Agreement) Outcome() Vote { return a.ballot.vote }

// A Ledger collects the steps of one rank's program.
type Ledger struct {
	names  []string
	open   ballot
	closed int
}

// NewLedger returns a ledger for steps with the given names.
func NewLedger(names []string) *Ledger { return &Ledger{names: names} }

// Add notes a step, and reports whether an agreement is due.
func (l *Ledger) Add(s Step) (due bool) {
	what := 0
	for l.names[what] != s.What {
		what++
	}
	b := &l.open
	b.hash = digest.Mix(digest.Mix(b.hash, s.Hash), uint64(what))
	b.steps[b.count] = entry{uint32(b.hash), uint32(what), int64(s.Site) - anchor}
	b.count++
	return b.count == Window
}

// Close returns the agreement on the steps so far.
func (l *Ledger) Close(v Vote) *Agreement {
	a := &Agreement{Done: make(chan struct{}), number: l.closed, names: l.names, ballot: l.open}
	a.ballot.vote = v
	l.closed++
	l.open = ballot{hash: l.open.hash, before: l.open.hash, first: l.open.first + l.open.count}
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
	for i < min(mine.count, theirs.count)-1 && mine.steps[i].hash == theirs.steps[i].hash {
		i++
	}
	describe := func(rank int, e entry) string {
		return fmt.Sprintf("rank %d has %s at %s", rank, a.names[int(e.what)%len(a.names)], storage.Site(e.site+anchor))
	}
	lower, higher := describe(rank, mine.steps[i]), describe(peer, theirs.steps[i])
	if peer < rank {
		lower, higher = higher, lower
	}
	detail := ""
	if mine.steps[i].what == theirs.steps[i].what && mine.steps[i].site == theirs.steps[i].site {
		detail = ", with different buffers, ranges, mappers or values"
	}
	return fmt.Errorf("the ranks diverge at task %d: %s, and %s%s; every rank must submit the same tasks", mine.first+i+1, lower, higher, detail)
}
