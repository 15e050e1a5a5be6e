// Package gen is `celerity gen`: it works out the generated files of packages.
//
// Package load finds the kernels, lower turns each into IR, and cpucode and
// gpucode emit C and device source from that. This package adds what joins them
// to the runtime, which is described in package abi.
package gen

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/celerity-go/celerity/internal/compiler/ir"
	"github.com/celerity-go/celerity/internal/compiler/load"
	"github.com/celerity-go/celerity/internal/compiler/lower"
	"github.com/celerity-go/celerity/internal/device/abi"
)

// Files maps paths to what they should hold. Nil means that there should be no file.
type Files map[string][]byte

// Generate returns the generated files of the packages that the patterns name,
// seen from a directory, and of the packages whose helpers their kernels use. It
// also renews what was generated in the packages that they import, so that one
// run mends a whole program.
func Generate(dir string, patterns ...string) (Files, error) {
	return Explain(io.Discard, dir, patterns...)
}

// Explain is Generate, and also tells w how each kernel of the named packages has been compiled.
func Explain(w io.Writer, dir string, patterns ...string) (Files, error) {
	program, err := load.Load(dir, patterns...)
	if err != nil {
		return nil, err
	}
	g := generator{program: program, explanation: w, files: Files{}, generated: map[string]bool{}, needs: map[*load.Package]map[string]need{}}
	all := program.Packages()
	for _, pkg := range all {
		if slices.Contains(program.Roots, pkg) || isEditable(pkg) && exists(filepath.Join(pkg.Dir, abi.UnitFile)) {
			g.generated[pkg.Path] = true
			err = errors.Join(err, g.generate(pkg))
		}
	}
	if err != nil {
		return nil, err
	}
	for _, pkg := range all {
		if !isEditable(pkg) {
			continue
		}
		path, hasKernels := filepath.Join(pkg.Dir, goFile), g.files[filepath.Join(pkg.Dir, abi.UnitFile)] != nil
		// A file that is no longer needed stays, since `go generate ./...` may be about to read it.
		if needs := g.needsOf(pkg); hasKernels || len(needs) > 0 || exists(path) {
			g.files[path], err = registration(pkg, needs, hasKernels)
			if err != nil {
				return nil, err
			}
		}
	}
	return g.files, nil
}

type generator struct {
	program     *load.Program
	explanation io.Writer
	files       Files
	generated   map[string]bool                   // the packages whose kernels were compiled, by path
	needs       map[*load.Package]map[string]need // what each package must register, by client
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (g *generator) generate(pkg *load.Package) error {
	found, err := g.program.Kernels(pkg)
	if err != nil {
		return err
	}
	if pkg.Err != nil && exists(filepath.Join(pkg.Dir, abi.UnitFile)) { // the error may hide its kernels
		return pkg.Err
	}
	found = slices.DeleteFunc(found, func(k load.Kernel) bool { return g.comesWithItsPackage(k, pkg) })
	if len(found) > 0 && !isEditable(pkg) {
		return fmt.Errorf("package %s is not in your module, so its code cannot be generated here", pkg.Path)
	}
	var kernels []*ir.Kernel
	var problems []error
	unit := abi.Unit{Main: pkg.Types.Name() == "main"}
	for _, k := range found {
		kernel, used, err := lower.Kernel(g.program, k)
		if err == nil {
			kernels, unit.Kernels = append(kernels, kernel), append(unit.Kernels, describe(k.Name, kernel, g.sources(pkg, used)))
		} else if !slices.ContainsFunc(problems, func(seen error) bool { return firstLine(seen) == firstLine(err) }) {
			problems = append(problems, err)
		}
	}
	if problems != nil {
		return errors.Join(problems...)
	}
	files, host, err := packageFiles(pkg, &unit, kernels)
	if err == nil && slices.Contains(g.program.Roots, pkg) {
		for i, k := range kernels {
			// The user can do nothing about the generic kernels of another module.
			if isEditable(g.program.Package(found[i].Type.Obj().Pkg().Path())) {
				explain(g.explanation, k, &unit.Kernels[i], host[i].Notes)
			}
		}
	}
	for _, name := range fileNames {
		g.files[filepath.Join(pkg.Dir, name)] = files[name]
	}
	return err
}

// comesWithItsPackage reports whether a client can do without its own code for an instance of
// a generic kernel, because the package that declares the kernel has generated the same.
func (g *generator) comesWithItsPackage(k load.Kernel, client *load.Package) bool {
	home := g.program.Package(k.Type.Obj().Pkg().Path())
	if home == client || !slices.Contains(g.program.Roots, home) && !exists(filepath.Join(home.Dir, abi.UnitFile)) {
		return false
	}
	own, err := g.program.Kernels(home)
	return err == nil && slices.ContainsFunc(own, func(o load.Kernel) bool { return o.Name == k.Name })
}

// firstLine leaves out how a kernel came to the place that is refused.
func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}

// isEditable tells the user's own packages from downloaded and vendored ones.
func isEditable(pkg *load.Package) bool {
	m := pkg.Module
	return m != nil && (m.Main || m.Dir != "" && m.Replace != nil && m.Replace.Version == "")
}

// Outdated returns the paths whose files differ from what they should be.
func (files Files) Outdated() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(path string) bool {
		old, err := os.ReadFile(path)
		if files[path] == nil {
			return errors.Is(err, fs.ErrNotExist)
		}
		return bytes.Equal(bytes.ReplaceAll(old, []byte("\r\n"), []byte("\n")), files[path])
	})
}

// Write brings the files up to date, and leaves alone those that are. The
// descriptions vouch for the code, so they come last, and not after an error.
func (files Files) Write() error {
	paths := files.Outdated()
	for _, descriptions := range []bool{false, true} {
		for _, path := range paths {
			if (filepath.Base(path) == abi.UnitFile) != descriptions {
				continue
			}
			if err := files.write(path); err != nil {
				return err
			}
		}
	}
	return nil
}

func (files Files) write(path string) error {
	if files[path] == nil {
		return os.Remove(path)
	}
	return os.WriteFile(path, files[path], 0o666)
}
