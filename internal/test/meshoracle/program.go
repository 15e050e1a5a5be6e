// Package meshoracle makes seeded random programs on sets and maps, as package oracle does on
// grids, and compares their results with those of plain loops.
package meshoracle

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

// A Program is a random program on some sets and maps. Its values round, so it has the right
// answer only if each sum is made in the promised order.
type Program struct {
	sizes  []int
	method int   // see run.partition
	parts  []int // of the first set
	// Each set has these maps from it, in this order.
	maps  [][mapKinds]randomMap
	ops   []op
	turns int
}

const (
	fixedMap = iota
	otherFixedMap
	listedMap
	weightedMap
	mapKinds
)

// Each set has so many fields.
const fieldCount = 4

type randomMap struct {
	to      int
	width   int // of a fixed one
	rows    [][]int
	weights [][]float64
}

type opKind int

const (
	opStir opKind = iota
	opPull
	opPush
	opSpray
	opCopy // exports a field, and imports that into another
	opCompare
	opKinds
)

// A op is a kernel over a set. Its accessors take the fields in the order of Fields, each from
// the set that it needs.
type op struct {
	Kind       opKind
	Set        int
	Fields     [fieldCount]int
	Maps       [2]int // fixed ones
	Accumulate [2]bool
}

// Generate returns the program of a seed.
func Generate(seed uint64) *Program {
	r := rand.New(rand.NewPCG(seed, 3))
	p := &Program{method: r.IntN(3), turns: 1}
	most := []int{4, 4, 12, 12, 40, 40, 40, 700, 2500}[r.IntN(9)]
	var positions [][]int // where each element lies on a line
	for range 1 + r.IntN(3) {
		p.sizes = append(p.sizes, r.IntN(most))
		positions = append(positions, r.Perm(p.sizes[len(p.sizes)-1]))
	}
	p.parts = positions[0]
	if r.IntN(2) == 0 {
		p.parts = make([]int, p.sizes[0])
		for i, count := 0, 1+r.IntN(12); i < len(p.parts); i++ {
			p.parts[i] = r.IntN(count)
		}
	}
	p.maps = make([][mapKinds]randomMap, len(p.sizes))
	for from := range p.maps {
		for kind := range mapKinds {
			p.maps[from][kind] = drawMap(r, kind, positions, from)
		}
	}
	for range 1 + r.IntN(6) {
		o := op{Kind: opKind(r.IntN(int(opKinds))), Set: r.IntN(len(p.sizes)), Fields: [fieldCount]int(r.Perm(fieldCount))}
		o.Maps, o.Accumulate = [2]int{r.IntN(2), r.IntN(2)}, [2]bool{r.IntN(2) == 0, r.IntN(2) == 0}
		p.ops = append(p.ops, o)
	}
	if most <= 40 && r.IntN(4) == 0 { // long enough to be replayed
		p.turns = 12
	}
	return p
}

// drawMap draws targets near each element's place on the line, or anywhere. Rows may be empty or
// repeat a target, and all may have one target in common.
func drawMap(r *rand.Rand, kind int, positions [][]int, from int) randomMap {
	m := randomMap{to: r.IntN(len(positions)), width: r.IntN(5)}
	targets := len(positions[m.to])
	if targets == 0 {
		m.width = 0
	}
	atPosition := make([]int, targets)
	for number, at := range positions[m.to] {
		atPosition[at] = number
	}
	reach, hub := either(r.IntN(4) == 0, targets, 3), r.IntN(6) == 0
	for _, at := range positions[from] {
		row := make([]int, either(kind >= listedMap, r.IntN(m.width+1), m.width))
		weights := make([]float64, len(row))
		for j := range row {
			row[j], weights[j] = atPosition[(at*targets/len(positions[from])+r.IntN(reach))%targets], r.NormFloat64()
		}
		if hub && len(row) > 0 {
			row[r.IntN(len(row))] = 0
		}
		m.rows, m.weights = append(m.rows, row), append(m.weights, weights)
	}
	return m
}

func (p *Program) String() string {
	text := fmt.Sprintf("sets of %v, method %d, %d turns of %+v", p.sizes, p.method, p.turns, p.ops)
	for from := 0; from < len(p.maps) && slices.Max(p.sizes) <= 12; from++ {
		for kind, m := range p.maps[from] {
			text += fmt.Sprintf("\nmap %d from %d to %d: %v", kind, from, m.to, m.rows)
		}
	}
	return text
}

// An operand is a field that an op uses, with the map that leads to it.
type operand struct {
	set, field int
	through    *randomMap
}

// operands returns those of an op, in the order of its kernel's fields.
func (p *Program) operands(o op) (all []operand) {
	const own = -1
	for i, kind := range [...][]int{
		opStir: {own, own}, opPull: {o.Maps[0], listedMap, weightedMap, own}, opPush: {own, o.Maps[0], o.Maps[1]},
		opSpray: {weightedMap, o.Maps[0], listedMap}, opCopy: {own, own}, opCompare: {own},
	}[o.Kind] {
		x := operand{o.Set, o.Fields[i], nil}
		if kind != own {
			x.through = &p.maps[o.Set][kind]
			x.set = x.through.to
		}
		all = append(all, x)
	}
	return all
}

// uses reports whether any op goes through a map.
func (p *Program) uses(m *randomMap) bool {
	return slices.ContainsFunc(p.ops, func(o op) bool {
		return slices.ContainsFunc(p.operands(o), func(x operand) bool { return x.through == m })
	})
}

func either[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}
