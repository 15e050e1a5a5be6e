package main

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFileBytes = 1 << 30
	maxLineBytes = 1 << 20
)

var errLargeFile = errors.New("it is larger than the limit of 1 GiB")

// A line is one row of a file. It holds several of the file's lines if a quoted field does.
type line struct {
	number int // of the first of those
	text   string
}

// commentMarks start a comment in NumPy and R, in Fortran, and in Octave.
const commentMarks = "#!%"

func (l line) isComment() bool { return strings.IndexAny(strings.TrimSpace(l.text), commentMarks) == 0 }

// isBlank reports whether a line is an empty row, or a rule such as the one below a header.
func isBlank(text []byte) bool {
	if bytes.Contains(text, []byte("---")) && len(bytes.Trim(text, "-:+"+delimiters)) == 0 {
		return true
	}
	return len(bytes.Trim(text, `"`+delimiters)) == 0 && bytes.Count(text, []byte(`"`))%2 == 0
}

// A lineReader reads text with any line ends, and follows a byte-order mark.
type lineReader struct {
	*bufio.Scanner
	number, bytes int
	// joinQuoted makes an open quote take in the lines up to its end. A title may have a stray one.
	joinQuoted bool
	unended    bool // the last line has no line end
}

func newLineReader(in io.Reader) *lineReader {
	r := &lineReader{Scanner: bufio.NewScanner(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))}
	r.Buffer(nil, maxLineBytes)
	r.Split(r.split)
	return r
}

func (r *lineReader) split(data []byte, atEOF bool) (advance int, text []byte, err error) {
	const longestEnd = "\r\r\n" // of a file that was converted for Windows twice
	end := bytes.IndexAny(data, "\r\n\x00")
	switch {
	case r.bytes > maxFileBytes:
		return 0, nil, errLargeFile
	case end >= 0 && data[end] == 0:
		return 0, nil, errors.New("it holds zero bytes, so it is not text: save it as CSV in UTF-8")
	case len(data) == 0 || !atEOF && (end < 0 || end+len(longestEnd) > len(data)):
		return 0, nil, nil
	case end < 0:
		end, advance, r.unended = len(data), len(data), true
	case bytes.HasPrefix(data[end:], []byte(longestEnd)):
		advance = end + len(longestEnd)
	case bytes.HasPrefix(data[end:], []byte("\r\n")):
		advance = end + 2
	default:
		advance = end + 1
	}
	r.number, r.bytes = r.number+1, r.bytes+advance
	return advance, data[:end], nil
}

// next returns the next line that is not blank, or io.EOF.
func (r *lineReader) next() (line, error) {
	var l line
	var text []byte
	for open := false; r.Scan(); {
		if !open {
			if isBlank(r.Bytes()) {
				continue
			}
			l = line{r.number, r.Text()}
		}
		open = open != (bytes.Count(r.Bytes(), []byte(`"`))%2 == 1) && r.joinQuoted && !l.isComment()
		text = append(text, r.Bytes()...)
		if len(text) > maxLineBytes {
			return l, fmt.Errorf("line %d opens a quote that does not end within the limit of 1 MiB", l.number)
		}
		if !open {
			return line{l.number, string(text)}, nil
		}
		text = append(text, '\n')
	}
	switch err := r.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return l, fmt.Errorf("line %d is longer than the limit of 1 MiB", r.number+1)
	case err != nil:
		return l, err
	case text != nil:
		return l, fmt.Errorf("line %d: %w", l.number, csv.ErrQuote)
	}
	return l, io.EOF
}

// spaces is the delimiter of a table whose columns have any run of blanks between them.
const (
	spaces     = ' '
	delimiters = ",;\t|" + string(spaces)
)

// fields splits text at a delimiter.
func fields(text string, delimiter rune) ([]string, error) {
	switch quoted := strings.Contains(text, `"`); {
	case !quoted && delimiter == spaces:
		return strings.Fields(text), nil
	case !quoted:
		return strings.Split(text, string(delimiter)), nil
	case delimiter == spaces:
		text = strings.TrimSpace(strings.ReplaceAll(text, "\t", " "))
	}
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, r.TrimLeadingSpace = delimiter, delimiter != '\t'
	record, err := r.Read()
	if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
		err = syntax.Err
	}
	return record, err
}

// filled returns the number of fields, up to the last that is neither blank nor in a closing comment.
func filled(record []string) (n int) {
	for i, field := range record {
		field = strings.TrimSpace(field)
		opensComment := field == "#" || strings.HasPrefix(field, "# ")
		if i > 0 && opensComment {
			break
		}
		if field != "" {
			n = i + 1
		}
	}
	return n
}
