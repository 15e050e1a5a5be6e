package main

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFileBytes  = 1 << 30
	maxTitleLines = 100
	delimiters    = ",;\t|"
)

var columnNames = [...]string{"mass", "x", "y", "z", "vx", "vy", "vz"}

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
	data, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	if err != nil {
		return table{}, err
	}
	if len(data) > maxFileBytes {
		return table{}, fmt.Errorf("%s is larger than the limit of 1 GiB", path)
	}
	t, err := parseCSV(data, bits)
	if err != nil {
		return table{}, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}

// parseCSV reads bodies from text as editors and spreadsheets save it, rounding
// to floats of the given bits. What it cannot read for certain, it refuses.
func parseCSV(data []byte, bits int) (table, error) {
	text, err := decode(data)
	if err != nil {
		return table{}, err
	}
	h, err := findHeader(text)
	if err != nil {
		return table{}, err
	}
	numbers := numberReader{bits: bits}
	var t table
	rows := newReader(text[h.end:], h.delimiter)
	for {
		record, err := rows.Read()
		if err == io.EOF {
			break
		}
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			return table{}, fmt.Errorf("line %d: %w", h.line+syntax.StartLine, syntax.Err)
		}
		if blank(record) || len(record) < h.width && strings.HasPrefix(record[0], "#") {
			continue
		}
		line, _ := rows.FieldPos(0)
		b, err := h.body(record, h.line+line, &numbers)
		if err != nil {
			return table{}, err
		}
		t.bodies = append(t.bodies, b)
	}
	if len(t.bodies) == 0 {
		return table{}, fmt.Errorf("no bodies follow the header on line %d", h.line)
	}
	if !strings.HasSuffix(text, "\n") {
		t.warning = "the last line has no line end; if the file was cut short, its last number is wrong"
	}
	return t, numbers.ambiguity(h.delimiter)
}

// decode follows a byte-order mark, and ends every line with \n.
func decode(data []byte) (string, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", err
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return "", errors.New("it holds zero bytes, so it is not text: save it as CSV in UTF-8")
	}
	return strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(string(data)), nil
}

func newReader(text string, delimiter rune) *csv.Reader {
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, r.FieldsPerRecord, r.TrimLeadingSpace = delimiter, -1, delimiter != '\t'
	return r
}

func blank(record []string) bool { return strings.TrimSpace(strings.Join(record, "")) == "" }

// A header is the line that names the columns.
type header struct {
	line, end int // its number, and the offset of the line after it
	delimiter rune
	width     int                   // the number of fields, up to the last with a name
	column    [len(columnNames)]int // where each of columnNames is
	missing   []string
	repeated  string
}

// findHeader returns the first line that names all the columns, whatever separates them.
func findHeader(text string) (header, error) {
	best := header{missing: columnNames[:]}
	line, end := 0, 0
	for content := range strings.Lines(text) {
		if line, end = line+1, end+len(content); line > maxTitleLines || len(best.missing) == 0 {
			break
		}
		for _, delimiter := range delimiters {
			if h := parseHeader(content, delimiter); len(h.missing) < len(best.missing) {
				best, best.line, best.end = h, line, end
			}
		}
	}
	switch {
	case best.line == 0:
		return best, fmt.Errorf("found no header line that names the columns %s", strings.Join(columnNames[:], ","))
	case len(best.missing) > 0:
		return best, fmt.Errorf("line %d: the header has no column named %s", best.line, strings.Join(best.missing, ", "))
	case best.repeated != "":
		return best, fmt.Errorf("line %d: two columns are named %s", best.line, best.repeated)
	}
	return best, nil
}

func parseHeader(line string, delimiter rune) header {
	names, _ := newReader(strings.TrimPrefix(line, "#"), delimiter).Read() // a line with stray quotes is a title
	h := header{delimiter: delimiter}
	for i, name := range names {
		if names[i] = strings.ToLower(strings.TrimSpace(name)); names[i] != "" {
			h.width = i + 1
		}
	}
	for c, name := range columnNames {
		if h.column[c] = slices.Index(names, name); h.column[c] < 0 {
			h.missing = append(h.missing, name)
		} else if slices.Contains(names[h.column[c]+1:], name) {
			h.repeated = name
		}
	}
	return h
}

func (h *header) body(record []string, line int, numbers *numberReader) (body, error) {
	switch {
	case strings.HasPrefix(record[0], "#"): // it may be a comment, a name or a spreadsheet's #N/A
		return body{}, fmt.Errorf("line %d is as long as a body's, but starts with %.40q: remove the line or the #", line, record[0])
	case len(record) < h.width:
		return body{}, fmt.Errorf("line %d has %d fields, but the header has %d: is the file cut short?", line, len(record), h.width)
	case !blank(record[h.width:]):
		return body{}, fmt.Errorf("line %d has %d fields, but the header has %d: name each column, and quote numbers with a decimal comma",
			line, len(record), h.width)
	}
	var v [len(columnNames)]float64
	for c, at := range h.column {
		var err error
		if v[c], err = numbers.read(cell{line, columnNames[c], record[at]}); err != nil {
			return body{}, err
		}
	}
	if v[0] < 0 {
		return body{}, fmt.Errorf("%v is negative", cell{line, columnNames[0], record[h.column[0]]})
	}
	return body{v[0], vector[float64]{v[1], v[2], v[3]}, vector[float64]{v[4], v[5], v[6]}}, nil
}
