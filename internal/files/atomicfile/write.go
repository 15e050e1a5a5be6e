package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Write is os.WriteFile that replaces the file whole or not at all.
func Write(path string, content []byte) error {
	return WithDraft(path, func(draft *os.File, target string) error {
		if _, err := draft.Write(content); err != nil {
			return err
		}
		if err := Finish(draft); err != nil {
			return err
		}
		return Commit(draft.Name(), target)
	})
}

// Check returns the error that Write would meet at once. It changes nothing.
func Check(path string) error {
	return WithDraft(path, func(*os.File, string) error { return nil })
}

// WithDraft lends out an empty draft beside the file that path leads to. It
// then removes the draft, unless use has given it the target's name.
func WithDraft(path string, use func(draft *os.File, target string) error) error {
	target, err := Resolve(path)
	if err != nil {
		return Explain(path, err)
	}
	name := NewDraft(filepath.Dir(target))
	defer Discard(name)
	draft, err := Create(name, 0, nil)
	if err != nil {
		return Explain(path, err)
	}
	defer draft.Close()
	return Explain(path, use(draft, target))
}

// Explain names the user's file in an error, in place of its draft. It keeps nil.
func Explain(path string, err error) error {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*fs.PathError](err); ok && IsDraft(filepath.Base(e.Path)) {
		err = e.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}
