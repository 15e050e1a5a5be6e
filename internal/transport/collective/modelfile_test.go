package collective_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	. "github.com/celerity-go/celerity/internal/transport/collective"
)

const version1 = "testdata/version1.json"

func TestAFileOfVersion1StillReads(t *testing.T) {
	if m, err := ReadModel(version1); err != nil || !reflect.DeepEqual(m, smallModel()) {
		t.Errorf("got %+v, %v", m, err)
	}
}

func TestAModelSurvivesItsFileAndAnEditorOnWindows(t *testing.T) {
	want := smallModel()
	want.Classifiers[0].Boundaries[0].Bias = 0.1 / 3e200
	data, err := want.Encode()
	if err != nil {
		t.Fatal(err)
	}
	data = append([]byte("\uFEFF"), bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))...)
	path := filepath.Join(t.TempDir(), "model.json")
	if err := os.WriteFile(path, data, 0o666); err != nil {
		t.Fatal(err)
	}
	if got, err := ReadModel(path); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestTheHashFollowsTheChoicesAndNotTheOrigin(t *testing.T) {
	moved, changed := smallModel(), smallModel()
	moved.Origin.Machine = "another"
	changed.Classifiers[0].Boundaries[0].Weights[0] += 3e-16
	if h := smallModel().Hash(); h != moved.Hash() || h == changed.Hash() || h == (*Model)(nil).Hash() {
		t.Errorf("%s, moved %s, changed %s", h, moved.Hash(), changed.Hash())
	}
}

func TestABadFileIsRefusedWithItsCause(t *testing.T) {
	good, err := os.ReadFile(version1)
	if err != nil {
		t.Fatal(err)
	}
	edit := func(from, to string) string { return strings.Replace(string(good), from, to, 1) }
	path := filepath.Join(t.TempDir(), "model.json")
	for _, c := range []struct{ text, want string }{
		{"", "line 1: not JSON"},
		{"[]", "not an object"},
		{`{"nodes": 4}`, `its "format" is ""`},
		{string(good[:len(good)/2]), "not JSON"},
		{string(good) + "{}", "not JSON"},
		{edit(`"version": 1`, `"version": 2, "new": 0`), "version 2"},
		{edit(`"version": 1`, `"version": "1"`), `line 3: "version" cannot be a JSON string`},
		{edit(`"gamma"`, `"gama"`), `unknown field "gama"`},
		{edit(`"a test"`, `""`), `names no "machine"`},
		{edit(`all-gather`, `allgather`), `the kind "allgather"`},
		{edit(`"gamma": 0.5`, `"gamma": 0`), `all-gather: "gamma" is 0`},
		{edit(`"gamma": 0.5`, `"gamma": 0.6`), "edited or damaged"},
		{edit(`"below": 1`, `"below": 2`), "not two of the 2"},
		{edit(`"mpi",`, `"mpi", "nccl",`), "need 3 boundaries"},
		{edit(`"weights": [`, `"weights": [1,`), "3 weights for 2 vectors"},
		{edit(`"vectors": [`, `"vectors": [[1],`), "vector 0 has 1 numbers"},
		{edit(`"bytes": 1024`, `"bytes": 0`), "at least 1"},
		{edit(`"members": 8`, `"members": 2`), `is below "min"`},
	} {
		if err := os.WriteFile(path, []byte(c.text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := ReadModel(path); err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestAModelThatCouldNotBeReadIsNotWritten(t *testing.T) {
	m := smallModel()
	m.Classifiers[0].Boundaries[0].Vectors[1] = 2
	if _, err := m.Encode(); err == nil || !strings.Contains(err.Error(), "names vector 2") {
		t.Errorf("got %v", err)
	}
}

func TestAHugeFileIsNoModel(t *testing.T) {
	path := filepath.Join(t.TempDir(), "huge")
	if err := os.WriteFile(path, make([]byte, 16<<20+1), 0o666); err != nil {
		t.Fatal(err)
	}
	if _, err := ReadModel(path); !strings.Contains(fmt.Sprint(err), "the limit for such a file is 16 MiB") {
		t.Errorf("got %v", err)
	}
}
