package release

import (
	"go/types"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/celerity-go/celerity/internal/compiler/load"
	"github.com/celerity-go/celerity/internal/tool/process"
)

const root = "../.."

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// read returns a file of the repository, with Unix line ends.
func read(t *testing.T, name string) string {
	t.Helper()
	text, err := fs.ReadFile(os.DirFS(root), name)
	must(t, err)
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

// sources lists the Go files of each package by its folder, whatever their build tags.
func sources(t *testing.T) map[string][]string {
	files := map[string][]string{}
	must(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && (name == "build" || entry.Name() == "testdata" || strings.ContainsAny(entry.Name()[:1], "._")):
			return fs.SkipDir
		case path.Ext(name) == ".go":
			files[path.Dir(name)] = append(files[path.Dir(name)], name)
		}
		return nil
	}))
	return files
}

func isTest(file string) bool { return strings.HasSuffix(file, "_test.go") }

// folder returns where a package lies, if it is one of this module's.
func folder(importPath string) (dir string, ours bool) {
	return strings.CutPrefix(importPath, process.Module+"/")
}

// within reports whether a path is one of the given ones, or below it.
func within(name string, trees ...string) bool {
	return slices.ContainsFunc(trees, func(tree string) bool { return strings.HasPrefix(name+"/", tree+"/") })
}

func isInternal(name string) bool { return slices.Contains(strings.Split(name, "/"), "internal") }

// isPublic reports whether programs may import the package in a folder.
func isPublic(dir string) bool { return !isInternal(dir) && !within(dir, "examples", "bench", "cmd") }

// standard lists the packages that a snippet of the manual may use without importing them.
var standard = []string{
	"context", "errors", "flag", "fmt", "io", "log", "log/slog", "math", "math/rand/v2", "os", "slices", "strings", "testing", "sync", "time",
}

// A library holds the public and the standard packages, checked from their source.
type library struct {
	program *load.Program
	public  []*types.Package
}

var loaded struct {
	sync.Once
	program *load.Program
	err     error
}

func loadLibrary(t *testing.T) library {
	t.Helper()
	var paths []string
	for _, dir := range slices.Sorted(maps.Keys(sources(t))) {
		if isPublic(dir) {
			paths = append(paths, process.Module+"/"+dir)
		}
	}
	loaded.Do(func() { loaded.program, loaded.err = load.Load(root, slices.Concat(paths, standard)...) })
	must(t, loaded.err)
	l := library{program: loaded.program}
	for _, name := range paths {
		must(t, l.program.Package(name).Err)
		l.public = append(l.public, l.program.Package(name).Types)
	}
	return l
}

func (l library) Import(name string) (*types.Package, error) {
	if name == "unsafe" {
		return types.Unsafe, nil
	}
	if pkg := l.program.Package(name); pkg != nil {
		return pkg.Types, nil
	}
	return nil, fs.ErrNotExist
}
