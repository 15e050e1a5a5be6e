package mesh

import (
	"fmt"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/irregular/team"
)

// Tabulate1 makes a buffer of n values from a function of ordinary Go. Each rank calls that for its
// own part, on a goroutine for each device, and Tabulate1 waits.
//
// Unlike a kernel, the function is also called in a dry or simulated run. So [Partition] can work there.
func Tabulate1[T any](q *celerity.Queue, n int, value func(i int) T) (b buffer.Buffer1[T]) {
	q.Helper()
	b = buffer.New1[T](q, n)
	tabulate(q, b, func(i int, row []T) { row[0] = value(i) })
	return b
}

// Tabulate2 is [Tabulate1] for a buffer with two axes, such as the table of a map. The function
// fills in row i, and must not keep the slice.
func Tabulate2[T any](q *celerity.Queue, rows, columns int, fill func(i int, row []T)) (b buffer.Buffer2[T]) {
	q.Helper()
	b = buffer.New2[T](q, rows, columns)
	tabulate(q, b, fill)
	return b
}

func tabulate[T any](q *celerity.Queue, b buffer.Of[T], fill func(i int, row []T)) {
	q.Helper()
	rows, width := b.Bounds().Len(0), b.Bounds().Len(1)
	err := team.Run(q, "mesh.Tabulate", func(m *team.Member) error {
		lo, hi := team.Even(m, rows).Of(m)
		values := make([]T, (hi-lo)*width)
		for i := range hi - lo {
			fill(lo+i, values[i*width:(i+1)*width:(i+1)*width])
		}
		team.Write(m, b, team.Even(m, rows), values)
		return nil
	})
	if err != nil && q.Context().Err() == nil {
		q.Fail(fmt.Errorf("filling a buffer: %w", err))
	}
}
