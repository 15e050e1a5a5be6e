package celerity

import (
	"errors"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/internal/run/job"
	"github.com/celerity-go/celerity/taskgraph"
)

// maxSplits bounds the splits that a queue remembers.
const maxSplits = 1 << 10

type splitKey struct {
	rng     grid.Box
	request split.Request
}

// A splitCache lets the tasks of a loop share their splits.
type splitCache struct {
	known map[splitKey]*split.Split
	// version changes whenever a task might no longer get the split that it got before.
	version int

	chooser *split.Chooser // nil if the job has no grid of devices
	uses    []split.Use
	started bool
}

// split returns the split that a request gives, whatever the task touches.
func (q *Queue) split(rng grid.Box, request split.Request) (*split.Split, error) {
	c := &q.splits
	if s := c.known[splitKey{rng, request}]; s != nil {
		return s, nil
	}
	if rng.Dims() == 0 {
		return nil, errors.New("the range is the zero Box")
	}
	if err := job.CheckSize(rng, 1); err != nil {
		return nil, err
	}
	s, err := split.New(q.rank.Topology, rng, request)
	if err != nil {
		return nil, err
	}
	if c.known == nil || len(c.known) == maxSplits {
		c.known = map[splitKey]*split.Split{}
	}
	c.known[splitKey{rng, request}] = &s
	return &s, nil
}

// chooseAxes gives a task that has passed its checks the tiles of its buffers, if
// they have any. While that is open, the rank holds the kernels back.
func (q *Queue) chooseAxes(t *task.Task, request split.Request) {
	c := &q.splits
	if !c.started {
		c.started, c.chooser = true, split.NewChooser(q.rank.Topology, q.Backend() == "cuda" || q.Backend() == "hip", q.rank.Settings().EagerTiles)
	}
	if c.chooser == nil {
		return
	}
	c.uses = c.uses[:0]
	for i := range t.Accesses {
		a := &t.Accesses[i]
		c.uses = append(c.uses, split.Use{Bounds: a.Buffer.Bounds, ElemSize: a.Buffer.ElemSize, Mapper: a.Mapper, Writes: a.Mode.Writes()})
	}
	rng, wasOpen := t.Split.Range, c.chooser.Open()
	if t.Kind == taskgraph.Library { // what it calls may need whole rows
		request.Axes = max(request.Axes, 1)
	}
	var later *split.Split
	if request.Grid, later = c.chooser.Choose(t.Split, request, c.uses); later != nil {
		t.Split = later
	} else if request.Grid != (split.Grid{}) {
		t.Split, _ = q.split(rng, request) // a grid makes no request invalid
	}
	if wasOpen || c.chooser.Open() {
		c.version++
	}
	if !wasOpen && c.chooser.Open() {
		q.rank.Hold(c.settle)
	}
}

// settle completes the splits that wait for the choice of their axes.
func (c *splitCache) settle() {
	if c.chooser != nil && c.chooser.Open() {
		c.chooser.Settle()
		c.version++
	}
}
