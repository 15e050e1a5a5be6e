package abi

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/bits"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/celerity-go/celerity/internal/launch"
)

// A HostFunc is the C entry point of a package. It runs items, given as Lo, Hi
// and Step of each axis, with the instructions of a Level.
type HostFunc = func(kernel, level int, block *byte, items [9]int) (fault int)

// A registered package has generated code, or helpers that such code inlines.
type registered struct {
	path    string
	version int
	files   fs.FS
	host    HostFunc

	unit         func() (*Unit, error)
	fingerprints func() map[string]bool
}

// packages is written only while the program is initialised.
var packages []*registered

func find(path string) *registered {
	if i := slices.IndexFunc(packages, func(p *registered) bool { return p.path == path }); i >= 0 {
		return packages[i]
	}
	return nil
}

func findOrAdd(path string) *registered {
	p := find(path)
	if p == nil {
		p = &registered{path: path}
		p.unit, p.fingerprints = sync.OnceValues(p.readUnit), sync.OnceValue(p.readFingerprints)
		packages = append(packages, p)
	}
	return p
}

// Register records a package's Go files and generated files. Call it from init.
func Register(version int, path string, files fs.FS) {
	p := findOrAdd(path)
	p.version, p.files = version, files
}

// RegisterHost records a package's C entry point. Call it from init.
func RegisterHost(path string, host HostFunc) { findOrAdd(path).host = host }

func (p *registered) readUnit() (*Unit, error) {
	if p.version != Version {
		return nil, fmt.Errorf("the generated code of package %s has version %d, and this Celerity reads version %d: run `go generate` there",
			p.path, p.version, Version)
	}
	unit := new(Unit)
	text, err := fs.ReadFile(p.files, UnitFile)
	if errors.Is(err, fs.ErrNotExist) {
		return unit, nil
	}
	if err == nil {
		err = json.Unmarshal(text, unit)
	}
	if err != nil {
		return nil, fmt.Errorf("%s of package %s is damaged (%w): run `go generate` there", UnitFile, p.path, err)
	}
	return unit, nil
}

func (p *registered) readFingerprints() map[string]bool {
	all := map[string]bool{}
	names, _ := fs.Glob(p.files, "*.go")
	for _, name := range names {
		if strings.HasSuffix(name, "_test.go") || strings.HasPrefix(name, FilePrefix) {
			continue
		}
		src, _ := fs.ReadFile(p.files, name) // what cannot be read counts as changed
		for _, d := range Declarations(name, src) {
			all[d.Fingerprint] = true
		}
	}
	return all
}

// Lookup returns the generated code of a kernel type, or nil if it has none.
// Stale code, and code of another version, is an error.
func Lookup(s *launch.Struct) (launch.Code, error) {
	if bits.UintSize != 64 {
		return nil, nil
	}
	// The linker escapes the dots in the last element of a type argument's path.
	name := strings.ReplaceAll(s.Type.PkgPath()+"."+s.Type.Name(), "%2e", ".")
	var found launch.Code
	for _, p := range packages {
		unit, err := p.unit()
		if err != nil {
			return nil, err
		}
		for i := range unit.Kernels {
			d := &unit.Kernels[i]
			if d.Type != name && !(unit.Main && strings.ReplaceAll(d.Type, p.path+".", "main.") == name) {
				continue
			}
			if changed := d.changed(s); changed != "" {
				return nil, fmt.Errorf("the generated code of kernel %s is stale, since %s has changed: run `go generate` in package %s",
					s.Name, changed, p.path)
			}
			if found == nil {
				found = &code{Descriptor: d, entry: i, host: p.host, files: p.files, level: BestLevel(), device: lazyDevice(d, p.files, i)}
			}
		}
	}
	return found, nil
}

// changed names something that is no longer what the kernel was made from.
func (d *Descriptor) changed(s *launch.Struct) string {
	if !slices.EqualFunc(d.Fields, s.Fields, func(a Field, b launch.Field) bool { return a.Path == b.Path }) {
		return "its struct"
	}
	for _, source := range d.Sources {
		if source.Module != "" {
			if moduleChanged(source.Module) {
				return "the version of package " + source.Package
			}
			continue
		}
		p := find(source.Package)
		for fingerprint := range strings.FieldsSeq(source.Declarations) {
			if p == nil || p.files == nil || !p.fingerprints()[fingerprint] {
				return "Go code that it uses in package " + source.Package
			}
		}
	}
	return ""
}

func moduleChanged(module string) bool {
	path, version, _ := strings.Cut(module, "@")
	info, ok := debug.ReadBuildInfo()
	return ok && slices.ContainsFunc(info.Deps, func(m *debug.Module) bool {
		if m.Replace != nil {
			return m.Path == path && m.Replace.Version != version
		}
		return m.Path == path && m.Version != version
	})
}
