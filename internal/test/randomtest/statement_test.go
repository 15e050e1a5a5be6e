package randomtest

import (
	"fmt"
	"slices"
	"strings"
)

// A target is a loop or switch that is being written.
type target struct {
	label      string
	loop, used bool
}

var whole = []string{""}

func (w *writer) name(prefix string) string {
	w.names++
	return fmt.Sprint(prefix, w.names)
}

// mix makes the kernel's result depend on a value.
func mix(t, value string) string {
	if slices.Contains(integers, t) {
		return "h = h*31 + uint64(" + value + ")\n"
	}
	return "h = h*31 + " + t + "Bits(" + value + ")\n"
}

// forget mixes in the variables after the first few, whose scope ends.
func (w *writer) forget(kept int) (code string) {
	for _, v := range slices.Clone(w.vars[kept:]) {
		code += mix(v.t, v.name+w.fill(v.t, 0, v.parts...))
	}
	w.vars = w.vars[:kept]
	return code
}

// block returns statements in which some new variables are visible.
func (w *writer) block(vars ...variable) (code string) {
	kept := len(w.vars)
	w.vars = append(w.vars, vars...)
	for n := 1 + w.IntN(3); n > 0 && w.budget > 0; n-- {
		code += w.statement()
	}
	return code + w.forget(kept) + fmt.Sprintf("h += %d\n", w.IntN(100))
}

func (w *writer) statement() string {
	w.budget--
	switch {
	case w.group != nil && !w.group.inItem && w.oneIn(3):
		return w.itemLoop()
	case w.group != nil && w.group.inItem && w.oneIn(4):
		return w.atomic()
	case w.faults && w.oneIn(4):
		return w.fault()
	case w.brief:
		return pick(w, w.assignment, w.output, w.output, w.output, w.branch, w.jump, w.cellStatement)()
	}
	return pick(w, w.declaration, w.assignment, w.assignment, w.assignment, w.branch, w.branch, w.loop, w.loop,
		w.choice, w.jump, w.jump, w.output, w.output, w.reduction, w.cellStatement, w.function)()
}

func (w *writer) declaration() string {
	v := variable{name: w.name("v"), t: w.anyType(), parts: whole, uniform: w.oneIn(3)}
	w.uniform = v.uniform
	code := v.name + " := "
	place, found := w.place(v.t, true)
	switch kind := w.IntN(8); {
	case w.brief:
		code += w.fill(v.t, 1, "$")
	case kind == 0:
		code, v.parts = code+w.fill(v.t, 1, "[3]@{$, ?}", "[3]@{}"), []string{"[#]"}
	case kind == 1:
		code, v.parts = code+w.fill(v.t, 1, "[3]record[@]{1: {one: $}}", "&[3]record[@]{}"), []string{"[#].one", "[#].row[#]"}
	case kind == 2 && found:
		code, v.name = code+"&"+place, "(*"+v.name+")"
	default:
		code += w.fill(v.t, 2, "$", "$", "@(~)")
	}
	w.vars, w.uniform = append(w.vars, v), false
	return code + "\n"
}

func (w *writer) assignment() string {
	v := pick(w, w.vars...)
	w.uniform = v.uniform && !w.oneIn(4)
	defer func() { w.uniform = false }()
	place, found := w.place(v.t, true)
	if !found {
		return mix(v.t, w.expression(v.t, 3))
	}
	if slices.Contains(v.parts, "[#].one") && !v.fixed && w.oneIn(3) {
		return "_, " + place + " = " + v.name + w.fill(v.t, 1, "[#].rotate(?)\n")
	}
	other, _ := w.place(v.t, true)
	forms := []string{" = ?", " = $", ", " + other + " = " + other + ", $"}
	if v.t != "bool" {
		forms = append(forms, " += ?", " -= $", "++")
	}
	if slices.Contains(integers, v.t) {
		forms = append(forms, " *= ?", " ^= $", " >>= 1")
	}
	return place + w.fill(v.t, 2, forms...) + "\n"
}

// test returns a condition that may stand before a brace.
func (w *writer) test() string {
	w.uniform = w.oneIn(4)
	defer func() { w.uniform = false }()
	if w.oneIn(8) { // a border
		limit := pick(w, "0", "3", "k.Row", "i", "i+k.Row", "20-i", "k.First["+fmt.Sprint(len(w.axes)-1)+"]+9", w.axes[0]+"+2", "math.MaxInt")
		sides := []string{pick(w, "j", "j", "j+1", "2*j", "j+i", "j+math.MaxInt-12"), limit}
		first := w.IntN(2)
		return sides[first] + pick(w, " == ", " != ", " < ", " <= ") + sides[1-first]
	}
	if v := w.vars[len(w.vars)-1]; v.fixed && v.t == "int" && v.parts[0] == "" && w.oneIn(3) {
		return v.name + pick(w, " == j", " != j")
	}
	return w.condition(1)
}

func (w *writer) branch() string {
	code := "if " + w.test() + " {\n" + w.block() + w.maybeLeave()
	if w.oneIn(2) {
		code += "} else {\n" + w.block() + w.maybeLeave()
	}
	return code + "}\n"
}

func (w *writer) maybeLeave() string {
	if w.oneIn(4) {
		return w.exit()
	}
	return ""
}

func (w *writer) jump() string { return "if " + w.test() + " {\n" + w.exit() + "}\n" }

func (w *writer) exit() string {
	if len(w.targets) == 0 || w.oneIn(6) {
		return w.leave()
	}
	to := pick(w, w.targets...)
	word := "break "
	if to.loop && w.oneIn(2) {
		word = "continue "
	}
	if to == w.targets[len(w.targets)-1] {
		return word + "\n"
	}
	to.used = true
	return word + to.label + "\n"
}

// labelled writes a statement that break can leave.
func (w *writer) labelled(loop bool, write func() string) string {
	t := &target{label: w.name("label"), loop: loop}
	w.targets = append(w.targets, t)
	code := write()
	w.targets = w.targets[:len(w.targets)-1]
	if t.used {
		return t.label + ":\n" + code
	}
	return code
}

func (w *writer) loop() string {
	n := variable{w.name("n"), w.among(integers), whole, true, true}
	var head string
	switch w.IntN(5) {
	case 0:
		n.t = "int"
		head = w.fill(n.t, 0, "N := j - 1; N < j+i%3; N++", "N := i; N < i+5; N++", "N := range 33", "N := -1; N <= 1; N++")
	case 1:
		n.t, n.uniform = w.anyType(), false
		head = w.fill(n.t, 1, "_, N := range [3]@{$, ?}")
	default:
		head = w.fill(n.t, 1, "N := range ($) & 3", "N := range @(2)", "N := ($) & 3; N < 4; N++", "N := @(0); N < ($)&7; N++", "N := ($) & 15; N > 0; N /= 2")
	}
	head = strings.NewReplacer("N ", n.name+" ", "N++", n.name+"++").Replace(head)
	return w.labelled(true, func() string { return "for " + head + " {\n" + w.block(n) + "}\n" })
}

func (w *writer) choice() string {
	head, cases := "", []string{"case " + w.test(), "case " + w.test(), "default"}
	if t := w.among(integers); w.oneIn(2) {
		head, cases = w.fill(t, 1, "($) & 3"), []string{"case 0", w.fill(t, 0, "case 1", "case 2, $"), pick(w, "default", "case 3")}
	}
	w.Shuffle(len(cases), func(a, b int) { cases[a], cases[b] = cases[b], cases[a] })
	return w.labelled(false, func() string {
		code := "switch " + head + " {\n"
		for i, c := range cases {
			code += c + ":\n" + w.block()
			if i < len(cases)-1 && w.oneIn(5) {
				code += "fallthrough\n"
			} else {
				code += w.maybeLeave()
			}
		}
		return code + "}\n"
	})
}

// fault writes a line that has one way to panic.
func (w *writer) fault() string {
	w.uniform = w.oneIn(4)
	defer func() { w.uniform = false }()
	t := w.among(integers)
	if w.oneIn(5) {
		return "if k.Safe == 0 && " + w.test() + " {\npanic(\"chosen\")\n}\n"
	}
	risky := w.fill(t, 1, "(? / ($ | @(k.Safe)))", "(? % ($ | @(k.Safe)))", "($ << (`%8 + 6 + k.Safe))", "[3]@{$, ?}[uint(`)%31/uint(10+k.Safe)]")
	return pick(w, mix(t, risky), mix(t, risky), "_ = "+risky+"\n")
}

// function writes a literal with its own returns, and calls it.
func (w *writer) function() string {
	t, name := w.anyType(), w.name("f")
	targets, leave := w.targets, w.leave
	w.targets, w.leave = nil, func() string { return w.fill(t, 1, "return ?\n", "return\n") }
	parameter, result := variable{name: w.name("p"), t: t, parts: whole}, variable{name: w.name("r"), t: t, parts: whole}
	code := fmt.Sprintf("%s := func(%s %s) (%s %[3]s) {\n%[5]s%s}\n", name, parameter.name, t, result.name, w.block(parameter, result), w.leave())
	w.targets, w.leave = targets, leave
	return code + mix(t, w.fill(t, 1, name+"(?)", name+"(?)", name+"("+name+"($))"))
}
