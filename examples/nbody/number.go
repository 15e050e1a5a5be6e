package main

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	// respell takes a typeset minus, a decimal comma and Fortran's exponent to Go's spelling.
	respell = strings.NewReplacer("−", "-", ",", ".", "D", "e", "d", "e")
	// thousands matches 1,234 and 1.234, whose mark may also separate thousands.
	thousands = regexp.MustCompile(`^[-−+]?[1-9]\d{0,2}[.,]\d{3}$`)
)

// A cell is a field of a file, with its place.
type cell struct {
	line         int
	column, text string
}

func (c cell) String() string {
	return fmt.Sprintf("line %d, column %s: %.40q", c.line, c.column, c.text)
}

// A numberReader reads the numbers of one file, which must all have the same decimal mark.
type numberReader struct {
	bits    int
	mark    byte // '.' or ',', once a number has had one
	first   cell // that number
	certain bool // a number has shown that the mark does not separate thousands
}

func (n *numberReader) read(c cell) (float64, error) {
	c.text = strings.TrimSpace(c.text)
	v, err := strconv.ParseFloat(respell.Replace(c.text), n.bits)
	switch {
	case c.text == "":
		return 0, fmt.Errorf("line %d, column %s is empty", c.line, c.column)
	case errors.Is(err, strconv.ErrRange):
		return 0, fmt.Errorf("%v is too large for -precision %d", c, n.bits)
	case err != nil || strings.ContainsAny(c.text, "xX_"):
		return 0, fmt.Errorf("%v is not a plain number (write no units and no thousands separators)", c)
	case !finite(v):
		return 0, fmt.Errorf("%v is not a finite number", c)
	}
	at := strings.IndexAny(c.text, ".,")
	if at < 0 {
		return v, nil
	}
	if n.mark == 0 {
		n.mark, n.first = c.text[at], c
	}
	if c.text[at] != n.mark {
		return 0, fmt.Errorf("%v has another decimal mark than %v (use one mark, and no thousands separators)", c, n.first)
	}
	n.certain = n.certain || !thousands.MatchString(c.text)
	return v, nil
}

// ambiguity refuses a file whose marks could all separate thousands, unless the
// mark is the usual one for its delimiter: a comma with semicolons, else a point.
func (n *numberReader) ambiguity(delimiter rune) error {
	if n.mark == 0 || n.certain || (n.mark == ',') == (delimiter == ';') {
		return nil
	}
	return fmt.Errorf("%v may have a decimal mark or a thousands separator: add a decimal place, or remove the separator", n.first)
}
