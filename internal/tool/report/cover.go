package report

import (
	"cmp"
	"slices"
	"sort"
	"time"
)

// A span is a stretch of time.
type span struct{ from, to time.Duration }

func (s span) length() time.Duration { return max(s.to-s.from, 0) }

func (s span) within(o span) span { return span{max(s.from, o.from), min(s.to, o.to)} }

// A cover is the union of some spans.
type cover struct {
	spans  []span          // in order, and apart
	before []time.Duration // for each, the length of those before it
}

// union takes over its argument.
func union(spans []span) cover {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	c := cover{spans: spans[:0]}
	for _, s := range spans {
		switch last := len(c.spans) - 1; {
		case s.length() == 0:
		case last < 0:
			c.spans, c.before = append(c.spans, s), append(c.before, 0)
		case s.from <= c.spans[last].to:
			c.spans[last].to = max(c.spans[last].to, s.to)
		default:
			c.spans, c.before = append(c.spans, s), append(c.before, c.before[last]+c.spans[last].length())
		}
	}
	return c
}

func (c cover) until(t time.Duration) time.Duration {
	i := sort.Search(len(c.spans), func(i int) bool { return c.spans[i].from >= t }) - 1
	if i < 0 {
		return 0
	}
	return c.before[i] + min(t, c.spans[i].to) - c.spans[i].from
}

// in returns how much of some spans is covered.
func (c cover) in(spans ...span) (covered time.Duration) {
	for _, s := range spans {
		if s.length() > 0 {
			covered += c.until(s.to) - c.until(s.from)
		}
	}
	return covered
}
