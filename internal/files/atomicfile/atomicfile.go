// Package atomicfile replaces a file whole or not at all.
//
// The new contents go to a draft beside the target, which takes the target's
// name once they are on the disk. A draft may be a file or a directory, and
// several processes may write to it.
package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"syscall"
)

// NewDraft returns an unused path in a directory. It does not include the
// target's name, which may already be as long as a name can be.
func NewDraft(dir string) string {
	return filepath.Join(dir, fmt.Sprintf("celerity-%016x.partial", rand.Uint64()))
}

var draftName = regexp.MustCompile(`^celerity-[0-9a-f]{16}\.partial$`)

// IsDraft reports whether a name in a directory is one that [NewDraft] gives.
func IsDraft(name string) bool { return draftName.MatchString(name) }

const maxLinks = 40

// Resolve returns the file that writing to path should replace: it follows
// symbolic links, also to a file that does not exist yet, and refuses to
// replace a directory, a device or a pipe.
func Resolve(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", errors.New("it exists, and is not a regular file")
	}
	for range maxLinks {
		dir, name := filepath.Split(path)
		if name == "" {
			return "", errors.New("that is not the name of a file")
		}
		dir, err := filepath.EvalSymlinks(dir + ".")
		if err != nil {
			return "", err
		}
		path = filepath.Join(dir, name)
		link, err := os.Readlink(path)
		if err != nil {
			return path, nil
		}
		path = link
		if !filepath.IsAbs(link) {
			path = dir + string(filepath.Separator) + link
		}
	}
	return "", errors.New("too many symbolic links")
}

// Create makes a new file of the given size that starts with the given bytes.
// Setting the size first keeps an NFS client that writes at what it takes for
// the end from padding over another client's bytes.
func Create(path string, size int64, start []byte) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	err = f.Truncate(size)
	if err == nil {
		_, err = f.Write(start)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// Finish waits until what was written to a file is on the disk, and closes it.
func Finish(f *os.File) error {
	defer f.Close()
	if err := f.Sync(); err != nil {
		return err
	}
	return f.Close()
}

// FlushDir waits until the names in a directory are on the disk, on systems
// that have a way to ask for that.
func FlushDir(dir string) error {
	f, err := os.Open(dir)
	if runtime.GOOS == "windows" || errors.Is(err, fs.ErrPermission) {
		f.Close()
		return nil
	} else if err != nil {
		return err
	}
	defer f.Close()
	if err := f.Sync(); !errors.Is(err, errors.ErrUnsupported) && !errors.Is(err, syscall.EINVAL) {
		return err
	}
	return nil
}

// Commit gives a flushed draft the target's name, and its permissions if it
// replaces one.
func Commit(draft, target string) error {
	if old, err := os.Stat(target); err == nil && old.Mode().IsRegular() {
		_ = os.Chmod(draft, old.Mode().Perm()) // some file systems have none
	}
	if err := os.Rename(draft, target); err != nil {
		return err
	}
	return FlushDir(filepath.Dir(target))
}

// Discard removes a draft, if it is still there. It moves it aside first, so a
// Commit by another process gets either all of it or an error.
func Discard(draft string) {
	aside := NewDraft(filepath.Dir(draft))
	if err := os.Rename(draft, aside); err == nil {
		os.RemoveAll(aside)
	} else if !errors.Is(err, fs.ErrNotExist) {
		os.RemoveAll(draft) // a full disk may refuse even a new name
	}
}
