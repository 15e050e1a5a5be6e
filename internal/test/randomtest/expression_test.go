package randomtest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

var (
	integers  = []string{"int", "int8", "int16", "int32", "int64", "uint", "uint8", "uint16", "uint32", "uint64"}
	floats    = []string{"float32", "float64"}
	complexes = []string{"complex64", "complex128"}
)

// A variable is a number, or an array or struct of them.
type variable struct {
	name, t string
	parts   []string // the ways to reach a number in it, where # is an index below 3
	fixed   bool     // a loop's counter
	uniform bool     // probably the same for neighbouring items
}

// A writer makes up one kernel, which always ends, and panics only if its field Safe is 0.
type writer struct {
	*rand.Rand
	types                  []string   // the few that this kernel uses
	axes                   []string   // the names of the item's indices
	cell                   []variable // the parts of the kernel's struct element
	group                  *group     // nil without work groups
	faults, aliases, brief bool       // see kernelSource
	seed                   int
	vars                   []variable
	uniform                bool // the expression being written is to be the same for neighbouring items
	names                  int
	budget                 int // of statements
	targets                []*target
	leave                  func() string // returns from the innermost function
}

func pick[T any](w *writer, from ...T) T { return from[w.IntN(len(from))] }

func (w *writer) oneIn(n int) bool { return w.IntN(n) == 0 }

func (w *writer) anyType() string { return pick(w, w.types...) }

// among returns one of the kernel's types that is of the given kinds, or else int.
func (w *writer) among(kinds ...[]string) string {
	if t := w.anyType(); slices.Contains(slices.Concat(kinds...), t) {
		return t
	}
	return "int"
}

// fill replaces the marks in a pattern by random code. Of type t, $ is an expression,
// ? an expression or a constant, and ~ a constant; @ is t itself. # is an index below
// 3, and ` an int.
func (w *writer) fill(t string, depth int, patterns ...string) string {
	var out strings.Builder
	for _, r := range pick(w, patterns...) {
		switch {
		case r == '@':
			out.WriteString(t)
		case r == '~', r == '?' && w.oneIn(3):
			out.WriteString(w.constant(t))
		case r == '$', r == '?':
			out.WriteString(w.expression(t, depth))
		case r == '#':
			out.WriteString(w.fill(w.among(integers), 0, "0", "1", "2", "uint($)%3", "$&1"))
		case r == '`':
			out.WriteString(w.expression("int", depth))
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

func (w *writer) constant(t string) string {
	switch {
	case t == "bool":
		return pick(w, "true", "false")
	case slices.Contains(complexes, t):
		return pick(w, "1", "2i", "(0.1 - 3i)")
	case slices.Contains(floats, t):
		return pick(w, "0", "1", "(-1)", "2", "0.1", "(1.0/3)", "(7/2)", "1e-40", "3e38", "16777217", "(-2.5)")
	case w.oneIn(3):
		bits := strings.TrimLeft(t, "uint")
		if t[0] == 'u' {
			return pick(w, "math.MaxUint"+bits, "(math.MaxInt"+bits+" + 1)")
		}
		return pick(w, "math.MaxInt"+bits, "math.MinInt"+bits, "(-1)", "(-8)")
	}
	return pick(w, "0", "1", "2", "3", "7", "16", "31", "1e2", "'a'")
}

// place returns a part of a variable, if there is one of that type.
func (w *writer) place(t string, changing bool) (string, bool) {
	fit := slices.DeleteFunc(slices.Clone(w.vars), func(v variable) bool {
		return v.t != t || changing && v.fixed || w.uniform && !v.uniform
	})
	if len(fit) == 0 {
		return "", false
	}
	v := pick(w, fit...)
	return v.name + w.fill(t, 0, v.parts...), true
}

func (w *writer) leaf(t string) string {
	if place, ok := w.place(t, false); ok && !w.oneIn(4) {
		return place
	}
	return w.load(t)
}

// expression returns one that is not constant, so that it cannot overflow as it is compiled.
func (w *writer) expression(t string, depth int) string {
	if !w.uniform && w.oneIn(8) {
		w.uniform = true
		defer func() { w.uniform = false }()
	}
	depth--
	if depth < 0 || w.oneIn(6) {
		return w.leaf(t)
	}
	if place, ok := w.place(t, true); ok && w.oneIn(12) {
		return w.fill(t, depth, "exchange(&"+place+", ?)")
	}
	switch {
	case t == "bool":
		return w.condition(depth)
	case w.oneIn(12) && !w.brief:
		return w.fill(t, depth, "choose("+w.condition(depth)+", $, ?)", "[3]@{$, 2: ?}[#]", "[3]@{~, ~, ~}[#]", w.table(t)+"[#]")
	case slices.Contains(complexes, t):
		part := floats[slices.Index(complexes, t)]
		return w.fill(t, depth, "($ + ?)", "(? - $)", "($ * ?)", "(? / $)", "(-$)",
			w.fill(part, depth, "complex($, ?)"), "@("+w.leaf(pick(w, complexes...))+")")
	case w.oneIn(4):
		return w.conversion(t, depth)
	case slices.Contains(floats, t):
		return w.float(t, depth)
	}
	return w.integer(t, depth)
}

func (w *writer) condition(depth int) string {
	switch w.IntN(6) {
	case 0:
		return w.fill("bool", depth, "($ && ?)", "(? || $)", "(!$)", "($ != $)")
	case 1:
		return w.fill(w.anyType(), depth, "($ == ?)", "($ != ?)", "([2]@{$} == [2]@{?, ~})")
	case 2:
		return w.fill(w.among(integers), depth, "($%3 == 0)", "($&1 == 0)")
	}
	return w.fill(w.among(integers, floats), depth, "($ < ?)", "($ <= ?)", "(? > $)", "($ >= ?)")
}

func (w *writer) conversion(t string, depth int) string {
	from := w.anyType()
	switch {
	case slices.Contains(complexes, from):
		return t + w.fill(from, depth, "(real($))", "(imag($))")
	case from == "bool" || w.oneIn(3):
		from = pick(w, slices.Concat(integers, floats)...)
	}
	return t + w.fill(from, depth, "($)")
}

func (w *writer) float(t string, depth int) string {
	switch {
	case w.oneIn(40):
		return w.fill(t, depth, "kernel."+pick(w, "Exp", "Log", "Tanh", "Sin", "Atan")+"($)", "kernel.Uniform[@](7, `, 1)")
	case w.oneIn(4):
		return w.fill(t, depth, "@(math."+pick(w, "Sqrt", "Abs", "Floor", "Ceil", "Trunc", "Round", "RoundToEven")+"(float64($)))",
			"@(math."+pick(w, "Min", "Max", "Dim")+"(float64($), float64(?)))", "@(math.FMA(float64($), float64(?), float64(?)))")
	}
	return w.fill(t, depth, "($ + ?)", "(? - $)", "($ - ?)", "@($ * ?)", "(? / $)", "($ / 3)", "(-$)", "min($, ?)", "max(?, $)")
}

func (w *writer) integer(t string, depth int) string {
	switch w.IntN(8) {
	case 0:
		count := w.fill(w.among(integers), depth, "1", "7", "31", "32", "64", "2.0", "($&7)", "($&63)", "uint8($)", "(uint($)%70)")
		return w.fill(t, depth, "($ << "+count+")", "($ >> "+count+")")
	case 1:
		return w.fill(t, depth, "($ / 4)", "($ % 8)", "($ / 7)", "(? / ($|1))", "(? % ($|1))", "quotient($, ?)")
	case 2:
		width := pick(w, "8", "16", "32", "64")
		count := fmt.Sprintf("@(bits.%s%s(uint%[2]s($)))", pick(w, "OnesCount", "LeadingZeros", "TrailingZeros", "Len", "Reverse"), width)
		return w.fill(t, depth, "(-$)", "(^$)", "min($, ?)", "max(?, $, ?)", count, "@(bits.RotateLeft32(uint32($), `))",
			"@(uint64(uint32($)) * uint64(uint32($)) >> 32)")
	}
	op := pick(w, "+", "+", "-", "-", "*", "*", "&", "|", "^", "&^")
	return w.fill(t, depth, "($ "+op+" ?)", "(? "+op+" $)")
}
