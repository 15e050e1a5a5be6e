package kernel

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/device/abi"
)

// Generated code holds its own copy of what it uses from this package, and an
// upgrade never makes it stale. So a function that changed would give other bits
// as Go than in the code that users have committed. The files in testdata only
// ever gain lines: a better Exp needs a new name.

// samples returns a hash of a function's results, for numbers of any bits, of
// ordinary size, and at the special cases.
func samples[T Float](f func(x, y T) T) uint64 {
	const count = 20000
	special := []float64{0, math.Copysign(0, -1), 1, -1, 0.5, 2, -3, math.Inf(1), math.Inf(-1), math.NaN(), 5e-324, 1e-45, math.Pi / 2, 88.7, 709.7, -745}
	random, hash := rand.NewPCG(1, 2), fnv.New64a()
	draw := func() T {
		switch bits := random.Uint64(); random.Uint64() % 8 {
		case 0:
			return T(special[bits%uint64(len(special))])
		case 1:
			return T(math.Float64frombits(bits))
		case 2:
			return T(math.Float32frombits(uint32(bits)))
		default:
			return T(math.Ldexp(float64(int64(bits)>>11), int(bits%16)-58))
		}
	}
	for range count {
		fmt.Fprintf(hash, "%x", f(draw(), draw())) // which prints all NaNs alike
	}
	return hash.Sum64()
}

func results[T Float]() map[string]uint64 {
	all := map[string]uint64{"Pow": samples(Pow[T]), "Atan2": samples(Atan2[T])}
	for name, f := range map[string]func(T) T{
		"Sqrt": Sqrt[T], "InvSqrt": InvSqrt[T], "Abs": Abs[T], "Floor": Floor[T], "Exp": Exp[T], "Log": Log[T], "Tanh": Tanh[T],
		"Sin": Sin[T], "Cos": Cos[T], "Tan": Tan[T], "Asin": Asin[T], "Acos": Acos[T], "Atan": Atan[T],
	} {
		all[name] = samples(func(x, _ T) T { return f(x) })
	}
	for name, f := range map[string]func(seed uint64, item, draw int) T{
		"Uniform": Uniform[T], "Normal": Normal[T],
		"RandomBits": func(seed uint64, item, draw int) T { return T(RandomBits(seed, item, draw) % (1<<24 - 3)) },
	} {
		item := -1000
		all[name] = samples(func(_, _ T) T {
			item++
			return f(uint64(item)*0x9e3779b97f4a7c15, item, item%7)
		})
	}
	return all
}

func lines(t *testing.T, path string) []string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(strings.ReplaceAll(string(text), "\r", "")), "\n")
}

// mathFiles returns the source of all that generated code may hold a copy of.
func mathFiles(t *testing.T) map[string][]byte {
	files := map[string][]byte{}
	names, _ := filepath.Glob("*.go")
	for _, name := range names {
		if strings.HasSuffix(name, "_test.go") || slices.Contains([]string{"doc.go", "register.go", "group.go"}, name) {
			continue
		}
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		files[name] = text
	}
	if len(files) == 0 {
		t.Fatal("found no source")
	}
	return files
}

func TestEveryFunctionGivesTheBitsThatItAlwaysHas(t *testing.T) {
	pinned, narrow, wide := lines(t, "testdata/bits.txt"), results[float32](), results[float64]()
	for name, text := range mathFiles(t) {
		file, err := parser.ParseFile(token.NewFileSet(), name, text, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, d := range file.Decls {
			f, ok := d.(*ast.FuncDecl)
			if !ok || !f.Name.IsExported() {
				continue
			}
			if _, sampled := wide[f.Name.Name]; !sampled {
				t.Errorf("add %s to the function results", f.Name)
			} else if line := fmt.Sprintf("%s %016x %016x", f.Name, narrow[f.Name.Name], wide[f.Name.Name]); !slices.Contains(pinned, line) {
				t.Errorf("testdata/bits.txt lacks this line, which may be added only for a new function:\n%s", line)
			}
		}
	}
}

// Samples would miss a change to rare inputs, so the code itself is pinned too.
func TestNoDeclarationHasChanged(t *testing.T) {
	pinned := lines(t, "testdata/declarations.txt")
	for name, text := range mathFiles(t) {
		for _, d := range abi.Declarations(name, text) {
			if !slices.Contains(pinned, d.Fingerprint) {
				t.Errorf("%s:%d ends a declaration that is new or changed. If it is new, or provably leaves every result as it was, add to testdata/declarations.txt:\n%s",
					name, 1+strings.Count(string(text[:d.End]), "\n"), d.Fingerprint)
			}
		}
	}
}

// A kernel may have a box as a plain field, and its code then reads that by offsets.
func TestABoxIsLaidOutAsItAlwaysWas(t *testing.T) {
	var layout []string
	for f := range reflect.TypeFor[grid.Box]().Fields() {
		layout = append(layout, f.Name+" "+f.Type.String())
	}
	if got, want := strings.Join(layout, "; "), "lo [3]int; hi [3]int; dims int"; got != want {
		t.Errorf("grid.Box is {%s}, and generated code reads it as {%s}", got, want)
	}
}
