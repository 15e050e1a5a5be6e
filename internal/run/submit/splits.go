package submit

import (
	"errors"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/machine"
	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/plan/decompose"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/internal/run/settings"
)

// maxSplits bounds the splits that a splitter remembers.
const maxSplits = 1 << 10

// A splitter gives tasks their splits. The tasks of a loop share theirs, which makes them
// cheap to compare.
type splitter struct {
	topology  *machine.Topology
	everyRank *split.Split // gives each rank one item
	plain     map[splitKey]*split.Split
	chosen    map[uint64]*split.Split // by hash
	chooser   *decompose.Chooser      // nil if the job has one device
	bytes     float64                 // of all buffers that are not freed
	wholes    wholes
}

type splitKey struct {
	rng     grid.Box
	request split.Request
}

func newSplitter(r *Rank) *splitter {
	sp := &splitter{topology: r.Topology, everyRank: split.EveryRank(r.Topology), plain: map[splitKey]*split.Split{}, chosen: map[uint64]*split.Split{}}
	if r.Topology.Devices() > 1 {
		sp.chooser = decompose.New(decompose.Config{
			Topology: r.Topology, OnGPUs: r.OnGPUs(), Grid: r.Settings.Grid, Restless: r.Settings.Test.Restless, Report: r.logGrid,
			Roomy: func() bool {
				return r.Capacity == 0 || sharesInAMove*sp.bytes <= float64(r.Capacity)*float64(r.Topology.Devices())
			},
		})
	}
	return sp
}

func (r *Rank) logGrid(shape grid.Box, parts [3]int, moved bool) {
	if r.Number == 0 {
		lengths := [3]int{shape.Len(0), shape.Len(1), shape.Len(2)}
		r.Log.Info("dividing buffers", "shape", settings.GridText(lengths[:shape.Dims()]), "grid", settings.GridText(parts[:shape.Dims()]), "moves", moved)
	}
}

// split returns the plain split that a request gives, whatever the task touches.
func (sp *splitter) split(rng grid.Box, request split.Request) (*split.Split, error) {
	key := splitKey{rng, request}
	if s := sp.plain[key]; s != nil {
		return s, nil
	}
	if rng.Dims() == 0 {
		return nil, errors.New("the range is the zero Box")
	}
	if err := storage.CheckSize(rng, 1); err != nil {
		return nil, err
	}
	s, err := split.New(sp.topology, rng, request)
	if err != nil {
		return nil, err
	}
	if len(sp.plain) == maxSplits {
		clear(sp.plain)
	}
	sp.plain[key] = &s
	return &s, nil
}

// assign replaces the plain split of a task by the one that the chooser has given it.
func (sp *splitter) assign(t *task.Task, s split.Split) {
	if s == *t.Split {
		return
	}
	known := sp.chosen[s.Hash]
	if known == nil || *known != s {
		if len(sp.chosen) == maxSplits {
			clear(sp.chosen)
		}
		known = new(s)
		sp.chosen[s.Hash] = known
	}
	t.Split = known
}

// choose gives a task that has passed its checks, and has its plain split, the split that
// suits its buffers. It reports false if that must wait until the window closes. It may make
// the stream forget its templates.
func (s *Stream) choose(t *task.Task, tt *taskType, request *split.Request) (decided bool) {
	c := s.splitter.chooser
	if c == nil {
		return true
	}
	if s.splitter.wholes.noteTask(t, s.Capacity) && s.tilter != nil {
		s.tilter.makeRoom()
	}
	full, _ := withCuts(t, tt, *request) // the task has passed its checks
	chosen, changed := c.Notice(decompose.Task{Task: t, Plain: t.Split, Request: full, Name: tt.nameHash})
	if changed {
		s.templates.forget()
	}
	if s.tilter != nil {
		s.tilter.noteKinds(c.Kinds())
	}
	if !c.Waiting() {
		s.splitter.assign(t, chosen)
	}
	return !c.Waiting()
}

// observe shows the chooser each task that is about to be sent. The task joins the window if
// choose could not decide. This too may make the stream forget its templates.
func (s *Stream) observe(t *task.Task, tt *taskType, request *split.Request) {
	if c := s.splitter.chooser; c != nil && !c.Passes() {
		s.observeClosely(t, tt, request)
	}
}

// describe returns a task that has passed its checks as the chooser wants it.
func (sp *splitter) describe(t *task.Task, tt *taskType, request *split.Request) decompose.Task {
	full, _ := withCuts(t, tt, *request)
	plain, _ := sp.split(t.Split.Range, full)
	return decompose.Task{Task: t, Plain: plain, Request: full, Name: tt.nameHash}
}

func (s *Stream) observeClosely(t *task.Task, tt *taskType, request *split.Request) {
	seen := s.splitter.describe(t, tt, request)
	if enough := s.splitter.chooser.Observe(seen); s.splitter.chooser.Waiting() {
		s.window.postpone(seen, enough)
	} else if enough {
		s.window.review()
	}
}
