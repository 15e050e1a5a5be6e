package npyfile

import (
	"fmt"
	"strconv"
	"strings"
)

// A literal is a Python value of one of the kinds that a header may hold.
type literal struct {
	kind   literalKind
	text   string    // of a string
	number int       // of an integer; 0 or 1 for a boolean
	items  []literal // of a tuple or a list; of a dictionary, keys and values in turn
}

type literalKind uint8

const (
	stringLiteral literalKind = iota + 1
	intLiteral
	boolLiteral
	tupleLiteral
	listLiteral
	dictLiteral
)

const maxNesting = 64

type parser struct {
	text string
	at   int
}

// parseLiteral parses text, which must be one value and white space.
func parseLiteral(text string) (literal, error) {
	p := parser{text: text}
	v, err := p.value(0)
	p.skipSpace()
	if err == nil && p.at < len(text) {
		err = p.expected("the end of the header")
	}
	return v, err
}

func (p *parser) expected(what string) error {
	if p.at >= len(p.text) {
		return fmt.Errorf("expected %s at the end of the header", what)
	}
	return fmt.Errorf("expected %s at character %d of the header, found %.12q", what, p.at+1, p.text[p.at:])
}

func (p *parser) skipSpace() { p.span(" \t\r\n") }

// span consumes and returns a run of the given characters.
func (p *parser) span(characters string) string {
	start := p.at
	p.at = len(p.text) - len(strings.TrimLeft(p.text[start:], characters))
	return p.text[start:p.at]
}

func (p *parser) accept(token string) bool {
	p.skipSpace()
	found := strings.HasPrefix(p.text[p.at:], token)
	if found {
		p.at += len(token)
	}
	return found
}

func (p *parser) value(depth int) (literal, error) {
	switch {
	case depth > maxNesting:
		return literal{}, fmt.Errorf("the header nests more than %d deep", maxNesting)
	case p.accept("("):
		return p.sequence(tupleLiteral, ")", depth)
	case p.accept("["):
		return p.sequence(listLiteral, "]", depth)
	case p.accept("{"):
		return p.sequence(dictLiteral, "}", depth)
	case p.accept("True"):
		return literal{kind: boolLiteral, number: 1}, nil
	case p.accept("False"):
		return literal{kind: boolLiteral}, nil
	case p.accept("'") || p.accept(`"`) || p.accept("u'"):
		return p.quoted(p.text[p.at-1])
	}
	return p.integer()
}

func (p *parser) sequence(kind literalKind, closer string, depth int) (literal, error) {
	v := literal{kind: kind}
	for {
		isValue := kind == dictLiteral && len(v.items)%2 == 1
		if !isValue && p.accept(closer) {
			return v, nil
		}
		item, err := p.value(depth + 1)
		if err != nil {
			return v, err
		}
		v.items = append(v.items, item)
		switch {
		case kind == dictLiteral && !isValue:
			if !p.accept(":") {
				return v, p.expected(`":"`)
			}
		case p.accept(closer):
			return v, nil
		case !p.accept(","):
			return v, p.expected(fmt.Sprintf(`"," or %q`, closer))
		}
	}
}

func (p *parser) quoted(quote byte) (literal, error) {
	var text strings.Builder
	for p.at < len(p.text) && p.text[p.at] != quote {
		r, _, rest, err := strconv.UnquoteChar(p.text[p.at:], quote)
		if err != nil {
			return literal{}, p.expected("a character of a string")
		}
		text.WriteRune(r)
		p.at = len(p.text) - len(rest)
	}
	if !p.accept(string(quote)) {
		return literal{}, p.expected("a closing quote")
	}
	return literal{kind: stringLiteral, text: text.String()}, nil
}

func (p *parser) integer() (literal, error) {
	digits := p.span("0123456789")
	if digits == "" {
		return literal{}, p.expected("a string, a list, True, False or a number that is not negative")
	}
	n, err := strconv.Atoi(digits)
	if err != nil {
		return literal{}, fmt.Errorf("the number %.30s in the header is too large", digits)
	}
	p.accept("L") // Python 2 marked long integers so
	return literal{kind: intLiteral, number: n}, nil
}

// lengths interprets a tuple or a list of integers.
func (v literal) lengths() ([]int, bool) {
	lengths := make([]int, len(v.items))
	for i, item := range v.items {
		if item.kind != intLiteral {
			return nil, false
		}
		lengths[i] = item.number
	}
	return lengths, v.kind == tupleLiteral || v.kind == listLiteral
}

// Tuple formats lengths as Python does, such as "(3,)" or "(3, 4)".
func Tuple(lengths []int) string {
	if len(lengths) == 1 {
		return fmt.Sprintf("(%d,)", lengths[0])
	}
	return "(" + strings.ReplaceAll(strings.Trim(fmt.Sprint(lengths), "[]"), " ", ", ") + ")"
}
