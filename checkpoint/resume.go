package checkpoint

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/files/bufferio"
	"github.com/celerity-go/celerity/internal/files/npyfile"
	"github.com/celerity-go/celerity/internal/model/storage"
)

// ErrNone is the error, wrapped, when the directory does not exist or holds no
// checkpoint. Checkpoints that are all damaged give a different one.
var ErrNone = errors.New("there is no checkpoint")

// Resumed says which checkpoint a program goes on from.
type Resumed struct {
	Path string
	// Damaged says what is wrong with each newer one. Tell the user.
	Damaged []error
}

// Resume fills the buffers and *state from the newest whole checkpoint in dir,
// and waits until that is done. State may be nil.
//
// The buffers must have the names, shapes and element types that were saved,
// and need not have been written, and the state must have the saved fields. A
// mismatch is an error, not a reason to take an older checkpoint. A set of particles
// gets the saved ones, however many, each in the cell that its locator gives it.
//
// After an error the buffers and *state are as they were, and the run can go on.
// Only if a checkpoint turns bad between being checked and being loaded, and no
// older one is whole, or has a particle outside its set's grid, are the old values
// gone. That ends the run.
func Resume(q *celerity.Queue, dir string, state any, buffers Buffers) (Resumed, error) {
	q.Helper()
	plain, empty := buffers.withStandIns(func(_ string, l *storage.Lister) storage.List { return l.New(0) })
	defer empty.free()
	files, err := plain.files()
	if err != nil {
		return Resumed{}, fmt.Errorf("resuming from %s: %w", dir, err)
	}
	call := bufferio.NewCall(q, "checkpoint.Resume")
	r := restoration{call: call}
	for _, f := range files {
		if bufferio.Blank(f.Buffer) && !empty.has(f.Buffer) {
			r.blank = append(r.blank, f.Buffer)
		}
	}
	from, numbers, err := newest(call, directory(dir), func(path string, m manifest) error {
		plain, r.standIns = buffers.withStandIns(func(name string, l *storage.Lister) storage.List { return l.New(m.lengthOf(name)) })
		defer r.standIns.free()
		r.files, _ = plain.files() // they differ from those above only in their lengths
		if err := m.match(buffers.names(), r.files); err != nil {
			return err
		}
		return r.from(path, m, state)
	})
	bufferio.Restored(call).Store(new(err == nil))
	if err != nil && r.overwritten {
		q.Fail(fmt.Errorf("checkpoint.Resume has overwritten its buffers in part: %w", err))
	} else if err != nil {
		bufferio.Unload(call, r.blank)
	}
	if err != nil {
		return Resumed{}, err
	}
	ledger := ledgerOf(q)
	_, err = bufferio.Decide(call, func() (bool, error) {
		ledger.adopt(directory(dir), numbers, len(from.Damaged))
		return true, nil
	})
	return from, err
}

// Peek fills *state from the newest checkpoint whose manifest is whole, for a
// program that has to know its sizes before it can make its buffers. Resume
// may yet find that checkpoint damaged, so go on from the state that it gives.
func Peek(q *celerity.Queue, dir string, state any) error {
	call := bufferio.NewCall(q, "checkpoint.Peek")
	_, _, err := newest(call, directory(dir), func(_ string, m manifest) error { return m.decodeState(state) })
	return err
}

// A damage is a reason to try an older checkpoint.
type damage struct {
	path  string
	cause string
}

func (d damage) Error() string { return fmt.Sprintf("%s is damaged: %s", d.path, d.cause) }

// damageAt blames a file for a verdict. It passes on a failure of the run.
func damageAt(path string, err error) error {
	if verdict, ok := errors.AsType[*bufferio.Verdict](err); ok {
		return damage{path, verdict.Text}
	}
	return err
}

// list gives every rank the numbers that rank 0 finds. A missing directory has none.
func list(q bufferio.Call, dir directory) ([]int, error) {
	numbers, err := bufferio.Decide(q, func() ([]int, error) {
		numbers, err := dir.numbers()
		return numbers, bufferio.Cause(err)
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return numbers, err
}

// newest tries the checkpoints, newest first, until one has no damage. It also
// returns the numbers of all.
func newest(q bufferio.Call, dir directory, try func(path string, m manifest) error) (Resumed, []int, error) {
	numbers, err := list(q, dir)
	if err != nil {
		return Resumed{}, nil, fmt.Errorf("resuming from %s: %w", dir, err)
	} else if len(numbers) == 0 {
		return Resumed{}, nil, fmt.Errorf("%w in %s", ErrNone, dir)
	}
	var damaged []error
	for _, n := range numbers {
		path := dir.path(n)
		m, err := shareManifest(q, path)
		if err == nil {
			err = try(path, m)
		}
		if err == nil {
			return Resumed{path, damaged}, numbers, nil
		}
		if _, ok := err.(damage); !ok {
			return Resumed{}, nil, errors.Join(append(damaged, fmt.Errorf("resuming from %s: %w", path, err))...)
		}
		damaged = append(damaged, err)
	}
	return Resumed{}, nil, fmt.Errorf("no checkpoint in %s is whole:\n%w", dir, errors.Join(damaged...))
}

// shareManifest gives every rank the manifest that rank 0 finds.
func shareManifest(q bufferio.Call, path string) (manifest, error) {
	type found struct {
		Manifest manifest
		TooNew   bool
	}
	f, err := bufferio.Decide(q, func() (found, error) {
		m, err := readManifest(path)
		return found{m, errors.Is(err, errTooNew)}, err
	})
	if f.TooNew {
		return manifest{}, err
	}
	return f.Manifest, damageAt(filepath.Join(path, manifestName), err)
}

// match reports how the program's buffers differ from those that were saved.
func (m manifest) match(names []string, files []bufferio.File) error {
	var saved []string
	for _, e := range m.Buffers {
		saved = append(saved, e.Name)
	}
	if !slices.Equal(saved, names) {
		return fmt.Errorf("it holds the buffers %s, and the program has %s", strings.Join(saved, ", "), strings.Join(names, ", "))
	}
	for i, e := range m.Buffers {
		switch h := files[i].Header; {
		case e.Descr != h.Descr():
			return fmt.Errorf("%q was saved with the NumPy type %s, and the program's buffer of %s has %s", e.Name, e.Descr, files[i].Buffer.Elem, h.Descr())
		case !slices.Equal(e.Shape, h.Shape):
			return fmt.Errorf("%q was saved with the shape %s, and the program's buffer has %s", e.Name, npyfile.Tuple(e.Shape), npyfile.Tuple(h.Shape))
		}
	}
	return nil
}

// A restoration fills buffers so that a refusal loses none of their values. A blank buffer
// is loaded at once. The file of any other is first read only to be checked: to load it
// into a spare buffer would save that reading, but take twice the memory.
type restoration struct {
	call        bufferio.Call
	files       []bufferio.File
	blank       []*storage.Buffer
	standIns    standIns // which are blank too
	overwritten bool     // the state and the other buffers have begun to change
}

func (r *restoration) from(checkpoint string, m manifest, state any) error {
	var checked []func() error
	for i, f := range r.files {
		path, saved := filepath.Join(checkpoint, f.Name), m.Buffers[i]
		l, err := prepare(r.call, path, saved, f)
		if err != nil {
			return err
		}
		read := l.Run
		if !slices.Contains(r.blank, f.Buffer) && !r.standIns.has(f.Buffer) {
			read, checked = l.Scan, append(checked, func() error { return checkSum(r.call, path, saved, l.Run) })
		}
		if err := checkSum(r.call, path, saved, read); err != nil {
			return err
		}
	}
	if err := m.decodeState(state); err != nil {
		return err
	}
	r.overwritten = true
	for _, load := range checked {
		if err := load(); err != nil {
			return err
		}
	}
	return r.standIns.adopt()
}

// prepare returns the load of a buffer's file, if that has the header that was saved.
func prepare(q bufferio.Call, path string, saved entry, f bufferio.File) (bufferio.Load, error) {
	header, err := bufferio.ReadHeader(q, path)
	if err != nil {
		return bufferio.Load{}, damageAt(path, err)
	}
	reader, err := header.NewReader(f.Buffer.Elem, f.Buffer.Bounds.Dims())
	if err != nil || !slices.Equal(header.Shape, saved.Shape) || header.FileSize() != saved.Bytes {
		return bufferio.Load{}, damage{path, "its header is not the one that the manifest describes"}
	}
	return bufferio.Load{Path: path, Header: header, Reader: reader, Buffer: f.Buffer, Checksum: true}, nil
}

// checkSum reads a file in the given way, and compares its checksum with the one that was saved.
func checkSum(q bufferio.Call, path string, saved entry, read func(bufferio.Call) (npyfile.Checksum, error)) error {
	sum, err := read(q)
	switch {
	case err != nil:
		return damageAt(path, err)
	case sum != npyfile.Checksum{CRC: saved.CRC32, Bytes: saved.Bytes} && !q.DryRun():
		return damage{path, fmt.Sprintf("it is altered: its checksum is %08x, and was %08x", sum.CRC, saved.CRC32)}
	}
	return nil
}
