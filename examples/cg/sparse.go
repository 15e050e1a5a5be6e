package main

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/rangemapper"
)

// csr is a square sparse matrix in compressed rows: row i has the entries from
// starts[i] up to starts[i+1].
type csr struct {
	starts  []int
	entries []entry
}

type entry struct {
	Column int
	Value  float64
}

// A matrix is a csr in buffers, with the mappers that say what its rows touch.
type matrix struct {
	starts  buffer.Buffer1[int]
	entries buffer.Buffer1[entry]
	ofRows  rangemapper.Mapper // from rows to their entries
	band    rangemapper.Mapper // from rows to the columns of those entries
}

func newMatrix(q *celerity.Queue, m csr) matrix {
	bandwidth := 0
	for i := range len(m.starts) - 1 {
		for _, e := range m.entries[m.starts[i]:m.starts[i+1]] {
			bandwidth = max(bandwidth, e.Column-i, i-e.Column)
		}
	}
	return matrix{
		starts:  buffer.From1(q, m.starts).Named("row starts"),
		entries: buffer.From1(q, m.entries).Named("entries"),
		ofRows:  entriesOfRows{rangemapper.NewTable(m.starts)},
		band:    rangemapper.Neighborhood(bandwidth),
	}
}

// entriesOfRows is a mapper of our own. It cannot hold a slice, which might
// change after a submit, so the row starts are in a Table.
type entriesOfRows struct{ starts rangemapper.Table }

func (m entriesOfRows) Map(rows, _ grid.Box) grid.Region {
	return grid.Union(grid.Span(m.starts.At(rows.Lo(0)), m.starts.At(rows.Hi(0))))
}

// apply sets y = m·x and dot = x·y.
func (m matrix) apply(q *celerity.Queue, y, x vector, dot scalar) {
	celerity.For1(q, y.Bounds(), multiply{
		Starts:  m.starts.Read(rangemapper.Axes(rangemapper.Along(0).Halo(0, 1))),
		Entries: m.entries.Read(m.ofRows),
		X:       x.Read(m.band),
		Y:       y.Write(rangemapper.OneToOne()),
		Dot:     dot.Reduce(),
	})
}

//celerity:kernel
type multiply struct {
	Starts  buffer.Read1[int]
	Entries buffer.Read1[entry]
	X       buffer.Read1[float64]
	Y       buffer.Write1[float64]
	Dot     buffer.Sum[float64]
}

func (k *multiply) Run(i int) {
	sum := 0.0
	for at := k.Starts.At(i); at < k.Starts.At(i+1); at++ {
		e := k.Entries.At(at)
		sum += e.Value * k.X.At(e.Column)
	}
	k.Y.Set(i, sum)
	k.Dot.Add(k.X.At(i) * sum)
}
