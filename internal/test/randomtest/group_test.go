package randomtest

import (
	"fmt"
	"slices"
	"strings"
)

// A group is the shape and the local memory of a kernel with work groups.
type group struct {
	rows, columns int // without rows it ranges over Items1
	shared        []variable
	private       variable
	counters      variable // changed only by one atomic function
	atomic        string
	inItem        bool
	counting      bool // in this item loop the counters change, and so are not read
}

func (g *group) size() int { return max(g.rows, 1) * g.columns }

// groups writes the start of a kernel with work groups, and returns its tile.
func (w *writer) groups() (code string, tile [3]int) {
	g := &group{columns: pick(w, 1, 5, 8, 16, 16, 23, 32, 40)}
	if len(w.axes) > 1 && !w.oneIn(4) {
		g.rows = 1 + w.IntN(4)
	}
	tile = [3]int{1, 1, 1}
	tile[len(w.axes)-1] = g.columns
	shape, own := fmt.Sprintf("[%d]", g.columns), "[x]"
	if g.rows > 0 {
		tile[len(w.axes)-2], shape, own = g.rows, fmt.Sprintf("[%d]%s", g.rows, shape), "[y][x]"
	}
	declare := func(shape, t string, parts ...string) variable {
		v := variable{name: w.name("local"), t: t, parts: parts}
		code += fmt.Sprintf("var %s %s%s\n", v.name, shape, t)
		return v
	}
	for range 2 {
		g.shared = append(g.shared, declare(fmt.Sprintf("[%d]", g.size()), w.anyType(), "[0]", fmt.Sprintf("[uint(`)%%%d]", g.size())))
	}
	g.private = declare(shape+"[3]", w.anyType(), own+"[#]")
	counters := pick(w, [2]string{"[3]", "[#]"}, [2]string{})
	g.counters, g.atomic = declare(counters[0], pick(w, "int", "int32", "uint32", "uint64"), counters[1]), pick(w, "Add", "Add", "Min", "Max")
	w.group, w.budget = g, w.budget+3
	code += w.declaration()
	w.vars = append(append(w.vars, g.shared...), g.counters)
	return code + w.itemLoop() + w.itemLoop(), tile
}

// itemLoop writes one in which each shared array is either read anywhere, or else
// changed by each item in an element of its own.
func (w *writer) itemLoop() string {
	g, vars, targets, leave := w.group, w.vars, w.targets, w.leave
	head := fmt.Sprintf("x := range kernel.Items1(%d) {\nj, n := j+x, x", g.columns)
	if g.rows > 0 {
		head = fmt.Sprintf("y, x := range kernel.Items2(%d, %d) {\ni, j, n := i+y, j+x, y*%[2]d+x", g.rows, g.columns)
	}
	w.vars = nil
	for _, v := range vars {
		v.fixed = true
		if !strings.HasPrefix(v.name, "local") && !strings.HasPrefix(v.name, "(*") {
			w.vars = append(w.vars, v)
		}
	}
	mine := []variable{g.private, {"n", "int", whole, true, false}}
	for _, v := range g.shared {
		slots := []string{"[n]", fmt.Sprintf("[%d-n]", g.size()-1), fmt.Sprintf("[(7*n+3)%%%d]", g.size()), fmt.Sprintf("[(n+1)%%%d]", g.size())}
		v.fixed = w.oneIn(2)
		if v.fixed {
			v.parts = slices.Concat(v.parts, slots, []string{fmt.Sprintf("[x/2%%%d]", g.size())})
		} else {
			v.parts = []string{pick(w, slots...)}
		}
		mine = append(mine, v)
	}
	g.counting = w.oneIn(2)
	if !g.counting {
		counters := g.counters
		counters.fixed = true
		mine = append(mine, counters)
	}
	label, kept := w.name("items"), len(w.vars)
	w.leave = func() string { return w.setHash("h") + "continue " + label + "\n" }
	w.vars, w.targets, g.inItem = append(w.vars, mine...), nil, true
	code := label + ":\nfor " + head + "\nh := h + " + w.getHash() + "\n"
	for _, v := range mine {
		if !v.fixed && !w.oneIn(3) {
			code += v.name + w.fill(v.t, 0, v.parts...) + w.fill(v.t, 1, " = $\n")
		}
	}
	code += w.atomic() + w.block() + w.forget(kept) + w.leave() + "}\n"
	w.vars, w.targets, w.leave, g.inItem = vars, targets, leave, false
	return code
}

func (w *writer) atomic() string {
	if g := w.group; g.counting {
		return "kernel.Atomic" + g.atomic + "(&" + g.counters.name + w.fill(g.counters.t, 0, g.counters.parts[0]+", ?)\n")
	}
	return ""
}
