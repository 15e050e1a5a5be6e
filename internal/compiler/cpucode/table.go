package cpucode

import "github.com/celerity-go/celerity/internal/compiler/ir"

// A kernel often looks up a coefficient by a cell's material. Each lane would fetch that for
// itself, so in a short array it is quicker to compare the index with each place, and select.

// mostSelects is how many selections of a register are still quicker than one gather.
const mostSelects = 7

// shortTables returns the short arrays, of constants or in fields, that the lanes index differently.
func shortTables(body ir.Block, a *analysis) map[*ir.Var]bool {
	tables := map[*ir.Var]bool{}
	body.Walk(func(s ir.Stmt) {
		v, ok := s.(*ir.Value)
		if !ok || v.Op != ir.Get || v.Var.Class != ir.Table && v.Var.Class != ir.Param {
			return
		}
		if a.widest(v.Args...) != uniform && float64(v.Var.Len-1)*registers(v.Type) <= mostSelects {
			tables[v.Var] = true
		}
	})
	return tables
}

// selectFrom returns an element of an array without indexing it. The index is in range,
// so its low half tells it from the others.
func (p *preparer) selectFrom(table *ir.Var, index *ir.Value) *ir.Value {
	if index.Op == ir.Convert && index.Args[0].Type.Integer() {
		index = index.Args[0]
	}
	index = p.Convert(ir.I32, index)
	element := p.Get(table, p.Int(0))
	for i := 1; i < table.Len; i++ {
		element = p.Op(ir.Select, p.Op(ir.Eq, index, p.Const(ir.I32, uint64(i))), p.Get(table, p.Int(i)), element)
	}
	return element
}
