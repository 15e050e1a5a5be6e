package gen

import (
	"encoding/json"
	"fmt"
	"go/format"
	"go/types"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"github.com/celerity-go/celerity/internal/compiler/load"
	"github.com/celerity-go/celerity/internal/compiler/lower"
	"github.com/celerity-go/celerity/internal/device/abi"
)

// A need is what the kernels of one package, the client, need another package or
// itself to register. A helper's file serves all of its clients, and gen sees only
// some, so the file keeps the need of each in a comment.
type need struct {
	Client string
	Files  []string `json:",omitempty"`
	Absent []string `json:",omitempty"`
	// Tables are names, with the import path before those of a downloaded module.
	Tables []string `json:",omitempty"`
}

func (n need) covers(o need) bool {
	has := func(set, part []string) bool { return len(sortedSet(slices.Concat(set, part))) == len(set) }
	return n.Client != "" && has(n.Files, o.Files) && has(n.Absent, o.Absent) && has(n.Tables, o.Tables)
}

// with returns a need that covers both.
func (n need) with(o need) need {
	both := func(a, b []string) []string { return sortedSet(slices.Concat(a, b)) }
	return need{o.Client, both(n.Files, o.Files), both(n.Absent, o.Absent), both(n.Tables, o.Tables)}
}

const needPrefix = "//celerity:need "

// note adds a kernel's source to the needs of its package.
func (g *generator) note(client *load.Package, source abi.Source) {
	registrar, prefix := g.program.Package(source.Package), ""
	if source.Module != "" {
		registrar, prefix = client, source.Package+"."
	}
	if g.needs[registrar] == nil {
		g.needs[registrar] = map[string]need{}
	}
	n := g.needs[registrar][client.Path]
	for name := range source.Tables {
		n.Tables = append(n.Tables, prefix+name)
	}
	g.needs[registrar][client.Path] = need{
		client.Path, sortedSet(slices.AppendSeq(n.Files, maps.Keys(source.Files))), sortedSet(append(n.Absent, source.Absent...)), sortedSet(n.Tables),
	}
}

// needsOf returns the needs that a package serves: those that were just found,
// and what can still be met of those of other clients. A client whose need has
// lost a part finds itself stale.
func (g *generator) needsOf(pkg *load.Package) (all []need) {
	all = slices.Collect(maps.Values(g.needs[pkg]))
	old, _ := os.ReadFile(filepath.Join(pkg.Dir, goFile)) // a new helper has none
	for line := range strings.Lines(string(old)) {
		var n need
		text, ok := strings.CutPrefix(line, needPrefix)
		if !ok || json.Unmarshal([]byte(text), &n) != nil || g.generated[n.Client] || isGone(pkg, n.Client) {
			continue
		}
		n.Files = slices.DeleteFunc(n.Files, func(name string) bool { return !exists(filepath.Join(pkg.Dir, name)) })
		n.Absent = slices.DeleteFunc(n.Absent, func(name string) bool { return !lacks(pkg, name) })
		n.Tables = slices.DeleteFunc(n.Tables, func(name string) bool {
			_, isVariable := pkg.Types.Scope().Lookup(name).(*types.Var)
			return !isVariable
		})
		all = append(all, n)
	}
	// A library's file stays as it is for a client of another module that needs no more than those of its own.
	var own need
	for _, n := range all {
		if strings.HasPrefix(n.Client+"/", pkg.Module.Path+"/") && !g.isGuest(n, pkg) {
			own = own.with(n)
		}
	}
	all = slices.DeleteFunc(all, func(n need) bool { return g.isGuest(n, pkg) && own.covers(n) })
	slices.SortStableFunc(all, func(a, b need) int { return strings.Compare(a.Client, b.Client) })
	return slices.CompactFunc(all, func(a, b need) bool { return a.Client == b.Client })
}

// isGuest reports whether a need has just been found, for a client outside the package's module.
func (g *generator) isGuest(n need, pkg *load.Package) bool {
	return g.generated[n.Client] && g.program.Package(n.Client).Module.Path != pkg.Module.Path
}

// isGone reports whether a client in the package's own module has no generated kernels any more.
func isGone(pkg *load.Package, client string) bool {
	dir, inModule := strings.CutPrefix(client+"/", pkg.Module.Path+"/")
	return inModule && !exists(filepath.Join(pkg.Module.Dir, dir, abi.UnitFile))
}

// lacks reports whether a name of abi.Source.Absent is absent.
func lacks(pkg *load.Package, name string) bool {
	name, method, isMethod := strings.Cut(name, ".")
	obj := pkg.Types.Scope().Lookup(name)
	if !isMethod {
		return obj == nil
	}
	if t, ok := obj.(*types.TypeName); !ok || t.IsAlias() {
		return false
	}
	_, path, _ := types.LookupFieldOrMethod(obj.Type(), true, pkg.Types, method)
	return len(path) != 1
}

// registration returns the package's celerity_gen.go.
func registration(pkg *load.Package, needs []need, hasKernels bool) ([]byte, error) {
	type table struct{ Path, Name, Import string }
	type method struct{ Receiver, Name string }
	file := struct {
		Name, Path, KernelPath                string
		Version                               int
		Needs, Embedded, Absent, Builtin, Own []string
		Methods                               []method
		Tables                                []table
	}{Name: pkg.Types.Name(), Path: pkg.Path, KernelPath: lower.KernelPath, Version: abi.Version}
	var tables []string
	for _, n := range needs {
		text, _ := json.Marshal(n) // strings cannot fail
		file.Needs = append(file.Needs, needPrefix+string(text))
		file.Embedded, file.Absent, tables = append(file.Embedded, n.Files...), append(file.Absent, n.Absent...), append(tables, n.Tables...)
	}
	if hasKernels {
		file.Embedded = append(file.Embedded, abi.UnitFile, abi.DeviceFile)
	}
	file.Embedded, file.Absent = sortedSet(file.Embedded), sortedSet(file.Absent)
	for _, name := range file.Absent {
		if of, name, isMethod := strings.Cut(name, "."); isMethod {
			file.Methods, file.Own = append(file.Methods, method{receiver(pkg, of), name}), append(file.Own, name)
		} else {
			file.Builtin = append(file.Builtin, of)
		}
	}
	file.Own = sortedSet(file.Own)
	for i, name := range sortedSet(tables) {
		if dot := strings.LastIndex(name, "."); dot >= 0 {
			file.Tables = append(file.Tables, table{name[:dot], name[dot+1:], fmt.Sprint("celerityimport", i)})
		} else {
			file.Tables = append(file.Tables, table{Path: pkg.Path, Name: name})
		}
	}
	var text strings.Builder
	if err := registrationTemplate.Execute(&text, file); err != nil {
		return nil, err
	}
	return format.Source([]byte(header + text.String()))
}

// receiver spells a type of the package as the receiver of a method.
func receiver(pkg *load.Package, name string) string {
	var params []string
	for i := range pkg.Types.Scope().Lookup(name).Type().(*types.Named).TypeParams().Len() {
		params = append(params, fmt.Sprint("celerityT", i))
	}
	if params == nil {
		return name
	}
	return name + "[" + strings.Join(params, ", ") + "]"
}

// Only the files that kernels come from are embedded, so the compiler has to watch
// the others. It refuses a name that is both imported and declared, and a selector
// that a field and a method match at the same depth. The line directive puts the
// advice into its messages, in the place of this file's name. No function that
// can run may follow it, or `go tool cover` would look for a file of that name.
//
// The imports may hide any predeclared name, so the file uses none. Its own names
// are long so as not to clash with the package's. The tables are registered as
// variables are initialised, which is before any init function can change them.
var registrationTemplate = template.Must(template.New("").Parse(`package {{.Name}}

{{range .Needs}}{{.}}
{{end}}
//line generated code is stale; run go generate (a name that it relies on cannot be declared in a test or under a build tag):1

import celerityembed "embed"
import celeritykernel "{{.KernelPath}}"
{{range .Tables}}{{if .Import}}import {{.Import}} "{{.Path}}"
{{end}}{{end}}
{{- if .Builtin}}
// The kernels mean Go's own, so the package must not declare these.
{{range .Builtin}}import {{.}} "unsafe"
{{end}}
var _ func({{range .Builtin}}{{.}}.Pointer, {{end}})
{{end}}
{{- if .Methods}}
// The kernels call promoted methods of these names, so these types must not have their own.
type celerityPromoted struct{ {{range $i, $name := .Own}}{{if $i}}, {{end}}{{$name}}{{end}} struct{} }
{{range .Methods}}
func (*{{.Receiver}}) _() { _ = struct{ {{.Receiver}}; celerityPromoted }{}.{{.Name}} }
{{end}}{{end}}
{{range .Tables}}var _ = celeritykernel.RegisterTable("{{.Path}}", "{{.Name}}", &{{with .Import}}{{.}}.{{end}}{{.Name}})
{{end}}
// The files that kernels come from are embedded so that a change to them is noticed.
{{- if .Embedded}}
//
//go:embed{{range .Embedded}} {{printf "%q" .}}{{end}}
{{- end}}
var celerityFiles celerityembed.FS

var _ = celeritykernel.Register({{.Version}}, "{{.Path}}", celerityFiles{{range .Absent}}, "{{.}}"{{end}})
`))
