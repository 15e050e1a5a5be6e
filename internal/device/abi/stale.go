package abi

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"unsafe"

	"github.com/celerity-go/celerity/internal/base/digest"
	"github.com/celerity-go/celerity/internal/model/launch"
)

// A Source lists what a kernel was made from in one package. Together its parts
// cover each way in which an edit can change the kernel's meaning, although only
// the Files are in the binary.
type Source struct {
	Package string
	// Files holds the fingerprints of the declarations, with spaces between, by file name.
	Files map[string]string `json:",omitempty"`
	// Absent are the names that the package must not declare: predeclared ones, such
	// as "max", and methods that would hide a promoted one, such as "step.flux". The
	// package's generated Go compiles only while that holds.
	Absent []string `json:",omitempty"`
	// Tables holds the TableHash of each variable that the code has a copy of, by name.
	Tables map[string]uint64 `json:",omitempty"`
	// Module is "path@version" for a package of a downloaded module, which cannot
	// register its files, and Replacement is the same for what replaces that module.
	Module      string `json:",omitempty"`
	Replacement string `json:",omitempty"`
}

// A table is a registered variable.
type table struct {
	value reflect.Value
	first []byte // its bytes when it was registered
}

func (t table) bytes() []byte {
	return unsafe.Slice((*byte)(t.value.Addr().UnsafePointer()), t.value.Type().Size())
}

// TableHash hashes the numbers of a table, in the order of memory and without
// blank fields. A float is given as FloatBits, and an integer extended by its sign.
func TableHash(numbers []uint64) (hash uint64) {
	for _, n := range numbers {
		hash = digest.Mix(hash, n)
	}
	return hash
}

// FloatBits returns the bits of a float, which are the same for every NaN.
func FloatBits(x float64) uint64 {
	if math.IsNaN(x) {
		x = math.NaN()
	}
	return math.Float64bits(x)
}

func appendNumbers(numbers []uint64, v reflect.Value) []uint64 {
	switch {
	case v.Kind() == reflect.Array:
		for i := range v.Len() {
			numbers = appendNumbers(numbers, v.Index(i))
		}
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			if v.Type().Field(i).Name != "_" {
				numbers = appendNumbers(numbers, v.Field(i))
			}
		}
	case v.CanInt():
		return append(numbers, uint64(v.Int()))
	case v.CanUint():
		return append(numbers, v.Uint())
	case v.CanFloat():
		return append(numbers, FloatBits(v.Float()))
	case v.CanComplex():
		return append(numbers, FloatBits(real(v.Complex())), FloatBits(imag(v.Complex())))
	case v.Kind() == reflect.Bool && v.Bool():
		return append(numbers, 1)
	default:
		return append(numbers, 0)
	}
	return numbers
}

// goFuses reports whether this build of Go rounds x*y + z once, as on arm64. The
// floats of a computed table may then differ from the generator's in any program.
//
//go:noinline
func goFuses(tenth float64) bool { return tenth*10-1 != 0 }

// holds reports whether the table had the hashed value from the start.
func (t table) holds(hash uint64) bool {
	return goFuses(0.1) || TableHash(appendNumbers(nil, t.value)) == hash
}

// staleError says that something is no longer what a kernel's code was made from.
func staleError(kernel, changed, path string) error {
	return fmt.Errorf("the generated code of kernel %s is stale, since %s has changed: run `go generate` in package %s", kernel, changed, path)
}

// verify returns the tables of a kernel that was generated into the package, or
// an error if the code is stale.
func (p *registered) verify(d *Descriptor, s *launch.Struct) (tables []launch.Table, err error) {
	if !slices.EqualFunc(d.Fields, s.Fields, func(a Field, b launch.Field) bool { return a.Path == b.Path }) {
		return nil, staleError(s.Name, "its struct", p.path)
	}
	for _, source := range d.Sources {
		if source.Module != "" && moduleChanged(source) {
			return nil, staleError(s.Name, "the version of package "+source.Package, p.path)
		}
		if source.Module == "" && !find(source.Package).has(source) {
			return nil, staleError(s.Name, "Go code that it uses in package "+source.Package, p.path)
		}
		for _, name := range slices.Sorted(maps.Keys(source.Tables)) {
			changed := staleError(s.Name, "the variable "+name+" of package "+source.Package, p.path)
			t, ok := tablesByName[source.Package+"."+name]
			if !ok || !t.holds(source.Tables[name]) || !bytes.Equal(t.bytes(), t.first) {
				return nil, changed
			}
			tables = append(tables, launch.Table{Now: t.bytes(), Copied: t.first, Changed: changed})
		}
	}
	return tables, nil
}

// has reports whether a package, which may be nil, still has the declarations of
// a source, and still lacks its absent names.
func (p *registered) has(source Source) bool {
	if p == nil || p.files == nil {
		return false
	}
	for name, fingerprints := range source.Files {
		for fingerprint := range strings.FieldsSeq(fingerprints) {
			if !p.fingerprints()[name+" "+fingerprint] {
				return false
			}
		}
	}
	return !slices.ContainsFunc(source.Absent, func(name string) bool { return !slices.Contains(p.absent, name) })
}

// readFingerprints returns those of the embedded Go, each after its file's name and a space.
func (p *registered) readFingerprints() map[string]bool {
	all := map[string]bool{}
	names, _ := fs.Glob(p.files, "*.go")
	for _, name := range names {
		src, _ := fs.ReadFile(p.files, name) // what cannot be read counts as changed
		for _, d := range Declarations(name, src) {
			all[name+" "+d.Fingerprint] = true
		}
	}
	return all
}

func moduleChanged(source Source) bool {
	path, version, _ := strings.Cut(source.Module, "@")
	info, ok := debug.ReadBuildInfo()
	return ok && (info.Main.Path == path || slices.ContainsFunc(info.Deps, func(m *debug.Module) bool {
		if m.Replace != nil {
			return m.Path == path && source.Replacement != m.Replace.Path+"@"+strings.TrimPrefix(m.Replace.Version, "(devel)")
		}
		return m.Path == path && (m.Version != version || source.Replacement != "")
	}))
}

// Tables returns the variables of which code from Lookup holds copies.
func Tables(c launch.Code) []launch.Table {
	if c, ok := c.(*code); ok {
		return c.tables
	}
	return nil
}
