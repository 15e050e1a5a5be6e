package release

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"

	"github.com/celerity-go/celerity/internal/tool/process"
)

var update = flag.Bool("update", false, "write additions to the record in api/")

// A record holds the texts of what has to stay, by their paths under api/.
type record map[string]string

// stubSuffix follows a package's folder in the path of its stub.
const stubSuffix = ".go.txt"

func TestNothingThatIsRecordedHasChanged(t *testing.T) {
	l := loadLibrary(t)
	now := record{"commands.txt": commands(t), "settings.txt": settings(t), "fixtures.txt": fixtures(t)}
	for _, pkg := range l.public {
		dir, _ := folder(pkg.Path())
		now[dir+stubSuffix] = stubOf(pkg)
	}
	recorded := record{}
	for _, name := range filesUnder(t, "api") {
		recorded[strings.TrimPrefix(name, "api/")] = read(t, name)
	}
	// Another version of Go may print the same types in another way.
	for _, pkg := range recorded.module(t, l).Packages {
		dir, _ := folder(pkg.Path())
		recorded[dir+stubSuffix] = stubOf(pkg)
	}
	if broken := breaks(t, l, recorded, now); len(broken) > 0 {
		t.Fatalf("this would break what users have written or stored (see CONTRIBUTING.md):\n%s", strings.Join(broken, "\n"))
	}
	for name, text := range now {
		if file := filepath.Join(root, "api", name); *update {
			must(t, os.MkdirAll(filepath.Dir(file), 0o777))
			must(t, os.WriteFile(file, []byte(text), 0o666))
		} else if added := lacks(recorded[name], text); len(added) > 0 {
			t.Errorf("api/%s lacks these lines. If they are to stay for good, run `go test ./internal/release -update`:\n%s", name, strings.Join(added, "\n"))
		}
	}
}

// filesUnder lists the files in the folders that match a pattern.
func filesUnder(t *testing.T, pattern string) (names []string) {
	matches, err := fs.Glob(os.DirFS(root), pattern)
	must(t, err)
	for _, match := range matches {
		must(t, fs.WalkDir(os.DirFS(root), match, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
				names = append(names, name)
			}
			return err
		}))
	}
	return names
}

// fixtures lists the checksums of the files that a release has written, so that
// none is made anew to suit a later reader.
func fixtures(t *testing.T) (text string) {
	for _, dir := range slices.Sorted(maps.Keys(sources(t))) {
		for _, name := range filesUnder(t, dir+"/testdata/version[0-9]*") {
			text += fmt.Sprintf("%.8x %s\n", sha256.Sum256([]byte(read(t, name))), name)
		}
	}
	return text
}

// lacks returns the lines of another text that a text does not have, or has fewer times.
func lacks(text, other string) (missing []string) {
	have := map[string]int{}
	for line := range strings.SplitSeq(text, "\n") {
		have[line]++
	}
	for line := range strings.SplitSeq(other, "\n") {
		have[line]--
		if have[line] < 0 && line != "" {
			missing = append(missing, line)
		}
	}
	return missing
}

// breaks lists the incompatible changes between two records.
//
// Apidiff knows which additions do harm. It compares neither the types that a
// constraint admits nor the type arguments of another package's type, so no
// recorded line may go either.
func breaks(t *testing.T, std types.Importer, before, after record) (broken []string) {
	for _, change := range apidiff.ModuleChanges(before.module(t, std), after.module(t, std)).Changes {
		if !change.Compatible {
			broken = append(broken, change.Message)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		for _, line := range lacks(after[name], before[name]) {
			if !strings.Contains(line, "// hidden fields") {
				broken = append(broken, fmt.Sprintf("api/%s: this no longer holds: %s", name, strings.TrimSpace(line)))
			}
		}
	}
	return broken
}

// module type-checks the stubs.
func (r record) module(t *testing.T, std types.Importer) *apidiff.Module {
	stubs := &stubImporter{record: r, std: std, checked: map[string]*types.Package{}}
	m := &apidiff.Module{Path: process.Module}
	for name := range r {
		if dir, ok := strings.CutSuffix(name, stubSuffix); ok {
			pkg, err := stubs.Import(path.Join(process.Module, dir))
			must(t, err)
			m.Packages = append(m.Packages, pkg)
		}
	}
	return m
}

type stubImporter struct {
	record  record
	std     types.Importer
	checked map[string]*types.Package
}

func (s *stubImporter) Import(importPath string) (pkg *types.Package, err error) {
	dir, ours := folder(importPath)
	if !ours {
		return s.std.Import(importPath)
	}
	if s.checked[dir] == nil {
		s.checked[dir], err = checkSource(&types.Config{Importer: s, IgnoreFuncBodies: true}, dir, "api/"+dir+stubSuffix, s.record[dir+stubSuffix])
	}
	return s.checked[dir], err
}

func checkSource(config *types.Config, dir, name, source string) (*types.Package, error) {
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, name, source, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	config.Error = func(problem error) {
		if err == nil && !strings.Contains(problem.Error(), "missing function body") {
			err = problem
		}
	}
	pkg, _ := config.Check(path.Join(process.Module, dir), fset, []*ast.File{file}, nil)
	return pkg, err
}

func TestABreakingChangeIsToldFromAHarmlessOne(t *testing.T) {
	const source = `package p
		import "github.com/celerity-go/celerity/internal/tool/process"
		const Most = 62
		type Float interface{ ~float32 | ~float64 }
		type Mapper interface{ Map(chunk int) int }
		type handle[T any] struct{ id int }
		func (handle[T]) Free() {}
		type Buffer[T any] struct{ handle[T]; Name string }
		func New[T Float](rows int) Buffer[T] { return Buffer[T]{} }
		func Flush() {}
		type Node = process.Node`
	const hidden = `package process
		type Node struct{ id int }
		func (Node) Edges() []Edge { return nil }
		type Edge struct{ To Node }`
	recordOf := func(from, to string) record {
		internal, err := checkSource(&types.Config{}, "internal/tool/process", "hidden.go", strings.ReplaceAll(hidden, from, to))
		must(t, err)
		imports := &stubImporter{checked: map[string]*types.Package{"internal/tool/process": internal}}
		pkg, err := checkSource(&types.Config{Importer: imports}, "p", "p.go", strings.ReplaceAll(source, from, to))
		must(t, err)
		return record{"p" + stubSuffix: stubOf(pkg), "commands.txt": strings.ReplaceAll("heat -size\n", from, to)}
	}
	for _, c := range []struct{ from, to, want string }{
		{"func Flush() {}", "", "Flush: removed"},
		{"rows int", "rows, columns int", "New: changed from"},
		{"Free()", "Release()", "Free.*: removed"},
		{"; Name string", "", "Name: removed"},
		{"= 62", "= 31", "value changed"},
		{"Map(chunk int) int", "Map(chunk int) int; Inverse()", "Inverse: added"},
		{"{ id int }", "{ id []int }", "comparable"},
		{"~float32 | ", "", "no longer holds: type Float"},
		{"Edges()", "Next()", "Edges: removed"},
		{"To Node", "To int", "To: changed"},
		{"-size", "-cells", "no longer holds: heat -size"},
		{"func Flush() {}", "func Flush() {}; func Barrier() {}", "^$"},
		{"Name string", "Name string; Rank int", "^$"},
		{"rows", "length", "^$"},
		{"handle", "core", "^$"},
		{"id int", "id, site int", "^$"},
	} {
		got := strings.Join(breaks(t, nil, recordOf("package", "package"), recordOf(c.from, c.to)), "\n")
		if !regexp.MustCompile(c.want).MatchString(got) {
			t.Errorf("from %q to %q: want %q, and got %q", c.from, c.to, c.want, got)
		}
	}
}
