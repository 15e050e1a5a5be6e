package abi

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/celerity-go/celerity/internal/model/launch"
)

func TestFingerprintsFollowMeaningAndNotLayout(t *testing.T) {
	const original = "package p\nimport m \"math\"\n//celerity:kernel\ntype k struct{ A, B int }\nfunc f() float64 { return m.Pi * 2 }\n"
	for _, c := range []struct {
		old, new string
		changed  int
	}{
		{"{ return m.Pi * 2 }", "{\n\treturn m.Pi*2 /* twice */ }", 0},
		{"import m \"math\"", "import (\n\t\"os\"\n\tm \"math\"\n)\nvar added os.File", 0},
		{"\n", "\r\n", 0},
		{"* 2", "* 3", 1},
		{"package p", "//go:build old\n\npackage p", 4},
		{"package p", "// +build old\n\npackage p", 4},
		{"A, B", "B, A", 1},
		{"\"math\"", "\"other/math\"", 1},
		{"celerity:kernel", "celerity:kernel fastmath", 1},
	} {
		p := registered{files: fstest.MapFS{"p.go": {Data: []byte(strings.ReplaceAll(original, c.old, c.new))}}}
		now, changed := p.readFingerprints(), 0
		for _, d := range Declarations("p.go", []byte(original)) {
			if !now["p.go "+d.Fingerprint] {
				changed++
			}
		}
		if changed != c.changed {
			t.Errorf("%q to %q changed %d declarations, want %d", c.old, c.new, changed, c.changed)
		}
	}
}

type lookedUp struct{}

func TestLookupRefusesCodeThatItCannotTrust(t *testing.T) {
	const path = "github.com/celerity-go/celerity/internal/device/abi"
	s := launch.Describe[lookedUp]()
	unit := func(rest string) string { return fmt.Sprintf(`{"Kernels":[{"Type":"%s.lookedUp"%s}]}`, path, rest) }
	for _, c := range []struct {
		version    int
		unit, want string
	}{
		{Version, `{}`, "none"},
		{Version, unit(""), "vectorised: false"},
		{1, `{"Kernels":"in another form"}`, "has version 1, and this Celerity needs version 2: run `go generate"},
		{Version, `{"Kernels":[`, "is damaged"},
		{Version, unit(`,"Fields":[{"Path":"Gone"}]`), "its struct has changed: run `go generate`"},
		{Version, unit(`,"Sources":[{"Package":"unregistered","Files":{"p.go":"00"}}]`), "package unregistered has changed"},
		{Version, unit(`,"Sources":[{"Package":"` + path + `","Absent":["max"]}]`), "package " + path + " has changed"},
		{Version, unit(`,"Sources":[{"Package":"` + path + `","Tables":{"gone":0}}]`), "the variable gone of package"},
	} {
		others := packages
		packages = nil
		Register(c.version, path, fstest.MapFS{UnitFile: {Data: []byte(c.unit)}})
		code, err := Lookup(&s)
		packages = others
		got := "none"
		if err != nil {
			got = err.Error()
		} else if code != nil {
			got = fmt.Sprint("vectorised: ", code.Vectorised())
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s gave %q, want %q", c.unit, got, c.want)
		}
	}
}
