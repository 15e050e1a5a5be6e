//go:build unix

package app

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func writing(text string, err error) func(io.Writer) error {
	return func(w io.Writer) error {
		_, writeErr := io.WriteString(w, text)
		return errors.Join(writeErr, err)
	}
}

func TestAFailedWriteLeavesTheOlderFileAndNothingElse(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "result")
	if err := replace(path, writing("old", nil)); err != nil {
		t.Fatal(err)
	}
	if err := replace(path, writing(string(make([]byte, 1<<16)), syscall.ENOSPC)); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("the error is %v", err)
	}
	files, _ := os.ReadDir(dir)
	if got, _ := os.ReadFile(path); string(got) != "old" || len(files) != 1 {
		t.Errorf("the file holds %d bytes, and the folder %v", len(got), files)
	}
}

func TestLinksAndPipesAreWrittenThroughAndNotReplaced(t *testing.T) {
	dir := t.TempDir()
	file, link, pipe := filepath.Join(dir, "file"), filepath.Join(dir, "link"), filepath.Join(dir, "pipe")
	if err := errors.Join(os.WriteFile(file, nil, 0o666), os.Symlink(file, link), replace(link, writing("new", nil))); err != nil {
		t.Fatal(err)
	}
	if got, _ := os.ReadFile(file); string(got) != "new" {
		t.Errorf("the link's target holds %q", got)
	}

	if err := unix.Mkfifo(pipe, 0o666); err != nil {
		t.Fatal(err)
	}
	written := make(chan error)
	go func() { written <- replace(pipe, writing("new", nil)) }()
	got, err := os.ReadFile(pipe)
	if err := errors.Join(err, <-written); err != nil || string(got) != "new" || !isStream(pipe) {
		t.Errorf("the pipe gave %q, %v", got, err)
	}
}
