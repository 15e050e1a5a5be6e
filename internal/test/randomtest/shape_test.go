package randomtest

import (
	"fmt"
	"slices"
	"strings"
)

// These write the kinds of kernel that the CPU's cost model compiles in ways of their own.

// colourTest lets only some items of each row go on.
func (w *writer) colourTest() string {
	sum := pick(w, "i+j", "j", "i+j+k.Row", "j-9", "3*j+i", strings.Join(w.axes, "+"))
	test := pick(w, "(@)%2 != k.Row%2", "(@)%2 == 1", "(@)&1 == 0", "(@)%3 != 1", "(@)%4 == i%4", "(@)%2 != 0 || j == 4", "(@)&3 != 2")
	return "if " + strings.ReplaceAll(test, "@", sum) + " {\nreturn\n}\n"
}

// sparseRow writes a loop whose ends come from data, and which fetches by an index from data.
func (w *writer) sparseRow() string {
	sum := variable{name: w.name("v"), t: pick(w, w.types[2:]...), parts: whole}
	line, counter := fieldName("Square", 1, sum.t), pick(w, "int", "int", "int32")
	end := func(mask int) string {
		return fmt.Sprintf("%s(min(int(%s)&%d, %s.Len(0)))", counter, w.near("int"), mask, line)
	}
	skip := pick(w, "", "", "if p == 2 {\ncontinue\n}\n", "if p == 5 {\nbreak\n}\n")
	code := fmt.Sprintf("var %s %s\nfor p := %s; p < %s+%s(k.Wild%%5); p++ {\n%s%[1]s += %[2]s(%[7]s.At(int(p)) * %[8]s.Clamped(%[9]s.At(int(p))))\n}\n",
		sum.name, sum.t, end(3), end(15), counter, skip, line, fieldName("Far", 1, sum.t), fieldName("Square", 1, "int"))
	w.vars = append(w.vars, sum)
	return code
}

// narrowStencil writes a kernel that has only integers of 8 and 16 bits in memory.
func (w *writer) narrowStencil() (code string) {
	narrow := []string{"int8", "uint8", "int16", "uint16"}
	t, u := pick(w, narrow...), pick(w, narrow...)
	w.types, w.vars = []string{t, u}, w.vars[:2:2]
	near := func(t string) string {
		return w.field("Near", t) + pick(w, ".Clamped(", ".Wrapped(") + w.shifted("", "", "-1", "+1", "+2") + ")"
	}
	var term func(t string, depth int) string
	term = func(t string, depth int) string {
		if depth == 0 {
			return t + "(" + near(w.anyType()) + ")"
		}
		x, y, c := term(t, depth-1), term(t, w.IntN(depth)), w.constant(w.anyType())
		wide := pick(w, "int", "int32", "uint32", "uint64")
		return "(" + pick(w, x+" + "+y, x+" - "+y, x+" * "+y, x+" ^ "+y, x+" >> 3", x+" << 2", x+" / 5", "-"+x, "min("+x+", "+y+")", "max("+x+", 7)",
			fmt.Sprintf("choose(%s < %s, %[2]s, 9)", x, y), fmt.Sprintf("choose(int(%s) == %s, 1, %s)", x, c, y),
			fmt.Sprintf("%s((3*%s(%s) + %[2]s(%[4]s) + 8) / 16)", t, wide, x, y), fmt.Sprintf("%s(min(%s(%s) * %[2]s(%[4]s) >> 4, 100))", t, wide, x, y),
		) + ")"
	}
	set := func() string {
		return w.field(pick(w, "Out", "Set"), t) + ".Set(" + w.own() + ", " + term(t, 1+w.IntN(3)) + ")\n"
	}
	if w.oneIn(2) {
		return set()
	}
	target := w.field("Set", t) + ".Set(" + w.own() + ", "
	return fmt.Sprintf("if %s > 3 || %s == 2 && %s != 0"+pick(w, "", " || j == 0", " && j > i")+" {\n%s%s)\n} else {\n%[4]s%[6]s)\n}\n", term(t, 1), near(u), near(t), target, term(t, 1), term(t, 0))
}

// sharedLoop writes a loop that all items share, with any statements in it, and in which each
// goes down a column.
func (w *writer) sharedLoop() string {
	code, again := w.declaration(), ""
	if w.oneIn(3) {
		again = w.reduction()
	}
	p, t := variable{w.name("n"), "int", whole, true, true}, pick(w, w.types[2:]...)
	element := variable{name: w.name("v"), t: t, parts: whole}
	head := strings.ReplaceAll(pick(w, "N := range k.Row + 3", "N := 1; N < k.Row; N++", "N := -1; N <= k.Row; N++", "N := k.Row; N >= 0; N--", "N := i; N < i+6; N += 2"), "N", p.name)
	load := fmt.Sprintf("%s := %s.%s(%s, j%s)\n", element.name, fieldName("Far", 2, t), pick(w, "Clamped", "Wrapped"), p.name, pick(w, "", "+1", "-"+p.name))
	return code + again + w.labelled(true, func() string { return "for " + head + " {\n" + load + w.block(p, element) + "}\n" }) + again
}

// neighbours writes loads of elements that lie side by side, but apart from those of the next item.
func (w *writer) neighbours() string {
	t := pick(w, "float32", "float64", "int32", "int")
	table, row := fieldName("Square", 1, t), ""
	if w.oneIn(2) {
		table, row = fieldName("Square", 2, t), pick(w, "j, ", "at, ", "i, ")
	}
	code := fmt.Sprintf("if n := min(%s.Len(0), %[1]s.Len(%d)); n > 5 {\nat := 1 + int(uint(%s)%%uint(n-5)) + k.Wild%%2\n_ = at\n", table, min(len(row), 1), w.near("int"))
	base := pick(w, "at", "at", "1")
	for _, distance := range w.Perm(2 + w.IntN(4)) {
		code += mix(t, fmt.Sprintf("%s.At(%s%s%+d)", table, row, base, distance-1))
	}
	return code + "}\n"
}

// faces writes a function of some neighbours, and calls it for several places along the row.
func (w *writer) faces() string {
	v := variable{name: w.name("v"), t: pick(w, w.types[2:]...), parts: whole}
	how, value := pick(w, ".Clamped(", ".Wrapped("), ""
	for n := range pick(w, 4, 5, 7, 16) {
		at := strings.Split(w.shifted("", "-1", "+1", "+2"), ", ")
		at[len(at)-1] = pick(w, "j", "j", "j-1", "j+1")
		near := w.field("Near", v.t) + how + strings.Join(at, ", ") + ")"
		if w.oneIn(12) {
			near = pick(w, "weight", fieldName("Far", 2, v.t)+".At(k.Wild*(i&2)*(i&4), 0)", fieldName("Far", 2, v.t)+".Clamped(i^1, j)")
		}
		if n == 0 {
			value = near
			continue
		}
		value = fmt.Sprintf(pick(w, "(%[1]s + %[2]s)", "(%[2]s - %[1]s)", "%[3]s(%[1]s * %[2]s)", "(%[1]s - %[2]s + %[3]s(%[4]s))"), value, near, v.t, fieldName("Plain", 0, v.t)+"[1]")
	}
	w.vars = append(w.vars, v)
	sum := pick(w, "face(j) - face(j-1)", "face(j-1) + face(j+1) - face(j)", "face(j+2) - face(j-2)", "face(j+1) + face(j) + face(j+1)")
	weight := fmt.Sprintf("var weight %s = 1\nif j+1 == k.Row+9 {\nweight = 2\n}\n_ = weight\n", v.t)
	return weight + fmt.Sprintf("face := func(j int) %s {\nreturn %s\n}\n%s := %s\n", v.t, value, v.name, sum) + w.field("Set", v.t) + ".Set(" + w.own() + ", " + v.name + ")\n"
}

// flatIndex takes the item's index apart into a row and a column, and uses those.
func (w *writer) flatIndex() string {
	t := pick(w, w.types[2:]...)
	at, width := pick(w, "j", "j", "(j - 20)", "(2 * j)", "(j + math.MaxInt - 12)"), pick(w, "(9*k.Row - 1)", "(2*k.Row - 3)", "37")
	w.vars = append(w.vars, variable{"row", "int", whole, true, true}, variable{"column", "int", whole, true, false})
	code := fmt.Sprintf("row, column := %s/%s, %[1]s%%%[2]s\n", at, width) + pick(w, "", "row, column = column/(k.Row+1), column%(k.Row+1)\n")
	use := mix(t, fieldName("Far", 2, t)+pick(w, ".Clamped(row, column)", ".Wrapped(row+1, column-1)", ".Clamped(column, row)"))
	return code + "if " + pick(w, "column > 0 && column < 7", "row != 1", "column == 0 || row > 2", "k.Safe < 2") + " {\n" + use + "}\n"
}

// guardedNeighbour reads the next element under a condition that no submit sees through.
func (w *writer) guardedNeighbour() string {
	t, axis := pick(w, w.types[2:]...), w.IntN(len(w.axes))
	near, at := w.field("Near", t), slices.Clone(w.axes)
	at[axis] += pick(w, "+1", "-1", "+3", "-2")
	inside := fmt.Sprintf("x := float64(%s + k.Wild); x >= 0 && x < float64(%s.Len(%d))", at[axis], near, axis)
	return "if " + inside + " {\n" + mix(t, near+".At("+strings.Join(at, ", ")+")") + "}\n"
}

// pointwise writes a kernel that needs its indices only to find its own elements.
func (w *writer) pointwise() string {
	t, u := pick(w, w.types[2:]...), pick(w, w.types[2:]...)
	copied := func(t, role string) string {
		own := "(" + w.own() + ")"
		return w.field(role, t) + ".Set(" + w.own() + ", " + w.field("Near", t) + ".At" + own + " - " + w.field("Many", t) + "[1].At" + own + ")\n"
	}
	return copied(t, "Set") + pick(w, "", copied(u, "Out"))
}
