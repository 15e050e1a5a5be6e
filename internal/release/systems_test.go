package release

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

// Compiling for each system would take many times as long as checking the types.
func TestEveryPackageHasItsCodeForEachSystemWithoutCgo(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	dir, err := filepath.Abs(root)
	must(t, err)
	// Of other modules only the declarations matter.
	parse := func(fset *token.FileSet, path string, source []byte) (*ast.File, error) {
		file, err := parser.ParseFile(fset, path, source, parser.SkipObjectResolution)
		if err == nil && !strings.HasPrefix(path, dir+string(filepath.Separator)) {
			for _, decl := range file.Decls {
				if function, ok := decl.(*ast.FuncDecl); ok {
					function.Body = nil
				}
			}
		}
		return file, err
	}
	for _, system := range []string{"linux", "darwin", "windows"} {
		t.Run(system, func(t *testing.T) {
			ours, err := packages.Load(&packages.Config{
				Mode: packages.NeedName | packages.NeedImports | packages.NeedDeps | packages.NeedTypes,
				Dir:  dir, Env: append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system), ParseFile: parse,
			}, "./...")
			if err != nil || len(ours) == 0 {
				t.Fatalf("%d packages: %v", len(ours), err)
			}
			for _, pkg := range ours {
				for _, err := range pkg.Errors {
					t.Error(err)
				}
			}
		})
	}
}
