package abi

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/bits"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/celerity-go/celerity/internal/model/launch"
)

// A HostFunc is the C entry point of a package. It runs items, given as Lo, Hi
// and Step of each axis, with the instructions of a Level.
type HostFunc = func(kernel, level int, block *byte, items [9]int) (fault int)

// A registered package has generated code, or helpers that such code inlines.
type registered struct {
	path    string
	version int
	files   fs.FS
	absent  []string // as in Source
	host    HostFunc

	unit         func() (*Unit, error)
	fingerprints func() map[string]bool
}

// These are written only while the program is initialised.
var (
	packages     []*registered
	tablesByName = map[string]table{} // as in "example.com/p.weights"
)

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

// Register records a package's embedded files, and the names that it is known
// not to declare. Call it while the program is initialised.
func Register(version int, path string, files fs.FS, absent ...string) {
	p := findOrAdd(path)
	p.version, p.files, p.absent = version, files, absent
}

// RegisterTable records a package's variable, with its present value. Call it
// while variables are initialised.
func RegisterTable[T any](path, name string, variable *T) {
	t := table{value: reflect.ValueOf(variable).Elem()}
	t.first = slices.Clone(t.bytes())
	tablesByName[path+"."+name] = t
}

// RegisterHost records a package's C entry point. Call it from init.
func RegisterHost(path string, host HostFunc) { findOrAdd(path).host = host }

func (p *registered) readUnit() (*Unit, error) {
	if p.version != Version {
		return nil, fmt.Errorf("the generated code of package %s has version %d, and this Celerity needs version %d: run `go generate ./...` in its module",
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

// Lookup returns the generated code of a kernel type, or nil if it has none.
// Stale code, and code of another version, is an error. If the code is fastmath,
// Lookup gives s the operators that it adds with.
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
			tables, err := p.verify(d, s)
			if err != nil {
				return nil, err
			}
			if d.FastMath {
				s.UseQuickSums()
			}
			if found == nil {
				found = &code{Descriptor: d, entry: i, host: p.host, files: p.files, tables: tables, level: BestLevel(), device: lazyDevice(d, p.files, i)}
			}
		}
	}
	return found, nil
}
