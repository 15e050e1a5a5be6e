package submit

import (
	"errors"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/machine"
	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/taskgraph"
)

// maxSplits bounds the splits that a splitter remembers.
const maxSplits = 1 << 10

// A splitter gives tasks their splits. The tasks of a loop share theirs, which makes them
// cheap to compare.
type splitter struct {
	topology  *machine.Topology
	everyRank *split.Split // gives each rank one item
	known     map[splitKey]*split.Split
	chooser   *split.Chooser // nil if the job's devices form no grid, so that tiles are no choice
	uses      []split.Use    // room for the chooser's input
}

type splitKey struct {
	rng     grid.Box
	request split.Request
}

func newSplitter(r *Rank) *splitter {
	return &splitter{
		topology: r.Topology, everyRank: split.EveryRank(r.Topology), known: map[splitKey]*split.Split{},
		chooser: split.NewChooser(r.Topology, r.OnGPUs(), r.Settings.Test.EagerTiles),
	}
}

// split returns the split that a request gives, whatever the task touches.
func (sp *splitter) split(rng grid.Box, request split.Request) (*split.Split, error) {
	key := splitKey{rng, request}
	if s := sp.known[key]; s != nil {
		return s, nil
	}
	if rng.Dims() == 0 {
		return nil, errors.New("the range is the zero Box")
	}
	if err := checkSize(rng, 1); err != nil {
		return nil, err
	}
	s, err := split.New(sp.topology, rng, request)
	if err != nil {
		return nil, err
	}
	if len(sp.known) == maxSplits {
		clear(sp.known)
	}
	sp.known[key] = &s
	return &s, nil
}

// choose cuts a task that has passed its checks into the tiles of its buffers, if they
// have any. It reports false if that is not known yet, which happens only to a kernel:
// the window then calls it again.
func (sp *splitter) choose(t *task.Task, request split.Request) (decided bool) {
	if sp.chooser == nil {
		return true
	}
	sp.uses = sp.uses[:0]
	for i := range t.Accesses {
		a := &t.Accesses[i]
		sp.uses = append(sp.uses, split.Use{Bounds: a.Buffer.Bounds, ElemSize: a.Buffer.ElemSize, Mapper: a.Mapper, Writes: a.Mode.Writes()})
	}
	if t.Kind == taskgraph.Library { // what it calls may need whole rows
		request.Axes = max(request.Axes, 1)
	}
	request.Grid, decided = sp.chooser.Choose(t.Split.Range, request, sp.uses)
	if request.Grid != (split.Grid{}) {
		t.Split, _ = sp.split(t.Split.Range, request) // a grid makes no request invalid
	}
	return decided
}
