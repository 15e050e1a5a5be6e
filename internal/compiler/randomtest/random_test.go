//go:build cgo && unix && amd64

package randomtest

import (
	"flag"
	"go/format"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/internal/compiler/gen"
)

var (
	first   = flag.Int("first", 0, "the first seed")
	kernels = flag.Int("kernels", 0, "how many seeds to run (default 6, or 60 with CELERITY_TEST_LONG=1)")
)

// gpu is the backend that a build tag chooses, if any.
var gpu string

const module = "github.com/celerity-go/celerity"

const header = `package main

import (
	"math"
	"math/bits"

	"` + module + `/celerity"
	"` + module + `/kernel"
)

var _, _, _ = math.Abs, bits.Len, kernel.Abs[float32]
`

func TestRandomKernelsGiveTheBitsOfGo(t *testing.T) {
	const perBatch = 50
	count := 6
	if *kernels > 0 {
		count = *kernels
	} else if os.Getenv("CELERITY_TEST_LONG") != "" {
		count = 60
	}
	for from, end := *first, *first+count; from < end; from += perBatch {
		t.Run("from "+strconv.Itoa(from), func(t *testing.T) {
			b := newBatch(t, from, min(from+perBatch, end))
			if gpu != "" {
				b.compare(t, b.build(t, gpu), gpu, "")
				return
			}
			for _, compiler := range []string{"gcc", "clang"} {
				t.Run(compiler, func(t *testing.T) { b.compareOnCPU(t, compiler) })
			}
		})
	}
}

// A batch is a module with some kernels, and their generated code.
type batch struct {
	dir     string
	sources map[string]string // by seed
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func newBatch(t *testing.T, from, to int) batch {
	b := batch{t.TempDir(), map[string]string{}}
	root := must(filepath.Abs("../../.."))(t)
	read := func(path ...string) string { return string(must(os.ReadFile(filepath.Join(path...)))(t)) }
	files := gen.Files{}
	write := func(name, text string) { files[filepath.Join(b.dir, name)] = []byte(text) }
	write("go.mod", strings.Replace(read(root, "go.mod"), module, "batch", 1)+
		"\nrequire "+module+" v0.0.0\nreplace "+module+" => "+strconv.Quote(root)+"\n")
	write("go.sum", read(root, "go.sum"))
	for _, path := range must(filepath.Glob("testdata/batch/*.go"))(t) {
		write(filepath.Base(path), read(path))
	}
	for seed := from; seed < to; seed++ {
		name := strconv.Itoa(seed)
		b.sources[name] = string(must(format.Source([]byte(kernelSource(seed))))(t))
		write("seed"+name+".go", header+b.sources[name])
	}
	err := files.Write()
	if err == nil {
		files, err = gen.Generate(b.dir, ".")
	}
	if err == nil {
		err = files.Write()
	}
	if err != nil {
		b.fail(t, err.Error())
	}
	return b
}

// fail ends the test with a message, and the first kernel that it names.
func (b batch) fail(t *testing.T, message string) {
	t.Helper()
	if seed := regexp.MustCompile(`seed ?(\d+)`).FindStringSubmatch(message); seed != nil {
		message += "\nRun it alone with -first " + seed[1] + " -kernels 1:\n" + b.sources[seed[1]]
	}
	t.Fatal(message)
}

func (b batch) run(t *testing.T, command *exec.Cmd, env ...string) {
	t.Helper()
	command.Dir, command.Env = b.dir, append(os.Environ(), env...)
	if out, err := command.CombinedOutput(); err != nil {
		b.fail(t, strings.Join(env, " ")+": "+err.Error()+"\n"+string(out))
	}
}

func (b batch) build(t *testing.T, tags string, env ...string) (program string) {
	program = filepath.Join(t.TempDir(), "batch")
	b.run(t, exec.Command("go", "build", "-ldflags=-s", "-tags", tags, "-o", program), env...)
	return program
}

func (b batch) compare(t *testing.T, program, backend, debug string) {
	b.run(t, exec.Command(program, backend), "GODEBUG="+debug)
}

func (b batch) compareOnCPU(t *testing.T, compiler string) {
	if _, err := exec.LookPath(compiler); err != nil && os.Getenv("CELERITY_TEST_NO_SKIP") == "" {
		t.Skip(err)
	}
	program := b.build(t, "", "CC="+compiler)
	for _, width := range []string{"", "cpu.avx512f=off", "cpu.avx512f=off,cpu.avx2=off"} {
		b.compare(t, program, "cpu", width)
	}
}
