package cpucode

import (
	"slices"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// mergeStores moves a store that both arms of a branch make to after the branch, where it
// needs no mask. It changes the block in place.
func mergeStores(block ir.Block) (merged ir.Block) {
	for _, s := range block {
		for _, inner := range ir.Blocks(s) {
			*inner = mergeStores(*inner)
		}
		merged = append(merged, s)
		if branch, ok := s.(*ir.If); ok && len(ir.Escapes(s)) == 0 {
			merged = append(merged, sinkStores(branch)...)
		}
	}
	return merged
}

// sinkStores turns the common stores at the ends of two arms into assignments, and returns
// the statements that then store the variables.
func sinkStores(branch *ir.If) (after ir.Block) {
	for {
		i, j := lastStore(branch.Then), lastStore(branch.Else)
		if i < 0 || j < 0 {
			return after
		}
		a, b := branch.Then[i].(*ir.Store), branch.Else[j].(*ir.Store)
		// An index that is one value in both arms was computed before the branch.
		if a.Field != b.Field || a.Offset != b.Offset || a.Mem != b.Mem || !slices.Equal(a.Index, b.Index) {
			return after
		}
		v := &ir.Var{Name: "stored", Type: a.Value.Type}
		branch.Then[i], branch.Else[j] = &ir.Set{Var: v, Value: a.Value}, &ir.Set{Var: v, Value: b.Value}
		store := *a
		store.Value = &ir.Value{Op: ir.Get, Type: v.Type, Var: v}
		after = slices.Insert(after, 0, ir.Block{store.Value, &store}...)
	}
}

// lastStore returns the position of a store after which a block moves no element, or −1.
func lastStore(block ir.Block) int {
	for i, s := range slices.Backward(block) {
		if ir.IsStore(s) {
			return i
		}
		if (ir.Block{s}).Contains(movesElement) {
			break
		}
	}
	return -1
}

func movesElement(s ir.Stmt) bool {
	_, moves := partOf(s)
	return moves
}
