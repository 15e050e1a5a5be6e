package ir

import "slices"

// A Function is a long computation, such as a sine, that is written once however many
// kernels call it. It touches no accessor and cannot fail. Emitters have the C compiler
// inline it, so it makes generated files shorter, but not the machine code.
type Function struct {
	Name   string // a C identifier. Functions of one name are the same.
	Params []*Var // at most three, of class Operand
	Result *Var   // of class Operand; the body's last statement sets it
	Body   Block
}

// Functions returns those that the kernels call, each once, and after those that it calls.
func Functions(kernels []*Kernel) (all []*Function) {
	var note func(s Stmt)
	note = func(s Stmt) {
		f := Callee(s)
		if f != nil && !slices.ContainsFunc(all, func(seen *Function) bool { return seen.Name == f.Name }) {
			f.Body.Walk(note)
			all = append(all, f)
		}
	}
	for _, k := range kernels {
		k.Body.Walk(note)
		for _, f := range k.Fields {
			if f.Fold != nil {
				f.Fold.Merge.Walk(note)
			}
		}
	}
	return all
}

// Callee returns the function of a Call, and otherwise nil.
func Callee(s Stmt) *Function {
	if v, ok := s.(*Value); ok {
		return v.Function
	}
	return nil
}

// WalkInlined is Walk for judging the machine code: it visits a function's body in
// place of each Call.
func (b Block) WalkInlined(visit func(Stmt)) {
	b.Walk(func(s Stmt) {
		if f := Callee(s); f != nil {
			f.Body.WalkInlined(visit)
		} else {
			visit(s)
		}
	})
}
