package mutation

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/internal/test/testenv"
)

// chosen names the variable that switches one mutation on. All are built into
// one binary, since building takes far longer than the tests.
const chosen = "CELERITY_TEST_MUTATION"

func must[T any](t *testing.T) func(T, error) T {
	return func(v T, err error) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

// sources holds the text of Go files by their paths.
type sources map[string]string

func readPackage(t *testing.T, dir string) sources {
	files := sources{}
	for _, path := range must[[]string](t)(filepath.Glob(filepath.Join(dir, "*.go"))) {
		if !strings.HasSuffix(path, "_test.go") {
			files[path] = string(must[[]byte](t)(os.ReadFile(path)))
		}
	}
	return files
}

// mutated returns the packages that have mutations, with all of them applied.
func mutated(t *testing.T, root string) sources {
	packages, all := map[string]sources{}, sources{}
	for _, m := range mutations {
		dir := filepath.Join(root, m.pkg)
		if packages[dir] == nil {
			packages[dir] = readPackage(t, dir)
			all[filepath.Join(dir, "mutation.go")] = fmt.Sprintf("package %s\nimport \"os\"\nvar mutation = os.Getenv(%q)\n", filepath.Base(dir), chosen)
		}
		found := 0
		for path, text := range packages[dir] {
			if n := strings.Count(text, m.old); n > 0 {
				found += n
				replacement := strings.NewReplacer("OLD", m.old, "BROKEN", fmt.Sprintf("(mutation == %q)", m.name)).Replace(m.new)
				packages[dir][path] = strings.Replace(text, m.old, replacement, 1)
				all[path] = packages[dir][path]
			}
		}
		if found != 1 {
			t.Errorf("the mutation %q no longer applies: %s has %q %d times, not once; adapt it in mutations_test.go", m.name, m.pkg, m.old, found)
		}
	}
	if t.Failed() {
		t.FailNow()
	}
	return all
}

// build returns the test binary of a package, with some files replaced.
func build(t *testing.T, root, pkg string, files sources) string {
	dir, overlay := t.TempDir(), struct{ Replace map[string]string }{map[string]string{}}
	write := func(name, text string) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		return path
	}
	for path, text := range files {
		overlay.Replace[path] = write(fmt.Sprint(len(overlay.Replace), ".go"), text)
	}
	binary, list := filepath.Join(dir, "mutated.test"), write("overlay.json", string(must[[]byte](t)(json.Marshal(overlay))))
	cmd := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", "-overlay", list, "-o", binary, pkg)
	cmd.Dir = root
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("a mutation no longer compiles; adapt it in mutations_test.go: %v\n%s", err, output)
	}
	return binary
}

func TestTheShortTestsCatchEachBrokenInvariant(t *testing.T) {
	root := must[string](t)(filepath.Abs("../../.."))
	files := mutated(t, root)
	if !testenv.Long {
		t.Skip("the mutations apply, and running them is a long test")
	}
	graphs, programs := build(t, root, "./internal/plan", files), build(t, root, "./celerity", files)
	run := func(t *testing.T, name string, flags ...string) (string, error) {
		try := func(dir string, command ...string) (string, error) {
			cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
			cmd.Dir, cmd.Env = filepath.Join(root, dir), append(os.Environ(), "CELERITY_TEST_LONG=", chosen+"="+name)
			output, err := cmd.CombinedOutput()
			return string(output), err
		}
		// Kernels that work in place on their own memory need a proof, which those of the random programs lack.
		if output, err := try("internal/plan", graphs, "-test.run=/in-place"); err != nil {
			return output, err
		}
		// The quickest test comes first, so that a fault which only it can see waits for no other.
		if output, err := try("celerity", programs, "-test.run=^TestRandomTransient", "-test.failfast", "-test.timeout=2m"); err != nil {
			return output, err
		}
		return try("celerity", append([]string{programs, "-test.run=^TestRandom", "-test.skip=WrongMappers|Transient", "-test.failfast", "-shrink=false", "-patience=20s"}, flags...)...)
	}
	// With no mutation these are the tests of package celerity, so their shortest forms will do.
	if output, err := run(t, "", "-test.short", "-patience=2m"); err != nil {
		t.Fatalf("the tests fail with no mutation: %v\n%s", err, output)
	}
	for _, m := range mutations {
		t.Run(m.name, func(t *testing.T) {
			output, err := run(t, m.name)
			if err == nil {
				t.Fatal("the tests pass")
			}
			t.Logf("%.500s", output)
		})
	}
}
