package load

import (
	"cmp"
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Kernel is a type with a kernel directive, its type arguments filled in.
type Kernel struct {
	Type     *types.Named
	Name     string // its ReflectName
	FastMath bool
	// InCommand is set if its code goes into a main package, so that every package
	// of the program is loaded.
	InCommand bool
}

type directive struct {
	comment  *ast.Comment
	fastMath bool
}

const directivePrefix = "//celerity:"

func (p *Program) noteDirective(group *ast.GenDecl, spec *ast.TypeSpec) {
	doc := spec.Doc
	if !group.Lparen.IsValid() {
		doc = group.Doc
	}
	if doc == nil || spec.Assign.IsValid() {
		return
	}
	for _, c := range doc.List {
		words := strings.Join(strings.Fields(c.Text), " ")
		if fast := words == directivePrefix+"kernel fastmath"; fast || words == directivePrefix+"kernel" {
			p.kernels[p.Info.Defs[spec.Name]] = directive{c, fast}
		}
	}
}

// Kernels returns the kernels whose code belongs in a package, sorted by name:
// those that it declares, and the instances of generic ones that it leads to.
func (p *Program) Kernels(pkg *Package) ([]Kernel, error) {
	if err := errors.Join(p.strayDirectives(pkg), p.directivesInTests(pkg)); err != nil {
		return nil, err
	}
	s := search{Program: p, inCommand: pkg.Types.Name() == "main", seen: map[string]bool{}}
	for _, f := range pkg.Files {
		s.visit(f.Syntax, nil)
	}
	for _, name := range pkg.Types.Scope().Names() {
		obj := pkg.Types.Scope().Lookup(name)
		if _, marked := p.kernels[obj]; marked {
			s.declared(obj.Type().(*types.Named))
		}
	}
	slices.SortFunc(s.found, func(a, b Kernel) int { return cmp.Compare(a.Name, b.Name) })
	if pkg.Err != nil && (len(s.found) > 0 || len(directives(pkg.Files...)) > 0) {
		return nil, pkg.Err
	}
	return s.found, s.err
}

func directives(files ...*File) (all []*ast.Comment) {
	for _, f := range files {
		for _, group := range f.Syntax.Comments {
			for _, c := range group.List {
				if strings.HasPrefix(c.Text, directivePrefix) {
					all = append(all, c)
				}
			}
		}
	}
	return all
}

func (p *Program) strayDirectives(pkg *Package) (err error) {
	used := map[*ast.Comment]bool{}
	for _, d := range p.kernels {
		used[d.comment] = true
	}
	for _, c := range directives(pkg.Files...) {
		if !used[c] {
			err = errors.Join(err, p.Errorf(c.Pos(),
				"write //celerity:kernel or //celerity:kernel fastmath, once, directly above a struct type at package level"))
		}
	}
	return err
}

func (p *Program) directivesInTests(pkg *Package) (err error) {
	entries, _ := os.ReadDir(pkg.Dir)
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), "_test.go") {
			continue
		}
		syntax, _ := parser.ParseFile(p.Fset, filepath.Join(pkg.Dir, entry.Name()), nil, parser.ParseComments|parser.SkipObjectResolution)
		if syntax == nil {
			continue
		}
		for _, c := range directives(&File{Syntax: syntax}) {
			err = errors.Join(err, p.Errorf(c.Pos(),
				"cgo cannot build a kernel in a test file: move it to a file whose name does not end in _test.go"))
		}
	}
	return err
}

// A search follows instantiations through generic functions and types.
type search struct {
	*Program
	inCommand bool
	seen      map[string]bool
	found     []Kernel
	err       error
}

func (s *search) visit(n ast.Node, b Binding) {
	ast.Inspect(n, func(n ast.Node) bool {
		id, ok := n.(*ast.Ident)
		if !ok || s.Info.Instances[id].Type == nil {
			return true
		}
		instance := s.Info.Instances[id]
		args := b.All(instance.TypeArgs)
		switch obj := s.Info.Uses[id].(type) {
		case *types.Func:
			if s.isNew(obj, args) {
				s.visit(s.Decl(obj).Node, Bind(obj.Signature().TypeParams(), args))
			}
		case *types.TypeName:
			if named, ok := b.Apply(instance.Type).(*types.Named); ok {
				s.visitType(named, id.Pos())
			}
		}
		return true
	})
}

func (s *search) isNew(obj types.Object, args []types.Type) bool {
	if s.Decl(obj) == nil || slices.ContainsFunc(args, isOpen) {
		return false
	}
	key := obj.Pkg().Path() + "." + obj.Name()
	for _, arg := range args {
		name, ok := ReflectName(arg)
		if !ok {
			name = arg.String()
		}
		key += " " + name
	}
	seen := s.seen[key]
	s.seen[key] = true
	return !seen
}

func (s *search) visitType(t *types.Named, at token.Pos) {
	args := slices.Collect(t.TypeArgs().Types())
	if !s.isNew(t.Obj(), args) {
		return
	}
	if d, compiled := s.directiveOf(t); compiled {
		name, ok := ReflectName(t)
		if !ok {
			s.err = errors.Join(s.err, s.Errorf(at, "kernel %s has a type argument without a name: declare it as a type at package level", t))
			return
		}
		s.found = append(s.found, Kernel{t, name, d.fastMath, s.inCommand})
	}
	s.visit(s.Decl(t.Obj()).Node, Bind(t.Origin().TypeParams(), args))
	for method := range t.Origin().Methods() {
		if d := s.Decl(method); d != nil {
			s.visit(d.Node, BindReceiver(method, t))
		}
	}
}

// declared adds a kernel that the package declares. If that is generic over
// floats and nothing here instantiates it, it is added for both float types.
func (s *search) declared(t *types.Named) {
	switch params := t.TypeParams(); {
	case params.Len() == 0:
		s.visitType(t, t.Obj().Pos())
	case t.Obj().Pkg().Path() == meshPath: // its kernels are compiled with the fields that they serve
	case params.Len() == 1 && !slices.ContainsFunc(s.found, func(k Kernel) bool { return k.Type.Obj() == t.Obj() }):
		for _, kind := range []types.BasicKind{types.Float32, types.Float64} {
			if instance, err := types.Instantiate(nil, t, []types.Type{types.Typ[kind]}, true); err == nil {
				s.visitType(instance.(*types.Named), t.Obj().Pos())
			}
		}
	}
}
