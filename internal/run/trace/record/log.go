package record

import (
	"time"

	"github.com/celerity-go/celerity/internal/run/trace"
)

// blockEvents is how many events a log makes room for at a time. Making all the
// room at the start was rejected: the collector's scanning it slows a short run.
const blockEvents = 1 << 10

// A log keeps its first events in a quarter of its room. The rest is a ring.
type log struct {
	limit, kept int
	blocks      [][]trace.Event
	oldest      int // counted from the start of the ring
	dropped     int
	from, to    time.Duration // the dropped events ended between these
}

// next returns the place for another event.
func (l *log) next() *trace.Event {
	if l.kept < l.limit {
		if l.kept%blockEvents == 0 {
			l.blocks = append(l.blocks, make([]trace.Event, 0, blockEvents))
		}
		block := &l.blocks[len(l.blocks)-1]
		*block, l.kept = (*block)[:len(*block)+1], l.kept+1
		return &(*block)[len(*block)-1]
	}
	i := l.limit/4 + l.oldest
	l.oldest++
	if i+1 == l.limit {
		l.oldest = 0
	}
	e := &l.blocks[i/blockEvents][i%blockEvents]
	l.dropped++
	if l.dropped == 1 {
		l.from, l.to = e.Ended, e.Ended
	}
	l.from, l.to = min(l.from, e.Ended), max(l.to, e.Ended)
	return e
}
