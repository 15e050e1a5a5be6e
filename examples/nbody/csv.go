package main

import (
	"encoding/csv"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
)

// maxRows is about as many as the largest file holds, with all their digits.
const maxRows = 1 << 24

// A table is the contents of a file of bodies.
type table struct {
	bodies  []body
	warning string
}

// writeCSV prints the shortest digits that read back exactly as floats of the given bits.
func writeCSV(w io.Writer, bodies []body, bits int) error {
	out := csv.NewWriter(w)
	record := columnNames
	_ = out.Write(record[:]) // Error reports every failed write
	for _, b := range bodies {
		for i, v := range [...]float64{b.mass, b.pos.X, b.pos.Y, b.pos.Z, b.vel.X, b.vel.Y, b.vel.Z} {
			record[i] = strconv.FormatFloat(v, 'g', -1, bits)
		}
		_ = out.Write(record[:])
	}
	out.Flush()
	return out.Error()
}

func readCSV(path string, bits int) (table, error) {
	f, err := os.Open(path)
	if err != nil {
		return table{}, err
	}
	defer f.Close()
	var t table
	if info, _ := f.Stat(); info != nil && info.Size() > maxFileBytes {
		err = errLargeFile
	} else {
		t, err = parseCSV(f, bits)
	}
	if err != nil {
		return table{}, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}

// parseCSV reads bodies from text as programs, editors and spreadsheets save it,
// rounding to floats of the given bits. What it cannot read for certain, it refuses.
func parseCSV(in io.Reader, bits int) (table, error) {
	lines := newLineReader(in)
	h, l, err := findHeader(lines)
	rows := rowReader{header: h, numbers: numberReader{bits: bits}}
	for ; err == nil; l, err = lines.next() {
		if err := rows.read(l); err != nil {
			return table{}, err
		}
	}
	if err != io.EOF {
		return table{}, err
	}
	t := table{bodies: rows.bodies}
	if lines.unended && rows.last.line == lines.number {
		if rows.looksCut {
			return table{}, fmt.Errorf("%v is shorter than the numbers above it, and no line end follows: is the file cut short?", rows.last)
		}
		t.warning = "the last line has no line end; if the file was cut short, its last number is wrong"
	}
	return t, rows.numbers.ambiguity(h.delimiter)
}

// A rowReader turns the lines below a header into bodies.
type rowReader struct {
	header
	numbers numberReader
	bodies  []body
	// rowName is the latest, while the rows' names are a count and not in quotes.
	rowName int

	last     cell // the latest row's last field, if that is one of a body's numbers
	decimals int  // the characters after the point that all those have, or -1
	looksCut bool // the latest has fewer than the many that the others have
}

func (r *rowReader) read(l line) error {
	if l.isComment() {
		return r.checkComment(l)
	}
	record, err := fields(l.text, r.delimiter)
	if err != nil {
		return fmt.Errorf("line %d: %w", l.number, err)
	}
	extra := 0
	if r.rowNames {
		extra = 1
	}
	switch {
	case len(r.bodies) == maxRows:
		return fmt.Errorf("it has more than %d bodies, which is the limit", maxRows)
	case len(record) < r.width+extra && len(record) >= len(columnNames) && len(r.bodies) == 0:
		return fmt.Errorf("line %d has %d fields, but the header on line %d has %d: leave one name for each column in it, and no other words", l.number, len(record), r.number, r.width)
	case len(record) < r.width+extra:
		return fmt.Errorf("line %d has %d fields, but the header has %d: is the file cut short, or is %.40q a note that needs a #?", l.number, len(record)-extra, r.width, l.text)
	case filled(record) > r.width+extra || r.rowNames && !r.countsOn(l, record[0]):
		return fmt.Errorf("line %d has %d fields, but the header has %d: name each column, also one of row numbers, quote names with spaces, and quote numbers with a decimal comma",
			l.number, len(record), r.width)
	}
	record = record[extra:]
	var v [len(columnNames)]float64
	for c, at := range r.column {
		field := cell{l.number, columnNames[c], record[at]}
		v[c], err = r.numbers.read(field)
		if err != nil {
			return err
		}
		if c == 0 && v[c] < 0 {
			return fmt.Errorf("%v is negative", field)
		}
		if at == len(record)-1 {
			r.noteLast(field)
		}
	}
	r.bodies = append(r.bodies, body{v[0], vector[float64]{v[1], v[2], v[3]}, vector[float64]{v[4], v[5], v[6]}})
	return nil
}

// countsOn reports whether a row's name can be one: a bare number must follow the one before it.
func (r *rowReader) countsOn(l line, name string) bool {
	if !isNumber(name) || strings.HasPrefix(strings.TrimSpace(l.text), `"`) {
		return true
	}
	n, err := strconv.Atoi(strings.TrimSpace(name))
	follows := err == nil && (len(r.bodies) == 0 || n == r.rowName+1)
	r.rowName = n
	return follows
}

// noteLast watches the ends of the rows. A program that writes a fixed format ends them all alike.
func (r *rowReader) noteLast(c cell) {
	const many = 6
	_, decimals, _ := strings.Cut(strings.TrimSpace(c.text), ".")
	r.last, r.looksCut = c, len(r.bodies) > 1 && r.decimals >= many && len(decimals) < r.decimals
	if len(r.bodies) == 0 {
		r.decimals = len(decimals)
	} else if len(decimals) != r.decimals {
		r.decimals = -1
	}
}
