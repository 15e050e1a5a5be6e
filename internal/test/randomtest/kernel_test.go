package randomtest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// kernelSource returns the declarations of the kernel that a seed stands for.
func kernelSource(seed int) string {
	w := &writer{Rand: rand.New(rand.NewPCG(uint64(seed), 0)), seed: seed}
	w.axes = []string{"z", "i", "j"}[pick(w, 0, 1, 1, 2):]
	w.types = []string{"int", "bool", pick(w, integers...), pick(w, integers...), pick(w, floats...), pick(w, slices.Concat(integers, floats, complexes)...)}
	w.vars = []variable{{"i", "int", whole, true, true}, {"j", "int", whole, true, false}}
	w.budget, w.faults, w.aliases = pick(w, 2, 4, 6, 12), w.oneIn(6), w.oneIn(8)
	w.leave = func() string { return w.setHash(w.getHash()+"*31 + h") + "return\n" }
	declarations := w.declareCell() + w.declareTables()

	var body string
	tile := [3]int{1, 1, 1}
	switch w.IntN(19) {
	case 0:
		body, tile = w.groups()
	case 1:
		w.brief, w.faults, w.budget = true, false, 1
		body = w.walk()
	case 2, 3: // only brief kernels get tiles on a GPU, and plain copies on a CPU
		w.brief, w.budget = true, 1+w.IntN(3)
		body = w.stencil()
	case 14:
		w.budget, w.leave = 0, func() string { return "_ = h\n" }
		body = w.pointwise()
	case 4: // the next two are likely to run one item at a time on a CPU
		w.brief, w.budget = true, w.IntN(2)
		body = w.colourTest() + w.stencil()
	case 5:
		w.brief, w.budget = true, w.IntN(2)
		body = w.sparseRow() + w.reduction()
	case 6:
		w.brief, w.faults, w.aliases, w.budget = true, false, false, 0
		w.leave = func() string { return "_ = h\n" }
		body = w.narrowStencil()
	case 7, 8:
		w.brief = w.oneIn(2)
		body = w.sharedLoop()
	case 9:
		w.brief, w.budget = true, w.IntN(2)
		body = w.neighbours()
	case 10, 11:
		w.brief, w.budget = true, w.IntN(2)
		if w.oneIn(2) { // it reads nothing that it writes, so its items may run twice
			w.budget, w.leave = 0, func() string { return "_ = h\n" }
		}
		body = w.faces()
	case 12:
		w.axes, w.brief, w.budget = w.axes[len(w.axes)-1:], true, w.IntN(2)
		body = w.flatIndex()
		if w.oneIn(3) {
			body += w.sharedLoop()
		}
	case 13:
		w.brief, w.budget = true, w.IntN(2)
		body = w.guardedNeighbour()
	default:
		body = w.declaration() + w.declaration()
	}
	for w.budget > 0 {
		body += w.statement()
	}
	body += w.forget(2) + w.leave()
	if len(w.axes) == 1 {
		body = "i := k.Row\n_ = i\n" + body
	}
	return fmt.Sprintf(`%s
//celerity:kernel
type seed%d struct{
%s}

func init() { add[seed%[2]d](%[2]d, %#[4]v, %[7]t) }

func (k *seed%[2]d) Run(%[5]s int) {
var h uint64
%[6]s}
`, declarations, seed, w.fields(body), tile, w.own(), body, w.faults)
}

// table returns an array that never changes.
func (w *writer) table(t string) string {
	if !slices.Contains(w.types, t) {
		return "[3]" + t + "{}"
	}
	return fmt.Sprint("table", w.seed, title(t))
}

func (w *writer) declareTables() (code string) {
	for _, t := range slices.Compact(slices.Sorted(slices.Values(w.types))) {
		code += "var " + w.table(t) + w.fill(t, 0, " = [3]@{~, ~, ~}\n")
	}
	return code
}

// stencil writes a sum of neighbours.
func (w *writer) stencil() string {
	v := variable{name: w.name("v"), t: pick(w, w.types[2:]...), parts: whole}
	code := v.name + " := " + w.near(v.t)
	for range w.IntN(6) {
		code += pick(w, " + ", " - ") + w.near(v.t)
	}
	w.vars = append(w.vars, v)
	return code + "\n" + w.field("Out", v.t) + ".Set(" + w.own() + ", " + v.name + ")\n"
}

// walk writes a loop along a buffer, as in a sum over pairs or a matrix product.
func (w *writer) walk() string {
	sum := variable{name: w.name("v"), t: pick(w, w.types[2:]...), parts: whole}
	line, square := fieldName("Square", 1, sum.t), fieldName("Square", 2, sum.t)
	length, skip := line+".Len(0)", pick(w, "", "if p == j {\ncontinue\n}\n", "if "+w.test()+" {\ncontinue\n}\n")
	term := w.fill(sum.t, 1, "@(L.At(p) * L.At(j))", "L.At(p) - $", "@(L.At(p) * @(3)) + L.Clamped(p+1)")
	if len(w.axes) > 1 && !w.oneIn(3) {
		length, skip, term = square+".Len(0)", "", w.fill(sum.t, 0, "@(S.At(i, p) * S.At(p, j))", "S.At(p, j) - S.At(p, i)", "@(S.At(i, p) * S.At(j, p))")
	}
	head := pick(w, "p := range "+length, "p := 1; p < "+length+"; p++", "p := k.Row; p < "+length+"; p++")
	code := fmt.Sprintf("var %s %s\nfor %s {\n%s%[1]s += %[5]s\n}\n", sum.name, sum.t, head, skip, strings.NewReplacer("L.", line+".", "S.", square+".").Replace(term))
	w.vars = append(w.vars, sum)
	return code + w.field("Set", sum.t) + ".Set(" + w.own() + ", " + sum.name + ")\n"
}
