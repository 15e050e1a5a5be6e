package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/internal/test/testenv"
)

// TestMain lets the test binary stand in for the command.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == beScaled {
		scaledProgram(os.Args[2:])
	}
	if os.Getenv("CELERITY_TEST_BE_COMMAND") != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

const program = `package main

import (
	"fmt"

	"example.com/user.v2/physics"
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/rangemapper"
)

type shift struct{ By int }

func (s shift) Of(i int) int { return physics.Scaled(i) + s.By }

func main() {
	celerity.Main(func(q *celerity.Queue) error {
		out := buffer.New1[int](q, 3)
		celerity.For1(q, out.Bounds(), physics.Fill[shift]{Out: out.Write(rangemapper.OneToOne()), F: shift{1}})
		all, err := celerity.Fence(q, out).Wait()
		fmt.Println("result", all)
		return err
	}, celerity.WithBackend("cpu"), celerity.WithRequireGenerated(true))
}
`

const physics = `package physics

import "github.com/celerity-go/celerity/buffer"

const factor = 10

func Scaled(i int) int { return factor * i }

//celerity:kernel
type Fill[F interface{ Of(int) int }] struct {
	Out buffer.Write1[int]
	F   F
}

func (k *Fill[F]) Run(i int) { k.Out.Set(i, k.F.Of(i)) }
`

// A module is a user's program, in a directory of its own.
type module struct {
	*testing.T
	dir string
}

func newModule(t *testing.T) module {
	m := module{t, t.TempDir()}
	root, _ := filepath.Abs("../..")
	goMod := strings.Replace(m.read(filepath.Join(root, "go.mod")), "module github.com/celerity-go/celerity", "module example.com/user.v2", 1)
	m.write("go.mod", goMod+"require github.com/celerity-go/celerity v0.0.0\nreplace github.com/celerity-go/celerity => "+root+"\n")
	m.write("go.sum", m.read(filepath.Join(root, "go.sum")))
	m.write("main.go", program)
	m.write("physics/physics.go", physics)
	return m
}

func (m module) read(path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		m.Fatal(err)
	}
	return string(text)
}

func (m module) write(name, text string) {
	path := filepath.Join(m.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		m.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		m.Fatal(err)
	}
}

func (m module) edit(name, old, new string) {
	m.write(name, strings.Replace(m.read(filepath.Join(m.dir, name)), old, new, 1))
}

// expect runs "go" or "celerity", and checks how it ends and what it prints.
func (m module) expect(success bool, output, name string, args ...string) {
	m.Helper()
	command := exec.Command(name, args...)
	if name == "celerity" {
		self, _ := os.Executable()
		command = exec.Command(self, args...)
	}
	// With the test's own tags, the library is already compiled.
	command.Dir, command.Env = m.dir, append(os.Environ(), "CELERITY_TEST_BE_COMMAND=1", "GOGC=400", "GOFLAGS="+os.Getenv("GOFLAGS")+" -tags="+testenv.Tags())
	out, err := command.CombinedOutput()
	if (err == nil) != success || !strings.Contains(string(out), output) {
		m.Fatalf("%s %v ended with %v, and should have printed %q:\n%s", name, args, err, output, out)
	}
}

func TestStaleCodeNeverRunsAndGenMendsIt(t *testing.T) {
	m := newModule(t)
	m.expect(false, "celerity_gen.c is out of date", "celerity", "gen", "-check")
	m.expect(true, "", "celerity", "gen")
	m.expect(true, "", "celerity", "gen", "-check", "./...")

	m.edit("main.go", `"result"`, `"answer"`)
	m.edit("physics/physics.go", "func Scaled", "// Scaled has a new comment.\nfunc Scaled")
	m.expect(true, "answer [1 11 21]", "go", "run", ".")

	m.edit("physics/physics.go", "factor = 10", "factor = 20")
	m.expect(false, "in package example.com/user.v2/physics has changed: run `go generate`", "go", "run", ".")
	m.expect(false, "out of date", "celerity", "gen", "-check")

	m.write("celerity_gen.go", "<<<<<<< a conflict")
	m.expect(true, "", "celerity", "gen")
	m.expect(true, "answer [1 21 41]", "go", "run", ".")
}

func TestGenReportsBadInput(t *testing.T) {
	m := newModule(t)
	m.expect(false, "nowhere", "celerity", "gen", "./nowhere")
	m.expect(false, "unknown flag", "celerity", "gen", "-chek")
	m.edit("main.go", "s.By }", "s.Typo }")
	m.expect(false, "main.go:14:61: s.Typo undefined", "celerity", "gen")
}
