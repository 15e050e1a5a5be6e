// Package load type-checks Go packages and finds the kernels in them.
//
// The go command only lists the files. They are checked here, without the
// generated ones and without running cgo, so that neither has to compile.
package load

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/celerity-go/celerity/internal/device/abi"
)

// Sizes is the layout of Go's types on every 64-bit platform.
var Sizes = types.SizesFor("gc", "amd64")

// A Program is some packages and all that they import.
type Program struct {
	Fset  *token.FileSet
	Roots []*Package
	// Info covers every package outside the standard library.
	Info *types.Info

	listed   map[string]*packages.Package
	packages map[string]*Package
	decls    map[types.Object]*Decl
	kernels  map[types.Object]directive
	changes  map[types.Object][]token.Pos
}

// A Package is a type-checked package.
type Package struct {
	Path   string
	Dir    string
	Module *packages.Module // nil in the standard library
	Types  *types.Package
	Files  []*File
	Err    error // the first errors in its source
}

// A File is a Go file.
type File struct {
	Path   string
	Source []byte
	Syntax *ast.File
}

// A Decl is where a package-level name or a method is declared.
type Decl struct {
	Package *Package
	File    *File
	Top     ast.Decl // the whole declaration, which may be a group
	Node    ast.Node // the *ast.FuncDecl, *ast.TypeSpec or *ast.ValueSpec
}

// Load loads the packages that the patterns name, seen from a directory.
func Load(dir string, patterns ...string) (*Program, error) {
	config := &packages.Config{
		Dir:  dir,
		Mode: packages.NeedName | packages.NeedFiles | packages.NeedImports | packages.NeedDeps | packages.NeedModule,
		Env:  append(os.Environ(), "CGO_ENABLED=1"),
	}
	roots, err := packages.Load(config, patterns...)
	if err != nil {
		return nil, err
	}
	if len(roots) == 0 {
		return nil, fmt.Errorf("no package matches %s", strings.Join(patterns, " "))
	}
	p := &Program{
		Fset: token.NewFileSet(),
		Info: &types.Info{
			Types: map[ast.Expr]types.TypeAndValue{}, Instances: map[*ast.Ident]types.Instance{},
			Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{},
			Selections: map[*ast.SelectorExpr]*types.Selection{},
		},
		listed: map[string]*packages.Package{}, packages: map[string]*Package{},
		decls: map[types.Object]*Decl{}, kernels: map[types.Object]directive{}, changes: map[types.Object][]token.Pos{},
	}
	packages.Visit(roots, nil, func(listed *packages.Package) { p.listed[listed.PkgPath] = listed })
	for _, root := range roots {
		if root.Name == "" && len(root.Errors) > 0 {
			return nil, errors.New(root.Errors[0].Msg)
		}
		p.Roots = append(p.Roots, p.load(root))
	}
	return p, nil
}

func (p *Program) load(listed *packages.Package) *Package {
	if pkg := p.packages[listed.PkgPath]; pkg != nil {
		return pkg
	}
	pkg := &Package{Path: listed.PkgPath, Dir: listed.Dir, Module: listed.Module}
	p.packages[pkg.Path] = pkg
	for _, path := range listed.GoFiles {
		if !strings.HasPrefix(filepath.Base(path), abi.FilePrefix) {
			source, err := os.ReadFile(path)
			pkg.Err = errors.Join(pkg.Err, err, p.parse(pkg, path, source))
		}
	}
	p.check(pkg, listed.Imports, pkg.Module != nil)
	return pkg
}

// Add checks one more package, of one file, that imports only loaded packages.
func (p *Program) Add(path string, source []byte) *Package {
	if p.packages[path] == nil {
		pkg := &Package{Path: path}
		p.packages[path] = pkg
		pkg.Err = p.parse(pkg, path+".go", source)
		p.check(pkg, p.listed, true)
	}
	return p.packages[path]
}

func (p *Program) parse(pkg *Package, path string, source []byte) error {
	syntax, err := parser.ParseFile(p.Fset, path, source, parser.ParseComments|parser.SkipObjectResolution)
	if syntax != nil {
		pkg.Files = append(pkg.Files, &File{path, source, syntax})
	}
	return err
}

type importer func(path string) (*types.Package, error)

func (f importer) Import(path string) (*types.Package, error) { return f(path) }

func (p *Program) check(pkg *Package, imports map[string]*packages.Package, bodies bool) {
	const maxErrors = 5
	var problems []error
	config := types.Config{
		Sizes: Sizes, FakeImportC: true, IgnoreFuncBodies: !bodies,
		Importer: importer(func(path string) (*types.Package, error) {
			if path == "unsafe" {
				return types.Unsafe, nil
			}
			if listed := imports[path]; listed != nil && listed.Name != "" && p.load(listed).Types != nil {
				return p.load(listed).Types, nil
			}
			return nil, errors.New("it is missing, or imports this package")
		}),
		Error: func(err error) {
			if e := err.(types.Error); !strings.Contains(e.Msg, "and not used") && len(problems) < maxErrors {
				problems = append(problems, p.Errorf(e.Pos, "%s", e.Msg))
			}
		},
	}
	var files []*ast.File
	for _, f := range pkg.Files {
		files = append(files, f.Syntax)
	}
	if !bodies {
		pkg.Types, _ = config.Check(pkg.Path, p.Fset, files, nil)
		pkg.Files = nil
		return
	}
	pkg.Types, _ = config.Check(pkg.Path, p.Fset, files, p.Info)
	if pkg.Err == nil {
		pkg.Err = errors.Join(problems...)
	}
	for _, f := range pkg.Files {
		p.index(pkg, f)
		p.countChanges(f.Syntax)
	}
}

func (p *Program) index(pkg *Package, f *File) {
	for _, top := range f.Syntax.Decls {
		switch d := top.(type) {
		case *ast.FuncDecl:
			p.decls[p.Info.Defs[d.Name]] = &Decl{pkg, f, top, d}
		case *ast.GenDecl:
			for _, spec := range d.Specs {
				switch spec := spec.(type) {
				case *ast.TypeSpec:
					p.decls[p.Info.Defs[spec.Name]] = &Decl{pkg, f, top, spec}
					p.noteDirective(d, spec)
				case *ast.ValueSpec:
					for _, name := range spec.Names {
						p.decls[p.Info.Defs[name]] = &Decl{pkg, f, top, spec}
					}
				}
			}
		}
	}
	delete(p.decls, nil)
}

// Decl returns the declaration of a package-level object or a method. It is nil
// for any other object, and in the standard library.
func (p *Program) Decl(obj types.Object) *Decl {
	if f, ok := obj.(*types.Func); ok {
		obj = f.Origin()
	}
	return p.decls[obj]
}

// Package returns a loaded package, or nil.
func (p *Program) Package(path string) *Package { return p.packages[path] }

// Packages returns all loaded packages, sorted by path.
func (p *Program) Packages() []*Package {
	return slices.SortedFunc(maps.Values(p.packages), func(a, b *Package) int { return strings.Compare(a.Path, b.Path) })
}

// Position returns file:line:column, with a path that is short from here.
func (p *Program) Position(pos token.Pos) string {
	position := p.Fset.Position(pos)
	position.Filename = ShortPath(position.Filename)
	return position.String()
}

// ShortPath makes a path relative if it is inside the working directory.
func ShortPath(path string) string {
	dir, _ := os.Getwd()
	if short, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(short) {
		return short
	}
	return path
}

// Errorf returns an error that starts with a position.
func (p *Program) Errorf(pos token.Pos, format string, args ...any) error {
	return fmt.Errorf("%s: %s", p.Position(pos), fmt.Sprintf(format, args...))
}
