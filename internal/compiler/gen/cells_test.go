package gen

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/internal/device/abi"
)

func TestCellListsGiveShortCodeAndEveryNeighbour(t *testing.T) {
	files, err := Generate("", "./testdata/forms")
	if err != nil {
		t.Fatal(err)
	}
	dir, _ := filepath.Abs(filepath.Join("testdata", "forms"))
	for path, source := range files {
		if lines := bytes.Count(source, []byte("\n")); lines > 2000 {
			t.Errorf("%s has %d lines, as if it moved a cell scalar by scalar", filepath.Base(path), lines)
		}
	}

	var unit abi.Unit
	if err := json.Unmarshal(files[filepath.Join(dir, abi.UnitFile)], &unit); err != nil {
		t.Fatal(err)
	}
	fieldsOf := func(kernel string) []abi.Field {
		return unit.Kernels[slices.IndexFunc(unit.Kernels, func(d abi.Descriptor) bool { return strings.HasSuffix(d.Type, kernel) })].Fields
	}
	if loads := fieldsOf("yoyo")[0].Forms; len(loads) != 3 {
		t.Errorf("the loads of three turns are described as %+v", loads)
	}
	fields := fieldsOf("yonder")
	if !fields[1].SetsAll {
		t.Error("a cell that a loop stores does not count as set")
	}
	for n := range 27 {
		var want []abi.Index
		for axis, offset := range []int{n / 9, n / 3 % 3, n % 3} {
			want = append(want, abi.Index{Const: offset - 1, Wrapped: true})
			want[axis].Factors[axis] = 1
		}
		if !slices.ContainsFunc(fields[0].Forms, func(form []abi.Index) bool { return slices.Equal(form, want) }) {
			t.Errorf("no item reads %+v", want)
		}
	}
}
