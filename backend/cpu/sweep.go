package cpu

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/celerity-go/celerity/internal/base/panics"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/launch"
)

// usualCache is taken for a thread's share of the cache where the system does not tell.
const usualCache = 2 << 20

// A link's items at one stop run at one go, unless they would take longer than this.
const longestStop = 2 * time.Millisecond

// A sweep is the part of a job that runs tiles of a chain. A thread takes one tile at a time, and
// keeps it from slice to slice, since its data lies in that thread's cache.
type sweep struct {
	device.Sweep
	links   []work
	cursors []cursor     // for each thread
	taken   atomic.Int64 // tiles
}

// A cursor is how far a thread has come in its tile.
type cursor struct {
	tile             device.Tile
	front, end, link int
	item             int      // how many of the link's items at this stop have run
	_                [48]byte // keeps cursors in different cache lines
}

// planSweep is plan for a sweep. The job's items are the tiles.
func (j *job) planSweep(b *backend) (threads int) {
	s := &j.sweep
	s.Sweep = j.op.Sweep
	s.taken.Store(0)
	s.cursors = slices.Grow(s.cursors[:0], len(b.threads))[:len(b.threads)]
	clear(s.cursors)
	for len(s.links) < len(s.Links) {
		s.links = append(s.links, work{})
	}
	for i := range s.Links {
		s.links[i].prepare(b, &s.Links[i].Launch)
	}
	j.unfinished.Store(int64(len(s.Tiles)))
	return min(len(b.threads), len(s.Tiles))
}

// advanceSweep is advance for a sweep.
func (j *job) advanceSweep(t *thread) (ran, finished bool) {
	s := &j.sweep
	c := &s.cursors[t.index]
	if c.front >= c.end {
		next := int(s.taken.Add(1)) - 1
		if next >= len(s.Tiles) {
			return false, false
		}
		tile := s.Tiles[next]
		*c = cursor{tile: tile, front: tile[0].Lo, end: s.End(tile)}
	}
	s.run(t, c)
	if c.front < c.end || j.unfinished.Add(-1) > 0 {
		return true, false
	}
	for i := range s.Links {
		s.links[i].combine()
	}
	return true, true
}

// run moves a cursor on for a slice of time, or to the end of its tile.
func (s *sweep) run(t *thread, c *cursor) {
	returned := false
	defer func() {
		if returned {
			return
		}
		if value := recover(); value != nil {
			s.Fail(c.link, panics.Explain(value))
		} else {
			t.backend.fail(&device.Op{ID: s.Links[c.link].ID}, errGoexit)
		}
	}()
	start := now()
	for last := start; c.front < c.end && last-start < t.backend.sliceTime; {
		if c.link >= s.Sound() {
			c.front, c.link, c.item = c.front+s.Stride, 0, 0
		} else if items, some := s.Items(c.link, c.tile, c.front); some {
			last = s.runLink(t, c, items, last)
		} else {
			c.link++
		}
	}
	returned = true
}

// runLink runs the items that a cursor has come to, or a slice of them if they may take long.
// It is given the time, and returns it.
func (s *sweep) runLink(t *thread, c *cursor, items launch.Items, began time.Duration) (ended time.Duration) {
	w, space := &s.links[c.link], newSpace(items)
	from, to, ns := c.item, space.count, w.kernel.get()
	sliced := from > 0 || ns == 0 || ns*float64(space.count) > float64(longestStop)
	if sliced {
		to = space.cut(from, w.kernel.itemsIn(t.backend.sliceTime, w.kernel.leastItems(), space.count), space.count)
	}
	r, err := w.runner(t, t.index)
	for at := from; at < to && err == nil; {
		items, at = space.box(at, to)
		err = r.run(t, items)
	}
	if err != nil {
		s.Fail(c.link, err)
	}
	ended = now()
	s.Links[c.link].Took.Add(int64(ended - began))
	if sliced || ended-began > longestStop { // all threads share the estimate, so it is seldom written
		w.kernel.observe(to-from, ended-began)
	}
	if c.item = to; to == space.count {
		c.link, c.item = c.link+1, 0
	}
	return ended
}
