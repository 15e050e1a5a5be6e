package randomtest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A field's name is its role, its dimensions and its element: Near2Float32. The
// role tells the program in testdata/batch which elements a kernel may touch.
// Here is the type of each, where # is the dimensions and @ the element.
var roles = map[string]string{
	"Near":   "buffer.Read#[@]",      // within 3 of the item, clamped or wrapped
	"Many":   "[3]buffer.Read#[@]",   // the same
	"Past":   "buffer.Read#[@]",      // up to 3 after the item, in a longer buffer
	"Far":    "buffer.Read#[@]",      // anywhere, in a buffer of any size
	"Square": "buffer.Read#[@]",      // anywhere, in a buffer as long as any axis of the range
	"Out":    "buffer.ReadWrite#[@]", // at the item
	"Set":    "buffer.Write#[@]",     // the same
	"Hash":   "buffer.ReadWrite#[@]", // the same
	"Own":    "buffer.Sum#[@]",       // the same
	"Same":   "buffer.Read#[@]",      // the same, in the memory of Out
	"Bins":   "buffer.Sum#[@]",       // as Far

	"Plain": "[3]@", "Once": "buffer.Write0[@]", "Total": "buffer.Sum[@]", "Least": "buffer.Min[@]", "Most": "buffer.Max[@]",
	"Lowest": "buffer.ArgMin[@]", "Highest": "buffer.ArgMax[@]", "All": "buffer.And", "Any": "buffer.Or", "Xor": "buffer.Reduction[parity, xor]",
}

var mention = regexp.MustCompile(`\bk\.([A-Z][a-z]+)(\d)(\w+)`)

func title(t string) string { return strings.ToUpper(t[:1]) + t[1:] }

func fieldName(role string, dims int, t string) string { return fmt.Sprint("k.", role, dims, title(t)) }

// field names one with the dimensions of the range.
func (w *writer) field(role, t string) string { return fieldName(role, len(w.axes), t) }

// fields declares those that a body mentions.
func (w *writer) fields(body string) string {
	var lines []string
	for _, m := range mention.FindAllStringSubmatch(body, -1) {
		elem := strings.ToLower(m[3])
		if elem == "cell" {
			elem = fmt.Sprint(elem, w.seed)
		}
		lines = append(lines, m[0][len("k."):]+" "+strings.NewReplacer("#", m[2], "@", elem).Replace(roles[m[1]])+"\n")
	}
	slices.Sort(lines)
	return "Safe, Row, Wild int\n" + strings.Join(slices.Compact(lines), "") + "First [3]int\n"
}

func (w *writer) own() string { return strings.Join(w.axes, ", ") }

func (w *writer) getHash() string { return w.field("Hash", "uint64") + ".At(" + w.own() + ")" }

func (w *writer) setHash(value string) string {
	return w.field("Hash", "uint64") + ".Set(" + w.own() + ", " + value + ")\n"
}

// shifted returns the item's indices, each with one of some offsets.
func (w *writer) shifted(offsets ...string) string {
	var indices []string
	for _, axis := range w.axes {
		indices = append(indices, axis+w.fill("int", 0, offsets...))
	}
	return strings.Join(indices, ", ")
}

func (w *writer) near(t string) string {
	from := w.field("Near", t)
	switch w.IntN(13) {
	case 12:
		var indices []string
		for a, axis := range w.axes {
			indices = append(indices, fmt.Sprintf("(%s%+d+3*%s.Len(%d))%%%[3]s.Len(%[4]d)", axis, w.IntN(7)-3, from, a))
		}
		return from + ".At(" + strings.Join(indices, ", ") + ")"
	case 0:
		return w.field("Past", t) + ".At(" + w.shifted("", "+1", "+2", "+3") + ")"
	case 1:
		return from + pick(w, ".Clamped(", ".Wrapped(") + w.shifted("", "+`%4", "-k.Row%4") + ")"
	case 2, 3, 4:
		return from + ".At(" + w.own() + ")"
	case 5:
		from = w.field("Many", t) + w.fill(t, 0, "[0]", "[2]", "[#]")
	}
	return from + pick(w, ".Clamped(", ".Wrapped(") + w.shifted("", "", "", "-1", "+1", "-2", "+2", "-3", "+3") + ")"
}

func (w *writer) far(t string) string {
	forms := []string{"i", "i+1", "2", "3*i-4", "9-i", "`"}
	if !w.uniform {
		forms = append(forms, "j", "j", "j-20", "j+7", "2*j+i", "2*j-1", "i+j", "20-j", "j/2", "(j-3)/2", "j>>1 + 1", "i*k.Row+j", "`", w.axes[0])
	}
	indices := make([]string, pick(w, 1, 2, len(w.axes)))
	for a := range indices {
		indices[a] = w.fill(t, 0, forms...)
	}
	if w.oneIn(4) { // Wild is 0 unless the trial has mappers
		return fieldName("Far", len(indices), t) + ".At(k.Wild*(" + strings.Join(indices, "), k.Wild*(") + "))"
	}
	return fieldName("Far", len(indices), t) + pick(w, ".Clamped(", ".Wrapped(") + strings.Join(indices, ", ") + ")"
}

// load returns an element of a buffer, or a plain field.
func (w *writer) load(t string) string {
	part := ""
	if cell := pick(w, w.cell...); cell.t == t && w.oneIn(2) {
		t, part = "cell", cell.name+w.fill(t, 0, cell.parts...)
	} else if w.uniform && w.oneIn(4) {
		return w.fill(t, 0, "same[@](~)")
	}
	switch kind := w.IntN(12); {
	case kind == 0:
		return fieldName("Far", 0, t) + ".At()" + part
	case kind < 3 || w.uniform && kind < 8:
		return fieldName("Plain", 0, t) + w.fill(t, 0, "[#]") + part
	case kind == 3 && t == "int":
		return w.field("Near", t) + w.fill(t, 0, ".Len(0)", fmt.Sprint(".Len(", len(w.axes)-1, ")"))
	case kind < 6 || w.uniform:
		return w.far(t) + part
	}
	return w.near(t) + part
}

func (w *writer) output() string {
	t := w.anyType()
	set, get := w.field("Out", t)+".Set("+w.own()+", ?)\n", w.field("Out", t)+".At("+w.own()+")"
	if w.aliases {
		return w.fill(t, 2, set) + mix(t, w.field("Same", t)+".At("+w.own()+")")
	}
	if w.oneIn(12) {
		first := fmt.Sprintf("[%d]int{%s} == [%[1]d]int{%[3]s}", len(w.axes), w.own(), strings.Join([]string{"k.First[0]", "k.First[1]", "k.First[2]"}[:len(w.axes)], ", "))
		return "if (" + first + ") {\n" + fieldName("Once", 0, t) + w.fill(t, 1, ".Set(?)\n}\n")
	}
	astray := pick(w, "", "", "", " + 1000*k.Wild", " - 1000*k.Wild*(`&1)")
	return w.fill(t, 2, set, set, w.field("Set", t)+".Set("+w.own()+astray+", ?)\n", mix(t, get), mix(t, "$"))
}

func (w *writer) reduction() string {
	t := w.among(integers, floats)
	add := func(role, t, arguments string) string { return fieldName(role, 0, t) + ".Add(" + arguments + ")\n" }
	switch w.IntN(8) {
	case 0:
		return w.fill("bool", 1, add("All", "bool", "$"), add("Any", "bool", "$"), add("Xor", "parity", "parity{h, $}"))
	case 1:
		return w.fill(t, 1, add("Lowest", t, "j, $"), add("Highest", t, "`&1023, $"))
	case 2:
		return w.fill(t, 1, add("Least", t, "$"), add("Most", t, "$"))
	case 3, 4:
		return w.fill(t, 1, add("Total", t, "$"))
	}
	// The order of an array's sum is free, so its floats are whole and small.
	term := w.fill(t, 1, "?")
	if slices.Contains(floats, t) {
		term = t + w.fill(w.among(integers), 1, "($ % 4)")
	}
	if w.oneIn(3) {
		return w.field("Own", t) + ".Add(" + w.own() + ", " + term + ")\n"
	}
	dims := 1 + w.IntN(3)
	bins, arguments := fieldName("Bins", dims, t), ""
	for a := range dims {
		arguments += fmt.Sprintf("%s, ", w.fill(t, 0, "0", "k.Wild*(`%4)", fmt.Sprintf("int(uint(%s) %% uint(%s.Len(%d)))", pick(w, "j", "i", "`"), bins, a)))
	}
	return bins + ".Add(" + arguments + term + ")\n"
}

// declareCell makes up the struct that the kernel's buffers may hold.
func (w *writer) declareCell() string {
	code, t := fmt.Sprintf("type cell%d struct {\n", w.seed), w.anyType()
	for n, mixed := range []bool{true, w.oneIn(2), w.oneIn(3), w.oneIn(3), true}[:1+w.IntN(5)] {
		if mixed {
			t = w.anyType()
		}
		part := variable{name: fmt.Sprint(".f", n), t: t, parts: whole}
		declared := t
		if w.oneIn(6) {
			part.parts, declared = []string{"[#]"}, "[3]"+t
		}
		w.cell, code = append(w.cell, part), code+part.name[1:]+" "+declared+"\n"
	}
	return code + "}\n"
}

// cellStatement loads a whole struct, changes a part, and stores or compares it.
func (w *writer) cellStatement() string {
	name, part := w.name("c"), pick(w, w.cell...)
	code := name + " := " + pick(w, w.near("cell"), w.far("cell"), w.field("Out", "cell")+".At("+w.own()+")") + "\n"
	code += name + part.name + w.fill(part.t, 0, part.parts...) + w.fill(part.t, 1, " = ?\n")
	part.name = name + part.name
	w.vars = append(w.vars, part)
	if w.oneIn(5) {
		return code + mix("bool", name+" == "+w.near("cell"))
	}
	return code + w.field(pick(w, "Out", "Set"), "cell") + ".Set(" + w.own() + ", " + name + ")\n"
}
