package recording

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

var results = map[int][]byte{1: []byte("first"), 3: {}, 4: []byte("the fourth")}

func written(t *testing.T, commit bool) string {
	path := filepath.Join(t.TempDir(), "fences")
	w, err := Create(path)
	if err != nil {
		t.Fatal(err)
	}
	defer w.Discard()
	for _, fence := range []int{4, 1, 3} {
		if err := w.Add(fence, results[fence]); err != nil {
			t.Fatal(err)
		}
	}
	if commit {
		if err := w.Commit("-size 5"); err != nil {
			t.Fatal(err)
		}
	}
	return path
}

// readAll fails the test if anything is read wrongly, without an error.
func readAll(t *testing.T, path string) error {
	r, err := Open(path)
	if err != nil {
		return err
	}
	defer r.Close()
	for fence, want := range results {
		got := make([]byte, len(want))
		if err := r.Read(fence, got); err != nil {
			return err
		} else if !bytes.Equal(got, want) || r.Arguments != "-size 5" {
			t.Errorf("fence %d is %q, with the arguments %q", fence, got, r.Arguments)
		}
	}
	if r.Read(2, nil) == nil || r.Read(1, make([]byte, 4)) == nil {
		t.Error("a missing fence, or one of another size, is read")
	}
	return nil
}

func TestAnyCutAndAnyChangedByteIsAnError(t *testing.T) {
	path := written(t, true)
	if err := readAll(t, path); err != nil {
		t.Fatal(err)
	}
	whole, _ := os.ReadFile(path)
	for i := range whole {
		changed := bytes.Clone(whole)
		changed[i] ^= 0x81
		for _, damaged := range [][]byte{whole[:i], changed} {
			if err := os.WriteFile(path, damaged, 0o666); err != nil || readAll(t, path) == nil {
				t.Fatalf("damage at byte %d goes unnoticed, or %v", i, err)
			}
		}
	}
}

func TestAFailedRunLeavesNoFile(t *testing.T) {
	if files, err := os.ReadDir(filepath.Dir(written(t, false))); err != nil || len(files) > 0 {
		t.Errorf("there is %v, or %v", files, err)
	}
}
