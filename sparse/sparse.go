// Package sparse provides sparse matrices that are spread over the devices, and their product.
//
// A matrix is made from compressed rows or from triplets, which [Load] reads from a Matrix Market
// file. Its graph is partitioned, so any numbering will do. Its vectors are fields of package mesh.
// Each row is summed in one order, so a product has the same bits on any split and backend.
//
// Every rank makes the same calls, and gets the same result or error.
package sparse

//go:generate go tool celerity gen

import (
	"fmt"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/mesh"
)

// A Matrix is a sparse matrix on the devices.
type Matrix[T mesh.Float] struct {
	// Rows and Columns are the sets of y and of x in y = A·x. Those of a square matrix are the same.
	Rows, Columns *mesh.Set

	entries *mesh.Weighted[T]
}

// FromRows makes a matrix from compressed rows, and waits: row i has the entries from index
// starts[i] up to starts[i+1], and indices has their columns. The buffers may be freed afterwards.
func FromRows[T mesh.Float, S, I mesh.Index](q *celerity.Queue, columns int, starts buffer.Buffer1[S], indices buffer.Buffer1[I], values buffer.Buffer1[T]) (*Matrix[T], error) {
	q.Helper()
	rows := max(starts.Bounds().Len(0)-1, 0)
	if err := checkSize(rows, columns); err != nil {
		return nil, err
	}
	a := &Matrix[T]{Rows: mesh.NewSet(q, "rows", rows)}
	if a.Columns = a.Rows; rows != columns {
		a.Columns = mesh.NewSet(q, "columns", columns)
	}
	a.entries = mesh.NewWeighted(a.Rows, a.Columns, starts, indices, values)
	if err := mesh.Partition(q, mesh.ByGraph(), a.entries); err != nil {
		return nil, fmt.Errorf("making a sparse matrix: %w", err)
	}
	return a, nil
}

// FromTriplets makes a matrix from its entries, and waits. Their buffer may be freed afterwards.
func FromTriplets[T mesh.Float](q *celerity.Queue, t Triplets[T]) (*Matrix[T], error) {
	q.Helper()
	starts, indices, values, err := t.compress(q, "sparse.FromTriplets")
	if err != nil {
		return nil, err
	}
	for _, b := range []buffer.Any{starts, indices, values} {
		storage.Of(b).Library.ReadOnce = true
	}
	return FromRows(q, t.Columns, starts, indices, values)
}

// Multiply sets y = A·x. They must be different fields.
func (a *Matrix[T]) Multiply(q *celerity.Queue, y, x mesh.Field[T]) {
	q.Helper()
	mesh.For(q, a.Rows, multiply[T]{X: a.Times(x), Y: y.Write()})
}

// Times lets a kernel of your own, over Rows, use its element's row of A·x. That saves a pass over memory.
func (a *Matrix[T]) Times(x mesh.Field[T]) mesh.Product[T] { return a.entries.Times(x) }

// Free releases the matrix and its sets.
func (a *Matrix[T]) Free() {
	if a.Rows.Free(); a.Columns != a.Rows {
		a.Columns.Free()
	}
}

//celerity:kernel
type multiply[T mesh.Float] struct {
	X mesh.Product[T]
	Y mesh.Write[T]
}

func (k *multiply[T]) Run(row mesh.Element) { k.Y.Set(row, k.X.At(row)) }
