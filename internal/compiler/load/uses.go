package load

import (
	"go/build"
	"go/build/constraint"
	"go/types"
	"io"
	"path/filepath"
	"slices"
	"strings"
)

// Uses is all that the meaning of a kernel rests on.
type Uses struct {
	Decls []*Decl
	// Tables holds the abi.TableHash of each variable that the kernel takes for a constant.
	Tables map[*types.Var]uint64
	// Hiding are the methods that would hide a promoted one, if they were declared.
	Hiding []Method
}

// A Method is one that a type has, or might be given.
type Method struct {
	Of   *types.TypeName
	Name string
}

// NotePromoted records a call of a method that a type has from an embedded field
// at some depth. A method of that name on any type above that depth would be
// called instead.
func (u *Uses) NotePromoted(t types.Type, method *types.Func, depth int) {
	if depth == 0 {
		return
	}
	if named, ok := types.Unalias(t).(*types.Named); ok && named.Obj().Pkg() != nil && !isLocal(named) {
		hiding := Method{named.Obj(), method.Name()}
		if (method.Exported() || method.Pkg() == hiding.Of.Pkg()) && !slices.Contains(u.Hiding, hiding) {
			u.Hiding = append(u.Hiding, hiding)
		}
	}
	if s, ok := t.Underlying().(*types.Struct); ok {
		for f := range s.Fields() {
			if f.Embedded() {
				u.NotePromoted(f.Type(), method, depth-1)
			}
		}
	}
}

// InEveryBuild reports whether a file has no build constraint, in a comment or in its name.
func (f *File) InEveryBuild() bool {
	for _, group := range f.Syntax.Comments {
		for _, c := range group.List {
			if c.Pos() < f.Syntax.Package && (constraint.IsGoBuild(c.Text) || constraint.IsPlusBuild(c.Text)) {
				return false
			}
		}
	}
	nowhere := build.Context{OpenFile: func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("package p")), nil }}
	matches, _ := nowhere.MatchFile("", filepath.Base(f.Path))
	return matches
}
