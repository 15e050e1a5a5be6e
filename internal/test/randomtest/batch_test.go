//go:build cgo && unix && amd64

package randomtest

import (
	"fmt"
	"go/format"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/internal/compiler/gen"
	"github.com/celerity-go/celerity/internal/device/abi"
)

const module = "github.com/celerity-go/celerity"

const header = `package kernels

import (
	"math"
	"math/bits"

	"` + module + `/buffer"
	"` + module + `/kernel"
)

var _, _, _ = math.Abs, bits.Len, kernel.Abs[float32]

`

// A batch is a module with some kernels. A seed's package is part0, part1 or part2,
// by its remainder, so that the C of each part can be built for another level.
type batch struct {
	*testing.T
	from, to int // its seeds. The batch from 0 also has the kernels in testdata/kept.
	dir      string
	c        map[int]string // the generated C of each part

	explanation strings.Builder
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

func sourceOf(t *testing.T, seed int) string {
	text := header + kernelSource(seed)
	formatted, err := format.Source([]byte(text))
	if err != nil {
		t.Fatalf("seed %d: %v\n%s", seed, err, text)
	}
	return string(formatted)
}

func newBatch(t *testing.T, from, to int) *batch {
	b := &batch{T: t, from: from, to: to, dir: t.TempDir(), c: map[int]string{}}
	if *keep != "" {
		b.dir = filepath.Join(*keep, strconv.Itoa(from))
	}
	root := must(filepath.Abs("../../.."))(t)
	read := func(path ...string) string { return string(must(os.ReadFile(filepath.Join(path...)))(t)) }
	b.write("go.mod", strings.Replace(read(root, "go.mod"), module, module+"/batch", 1)+
		"\nrequire "+module+" v0.0.0\nreplace "+module+" => "+strconv.Quote(root)+"\n")
	b.write("go.sum", read(root, "go.sum"))
	for _, path := range must(filepath.Glob("testdata/batch/*.go"))(t) {
		b.write(filepath.Base(path), read(path))
	}
	for part := range 3 {
		b.write(fmt.Sprintf("part%d/helpers.go", part), read("testdata/kernels/helpers.go"))
	}
	for seed := from; seed < to; seed++ {
		b.write(fmt.Sprintf("part%d/seed%d.go", seed%3, seed), sourceOf(t, seed))
	}
	for _, path := range must(filepath.Glob("testdata/kept/seed*.go"))(t) {
		if seed := must(strconv.Atoi(strings.Trim(filepath.Base(path), "sed.go")))(t); from == 0 {
			b.write(fmt.Sprintf("part%d/seed%d.go", seed%3, seed), read(path))
		}
	}
	files, err := gen.Explain(&b.explanation, b.dir, "./part0", "./part1", "./part2")
	if err != nil {
		t.Fatal(err)
	}
	for part := range 3 {
		prefix := filepath.Join(b.dir, fmt.Sprint("part", part), abi.FilePrefix)
		if source := files[prefix+".c"]; source != nil {
			b.c[part] = string(source)
		}
		for _, suffix := range []string{".c", "_avx2.c", "_avx512.c", "_cgo.go"} {
			delete(files, prefix+suffix)
		}
	}
	if err := files.Write(); err != nil {
		t.Fatal(err)
	}
	return b
}

func (b *batch) write(name, text string) {
	path := filepath.Join(b.dir, name)
	err := os.MkdirAll(filepath.Dir(path), 0o777)
	if err == nil {
		err = os.WriteFile(path, []byte(text), 0o666)
	}
	if err != nil {
		b.Fatal(err)
	}
}

// run returns what a command prints. With -v the test logs its CPU time.
func (b *batch) run(env []string, words ...string) (string, error) {
	command := exec.Command(words[0], words[1:]...)
	command.Dir, command.Env = b.dir, append(os.Environ(), env...)
	out, err := command.CombinedOutput()
	if state := command.ProcessState; state != nil && testing.Verbose() {
		b.Logf("%5.1f s: %s", (state.UserTime() + state.SystemTime()).Seconds(), strings.Join(words, " "))
	}
	return string(out), err
}

func (b *batch) buildGo() {
	// Inlining the accessors would take longer than running them.
	if out, err := b.run(nil, "go", "build", "-gcflags="+module+"/batch/...=-l -dwarf=false", "-ldflags=-s", "-tags", gpu, "-o", "batch"); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
}

var entryPrefix = regexp.MustCompile(`celerity_[0-9a-f]+_`)

// buildC makes a library of one part, with cgo's own optimisation.
func (b *batch) buildC(compiler string, part int, level abi.Level) {
	source := fmt.Sprintf("part%d.txt", part) // Go would build a file named .c
	b.write(source, b.c[part])
	out, err := b.run(nil, compiler, "-O2", "-fPIC", "-shared", fmt.Sprint("-DLEVEL=", level), fmt.Sprint("-D", entryPrefix.FindString(b.c[part]), level, "=entry"),
		"-x", "c", source, "-lm", "-o", fmt.Sprintf("part%d-%s-%d.so", part, compiler, level))
	if err != nil || out != "" {
		b.Errorf("%s, on part %d at level %d: %v\n%s", compiler, part, level, err, out)
	}
}

// compare runs the program, again after each crash, and counts the seeds that pass on
// each target, and the trials with mappers by their outcomes.
func (b *batch) compare(targets []string, passed map[string]int) {
	// Random kernels are of no use in the user's cache of device code.
	cache := b.TempDir()
	for from := 0; ; {
		out, err := b.run([]string{"XDG_CACHE_HOME=" + cache}, append([]string{"./batch", fmt.Sprint("-every=", *every), fmt.Sprint("-from=", from)}, targets...)...)
		seed, target, rest := -1, "", ""
		for line := range strings.Lines(out) {
			var outcome string
			m := report.FindStringSubmatch(line)
			if m == nil {
				rest += line
				continue
			}
			seed, target, outcome, rest = must(strconv.Atoi(m[1]))(b.T), m[2], m[3], ""
			if target == "mappers" {
				passed[outcome]++
			} else if outcome == "passes" && seed >= b.from && seed < b.to {
				passed[target]++
			} else if strings.HasPrefix(outcome, "fails") {
				b.fail(seed, target+" "+outcome)
			}
		}
		switch {
		case err == nil:
			return
		case seed < 0:
			b.Fatalf("%v\n%s", err, out)
		}
		b.fail(seed, fmt.Sprintf("%s crashes: %v\n%.1500s", target, err, rest))
		from = seed + 1
	}
}

var report = regexp.MustCompile(`^(\d+) (\w+) (starts|passes|fails.*|proved|tested|refused|caught)`)

func (b *batch) fail(seed int, message string) {
	if *kernels == 1 && seed == b.from {
		message += "\n" + sourceOf(b.T, seed)
	}
	b.Errorf("seed %d: %s", seed, message)
}
