package release

import (
	"go/parser"
	"go/token"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// layers places every package, from the top down, by the longest prefix of its folder.
// No package imports from a layer above its own, except in its tests.
var layers = []string{
	"internal/test internal/release",
	"examples bench cmd buffer/internal",
	"internal/tool",
	"npy checkpoint output vtk netcdf picture internal/files/bufferio mesh gmsh sparse scan sorting fft particles internal/radix internal/irregular",
	"celerity internal/run",
	"taskgraph commandgraph instrgraph internal/plan",
	"internal/transport",
	"internal/compiler",
	"backend kernel internal/device",
	"internal/files",
	"buffer rangemapper internal/model",
	"grid internal/base",
}

// place returns the layer of a package, or -1. An internal one whose name ends in test,
// such as a conformance suite, is in the top layer wherever it lies.
func place(dir string) int {
	if isInternal(dir) && strings.HasSuffix(dir, "test") {
		return 0
	}
	layer, longest := -1, 0
	for i, prefixes := range layers {
		for prefix := range strings.FieldsSeq(prefixes) {
			if len(prefix) > longest && within(dir, prefix) {
				layer, longest = i, len(prefix)
			}
		}
	}
	return layer
}

// eachImport visits the imports of a package's files, other than its tests.
func eachImport(t *testing.T, files []string, visit func(file, imported string)) {
	for _, file := range slices.DeleteFunc(slices.Clone(files), isTest) {
		syntax, err := parser.ParseFile(token.NewFileSet(), file, read(t, file), parser.ImportsOnly)
		must(t, err)
		for _, spec := range syntax.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			visit(file, imported)
		}
	}
}

func TestNoPackageImportsFromALayerAboveItsOwn(t *testing.T) {
	for dir, files := range sources(t) {
		own := place(dir)
		if own < 0 {
			t.Errorf("%s is in no layer: see the table in layers_test.go", dir)
			continue
		}
		eachImport(t, files, func(file, imported string) {
			if target, ours := folder(imported); ours && place(target) < own {
				t.Errorf("%s imports %s from a layer above", file, target)
			}
		})
	}
}

func TestTheExamplesUseOnlyThePublicAPI(t *testing.T) {
	for dir, files := range sources(t) {
		if !within(dir, "examples") || place(dir) == 0 {
			continue
		}
		eachImport(t, files, func(file, imported string) {
			if target, ours := folder(imported); ours && !isPublic(target) && !within(target, "examples") {
				t.Errorf("%s imports %s, which a user's program could not", file, target)
			}
		})
	}
}

func TestTheFormatsOfOutputUseOnlyThePublicAPI(t *testing.T) {
	all := sources(t)
	eachImport(t, slices.Concat(all["vtk"], all["netcdf"], all["picture"]), func(file, imported string) {
		if target, ours := folder(imported); ours && !isPublic(target) {
			t.Errorf("%s imports %s, which a user's format could not", file, target)
		}
	})
}

func TestTheGraphsAndTheirGeneratorsUseNoClocksOrFiles(t *testing.T) {
	all := sources(t)
	for _, dir := range []string{"taskgraph", "commandgraph", "instrgraph", "internal/plan/dag", "internal/plan/task", "internal/plan/command", "internal/plan/route", "internal/plan/instr"} {
		if len(all[dir]) == 0 {
			t.Errorf("there is no package %s", dir)
		}
		eachImport(t, all[dir], func(file, imported string) {
			if target, _ := folder(imported); within(target, "os", "time", "net", "syscall", "internal/base/clock", "internal/model/stopwatch") {
				t.Errorf("%s imports %s", file, imported)
			}
		})
	}
}

// The modules are listed by what is allowed, so that a new one is a decision.
func TestAPlainProgramCompilesNoPlottingCommandLineOrCompilerPackage(t *testing.T) {
	allowed := []string{"golang.org/x/sys", "golang.org/x/sync", "golang.org/x/text", "github.com/BurntSushi/toml"}
	sources(t) // so that a change to the tree is a reason to run again
	for tags, more := range map[string][]string{"": nil, "mpi,cuda,hip": {"gorgonia.org/cu", "github.com/pkg/errors", "github.com/google/uuid"}} {
		list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-tags="+tags, "./celerity", "./buffer", "./rangemapper")
		list.Dir = root
		out, err := list.Output()
		must(t, err)
		compiled := strings.Fields(string(out))
		if !slices.Contains(compiled, "runtime") {
			t.Fatalf("go list printed %q", out)
		}
		for _, name := range compiled {
			dir, ours := folder(name)
			first, _, _ := strings.Cut(name, "/")
			switch {
			case ours && (place(dir) < place("celerity") || within(dir, "internal/compiler")),
				!ours && strings.Contains(first, ".") && !within(name, slices.Concat(allowed, more)...),
				within(name, "flag", "image", "go/ast", "go/types", "html/template", "net/http", "testing"):
				t.Errorf("with the tags %q, a plain program compiles %s", tags, name)
			}
		}
	}
}
