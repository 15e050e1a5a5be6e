package cpucode

import (
	"slices"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// A shape says how a value differs between the active lanes of a vector.
type shape uint8

const (
	uniform shape = iota // not at all: it is a scalar
	linear               // by equal steps: it is two 64-bit scalars, first and step
	varying
)

// A nest is one block around a statement, and the statement that owns that block.
type nest struct {
	block *ir.Block
	owner ir.Stmt
}

// An analysis finds the shapes of a body, and where its lanes part ways. All
// starts out uniform, and is raised until nothing changes.
type analysis struct {
	laneAxis int
	single   bool // there are no lanes at all: items run one at a time
	shapes   map[*ir.Value]shape
	vectors  map[*ir.Var]bool
	// splits has each If, Loop and Scope in which some lanes wait for others.
	splits map[ir.Stmt]bool
	// partial has each Set and Break that only some of the lanes concerned reach.
	partial map[ir.Stmt]bool
	// homes has the blocks around all mentions of a variable.
	homes   map[*ir.Var][]nest
	changed bool
}

// noAxis is the laneAxis of code in which no index differs between the lanes.
const noAxis = -1

// analyse takes the variables that are vectors whatever the body does.
func analyse(body ir.Block, laneAxis int, vectors ...*ir.Var) *analysis {
	a := &analysis{
		laneAxis: laneAxis, shapes: map[*ir.Value]shape{}, vectors: map[*ir.Var]bool{},
		splits: map[ir.Stmt]bool{}, partial: map[ir.Stmt]bool{}, homes: map[*ir.Var][]nest{},
	}
	for _, v := range vectors {
		a.vectors[v] = true
	}
	walkNested(body, nil, a.findHome)
	for a.changed = true; a.changed; {
		a.changed = false
		walkNested(body, nil, a.raise)
	}
	return a
}

// withoutLanes is the analysis of any body whose items run one at a time.
func withoutLanes() *analysis { return &analysis{laneAxis: noAxis, single: true} }

func walkNested(block ir.Block, around []nest, visit func(ir.Stmt, []nest)) {
	for _, s := range block {
		visit(s, around)
		for _, inner := range ir.Blocks(s) {
			walkNested(*inner, append(slices.Clip(around), nest{inner, s}), visit)
		}
	}
}

func (a *analysis) findHome(s ir.Stmt, around []nest) {
	v := ir.VarOf(s)
	if v == nil {
		return
	}
	if home, seen := a.homes[v]; seen {
		common := 0
		for common < min(len(home), len(around)) && home[common] == around[common] {
			common++
		}
		around = around[:common]
	}
	a.homes[v] = around
}

func mark[K comparable](a *analysis, set map[K]bool, key K, truth bool) {
	if truth && !set[key] {
		set[key], a.changed = true, true
	}
}

func (a *analysis) anySplits(nests []nest) bool {
	return slices.ContainsFunc(nests, func(n nest) bool { return a.splits[n.owner] })
}

func (a *analysis) raise(s ir.Stmt, around []nest) {
	switch s := s.(type) {
	case *ir.Value:
		a.setShape(s, a.derive(s))
	case *ir.Set:
		// Lanes that wait outside the variable's home will never read it.
		mark(a, a.partial, ir.Stmt(s), a.anySplits(around[len(a.homes[s.Var]):]))
		mark(a, a.vectors, s.Var, a.partial[s] || a.widest(ir.Operands(s)...) != uniform)
	case *ir.If:
		mark(a, a.splits, ir.Stmt(s), a.shape(s.Cond) != uniform)
	case *ir.Loop:
		if s.Counter != nil {
			a.setShape(s.Counter, a.shape(s.From))
			mark(a, a.splits, ir.Stmt(s), a.widest(s.From, s.To) != uniform)
		}
	case *ir.Break:
		target := slices.IndexFunc(around, func(n nest) bool { return labelOf(n.owner) == s.Label })
		mark(a, a.partial, ir.Stmt(s), a.anySplits(around[target+1:]))
		mark(a, a.splits, around[target].owner, a.partial[s])
	}
}

func labelOf(s ir.Stmt) *ir.Label {
	switch s := s.(type) {
	case *ir.Loop:
		return s.Label
	case *ir.Scope:
		return s.Label
	}
	return nil
}

func (a *analysis) setShape(v *ir.Value, s shape) {
	if s > a.shapes[v] {
		a.shapes[v], a.changed = s, true
	}
}

func (a *analysis) shape(v *ir.Value) shape {
	if v.Op == ir.Index && v.Axis == a.laneAxis {
		return linear
	}
	return a.shapes[v]
}

func (a *analysis) widest(values ...*ir.Value) (widest shape) {
	for _, v := range values {
		widest = max(widest, a.shape(v))
	}
	return widest
}

func (a *analysis) isVector(v *ir.Var) bool {
	return a.vectors[v] && v.Class != ir.Shared || v.Class == ir.Partial && !a.single || v.Class == ir.Private
}

func (a *analysis) derive(v *ir.Value) shape {
	widest := a.widest(v.Args...)
	switch {
	case v.Op == ir.Get && a.isVector(v.Var), v.Op.Atomic():
		return varying
	case v.Op == ir.Item && v.Axis == 1:
		return linear
	case v.Op == ir.Near, v.Op == ir.Quotient:
		return uniform
	case widest != linear:
		return widest
	}
	if _, isBorder := borderOf(v, a.laneAxis); isBorder {
		return uniform
	}
	switch v.Op {
	case ir.Add, ir.Sub, ir.Neg, ir.Select:
		return linear
	case ir.Mul:
		if a.shape(v.Args[0]) == uniform || a.shape(v.Args[1]) == uniform {
			return linear
		}
	case ir.Shl:
		if a.shape(v.Args[1]) == uniform {
			return linear
		}
	case ir.Convert:
		if v.Type == ir.I64 || v.Type == ir.U64 {
			return linear
		}
	}
	return varying
}
