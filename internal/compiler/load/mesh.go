package load

import (
	"go/ast"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
)

// A kernel over a set has the method Run(mesh.Element), and is not compiled by itself. Package
// mesh wraps it in one of two generic kernels: inBlocks if it has a Scatter, and else oneByOne.

const meshPath = "github.com/celerity-go/celerity/mesh"

// directiveOf returns how a type is to be compiled, and whether it is.
func (p *Program) directiveOf(t *types.Named) (d directive, compiled bool) {
	d, compiled = p.kernels[t.Obj()]
	if inBlocks := isOfMesh(t, "inBlocks"); inBlocks || isOfMesh(t, "oneByOne") {
		wrapped := t.TypeArgs().At(0)
		if named, ok := types.Unalias(wrapped).(*types.Named); ok {
			d.fastMath = p.kernels[named.Obj()].fastMath
		}
		return d, inBlocks == hasScatter(wrapped)
	}
	return d, compiled && !takesElement(t)
}

// InBlocks reports whether each item of the kernel is a block of a mesh.
func (k Kernel) InBlocks() bool { return isOfMesh(k.Type, "inBlocks") }

func isOfMesh(t types.Type, name string) bool {
	named, ok := types.Unalias(t).(*types.Named)
	return ok && named.Obj().Name() == name && named.Obj().Pkg() != nil && named.Obj().Pkg().Path() == meshPath
}

func takesElement(t *types.Named) bool {
	method, _, _ := types.LookupFieldOrMethod(t, true, nil, "Run")
	run, ok := method.(*types.Func)
	return ok && run.Signature().Params().Len() == 1 && isOfMesh(run.Signature().Params().At(0).Type(), "Element")
}

func hasScatter(t types.Type) bool {
	switch u := t.Underlying().(type) {
	case *types.Array:
		return u.Len() > 0 && hasScatter(u.Elem())
	case *types.Struct:
		return isOfMesh(t, "Scatter") || slices.ContainsFunc(slices.Collect(u.Fields()), func(f *types.Var) bool { return hasScatter(f.Type()) })
	}
	return false
}

// InMesh reports whether a position lies in package mesh.
func (p *Program) InMesh(pos token.Pos) bool {
	pkg := p.Package(meshPath)
	within := func(f *ast.File) bool { return f.FileStart <= pos && pos < f.FileEnd }
	return pkg != nil && slices.ContainsFunc(pkg.Files, func(f *File) bool { return within(f.Syntax) })
}

// Unchecked reports whether a position lies in the file of package mesh whose indices need no tests.
func (p *Program) Unchecked(pos token.Pos) bool {
	return p.InMesh(pos) && filepath.Base(p.Fset.File(pos).Name()) == "unchecked.go"
}
