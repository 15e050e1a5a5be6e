package command

import (
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/mapping"
	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/plan/task"
)

// maxForms is more than the templates that a stream keeps.
const maxForms = 1 << 14

// A form is what follows from a task's split and mappers alone, so the tasks of a template share it.
type form struct {
	chunks []Chunk
	// Elsewhere holds, for each access that writes, what only other ranks do. It is nil if that is nothing.
	elsewhere []grid.Region
	// Plain is the batch of a task that needs nothing but its chunks run, or nil if there is no template.
	plain []Command
}

// formOf returns the form of a task, or the reason why its chunks cannot run.
func (g *Generator) formOf(t *task.Task) (form, error) {
	f, known := g.forms[t.Template()]
	if known {
		return f, nil
	}
	f.chunks = g.chunks(t)
	if err := g.checkWrites(t, f.chunks); err != nil {
		return f, err
	}
	for i := range t.Accesses {
		a := &t.Accesses[i]
		if !a.Mode.Writes() || g.topology.Ranks() == 1 {
			continue
		}
		if r := a.Region.Subtract(writtenHere(t, f.chunks, a)); !r.Empty() {
			if f.elsewhere == nil {
				f.elsewhere = make([]grid.Region, len(t.Accesses))
			}
			f.elsewhere[i] = r
		}
	}
	// A task without a template counts too. Where many come, most forms are never needed again.
	if g.bulk += 1 + t.Bulk(); g.forms == nil || g.bulk >= maxForms {
		g.forms, g.bulk = map[*task.Template]form{}, 0
	}
	if t.Template() != nil {
		f.plain = []Command{{Op: &Execute{Chunks: f.chunks, Recurs: true}}}
		g.forms[t.Template()] = f
	}
	return f, nil
}

func (g *Generator) chunks(t *task.Task) []Chunk {
	chunks := g.spareChunks[:0]
	for c := range t.Split.ChunksOf(g.rank) {
		regions := g.regionLists.Cut(len(t.Accesses))
		for i := range regions {
			if a := &t.Accesses[i]; c.Box == t.Split.Range { // the only chunk
				regions[i] = a.Region
			} else {
				regions[i] = g.mappers.wrap(t.Distribution(i)).Of(c.Box, a.Buffer.Bounds)
			}
		}
		chunks = append(chunks, Chunk{c.Box, g.device(t.Split, c.Worker), regions})
	}
	if t.Collective && len(chunks) == 0 {
		chunks = append(chunks, Chunk{t.Split.Share(g.rank), OnHost, make([]grid.Region, len(t.Accesses))})
	}
	g.spareChunks = chunks
	return g.chunkLists.Clone(chunks)
}

// writtenHere returns what the rank's chunks write of the buffer of an access.
func writtenHere(t *task.Task, chunks []Chunk, of *task.Access) grid.Region {
	var r grid.Region
	for i := range t.Accesses {
		if a := &t.Accesses[i]; a.Buffer == of.Buffer && a.Mode.Writes() {
			for _, c := range chunks {
				r = r.Union(c.Regions[i])
			}
		}
	}
	return r
}

// checkWrites refuses a task in which one of this rank's chunks writes what
// any other chunk writes too. Between them, the ranks check every pair. A submit
// has tried some cuts already, but a user's own mapper may overlap at just these.
func (g *Generator) checkWrites(t *task.Task, chunks []Chunk) error {
	if _, exchanges := t.Transfers(); exchanges || len(chunks) == 1 && chunks[0].Box == t.Split.Range { // a route has been checked
		return nil
	}
	for i := range t.Accesses {
		for j := range t.Accesses {
			a, other := &t.Accesses[i], &t.Accesses[j]
			if a.Buffer != other.Buffer || !a.Mode.Writes() || !other.Mode.Writes() || disjointByDesign(t, a, other) {
				continue
			}
			for _, mine := range chunks {
				if theirs, common := g.buffers[a.Buffer.ID].overlapping(g.mappers.wrap(t.Distribution(j)), mine.Box, mine.Regions[i]); !common.Empty() {
					return t.Overlap(i, mine.Box, theirs, common)
				}
			}
		}
	}
	return nil
}

func disjointByDesign(t *task.Task, a, b *task.Access) bool {
	m, builtIn := a.Mapper.(mapping.Affine)
	return builtIn && mapping.Equal(a.Mapper, b.Mapper) && m.Separates(t.Split.Range.Dims(), a.Buffer.Bounds.Dims())
}

// overlapping finds a chunk other than mine whose region meets r.
func (b *buffer) overlapping(d split.Distribution, mine grid.Box, r grid.Region) (theirs grid.Box, common grid.Region) {
	for _, rank := range d.Ranks(r, b.Bounds) {
		for c := range d.Split.ChunksOf(rank) {
			if common := r.Intersect(d.Of(c.Box, b.Bounds)); c.Box != mine && !common.Empty() {
				return c.Box, common
			}
		}
	}
	return theirs, common
}
