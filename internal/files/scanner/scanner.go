// Package scanner reads the words and numbers of a file that may be too large to hold, and whose
// text may have binary data in between. Lines may end in LF, CR LF or CR.
//
// The first error sticks, and all later calls return zeros. So a reader tests for it only in its loops.
package scanner

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"

	"github.com/celerity-go/celerity/internal/files/textfile"
)

// MaxWord is the most bytes of a word, and of the rest of a line that is asked for.
const MaxWord = 1024

// A Scanner is at some place in a file.
type Scanner struct {
	// Binary makes errors give the number of a byte, and not that of a line.
	Binary bool

	in    io.Reader
	room  []byte
	rest  []byte // what has been read into room, and not yet been taken
	ended bool   // rest is all that is left
	read  int64  // bytes, into room
	line  int
	err   error
}

// New returns a scanner at the start of a file, after its byte-order mark if it has one.
func New(in io.Reader) *Scanner {
	s := &Scanner{in: textfile.Decode(in), room: make([]byte, 16*MaxWord), line: 1}
	s.fill()
	for magic, format := range map[string]string{"\x1f\x8b": "gzip", "PK\x03\x04": "zip", "BZh": "bzip2", "\xfd7zXZ": "xz", "\x28\xb5\x2f\xfd": "zstd"} {
		if bytes.HasPrefix(s.rest, []byte(magic)) {
			s.stop(fmt.Errorf("it is compressed with %s: unpack it first", format))
		}
	}
	if len(s.rest) == 0 {
		s.stop(errors.New("it is empty"))
	}
	return s
}

// Err returns the first error.
func (s *Scanner) Err() error { return s.err }

// OK reports whether there has been no error.
func (s *Scanner) OK() bool { return s.err == nil }

// Failf notes an error at the current place, unless there has been one.
func (s *Scanner) Failf(format string, args ...any) {
	place := fmt.Sprint("line ", s.line)
	if s.Binary {
		place = fmt.Sprint("byte ", s.read-int64(len(s.rest)))
	}
	s.stop(fmt.Errorf("%s: %s", place, fmt.Sprintf(format, args...)))
}

func (s *Scanner) stop(err error) {
	if s.err == nil {
		s.err, s.rest, s.ended = err, nil, true
	}
}

// fill makes rest longer than a word can be, unless the file ends before that.
func (s *Scanner) fill() {
	if len(s.rest) > MaxWord || s.ended {
		return
	}
	kept := copy(s.room, s.rest)
	n, err := io.ReadFull(s.in, s.room[kept:])
	s.rest, s.read, s.ended = s.room[:kept+n], s.read+int64(n), err != nil
	if err != nil && err != io.EOF && err != io.ErrUnexpectedEOF {
		s.stop(err)
	}
}

// AtEnd reports whether nothing is left, as after an error.
func (s *Scanner) AtEnd() bool {
	s.fill()
	return len(s.rest) == 0
}

// Peek skips blanks, and returns the next byte. At the end of a line or of the file it returns '\n'.
func (s *Scanner) Peek() byte {
	for !s.AtEnd() {
		switch c := s.rest[0]; c {
		case ' ', '\t':
			s.rest = s.rest[1:]
		case '\r':
			return '\n'
		default:
			return c
		}
	}
	return '\n'
}

// SkipLine goes to the start of the next line.
func (s *Scanner) SkipLine() {
	for !s.AtEnd() {
		i := 0
		for i < len(s.rest) && s.rest[i] != '\n' && s.rest[i] != '\r' {
			i++
		}
		if s.rest = s.rest[i:]; len(s.rest) == 0 {
			continue
		}
		if s.fill(); bytes.HasPrefix(s.rest, []byte("\r\n")) {
			s.rest = s.rest[1:]
		}
		s.rest, s.line = s.rest[min(1, len(s.rest)):], s.line+1
		return
	}
}

// SkipBlankLines goes to the next word, on whichever line it is.
func (s *Scanner) SkipBlankLines() {
	for s.Peek() == '\n' && !s.AtEnd() {
		s.SkipLine()
	}
}

// EndLine goes to the start of the next line, and fails if this one has more words after what it has held.
func (s *Scanner) EndLine(held string) {
	if s.Peek() != '\n' {
		s.Failf("there is %s after %s, where the line should end", Quote(s.Word()), held)
	}
	s.SkipLine()
}

// Word returns the next word on this line, or nothing. It is valid until the next call.
func (s *Scanner) Word() []byte {
	s.Peek()
	n := 0
	for n < len(s.rest) && n < MaxWord && (s.rest[n] > ' ' || !isSpace(s.rest[n])) {
		n++
	}
	word := s.rest[:n]
	s.rest = s.rest[n:]
	return word
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\n' || c == '\r' }

// Rest returns what is left of this line, without the blanks around it.
func (s *Scanner) Rest() string {
	s.Peek()
	n := bytes.IndexAny(s.rest, "\r\n")
	if n < 0 {
		n = len(s.rest)
	}
	if n > MaxWord {
		s.Failf("the line is longer than the limit of %d bytes", MaxWord)
		return ""
	}
	text := s.rest[:n]
	s.rest = s.rest[n:]
	return string(bytes.TrimRight(text, " \t"))
}

// Quote shortens a word for a message.
func Quote(word []byte) string {
	const most = 40
	if len(word) > most {
		return fmt.Sprintf("%q...", word[:most])
	}
	return fmt.Sprintf("%q", word)
}

// Lacks fails because a word, which may be empty, is not what should be here.
func (s *Scanner) Lacks(what string, word []byte) {
	switch quoted := Quote(word); {
	case len(word) > 0:
		s.Failf("%s should be here, not %s", what, quoted)
	case s.AtEnd():
		s.Failf("the file ends where %s should be: it is cut short", what)
	default:
		s.Failf("the line ends where %s should be", what)
	}
}

// Int returns the next word of this line as an integer. What names it in an error.
func (s *Scanner) Int(what string) int64 {
	const mostDigits = 18
	word := s.Word()
	digits, n := word, int64(0)
	if len(word) > 1 && (word[0] == '-' || word[0] == '+') {
		digits = word[1:]
	}
	valid := len(digits) > 0 && len(digits) <= mostDigits
	for _, c := range digits {
		n, valid = 10*n+int64(c-'0'), valid && c-'0' <= 9
	}
	if !valid {
		s.Lacks(what+", a whole number of up to 18 digits,", word)
		return 0
	}
	if word[0] == '-' {
		return -n
	}
	return n
}

// Float returns the next word of this line as a finite number. Its exponent may have Fortran's D.
func (s *Scanner) Float(what string) float64 {
	word := s.Word()
	x, err := strconv.ParseFloat(string(word), 64)
	if i := bytes.IndexAny(word, "dD"); err != nil && i >= 0 {
		x, err = strconv.ParseFloat(string(word[:i])+"e"+string(word[i+1:]), 64)
	}
	switch {
	case err != nil && bytes.IndexByte(word, ',') >= 0:
		s.Failf("%s has a comma, %s: write a decimal point, and no separator of thousands", what, Quote(word))
	case err != nil || len(word) == MaxWord || math.IsNaN(x) || math.IsInf(x, 0):
		s.Lacks(what+", a finite number,", word)
	default:
		return x
	}
	return 0
}

// Bytes returns the next n bytes, which must be at most 8. They are valid until the next call.
func (s *Scanner) Bytes(n int, what string) []byte {
	if s.fill(); len(s.rest) < n {
		s.rest = nil
		s.Lacks(what, nil)
		return make([]byte, n)
	}
	taken := s.rest[:n]
	s.rest = s.rest[n:]
	return taken
}
