package celerity_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/test/testenv"
)

// A limit on the size of files stands in for the full disk.
func TestAFullDiskLeavesTheOldReportAndNoOtherFile(t *testing.T) {
	if !testenv.InChild(t) {
		return
	}
	var usual syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	for _, variable := range []string{"CELERITY_STATS", "CELERITY_TRACE", "CELERITY_RECORD", "CELERITY_GRAPHS"} {
		t.Run(variable, func(t *testing.T) {
			dir := t.TempDir()
			path := filepath.Join(dir, "tasks.dot")
			must(t, os.WriteFile(path, []byte("old"), 0o666))
			t.Setenv(variable, path)
			if variable == "CELERITY_GRAPHS" {
				t.Setenv(variable, dir)
			}
			must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 100, Max: usual.Max}))
			err := asGo(func(q *celerity.Queue) error {
				_, err := celerity.Fence(q, filled(q, "u", 10, 10)).Wait()
				return err
			}, celerity.WithRanks(1))
			must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))

			wantError(t, err, variable+": cannot write "+path+": file too large")
			files, _ := os.ReadDir(dir)
			if text, _ := os.ReadFile(path); len(files) != 1 || string(text) != "old" {
				t.Errorf("the folder holds %v, and the old file %q", files, text)
			}
		})
	}
}
