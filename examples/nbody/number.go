package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

var (
	// respell takes a typeset minus, a decimal comma and Fortran's exponent to Go's spelling.
	respell = strings.NewReplacer("−", "-", ",", ".", "D", "e", "d", "e")
	// bareExponent matches 1.5-100: Fortran drops the E from an exponent of three digits.
	bareExponent = regexp.MustCompile(`^([-+]?\d*\.\d+)([-+]\d{3})$`)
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

// A numberReader reads the numbers of one file, and notes how it uses points and commas.
type numberReader struct {
	bits         int
	point, comma markUse
}

type markUse struct {
	decimal  bool // a number has the mark where it cannot separate thousands
	doubtful cell // the first number where it can
}

// parseNumber rounds no number to zero that a float64 holds, so that checkRange
// can tell bodies that are too light from those that have no mass.
func parseNumber(text string, bits int) (float64, error) {
	text = respell.Replace(text)
	v, err := strconv.ParseFloat(text, bits)
	if errors.Is(err, strconv.ErrSyntax) {
		text = bareExponent.ReplaceAllString(text, "${1}e$2")
		v, err = strconv.ParseFloat(text, bits)
	}
	if v == 0 && bits == 32 {
		if wide, _ := strconv.ParseFloat(text, 64); wide != 0 {
			v = math.Copysign(math.SmallestNonzeroFloat32, wide)
		}
	}
	return v, err
}

func isNumber(text string) bool {
	_, err := parseNumber(strings.TrimSpace(text), 64)
	return !errors.Is(err, strconv.ErrSyntax)
}

func (n *numberReader) read(c cell) (float64, error) {
	c.text = strings.TrimSpace(c.text)
	v, err := parseNumber(c.text, n.bits)
	switch {
	case c.text == "":
		return 0, fmt.Errorf("line %d, column %s is empty", c.line, c.column)
	case errors.Is(err, strconv.ErrRange) && n.bits == 32:
		return 0, fmt.Errorf("%v is too large for -precision 32: use -precision 64", c)
	case errors.Is(err, strconv.ErrRange):
		return 0, fmt.Errorf("%v is too large for -precision 64", c)
	case err != nil || strings.ContainsAny(c.text, "xX_"):
		return 0, fmt.Errorf("%v is not a plain number (write no units and no thousands separators)", c)
	case !finite(v):
		return 0, fmt.Errorf("%v is not a finite number", c)
	}
	if strings.Contains(c.text, ".") {
		n.point.note(c)
	} else if strings.Contains(c.text, ",") {
		n.comma.note(c)
	}
	return v, nil
}

func (m *markUse) note(c cell) {
	if !thousands.MatchString(c.text) {
		m.decimal = true
	} else if m.doubtful == (cell{}) {
		m.doubtful = c
	}
}

// ambiguity refuses a number such as 1,234 unless its mark is the only one in
// the file, and other numbers or the delimiter show it to be a decimal mark.
func (n *numberReader) ambiguity(delimiter rune) error {
	check := func(m, other markUse, usual bool) error {
		if m.doubtful == (cell{}) || other == (markUse{}) && (m.decimal || usual) {
			return nil
		}
		return fmt.Errorf("%v may have a decimal mark or a thousands separator: add a decimal place, or remove the separator", m.doubtful)
	}
	return cmp.Or(check(n.point, n.comma, delimiter != ';'), check(n.comma, n.point, delimiter == ';'))
}
