package scheduler

import (
	"iter"
	"slices"
	"time"

	"github.com/celerity-go/celerity/internal/plan/command"
	"github.com/celerity-go/celerity/taskgraph"
)

// Lookahead says how long commands are held back, so that an allocation can be
// made once at its final size instead of being resized as a buffer's use grows.
type Lookahead string

const (
	Auto     Lookahead = "auto"     // held from a command that allocates until growth has stopped
	None     Lookahead = "none"     // never held
	Infinite Lookahead = "infinite" // held until the program waits
)

const (
	// Growth has stopped when this many horizons pass without it.
	quietHorizons = 2
	// One buffer's growth has stopped when this many do, whatever the others'. Otherwise a loop
	// that makes a buffer in each step would be held for ever.
	settledHorizons = 16
	// No more commands than this are held, whatever the mode.
	maxHeld = 100_000
	// A held batch and its task take about this many bytes. That counts from fewHeld of them.
	heldBytes = 2 << 10
	fewHeld   = 1 << 10
	// Held commands go once the program has submitted nothing for this long. It
	// may be waiting for a host task, on this rank or on one that needs our data.
	patience         = 250 * time.Millisecond
	patienceHostTask = 20 * time.Millisecond
	// The program waits for a census, and that may wait for a rank which holds nothing, and needs our
	// data. After a move of cuts that is the rule, since buffers grow on only some of the ranks.
	patienceCensus = 2 * time.Millisecond
	// Growth counts as that of such a move until this many censuses have followed it.
	censusesAfterRecut = 3
)

// EarlyVotes is how many votes of Stopping may overtake tasks that are held. The
// steps between them show which buffers grow in every step.
const EarlyVotes = 3

type lookahead struct {
	mode      Lookahead
	held      []heldBatch
	commands  int
	hostTasks int
	growing   bool
	horizons  int         // how many have been added so far
	grew      int         // how many horizons had passed at the last growth
	grewAt    map[int]int // for each buffer that a held batch grows, the horizons passed at its last growth
	weighed   int         // how many were held when burden last looked
	votes     int         // how many have overtaken held batches since none was held
	// These say what has been added since the latest census.
	added, addedGrowth bool
	overtaken          bool // a census has overtaken the held batches
	recut              int  // how many more censuses are to follow the latest move of cuts
}

type heldBatch struct {
	command.Batch
	grown []int // the IDs of the buffers that the batch grows
	votes int   // lookahead.votes when the batch came
}

// passes reports whether a batch that grows some buffers need not even be added.
func (l *lookahead) passes(grown []int) bool {
	return len(l.held) == 0 && len(grown) == 0 && l.mode != Infinite
}

// add holds a batch. It returns how many of the held batches must go now, and
// whether that is although their allocations have not stopped growing.
func (l *lookahead) add(b command.Batch, grown []int) (due int, stillGrowing bool) {
	if len(l.held) == cap(l.held) {
		l.held = slices.Grow(l.held, len(l.held)+1) // append would copy a long list five times over
	}
	l.held = append(l.held, heldBatch{b, grown, l.votes})
	l.count(b, 1)
	l.added, l.addedGrowth = true, l.addedGrowth || len(grown) > 0
	for _, id := range grown {
		l.growing, l.grew, l.grewAt[id] = true, l.horizons, l.horizons
	}
	kind := b.Task.Kind
	if kind == taskgraph.Horizon {
		l.horizons++
		l.growing = l.growing && l.horizons-l.grew < quietHorizons
	}
	switch {
	case l.mode == None || b.Task.Last || l.mode == Auto && !l.growing:
		return len(l.held), false
	case kind == taskgraph.Fence || kind == taskgraph.Epoch || l.commands >= maxHeld:
		return len(l.held), l.growing
	case l.mode == Auto && kind == taskgraph.Horizon:
		return l.settled(), false
	}
	return 0, false
}

// settled returns how many batches come before the first whose buffers may grow further.
func (l *lookahead) settled() int {
	for i, b := range l.held {
		for _, id := range b.grown {
			if at, ok := l.grewAt[id]; ok && l.horizons-at < settledHorizons {
				return i
			}
		}
	}
	return len(l.held)
}

// burden returns, each time that the held batches have doubled, the buffers that are still growing
// and the memory that those batches take. A buffer that needs no more than that to reach its end
// had better have it, than keep them waiting.
func (l *lookahead) burden() (growing []int, bytes int) {
	if l.mode != Auto || len(l.held) < max(fewHeld, 2*l.weighed) {
		return nil, 0
	}
	l.weighed = len(l.held)
	for id, at := range l.grewAt {
		if l.horizons-at < quietHorizons {
			growing = append(growing, id)
		}
	}
	slices.Sort(growing)
	return growing, len(l.held) * heldBytes
}

// vote reports whether the held batches must go ahead of a vote. If so, it returns
// the buffers that have grown after each of the earlier ones.
func (l *lookahead) vote() (growing []int, due bool) {
	if len(l.held) == 0 || l.mode != Auto {
		return nil, false
	}
	if l.votes < EarlyVotes {
		l.votes++
		return nil, false
	}
	streaks := map[int]int{}
	for _, b := range l.held {
		for _, id := range b.grown {
			if b.votes == streaks[id]+1 {
				streaks[id]++
				if b.votes == EarlyVotes {
					growing = append(growing, id)
				}
			}
		}
	}
	return growing, true
}

// census returns how many batches go ahead of a census. Whole turns of a loop lie between two of
// those, so growth has stopped if there was none since the one before.
func (l *lookahead) census() (due int) {
	if l.mode == Auto && l.added && !l.addedGrowth {
		due = len(l.held)
	}
	l.added, l.addedGrowth, l.overtaken, l.recut = false, false, due < len(l.held), max(l.recut-1, 0)
	return due
}

func (l *lookahead) count(b command.Batch, sign int) {
	l.commands += sign * max(len(b.Commands), 1)
	if b.Task.Kind == taskgraph.Host {
		l.hostTasks += sign
	}
}

// drain yields the first n held batches, and forgets them.
func (l *lookahead) drain(n int) iter.Seq[command.Batch] {
	return func(yield func(command.Batch) bool) {
		for i, b := range l.held[:n] {
			l.count(b.Batch, -1)
			for _, id := range b.grown {
				delete(l.grewAt, id)
			}
			l.held[i] = heldBatch{}
			if !yield(b.Batch) {
				break
			}
		}
		l.held = slices.Delete(l.held, 0, n)
		if len(l.held) == 0 {
			l.growing, l.votes, l.weighed, l.overtaken = false, 0, 0, false
		}
	}
}

// patience returns how long to wait for the next task, or 0 for ever.
func (l *lookahead) patience() time.Duration {
	switch {
	case len(l.held) == 0:
		return 0
	case l.mode == Auto && (l.overtaken || l.recut > 0):
		return patienceCensus
	case l.hostTasks > 0:
		return patienceHostTask
	}
	return patience
}
