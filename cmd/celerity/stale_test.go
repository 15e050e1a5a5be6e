package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/internal/test/testenv"
)

// The kernel of this program rests on built-in names, promoted methods and tables,
// both in its own package and in a helper. A function in before runs before its
// second submit, and one in between runs in a host task that the launch follows.
const (
	restingKernel = `package main

import (
	"example.com/user.v2/physics"
	"github.com/celerity-go/celerity/buffer"
)

type base struct{}

func (base) offset() int { return 1 }

type spare struct{}

type middle struct{ base }

var signs = [3]int8{-1, 1, 1}

//celerity:kernel
type fill[T any] struct {
	Out buffer.ReadWrite1[int]
	middle
	spare
	Gas physics.Gas
}

func (k *fill[T]) Run(i int) { k.Out.Set(i, int(signs[i])*max(k.Gas.Of(i), 0)+k.offset()) }
`
	restingMain = `package main

import (
	"fmt"
	"time"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/rangemapper"
)

// A secret of main.go.
var before, between = func() {}, func() {}

type pause struct{ Out buffer.ReadWrite1[int] }

func (*pause) Run(*celerity.Host) error {
	time.Sleep(100 * time.Millisecond)
	between()
	return nil
}

func main() {
	celerity.Main(func(q *celerity.Queue) error {
		out := buffer.From1(q, make([]int, 3))
		for step := range 3 {
			if step == 2 {
				celerity.Fence(q, out).Wait()
				before()
				celerity.HostFor(q, out.Bounds(), pause{out.ReadWrite(rangemapper.OneToOne())})
			}
			celerity.For1(q, out.Bounds(), fill[int]{Out: out.ReadWrite(rangemapper.OneToOne())})
		}
		all, err := celerity.Fence(q, out).Wait()
		fmt.Println("result", all)
		return err
	}, celerity.WithBackend("cpu"), celerity.WithRequireGenerated(true))
}
`
	restingHelper = `package physics

type ideal struct{}

var Weights = [3]struct {
	Used bool
	_    int
	By   float32
}{{true, 7, 10}, {true, 0, 20}, {true, 0, 30.5}}

func (ideal) Of(i int) int { return min(int(Weights[i].By), 25) }

type Gas struct{ ideal }
`
)

func TestNoFileAddedAfterGenLetsOldCodeRun(t *testing.T) {
	m := newModule(t)
	m.write("main.go", restingMain)
	m.write("kernel.go", restingKernel)
	m.write("physics/physics.go", restingHelper)
	m.write("kernel_test.go", "package main\n\n// A secret of a test.\n")
	m.write("physics/other.go", "package physics\n\n// A secret of a helper.\n")
	m.expect(true, "", "celerity", "gen")
	m.expect(true, "", "go", "build", "-o", "program")
	m.expect(true, "result [-9 21 26]", "./program")
	if strings.Contains(m.read(filepath.Join(m.dir, "program")), "A secret") {
		t.Error("the binary holds a file that no kernel comes from")
	}

	const stale = "stale; run go generate"
	for _, c := range []struct{ file, text string }{
		{"added.go", "package main\nfunc (*fill[T]) offset() int { return 2 }"},
		{"added.go", "package main\nfunc (middle) offset() int { return 2 }"},
		{"added.go", "package main\nfunc (spare) offset() int { return 2 }"},
		{"added.go", "//go:build extra\n\npackage main\nfunc max(a, b int) int { return b }"},
		{"physics/added.go", "package physics\nfunc (Gas) Of(int) int { return 2 }"},
		{"physics/added.go", "package physics\ntype float32 = float64"},
	} {
		m.write(c.file, c.text)
		m.expect(false, stale, "go", "build", "-tags", "extra,"+testenv.Tags(), "-o", "program")
		m.remove(c.file)
	}

	m.write("a.go", `package main

import ("os"; "example.com/user.v2/physics")

var _ = func() int {
	switch os.Args[1] {
	case "first":
		signs[0] = 1
	case "submit":
		before = func() { signs[0] = 1 }
	case "launch":
		between = func() { physics.Weights[2].Used = false }
	}
	return 0
}()

func init() {
	if os.Args[1] == "init" {
		physics.Weights[1].By++
	}
}`)
	m.expect(true, "", "go", "build", "-o", "program")
	m.expect(true, "result [-9 21 26]", "./program", "never")
	m.expect(false, "the variable signs of package example.com/user.v2 has changed", "./program", "submit")
	m.expect(false, "the variable Weights of package example.com/user.v2/physics has changed", "./program", "init")
	m.expect(false, "the variable Weights of package example.com/user.v2/physics has changed", "./program", "launch")
	if tenth := []float64{0.1}; tenth[0]*10-1 == 0 { // where Go fuses, a table's first value is not compared
		m.expect(false, "the variable signs of package example.com/user.v2 has changed", "./program", "first")
	}
	m.expect(false, "the program may change the variable", "celerity", "gen")
	m.remove("a.go")

	m.write("kernel.go", "//go:build ignore\n\n"+restingKernel)
	m.write("kernel2.go", strings.Replace(restingKernel, "return 1", "return 2", 1))
	m.expect(false, "in package example.com/user.v2 has changed: run `go generate`", "go", "run", ".")
	m.remove("kernel.go")
	m.expect(false, stale, "go", "build", "-o", "program")

	m.write("physics/added.go", "package physics\nfunc (Gas) Of(i int) int { return min(i, 1) }\nfunc min(a, b int) int { return a + b }")
	m.expect(true, "", "celerity", "gen")
	m.expect(true, "result [1 4 5]", "go", "run", ".")

	m.remove("kernel2.go")
	m.write("kernel_linux.go", restingKernel)
	m.write("kernel_darwin.go", restingKernel)
	m.expect(false, "no system or processor at the end of its name", "celerity", "gen")
}

func TestAHelperServesEachOfItsClients(t *testing.T) {
	m := newModule(t)
	m.write("physics/other.go", "package physics\nfunc Other(i int) int { return min(i, 1) }\n")
	m.write("second/main.go", strings.Replace(program, "physics.Scaled", "physics.Other", 1))
	m.expect(true, "", "celerity", "gen", "./second")
	m.expect(true, "", "celerity", "gen", ".")
	m.expect(true, "", "celerity", "gen", "-check", "./...")
	m.expect(true, "result [1 2 2]", "go", "run", "./second")

	m.write("physics/own.go", "package physics\nfunc min(a, b int) int { return b }\n")
	m.expect(true, "", "celerity", "gen", ".")
	m.expect(false, "run `go generate` in package example.com/user.v2/second", "go", "run", "./second")
}

// The files of version 1 made these two calls, and embedded all of the package.
func TestCodeOfVersion1SaysToGenerateAgain(t *testing.T) {
	const registration = `package %s
import ("embed"; "github.com/celerity-go/celerity/kernel")
//go:embed *.go
var celerityFiles embed.FS
func init() { kernel.Register(1, "example.com/user.v2", celerityFiles) }
`
	m := newModule(t)
	m.edit("main.go", "func main", "//go:generate go tool celerity gen\nfunc main")
	m.write("celerity_gen.go", strings.Replace(registration, "%s", "main", 1))
	m.write("physics/celerity_gen.go", strings.NewReplacer("%s", "physics", ".v2", ".v2/physics").Replace(registration))
	m.write("celerity_gen_cgo.go", `package main
import "github.com/celerity-go/celerity/kernel"
func init() { kernel.RegisterHost("example.com/user.v2", func(kernel, level int, block *byte, items [9]int) int { panic("ran") }) }
`)
	m.expect(false, "has version 1, and this Celerity needs version 2: run `go generate ./...`", "go", "run", ".")
	m.expect(true, "", "go", "generate", "./...")
	m.expect(true, "result [1 11 21]", "go", "run", ".")
}

func (m module) remove(name string) {
	if err := os.Remove(filepath.Join(m.dir, name)); err != nil {
		m.Fatal(err)
	}
}

func TestALibrarysGenericKernelsAreGeneratedOnlyForTypesThatItLacks(t *testing.T) {
	m := newModule(t)
	m.write("main.go", `package main

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/picture"
)

func main() {
	celerity.Main(func(q *celerity.Queue) error {
		picture.Save(q, "a.png", buffer.Zeros2[float32](q, 3, 3))
		picture.Save(q, "b.png", buffer.Zeros2[int8](q, 3, 3))
		return nil
	})
}
`)
	const library = "../../picture/celerity_gen.go"
	before := m.read(library)
	m.expect(true, "", "celerity", "gen")
	if unit := m.read(filepath.Join(m.dir, "celerity_gen.json")); !strings.Contains(unit, "shade2[int8]") || strings.Contains(unit, "shade2[float32]") {
		t.Errorf("the program has these kernels: %s", unit)
	}
	if m.read(library) != before {
		t.Error("generating a program has changed the library")
	}
}
