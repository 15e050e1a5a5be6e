package sparse

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/base/scratch"
	"github.com/celerity-go/celerity/internal/files/mtxfile"
	"github.com/celerity-go/celerity/internal/irregular/team"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/mesh"
)

// An Entry is a value of a matrix, with its indices from 0.
type Entry[T mesh.Float] struct {
	Row, Column int32
	Value       T
}

// Triplets are the entries of a matrix in any order. Those with the same indices are added, in that order.
type Triplets[T mesh.Float] struct {
	Rows, Columns int
	Entries       buffer.Buffer1[Entry[T]]
}

// Load reads a Matrix Market file in the coordinate format, and waits. Its field may be real,
// integer or pattern, whose values are 1. A symmetric or skew-symmetric matrix gets both halves.
//
// Each rank scans the file, and keeps only its own part. After an error the run can go on. If the file
// is missing, the error matches [io/fs.ErrNotExist].
func Load[T mesh.Float](q *celerity.Queue, path string) (t Triplets[T], err error) {
	q.Helper()
	err = team.Run(q, "sparse.Load", func(m *team.Member) error {
		f, own, err := team.Scan(m, path, mtxfile.Read)
		if err != nil {
			return err
		}
		entries := scratch.Convert(f.Parts[own], func(e mtxfile.Entry) Entry[T] {
			if math.IsInf(float64(T(e.Value)), 0) {
				err = cmp.Or(err, fmt.Errorf("the value %g in row %d and column %d is too large for %T", e.Value, e.Row+1, e.Column+1, T(0)))
			}
			return Entry[T]{e.Row, e.Column, T(e.Value)}
		})
		if err := team.Agree(m, err, 0); err != nil {
			return err
		}
		joined := team.Join(m, path, entries)
		team.Do(m, func() { t = Triplets[T]{f.Rows, f.Columns, joined} })
		return nil
	})
	if err != nil {
		return Triplets[T]{}, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}

// Compress returns the compressed rows, sorted by column, and waits. With mesh.NewWeighted they
// make a matrix on sets of your own, such as the nodes of a mesh.
func (t Triplets[T]) Compress(q *celerity.Queue) (starts buffer.Buffer1[int], indices buffer.Buffer1[int32], values buffer.Buffer1[T], err error) {
	q.Helper()
	return t.compress(q, "Triplets.Compress")
}

func (t Triplets[T]) compress(q *celerity.Queue, call string) (starts buffer.Buffer1[int], indices buffer.Buffer1[int32], values buffer.Buffer1[T], err error) {
	q.Helper()
	err = t.onTeam(q, call, func(m *team.Member) error {
		rows := t.sortIntoRows(m, false)
		first, ownStarts := team.CutsOf(m, len(rows.Items))[m.Number], rows.Starts
		if m.Number+1 < m.Count { // the next member has the end of its last row
			ownStarts = ownStarts[:rows.Len()]
		}
		s := team.Join(m, "starts of rows", scratch.Convert(ownStarts, func(start int) int { return first + start }))
		i := team.Join(m, "columns of entries", team.Map(rows.Items, func(e cell[T]) int32 { return e.column }))
		v := team.Join(m, "values of entries", scratch.Convert(rows.Items, func(e cell[T]) T { return e.value }))
		team.Do(m, func() { starts, indices, values = s, i, v })
		return nil
	})
	return starts, indices, values, err
}

// CheckSymmetric returns an error unless the matrix is square, and equal to its transpose but for
// rounding. The error names the first entry that is not.
func (t Triplets[T]) CheckSymmetric(q *celerity.Queue) error {
	q.Helper()
	if t.Rows != t.Columns {
		return fmt.Errorf("the matrix is not square: it has %d rows and %d columns", t.Rows, t.Columns)
	}
	return t.onTeam(q, "Triplets.CheckSymmetric", func(m *team.Member) error {
		rows, columns, first := t.sortIntoRows(m, false), t.sortIntoRows(m, true), team.Even(m, t.Rows)[m.Number]
		defer rows.Drop()
		defer columns.Drop()
		var err error
		for i := 0; i < rows.Len() && err == nil; i++ {
			err = compareLines(first+i, rows.Row(i), columns.Row(i))
		}
		return team.Agree(m, err, 0)
	})
}

// compareLines compares a row with the column of the same number.
func compareLines[T mesh.Float](number int, row, column []cell[T]) error {
	const roundings = 64
	tolerance, largest := T(roundings*0x1p-53), T(0)
	if unsafe.Sizeof(largest) == 4 {
		tolerance = roundings * 0x1p-24
	}
	for _, e := range row {
		largest = max(largest, e.value, -e.value)
	}
	next := func(line []cell[T]) int32 {
		if len(line) == 0 {
			return math.MaxInt32
		}
		return line[0].column
	}
	for len(row)+len(column) > 0 {
		var a, b T
		at := min(next(row), next(column))
		if next(row) == at {
			a, row = row[0].value, row[1:]
		}
		if next(column) == at {
			b, column = column[0].value, column[1:]
		}
		if a != b && !(max(a-b, b-a) <= tolerance*largest) {
			return fmt.Errorf("the matrix is not symmetric: counting from 1, the entry (%d, %d) is %v and (%[2]d, %[1]d) is %[4]v", number+1, at+1, a, b)
		}
	}
	return nil
}

func checkSize(rows, columns int) error {
	if min(rows, columns) < 0 || max(rows, columns) > math.MaxInt32 {
		return fmt.Errorf("a matrix cannot have %d rows and %d columns: each may be from 0 to %d", rows, columns, math.MaxInt32)
	}
	return nil
}

// onTeam checks the entries, and then runs a team for the user's call.
func (t Triplets[T]) onTeam(q *celerity.Queue, call string, work func(*team.Member) error) error {
	q.Helper()
	if err := cmp.Or(checkSize(t.Rows, t.Columns), team.Readable(t.Entries)); err != nil {
		return err
	}
	return team.Run(q, call, func(m *team.Member) (err error) {
		lo, hi := team.Even(m, t.Entries.Bounds().Len(0)).Of(m)
		team.Visit(m, t.Entries, lo, hi, func(own []Entry[T]) {
			if i := slices.IndexFunc(own, func(e Entry[T]) bool { return uint(e.Row) >= uint(t.Rows) || uint(e.Column) >= uint(t.Columns) }); i >= 0 {
				err = fmt.Errorf("entry %d of %s is in row %d and column %d, and the matrix has %d rows and %d columns, which count from 0",
					lo+i, storage.Of(t.Entries), own[i].Row, own[i].Column, t.Rows, t.Columns)
			}
		})
		if err := team.Agree(m, err, 0); err != nil {
			return err
		}
		return work(m)
	})
}

// A cell is an entry within its row.
type cell[T mesh.Float] struct {
	column int32
	value  T
}

// sortIntoRows returns the member's even part of the rows, each with one entry for a column. The
// matrix must be square if it is to be transposed.
func (t Triplets[T]) sortIntoRows(m *team.Member, transposed bool) team.Rows[cell[T]] {
	lo, hi := team.Even(m, t.Entries.Bounds().Len(0)).Of(m)
	rows := team.Deal(m, team.Even(m, t.Rows), func(add func(int32, cell[T])) {
		team.Visit(m, t.Entries, lo, hi, func(own []Entry[T]) {
			for _, e := range own {
				if transposed {
					e.Row, e.Column = e.Column, e.Row
				}
				add(e.Row, cell[T]{e.Column, e.Value})
			}
		})
	})
	rows.Join(func(c cell[T]) int32 { return c.column }, func(a, b cell[T]) cell[T] { return cell[T]{a.column, a.value + b.value} })
	return rows
}
