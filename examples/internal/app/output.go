package app

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/npy"
)

// WriteFile has rank 0 write a file, whole or not at all: an older file of that
// name stays until the new one is complete. It does nothing on other ranks, in
// a dry run, or if path is empty.
func (r *Run) WriteFile(path string, write func(io.Writer) error) error {
	if path == "" || !r.writes() {
		return nil
	}
	if err := replace(path, write); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, cause(err))
	}
	return nil
}

// SaveArray has all ranks write a buffer to the file of -out, if that is given.
func (r *Run) SaveArray(b buffer.Any) {
	if r.app.Out != "" {
		npy.Save(r.q, r.app.Out, b)
		r.saving = !r.q.DryRun()
	}
}

// checkFolder has rank 0 make a folder if it is missing, and check that files
// can be written into it.
func (r *Run) checkFolder(dir string) error {
	if !r.writes() {
		return nil
	}
	err := os.MkdirAll(dir, 0o777)
	if err == nil {
		err = checkWritable(filepath.Join(dir, rand.Text()))
	}
	if err != nil {
		return fmt.Errorf("cannot write into %s: %w", dir, cause(err))
	}
	return nil
}

func (a *App) checkOutputs() error {
	flagOf := map[string]string{}
	for _, name := range a.outputs {
		path := a.Flags.Lookup(name).Value.String()
		if path == "" {
			continue
		}
		if other, taken := flagOf[filepath.Clean(path)]; taken {
			return fmt.Errorf("-%s and -%s both name %s", other, name, path)
		}
		flagOf[filepath.Clean(path)] = name
		if err := checkWritable(path); err != nil {
			return fmt.Errorf("-%s: cannot write %s: %w", name, path, cause(err))
		}
	}
	if a.ArrayOut && isStream(a.Out) {
		return fmt.Errorf("-out: cannot write %s: a .npy file cannot go to a pipe or a device", a.Out)
	}
	return nil
}

func checkWritable(path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return errors.New("it is a directory")
	}
	if isStream(path) {
		return nil
	}
	f, err := createBeside(resolve(path))
	if err != nil {
		return err
	}
	return errors.Join(f.Close(), os.Remove(f.Name()))
}

func replace(path string, write func(io.Writer) error) error {
	if isStream(path) {
		f, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(fill(f, write), f.Close())
	}
	path = resolve(path)
	f, err := createBeside(path)
	if err != nil {
		return err
	}
	defer os.Remove(f.Name()) // nothing is left to remove after the rename
	if err := errors.Join(fill(f, write), f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}

func fill(f *os.File, write func(io.Writer) error) error {
	w := bufio.NewWriter(f)
	if err := write(w); err != nil {
		return err
	}
	return w.Flush()
}

// isStream reports whether path is a pipe or a device, which a rename would destroy.
func isStream(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular()
}

// resolve follows symbolic links, so that the file is replaced and not the link.
func resolve(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// createBeside is os.CreateTemp in path's directory, with the usual permissions.
func createBeside(path string) (*os.File, error) {
	name := filepath.Join(filepath.Dir(path), ".partial-"+rand.Text())
	return os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

// cause drops the temporary file's name from an error.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
