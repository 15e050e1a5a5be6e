package main

import (
	"fmt"

	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/examples/internal/conjugate"
	"github.com/celerity-go/celerity/mesh"
	"github.com/celerity-go/celerity/sparse"
)

// A system is A·x = b, whose answer is known.
type system struct {
	a         *sparse.Matrix[float64]
	answer, b conjugate.Vector
}

func newSystem(q *celerity.Queue, a *sparse.Matrix[float64], answer func(i int) float64) *system {
	values := mesh.Tabulate1(q, a.Rows.Len(), answer)
	defer values.Free()
	s := &system{a, mesh.FieldFrom(q, a.Rows, values).Named("answer"), mesh.NewField[float64](q, a.Rows).Named("b")}
	a.Multiply(q, s.b, s.answer)
	return s
}

// fromFile returns the system whose answer is all ones.
func fromFile(q *celerity.Queue, path string) (*system, error) {
	triplets, err := sparse.Load[float64](q, path)
	if err != nil {
		return nil, err
	}
	defer triplets.Entries.Free()
	if err := triplets.CheckSymmetric(q); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if triplets.Rows == 0 {
		return nil, fmt.Errorf("%s: the matrix has no rows", path)
	}
	a, err := sparse.FromTriplets(q, triplets)
	if err != nil {
		return nil, err
	}
	return newSystem(q, a, func(int) float64 { return 1 }), nil
}

var stencil = [5]struct{ y, x, weight int }{{-1, 0, -1}, {0, -1, -1}, {0, 0, 4}, {0, 1, -1}, {1, 0, -1}}

// poisson returns the five-point matrix of −∇² on a grid of n×n unknowns, with zeros around
// it. Its answer is 16·s(1−s)·t(1−t) on the unit square.
func poisson(q *celerity.Queue, n int) (*system, error) {
	entry := func(at int) (column int32, value float64) {
		row, p := at/len(stencil), stencil[at%len(stencil)]
		if y, x := row/n+p.y, row%n+p.x; y >= 0 && y < n && x >= 0 && x < n {
			return int32(y*n + x), float64(p.weight)
		}
		return int32(row), 0
	}
	starts := mesh.Tabulate1(q, n*n+1, func(row int) int { return len(stencil) * row })
	columns := mesh.Tabulate1(q, len(stencil)*n*n, func(at int) int32 { column, _ := entry(at); return column })
	values := mesh.Tabulate1(q, len(stencil)*n*n, func(at int) float64 { _, value := entry(at); return value })
	a, err := sparse.FromRows(q, n*n, starts, columns, values)
	starts.Free()
	columns.Free()
	values.Free()
	if err != nil {
		return nil, err
	}
	return newSystem(q, a, func(i int) float64 {
		s, t := float64(i/n+1)/float64(n+1), float64(i%n+1)/float64(n+1)
		return 16 * s * (1 - s) * t * (1 - t)
	}), nil
}
