package load

import (
	"go/ast"
	"go/token"
	"go/types"
)

// BufferPath is the import path of the package that declares the accessors.
const BufferPath = "github.com/celerity-go/celerity/buffer"

// Changes counts the places, after its declaration, that assign to a variable
// or to a part of it, or take an address through which that could be done.
func (p *Program) Changes(v types.Object) int { return p.changes[v] }

func (p *Program) countChanges(file *ast.File) {
	ast.Inspect(file, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.AssignStmt:
			for _, left := range n.Lhs {
				p.change(left)
			}
		case *ast.IncDecStmt:
			p.change(n.X)
		case *ast.RangeStmt:
			p.change(n.Key)
			p.change(n.Value)
		case *ast.UnaryExpr:
			if n.Op == token.AND {
				p.change(n.X)
			}
		case *ast.SliceExpr:
			p.changeInside(n.X)
		case *ast.SelectorExpr:
			if s := p.Info.Selections[n]; s != nil && s.Kind() == types.MethodVal && mayChangeReceiver(s.Obj().(*types.Func)) {
				p.changeInside(n.X)
			}
		}
		return true
	})
}

func mayChangeReceiver(method *types.Func) bool {
	receiver := method.Signature().Recv()
	if receiver == nil || method.Pkg() != nil && method.Pkg().Path() == BufferPath {
		return false
	}
	_, pointer := types.Unalias(receiver.Type()).(*types.Pointer)
	return pointer
}

func (p *Program) change(e ast.Expr) {
	switch e := e.(type) {
	case *ast.Ident:
		p.changes[p.Info.Uses[e]]++
	case *ast.ParenExpr:
		p.change(e.X)
	case *ast.IndexExpr:
		p.changeInside(e.X)
	case *ast.SelectorExpr:
		if p.Info.Selections[e] == nil {
			p.change(e.Sel)
		} else {
			p.changeInside(e.X)
		}
	}
}

// changeInside notes a change to a part of e, or of what e points to.
func (p *Program) changeInside(e ast.Expr) {
	if t := p.Info.TypeOf(e); t != nil {
		if _, pointer := t.Underlying().(*types.Pointer); !pointer {
			p.change(e)
		}
	}
}
