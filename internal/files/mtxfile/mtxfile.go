// Package mtxfile reads sparse matrices in the Matrix Market format.
package mtxfile

import (
	"io"
	"math"
	"slices"
	"strings"

	"github.com/celerity-go/celerity/internal/base/scratch"
	"github.com/celerity-go/celerity/internal/files/scanner"
)

// A header that names many rows costs memory, however short its file is. So there may be at most
// FreeRows, and RowsPerEntry more for each entry. The same holds for columns.
const (
	FreeRows     = 1 << 20
	RowsPerEntry = 4
)

// An Entry has indices that count from 0.
type Entry struct {
	Row, Column int32
	Value       float64
}

// A Matrix is the size of a matrix, and some runs of its entries.
type Matrix struct {
	Rows, Columns int
	Parts         [][]Entry
}

// A form is what the first line says.
type form struct {
	pattern bool
	mirror  float64 // the factor between an entry and its mirror image, or 0 if that is not implied
}

// Read checks all of a file, and keeps some of it. Part i has the file's entries from cuts[i] up to
// cuts[i+1], where cuts is the result of keep for their number. Those that symmetry implies are added.
func Read(in io.Reader, keep func(count int) (cuts []int)) (Matrix, error) {
	s := scanner.New(in)
	f := readBanner(s)
	m, count := readSize(s, f)
	cuts := keep(count)
	m.Parts = make([][]Entry, len(cuts)-1)
	var side int // of the diagonal, on which the entries of a symmetric matrix lie
	for i, part := 0, -1; i < count && s.OK(); i++ {
		if skipComments(s); s.AtEnd() {
			s.Failf("the file ends after %d of the %d entries that it announces: it is cut short", i, count)
		}
		e := Entry{index(s, "the row", m.Rows), index(s, "the column", m.Columns), 1}
		if !f.pattern {
			e.Value = s.Float("the value")
		}
		switch own := int(e.Row - e.Column); {
		case f.mirror < 0 && own == 0 && e.Value != 0:
			s.Failf("a skew-symmetric matrix has an entry on its diagonal")
		case f.mirror != 0 && (own < 0 && side > 0 || own > 0 && side < 0):
			s.Failf("the header says symmetric, but there are entries on both sides of the diagonal: if the file has them all, write general")
		case own != 0:
			side = own
		}
		endLine(s, "an entry")
		for part+1 < len(cuts) && i >= cuts[part+1] {
			part++
		}
		if part >= 0 && part < len(m.Parts) {
			m.Parts[part] = scratch.Append(m.Parts[part], e)
			if f.mirror != 0 && e.Row != e.Column {
				m.Parts[part] = scratch.Append(m.Parts[part], Entry{e.Column, e.Row, f.mirror * e.Value})
			}
		}
	}
	if skipComments(s); !s.AtEnd() {
		s.Failf("there is more after the %d entries that the file announces: %s", count, scanner.Quote(s.Word()))
	}
	return m, s.Err()
}

func readBanner(s *scanner.Scanner) (f form) {
	s.SkipBlankLines()
	if first := s.Word(); !strings.EqualFold(strings.TrimLeft(string(first), "%"), "MatrixMarket") {
		s.Failf("a Matrix Market file starts with %%%%MatrixMarket, and this one with %s", scanner.Quote(first))
	}
	choice := func(what string, choices ...string) string {
		word := s.Word()
		lower := strings.ToLower(string(word))
		if !slices.Contains(choices, lower) {
			s.Failf("the %s is %s, and must be %s", what, scanner.Quote(word), strings.Join(choices, " or "))
		}
		return lower
	}
	choice("object", "matrix")
	choice("format", "coordinate")
	f.pattern = choice("field", "real", "double", "integer", "pattern") == "pattern"
	f.mirror = map[string]float64{"symmetric": 1, "skew-symmetric": -1}[choice("symmetry", "general", "symmetric", "skew-symmetric")]
	endLine(s, "the symmetry")
	return f
}

func readSize(s *scanner.Scanner, f form) (m Matrix, count int) {
	skipComments(s)
	rows, columns, entries := s.Int("the number of rows"), s.Int("the number of columns"), s.Int("the number of entries")
	switch longer := max(rows, columns); {
	case min(rows, columns, entries) < 0:
		s.Failf("the size %d × %d with %d entries is negative", rows, columns, entries)
	case longer > math.MaxInt32 || entries > math.MaxInt>>20:
		s.Failf("the size %d × %d with %d entries is beyond the limits of %d rows or columns and %d entries", rows, columns, entries, math.MaxInt32, math.MaxInt>>20)
	case longer > FreeRows+RowsPerEntry*entries:
		s.Failf("the size %d × %d is beyond the limit for %d entries, which is %d rows or columns and %d more for each entry", rows, columns, entries, FreeRows, RowsPerEntry)
	case f.mirror != 0 && rows != columns:
		s.Failf("the header says symmetric, but the size is %d × %d", rows, columns)
	}
	if endLine(s, "the size"); !s.OK() {
		return Matrix{}, 0
	}
	return Matrix{Rows: int(rows), Columns: int(columns)}, int(entries)
}

func index(s *scanner.Scanner, what string, count int) int32 {
	i := s.Int(what)
	if i < 1 || i > int64(count) {
		s.Failf("%s is %d, and must be from 1 to %d", what, i, count)
	}
	return int32(i - 1)
}

func skipComments(s *scanner.Scanner) {
	for s.SkipBlankLines(); s.Peek() == '%'; s.SkipBlankLines() {
		s.SkipLine()
	}
}

// endLine allows a comment at the end.
func endLine(s *scanner.Scanner, held string) {
	if s.Peek() == '%' {
		s.SkipLine()
	} else {
		s.EndLine(held)
	}
}
