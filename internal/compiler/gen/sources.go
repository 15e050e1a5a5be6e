package gen

import (
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/celerity-go/celerity/internal/compiler/load"
	"github.com/celerity-go/celerity/internal/compiler/lower"
	"github.com/celerity-go/celerity/internal/device/abi"
)

const gridPath = "github.com/celerity-go/celerity/grid"

// sources returns what the runtime must find unchanged before it runs a kernel
// that is generated into the package client.
func (g *generator) sources(client *load.Package, uses *load.Uses) (sources []abi.Source) {
	decls := map[string][]*load.Decl{}
	for _, d := range uses.Decls {
		decls[d.Package.Path] = append(decls[d.Package.Path], d)
	}
	// Package kernel's own tests pin these two, so that an upgrade makes nothing stale.
	delete(decls, lower.KernelPath)
	delete(decls, gridPath)
	for _, path := range slices.Sorted(maps.Keys(decls)) {
		pkg := g.program.Package(path)
		source := abi.Source{Package: path, Tables: map[string]uint64{}}
		for v, hash := range uses.Tables {
			if v.Pkg() == pkg.Types && (isEditable(pkg) || v.Exported() && !isInternal(path)) {
				source.Tables[v.Name()] = hash
			}
		}
		if m := pkg.Module; isEditable(pkg) {
			source.Files, source.Absent = g.fingerprints(decls[path]), g.absent(pkg, decls[path], uses.Hiding)
		} else {
			source.Module = m.Path + "@" + m.Version
			if m.Replace != nil {
				source.Replacement = m.Replace.Path + "@" + m.Replace.Version
			}
		}
		g.note(client, source)
		sources = append(sources, source)
	}
	return sources
}

// isInternal reports whether other modules cannot import a package, and so cannot change its variables.
func isInternal(path string) bool { return slices.Contains(strings.Split(path, "/"), "internal") }

// fingerprints returns those of some declarations, and of the imports that they may use, by file.
func (g *generator) fingerprints(decls []*load.Decl) map[string]string {
	places := map[*load.File][]token.Pos{}
	for _, d := range decls {
		places[d.File] = append(places[d.File], d.Top.Pos())
		for _, spec := range d.File.Syntax.Imports {
			if spec.Name != nil && spec.Name.Name == "." {
				places[d.File] = append(places[d.File], spec.Pos())
			}
		}
		for _, obj := range g.mentions(d) {
			if imported, ok := obj.(*types.PkgName); ok {
				places[d.File] = append(places[d.File], imported.Pos())
			}
		}
	}
	byFile := map[string]string{}
	for file, inside := range places {
		name := filepath.Base(file.Path)
		declarations := abi.Declarations(name, file.Source)
		var all []string
		for _, pos := range inside {
			offset := g.program.Fset.Position(pos).Offset
			all = append(all, declarations[slices.IndexFunc(declarations, func(d abi.Declaration) bool { return d.End > offset })].Fingerprint)
		}
		byFile[name] = strings.Join(sortedSet(all), " ")
	}
	return byFile
}

// absent returns the names whose declaration in a package would give some of its declarations another meaning.
func (g *generator) absent(pkg *load.Package, decls []*load.Decl, hiding []load.Method) (names []string) {
	for _, d := range decls {
		for _, obj := range g.mentions(d) {
			if obj.Parent() == types.Universe {
				names = append(names, obj.Name())
			}
		}
	}
	for _, m := range hiding {
		if m.Of.Pkg() == pkg.Types {
			names = append(names, m.Of.Name()+"."+m.Name)
		}
	}
	return sortedSet(names)
}

func (g *generator) mentions(d *load.Decl) (all []types.Object) {
	for n := range ast.Preorder(d.Top) {
		if id, ok := n.(*ast.Ident); ok && g.program.Info.Uses[id] != nil {
			all = append(all, g.program.Info.Uses[id])
		}
	}
	return all
}

func sortedSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
