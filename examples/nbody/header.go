package main

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	maxTitleLines  = 100
	maxHeaderBytes = 64 << 10 // a longer line is a title
)

var columnNames = [...]string{"mass", "x", "y", "z", "vx", "vy", "vz"}

var (
	// otherNames are the other spellings of each column, once marks such as _ are dropped.
	otherNames = [len(columnNames)][]string{
		{"m", "masses"},
		{"rx", "posx", "xpos", "positionx"}, {"ry", "posy", "ypos", "positiony"}, {"rz", "posz", "zpos", "positionz"},
		{"velx", "xvel", "velocityx"}, {"vely", "yvel", "velocityy"}, {"velz", "zvel", "velocityz"},
	}
	dropMarks = strings.NewReplacer("_", "", ".", "", "-", "", " ", "")
	// lead matches what may stand before the first name: a comment's mark, and words such as "Columns:".
	lead = regexp.MustCompile(`^ *[` + commentMarks + `]+ *([\w ]+: +|\w+:)?`)
	// unit matches the ends of "x [m]", "x(m)", "x/m" and "x_m".
	unit = regexp.MustCompile(` *(\[[^\]]*\]|\([^)]*\))|[/_][^` + delimiters + `]+`)
	// numbering matches the starts of "2:x" and "(2) x".
	numbering = regexp.MustCompile(`(?:\b(\d+):|\((\d+)\)) *`)
)

// A header is the line that names the columns.
type header struct {
	line
	delimiter rune
	width     int                   // the number of fields, up to the last with a name
	column    [len(columnNames)]int // where each of columnNames is
	missing   []string
	repeated  string
	hasUnits  bool // and would be whole without them
	// rowNames is set if each row has one more field before the others, as R and pandas write it.
	rowNames bool
}

// findHeader reads up to the first body, and returns its line and the header that fits it.
func findHeader(lines *lineReader) (header, line, error) {
	var whole []header
	best := header{missing: columnNames[:]}
	for len(whole) > 0 || lines.number < maxTitleLines {
		lines.joinQuoted = len(whole) > 0
		l, err := lines.next()
		if err == io.EOF && len(whole) > 0 {
			return header{}, l, fmt.Errorf("no bodies follow the header on line %d", whole[len(whole)-1].number)
		} else if err == io.EOF {
			break
		} else if err != nil {
			return header{}, l, err
		}
		h := header{missing: columnNames[:]}
		if l.number <= maxTitleLines && len(l.text) <= maxHeaderBytes {
			h = parseHeader(l)
		}
		switch {
		case len(h.missing) == 0:
			whole = append(whole, h)
		case len(whole) > 0 && !l.isComment():
			h, err := choose(whole, l)
			return h, l, err
		case len(whole) > 0:
			if err := whole[len(whole)-1].checkComment(l); err != nil {
				return h, l, err
			}
		case len(h.missing) < len(best.missing) || h.hasUnits:
			best = h
		}
	}
	names := strings.Join(columnNames[:], " ")
	switch {
	case lines.number == 0:
		return best, line{}, errors.New("the file is empty")
	case best.hasUnits:
		return best, line{}, fmt.Errorf("line %d: the header gives units, and nbody converts none: write the numbers in units with G = 1, and only the names %s", best.number, names)
	case len(best.missing) > len(columnNames)/2:
		return best, line{}, errors.New("found no header line in the first 100: add one above the numbers that names the columns in their order, such as " + names)
	}
	return best, line{}, fmt.Errorf("line %d: the header has no column named %s", best.number, strings.Join(best.missing, ", "))
}

// parseHeader splits a line at the delimiter that gives the most names.
func parseHeader(l line) header {
	best := header{missing: columnNames[:]}
	text := lead.ReplaceAllString(unnumbered(l.text), "")
	for _, delimiter := range delimiters {
		if h := namesIn(text, delimiter); len(h.missing) < len(best.missing) {
			best = h
		}
		if unit.MatchString(text) && len(namesIn(unit.ReplaceAllString(text, ""), delimiter).missing) == 0 {
			// With spaces, "mass [kg]" would pass for two columns.
			if h := namesIn(text, delimiter); len(best.missing) > 0 || best.delimiter == spaces && slices.ContainsFunc(h.column[:], unitFollows(text)) {
				return header{line: l, missing: columnNames[:1], hasUnits: true}
			}
		}
	}
	best.line = l
	return best
}

// unnumbered removes the numbers of columns, if they count up from 1 as the columns do.
func unnumbered(text string) string {
	for i, number := range numbering.FindAllStringSubmatch(text, -1) {
		if number[1]+number[2] != strconv.Itoa(i+1) {
			return text
		}
	}
	return numbering.ReplaceAllString(text, "")
}

func unitFollows(text string) func(column int) bool {
	words := append(strings.Fields(text), "", "")
	return func(column int) bool { return column+1 < len(words) && strings.IndexAny(words[column+1], "[(") == 0 }
}

func namesIn(text string, delimiter rune) header {
	names, _ := fields(text, delimiter) // a line with stray quotes is a title
	h := header{delimiter: delimiter, width: filled(names)}
	names = names[:h.width]
	for i, name := range names {
		names[i] = strings.ToLower(strings.Trim(name, " \t\u00a0'"))
	}
	for c, name := range columnNames {
		// Beside a column "mass", one called "M" is something else.
		matches := func(other string) bool { return other == name }
		if !slices.Contains(names, name) {
			matches = func(other string) bool {
				other = dropMarks.Replace(other)
				return other == name || slices.Contains(otherNames[c], other)
			}
		}
		h.column[c] = slices.IndexFunc(names, matches)
		if h.column[c] < 0 {
			h.missing = append(h.missing, name)
		} else if slices.ContainsFunc(names[h.column[c]+1:], matches) {
			h.repeated = name
		}
	}
	return h
}

// choose returns the header that describes the first row: the last that is no
// comment, or else the comment that fits.
func choose(whole []header, first line) (header, error) {
	if plain := slices.DeleteFunc(slices.Clone(whole), header.isComment); len(plain) > 0 {
		whole = plain[len(plain)-1:]
	}
	var fitting []header
	for _, h := range whole {
		if h.fit(first) {
			fitting = append(fitting, h)
		}
	}
	h := whole[len(whole)-1] // reading the row will say what is wrong with it
	for _, h = range fitting {
		if h.column != fitting[0].column {
			return h, fmt.Errorf("lines %d and %d both name the columns, in different orders: remove one", fitting[0].number, h.number)
		}
	}
	if h.repeated != "" {
		return h, fmt.Errorf("line %d: two columns are named %s", h.number, h.repeated)
	}
	return h, nil
}

// fit adapts the header to the first row, and reports whether it then has a name for
// each field. NumPy writes a header as it is given, so the rows may have another delimiter.
func (h *header) fit(first line) bool {
	for _, delimiter := range string(h.delimiter) + delimiters {
		record, _ := fields(first.text, delimiter)
		named := filled(record) == h.width+1 && h.isRowName(first, record, delimiter)
		if named || len(record) >= h.width && filled(record) <= h.width {
			h.delimiter, h.rowNames = delimiter, named
			return true
		}
		if delimiter == h.delimiter && len(record) > 1 && !h.isComment() {
			break
		}
	}
	return false
}

// isRowName reports whether the field too many is surely the first, and not the last.
func (h *header) isRowName(l line, record []string, delimiter rune) bool {
	index, err := strconv.Atoi(strings.TrimSpace(record[0]))
	text := strings.TrimSpace(l.text)
	switch startsWithNumbers := slices.Contains(h.column[:], 0); {
	case err != nil:
		return startsWithNumbers && !isNumber(record[0])
	case text[0] == '"' && text[len(text)-1] != '"':
		return true
	default: // a count, which reading the other rows confirms; with commas it may be a decimal comma
		return (index == 0 || index == 1) && delimiter != ',' && (startsWithNumbers || !isNumber(record[1]))
	}
}

// checkComment refuses a comment that may be a body, whose first field is a name
// such as #1, or a spreadsheet's #N/A.
func (h *header) checkComment(l line) error {
	record, _ := fields(l.text, h.delimiter)
	if len(record) < h.width || filled(record) > h.width+1 || h.delimiter == spaces && (len(record) > h.width || len(record[0]) == 1 || slices.Contains(h.column[:], 0)) {
		return nil
	}
	if slices.ContainsFunc(h.column[:], func(at int) bool { return at > 0 && !isNumber(record[at]) }) {
		return nil
	}
	return fmt.Errorf("line %d is as long as a body's, but starts with %.40q: remove the line or its first character", l.number, record[0])
}
