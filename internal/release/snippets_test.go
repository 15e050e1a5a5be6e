package release

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A snippet is a block of Go in a page of the manual.
type snippet struct {
	page string
	line int // of its first line of code
	code string
	// hidden holds the declarations of a comment <!-- go: ... --> above the block.
	hidden string
}

var block = regexp.MustCompile("(?ms)(?:<!-- go:((?:[^-]|-[^-])*)-->\\s*)?^ *```go\n(.*?)^ *```")

func snippets(page, text string) (all []snippet) {
	for _, at := range block.FindAllStringSubmatchIndex(text, -1) {
		s := snippet{page: page, line: 1 + strings.Count(text[:at[4]], "\n"), code: text[at[4]:at[5]]}
		if at[2] >= 0 {
			s.hidden = text[at[2]:at[3]]
		}
		all = append(all, s)
	}
	return all
}

// flat drops blank lines, and the differences in spacing that gofmt makes.
func flat(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 0 {
			fmt.Fprintf(&out, "\n%s\n", strings.Join(words, " "))
		}
	}
	return out.String()
}

var omission = regexp.MustCompile(`\n(// )?\.\.\.\n`)

// isExcerptOf reports whether the snippet is in a flat file. A line of three dots
// stands for any lines.
func (s snippet) isExcerptOf(file string) (found bool) {
	for _, part := range omission.Split(flat(s.code), -1) {
		_, file, found = strings.Cut(file, part)
		if !found {
			break
		}
	}
	return found
}

// A checker type-checks the snippets of one page, in order.
type checker struct {
	library
	// declared holds what the earlier snippets declare.
	declared []types.Object
}

// check takes a snippet as a whole file, or else as declarations, or else as the
// statements of a function with a queue q and a context ctx.
func (c *checker) check(s snippet) error {
	fset := token.NewFileSet()
	code := fmt.Sprintf("\n//line %s:%d\n%s", s.page, s.line, s.code)
	if file, err := parser.ParseFile(fset, "", code, 0); err == nil {
		_, err = (&types.Config{Importer: c}).Check("snippet", fset, []*ast.File{file}, nil)
		return err
	}
	head := "package snippet\nimport \"C\"\n"
	for _, name := range standard {
		head += fmt.Sprintf("import %q\n", name)
	}
	for _, pkg := range c.public {
		head += fmt.Sprintf("import %q\n", pkg.Path())
	}
	head += fmt.Sprintf("//line %s:%d\n%s", s.page, s.line, strings.ReplaceAll(s.hidden, "\n", ";"))
	file, asDeclarations := parser.ParseFile(fset, "", head+code, 0)
	if asDeclarations != nil {
		var asStatements error
		file, asStatements = parser.ParseFile(fset, "", head+"\nfunc _(ctx context.Context, q *celerity.Queue) error {{"+code+"}\nreturn nil\n}", 0)
		if asStatements != nil {
			return fmt.Errorf("it is neither declarations (%w) nor statements (%w)", asDeclarations, asStatements)
		}
	}
	return c.checkPart(fset, file)
}

func (c *checker) checkPart(fset *token.FileSet, file *ast.File) (problems error) {
	pkg := types.NewPackage("snippet", "snippet")
	own := declaredIn(file)
	for _, earlier := range slices.Backward(c.declared) {
		if !own[earlier.Name()] {
			pkg.Scope().Insert(earlier)
		}
	}
	config := &types.Config{Importer: c, FakeImportC: true, Error: func(err error) {
		if !strings.Contains(err.Error(), "and not used") {
			problems = errors.Join(problems, err)
		}
	}}
	_ = types.NewChecker(config, fset, pkg, nil).Files([]*ast.File{file})
	for name := range own {
		if object := pkg.Scope().Lookup(name); object != nil {
			c.declared = append(c.declared, object)
		}
	}
	return problems
}

func declaredIn(file *ast.File) map[string]bool {
	names := map[string]bool{}
	ast.Inspect(file, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncDecl:
			names[n.Name.Name] = names[n.Name.Name] || n.Recv == nil
		case *ast.TypeSpec:
			names[n.Name.Name] = true
		case *ast.ValueSpec:
			for _, name := range n.Names {
				names[name.Name] = true
			}
		default:
			return true
		}
		return false
	})
	return names
}

// faults returns what is wrong with the snippets of a page, given flat source files.
func faults(l library, compiled []string, all []snippet) (problems error) {
	c := checker{library: l}
	for _, s := range all {
		if err := c.check(s); err != nil && !slices.ContainsFunc(compiled, s.isExcerptOf) {
			problems = errors.Join(problems, fmt.Errorf("%s:%d is not an excerpt of a Go file, and does not compile:\n%w", s.page, s.line, err))
		}
	}
	return problems
}

func pages(t *testing.T) []string {
	top, err1 := fs.Glob(os.DirFS(root), "*.md")
	manual, err2 := fs.Glob(os.DirFS(root), "docs/*.md")
	must(t, cmp.Or(err1, err2))
	return append(top, manual...)
}

func TestTheManualsSnippetsCompile(t *testing.T) {
	l := loadLibrary(t)
	var compiled []string
	for _, files := range sources(t) {
		for _, file := range files {
			if !within(file, "internal/release") {
				compiled = append(compiled, flat(read(t, file)))
			}
		}
	}
	for _, page := range pages(t) {
		text := read(t, page)
		all := snippets(page, text)
		if fences := len(regexp.MustCompile("(?mi)^[ >\t]*```go(lang)?\\b").FindAllString(text, -1)); fences != len(all) {
			t.Errorf("%s has %d blocks of Go, of which %d were understood", page, fences, len(all))
		}
		if err := faults(l, compiled, all); err != nil {
			t.Error(err)
		}
	}
}

func TestWrongSnippetsAreFound(t *testing.T) {
	l := loadLibrary(t)
	compiled := []string{flat("func f() {\n\tfirst()\n\tsecond()\n\tthird()\n}")}
	for page, want := range map[string]string{
		"[first()\n// ...\nthird()]":                          "",
		"[first()\nthird()]":                                  "undefined: first",
		"[b := buffer.New1[int](q, 3)]":                       "",
		"[q.Flush()\nbuffer.New1[int](q, 3, 3)]":              "page.md:3: too many arguments",
		"[q.Flush(]":                                          "neither",
		"[package main\nfunc main() { fmt.Println() }]":       "undefined: fmt",
		"<!-- go: var n int -->\n[grid.Size(n)]":              "",
		"<!-- go: var n string -->\n[grid.Size(n)]":           "cannot use n",
		"[type k struct{ n int }]\n[_ = k{n: 1}]":             "",
		"[type k struct{ n int }]\n[_ = k{m: 1}]":             "unknown field m",
		"[type k int]\n[type k string]\n[var _ k = `latest`]": "",
	} {
		text := regexp.MustCompile(`(?ms)^\[(.*?)\]$`).ReplaceAllString(page, "```go\n$1\n```")
		if err := faults(l, compiled, snippets("page.md", text)); (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %q", page, err, want)
		}
	}
}
