package recording

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/celerity-go/celerity/internal/test/testenv"
)

func TestAFullDiskLeavesNoFileAndIsNamed(t *testing.T) {
	if !testenv.InChild(t) {
		return
	}
	var usual syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual); err != nil {
		t.Fatal(err)
	}
	record := func(path string, room uint64) error {
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: room, Max: usual.Max}); err != nil {
			t.Fatal(err)
		}
		defer syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual)
		w, err := Create(path)
		if err != nil {
			return err
		}
		defer w.Discard()
		return cmp.Or(w.Add(1, make([]byte, 10_000)), w.Commit(""))
	}
	for _, room := range []uint64{0, 5000, 10_040} { // it ends in the first line, in a fence and in the last record
		dir := t.TempDir()
		path := filepath.Join(dir, "fences")
		if err := record(path, room); err == nil || !strings.Contains(err.Error(), "cannot write "+path) {
			t.Errorf("with room for %d bytes, the error is %v", room, err)
		}
		if files, _ := os.ReadDir(dir); len(files) > 0 {
			t.Errorf("with room for %d bytes, %v is left", room, files)
		}
	}
}

func TestAFileThatIsNoRecordingIsRefusedWithoutBeingRead(t *testing.T) {
	dir := t.TempDir()
	pipe, huge := filepath.Join(dir, "pipe"), filepath.Join(dir, "huge")
	const claimed = 1 << 40 // bytes of arguments, in a sparse file
	if err := cmp.Or(syscall.Mkfifo(pipe, 0o666), os.WriteFile(huge, append([]byte(firstLine), head(0, claimed)...), 0o666), os.Truncate(huge, claimed+100)); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{pipe: "not a regular file", "/dev/zero": "not a regular file", huge: "damaged"} {
		if _, err := Open(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}
