package scheduler

import (
	"iter"
	"time"

	"github.com/celerity-go/celerity/internal/command"
	"github.com/celerity-go/celerity/taskgraph"
)

// Lookahead says how long commands are held back, so that an allocation can be
// made once at its final size instead of being resized as a buffer's use grows.
type Lookahead string

const (
	Auto     Lookahead = "auto"     // from a command that allocates until growth has stopped
	None     Lookahead = "none"     // not at all
	Infinite Lookahead = "infinite" // until the program waits
)

const (
	// Growth has stopped when this many horizons pass without it.
	quietHorizons = 2
	// No more commands than this are held, whatever the mode.
	maxHeld = 100_000
	// Held commands go once the program has submitted nothing for this long. It
	// may be waiting for a host task, on this rank or on one that needs our data.
	patience         = 250 * time.Millisecond
	patienceHostTask = 20 * time.Millisecond
)

type lookahead struct {
	mode     Lookahead
	held     []command.Batch
	commands int
	hostTask bool // one is held
	growing  bool
	horizons int // since the last growth
}

// add holds a batch. It reports whether all that is held must go now, and
// whether that is although the allocations have not stopped growing.
func (l *lookahead) add(b command.Batch, grows bool) (due, stillGrowing bool) {
	l.held = append(l.held, b)
	l.commands += max(len(b.Commands), 1)
	kind := b.Task.Kind
	l.hostTask = l.hostTask || kind == taskgraph.Host
	if grows {
		l.growing, l.horizons = true, 0
	} else if kind == taskgraph.Horizon {
		l.horizons++
		l.growing = l.growing && l.horizons < quietHorizons
	}
	switch {
	case l.mode == None || b.Task.Last:
		return true, false
	case kind == taskgraph.Fence || kind == taskgraph.Epoch || l.commands >= maxHeld:
		return true, l.growing
	}
	return l.mode == Auto && !l.growing, false
}

// drain yields the held batches, and forgets them.
func (l *lookahead) drain() iter.Seq[command.Batch] {
	return func(yield func(command.Batch) bool) {
		held := l.held
		l.held, l.commands, l.hostTask, l.growing = held[:0], 0, false, false
		for i, b := range held {
			if held[i] = (command.Batch{}); !yield(b) {
				return
			}
		}
	}
}

// patience returns how long to wait for the next task, or 0 for ever.
func (l *lookahead) patience() time.Duration {
	switch {
	case len(l.held) == 0:
		return 0
	case l.hostTask:
		return patienceHostTask
	}
	return patience
}
