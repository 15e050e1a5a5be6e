package gen

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/celerity-go/celerity/internal/device/abi"
)

func TestRefusalsSayWhereAndWhatToWrite(t *testing.T) {
	_, err := Generate("", "./testdata/refused", "./testdata/groups", "./testdata/stray", "./testdata/intest")
	if err == nil {
		t.Fatal("nothing was refused")
	}
	want := regexp.MustCompile(`/\*want (.*?)\*/,? `)
	paths, _ := filepath.Glob("testdata/*/*.go")
	for _, path := range paths {
		source, _ := os.ReadFile(path)
		for number, line := range strings.Split(string(source), "\n") {
			at := want.FindStringSubmatchIndex(line)
			if at == nil {
				continue
			}
			place, advice := fmt.Sprintf("%s:%d:%d: ", path, number+1, at[1]+1), line[at[2]:at[3]]
			if !regexp.MustCompile(regexp.QuoteMeta(place) + ".*" + regexp.QuoteMeta(advice)).MatchString(err.Error()) {
				t.Errorf("no error %s… %s", place, advice)
			}
		}
	}
	if caller := "called from " + filepath.Join("testdata", "refused", "refused.go:18:45"); !strings.Contains(err.Error(), caller) {
		t.Errorf("no error was %s", caller)
	}
	if n := strings.Count(err.Error(), "use kernel.Exp"); n != 1 {
		t.Errorf("a helper of two kernels was refused %d times", n)
	}
	if t.Failed() {
		t.Log(err)
	}
}

func TestDescriptorsSayWhatIsSetAndAccessed(t *testing.T) {
	files, err := Generate("", "./testdata/forms")
	if err != nil {
		t.Fatal(err)
	}
	path, _ := filepath.Abs(filepath.Join("testdata", "forms", abi.UnitFile))
	var unit abi.Unit
	if err := json.Unmarshal(files[path], &unit); err != nil {
		t.Fatal(err)
	}
	fields := unit.Kernels[0].Fields
	for _, f := range fields {
		if want := f.Path == "Always" || f.Path == "BothArms"; f.SetsAll != want {
			t.Errorf("SetsAll of %s is %t", f.Path, f.SetsAll)
		}
	}
	want := [][]abi.Index{
		{{Factors: [3]int{2}, Const: -1, Clamped: true}, {Factors: [3]int{0, 1}, Clamped: true}},
		{{Unknown: true, Wrapped: true}, {Factors: [3]int{1, -1}, Wrapped: true}},
	}
	if diff := cmp.Diff(want, fields[0].Forms); diff != "" {
		t.Error(diff)
	}
}

func TestAKernelDoesNotDependOnTheOtherTypesOfAGroup(t *testing.T) {
	files, err := Generate("", "./testdata/aliases")
	if err != nil || len(files) == 0 {
		t.Fatal(len(files), err)
	}
	for path := range files {
		if filepath.Base(filepath.Dir(path)) != "aliases" {
			t.Errorf("%s is written", path)
		}
	}
}

func TestAnotherModuleLeavesTheLibrarysCheckoutAlone(t *testing.T) {
	dir := t.TempDir()
	checkout, _ := filepath.Abs("../../..")
	for name, text := range map[string]string{
		"go.work": fmt.Sprintf("go 1.26.0\nuse .\nuse %q\n", checkout),
		"go.mod":  "module example.com/solver\ngo 1.26.0\n",
		"solver.go": `package solver
import ("github.com/celerity-go/celerity/celerity"; "github.com/celerity-go/celerity/mesh")
//celerity:kernel
type count struct{ Lists mesh.ListScatter[int32]; Map mesh.Scatter[float32] }
func (k *count) Run(e mesh.Element) { k.Lists.Add(e, 0, 1); k.Map.Add(e, 0, 1) }
func Count(q *celerity.Queue, s *mesh.Set) { mesh.For(q, s, count{}) }
`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("GOWORK", filepath.Join(dir, "go.work"))
	t.Setenv("GOFLAGS", "")
	files, err := Generate(dir, ".")
	if err != nil || len(files.Outdated()) == 0 {
		t.Fatal("nothing is generated: ", err)
	}
	for _, path := range files.Outdated() {
		if filepath.Base(filepath.Dir(path)) != filepath.Base(dir) {
			t.Errorf("%s is written", path)
		}
	}
}

func TestALongFunctionIsWrittenOnceHoweverOftenItIsCalled(t *testing.T) {
	const dir = "../../../examples/heat3d" // which takes six sines, in two kernels
	files, err := Generate(dir, ".")
	if err != nil {
		t.Fatal(err)
	}
	// The C has one version for vectors, and one for what all lanes share.
	for name, want := range map[string]int{abi.DeviceFile: 1, cFile: 2} {
		path, _ := filepath.Abs(filepath.Join(dir, name))
		const twoOverPi = "0x1.45f306dc9c883p-01"
		if got := strings.Count(string(files[path]), twoOverPi); got != want {
			t.Errorf("%s holds the sine %d times, want %d", name, got, want)
		}
	}
}

// This also shows that generating again gives the same bytes.
func TestTheSubsetsGeneratedCodeIsUpToDate(t *testing.T) {
	files, err := Generate("", "../../test/subset/...")
	if err != nil {
		t.Fatal(err)
	}
	if outdated := files.Outdated(); len(outdated) > 0 {
		t.Errorf("run `go generate` for %v", outdated)
	}
}
