package cpucode

import "github.com/celerity-go/celerity/internal/compiler/ir"

// The costs are rough counts of machine instructions: for one item if they run one by one,
// and otherwise for a vector of usualLanes.
const (
	usualLanes = 8
	usualTurns = 16  // of a loop whose length is not known
	idleLanes  = 1.5 // how many times as long a vector's longest loop is as its mean one
	// Vectors must promise to be leastGain times as fast as single items, since they run short
	// of registers sooner, and the ends of their rows are dear.
	leastGain = 1.4
	tinyCost  = 16 // of an item beside which one test of an index matters
	// A branch on data costs mispredict: the price of a wrong guess, times how often one is made.
	mispredict = 4
)

func (e *emitter) cost(block ir.Block) (total float64) {
	for i := 0; i < len(block); i++ {
		if first, count := sideBySide(block[i:]); count > 0 {
			total += e.costOfMoving(first, count)
			i += count - 1
			continue
		}
		switch s := block[i].(type) {
		case *ir.Value:
			total += e.costOfValue(s)
		case *ir.Touch:
			if e.testsInLine(s) {
				total += float64(len(s.Index)) * e.either(2, 8)
			}
		case *ir.Store:
			total += e.either(3, 4*usualLanes)
		case *ir.Accumulate:
			total += e.either(6, 24)
		case *ir.If:
			total += e.costOfBranch(s)
		case *ir.Loop:
			turn := e.cost(s.Body) + 2
			if e.splits[s] {
				turn = (turn + 8) * idleLanes
			}
			total += usualTurns * turn
		case *ir.Scope:
			total += e.cost(s.Body)
		case *ir.Set:
			if e.partial[s] {
				total += registers(s.Var.Type) + 1
			}
		}
	}
	return total
}

func (e *emitter) either(single, vector float64) float64 {
	if e.single {
		return single
	}
	return vector
}

// registers returns how many a vector of a type takes.
func registers(t ir.Type) float64 { return float64(max(t.Size()/4, 1)) }

func (e *emitter) costOfValue(v *ir.Value) float64 {
	each := 1.0
	switch {
	case e.needed[v] != inEvery || v.Op == ir.Get && len(v.Args) == 0 || v.Op == ir.Bitcast || v.Op == ir.Quotient:
		return 0
	case v.Op == ir.Call:
		each = float64(v.Function.Body.Size())
	case v.Op == ir.Div || v.Op == ir.Rem || v.Op == ir.Sqrt:
		each = e.either(6, 12)
		if v.Type.Integer() && v.Args[1].Op == ir.Const {
			each = 4
		}
	}
	switch {
	case e.shape(v) != varying:
		return each
	case v.Op == ir.Get && e.widest(v.Args...) == uniform:
		return 1
	case v.Op == ir.Get, v.Op != ir.Call && !hasVectorOp(v):
		return usualLanes * (each + 2)
	case v.Op == ir.Mul && v.Type.Integer() && v.Type.Size() == 8:
		each = 7
	case (v.Op == ir.Div || v.Op == ir.Rem) && v.Type.Integer() && v.Type.Size() == 8 && v.Args[1].Bits&(v.Args[1].Bits-1) != 0:
		return usualLanes * (each + 6)
	}
	return each * max(registers(v.Type), registers(v.Args[0].Type))
}

// costOfMoving is for so many numbers that lie side by side in an element.
func (e *emitter) costOfMoving(p part, count int) float64 {
	if e.widest(p.index...) == uniform {
		return float64(count)
	}
	moves := float64(count)
	if p.mem.Size() >= 4 {
		inPiece := 16 / p.mem.Size()
		moves = float64(count/inPiece + count%inPiece)
	}
	switch at := e.locate(p.field, p.index); {
	case at.base == "":
		return 3*usualLanes + 2*usualLanes*moves
	case at.apart(p.field, p.mem) && at.spacing != 2*p.mem.Size():
		return 2.5 * usualLanes * moves
	}
	return float64(count) * registers(p.mem)
}

func (e *emitter) costOfBranch(s *ir.If) float64 {
	then, otherwise := e.cost(s.Then), e.cost(s.Else)
	switch {
	case e.splits[s]:
		// A store under a mask is slow on some processors, and a load that follows it on all.
		masked := 0.0
		(ir.Block{s}).Walk(func(s ir.Stmt) {
			if store, ok := s.(*ir.Store); ok {
				masked += 20 * registers(store.Mem)
				if store.Mem.Size() < 4 { // AVX2 has no masks for those, so each lane branches
					masked += usualLanes * mispredict
				}
			}
		})
		return 4 + then + otherwise + masked
	case e.single && e.fromData(s.Cond) && !s.Then.Ends() && !s.Else.Ends():
		return mispredict + max(then, otherwise)
	}
	return 1 + max(then, otherwise)
}
