package bufferio

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/internal/files/atomicfile"
	"github.com/celerity-go/celerity/internal/files/npyfile"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/run/submit"
)

// A File is a buffer and its place in a draft.
type File struct {
	Name   string // in the draft, or empty if the draft is this file
	Buffer *storage.Buffer
	Header npyfile.Header
}

// NewFile describes the file for a buffer.
func NewFile(name string, b buffer.Any) (File, error) {
	if b == nil || storage.Of(b) == nil {
		return File{}, errors.New("the buffer has not been made")
	}
	record := storage.Of(b)
	lengths := make([]int, record.Bounds.Dims())
	for d := range lengths {
		lengths[d] = record.Bounds.Len(d)
	}
	return File{name, record, npyfile.NewHeader(record.Elem, lengths)}, nil
}

// A Save writes buffers to a draft, which is discarded unless it is committed.
type Save struct {
	Path  string // as the user gave it, for messages
	Files []File // at least one
	// Begin runs on rank 0, and returns the path of the draft. If that is to be
	// a directory, Begin makes it.
	Begin func() (draft string, err error)
	// Commit runs on rank 0, once every byte of every file is on the disk.
	Commit func(draft string, sums []npyfile.Checksum) error
}

// A saving is one rank's state of a Save. Its tasks run one after another, but
// after a failure discard does not wait for one that is stuck in the disk.
type saving struct {
	Save
	run   context.Context
	draft atomic.Pointer[string]    // nil until this rank knows it
	open  []atomic.Pointer[os.File] // for each file, nil unless this rank has unflushed bytes in it
	sums  []npyfile.Checksum
	// finished tells the rank that the save needs nothing more of it.
	finished func()
}

// Submit submits the tasks of the save. A buffer is held only until its bytes
// are with the operating system: other tasks wait for the disk.
func (s Save) Submit(q Call) {
	v := &saving{Save: s, run: q.Context(), open: make([]atomic.Pointer[os.File], len(s.Files)), sums: make([]npyfile.Checksum, len(s.Files))}
	// Every rank cleans up, since the one that fails may be the only one that gets to.
	v.finished = submit.Of(q.Queue).Saves.Begin(s.Path, v.discard)
	announce(q, func() (line, error) {
		draft, err := v.begin()
		return lineOf(draft), v.explain(err)
	}, func(draft line) { v.draft.Store(new(draft.String())) })
	for i, f := range s.Files {
		forParts(q, f.Buffer, access.Read, func(ctx context.Context, p npyfile.Part) error {
			return v.explain(v.unlessDiscarded(v.write(ctx, i, p)))
		})
	}
	collect(q, len(s.Files), func(out []npyfile.Checksum) error {
		copy(out, v.sums)
		return v.explain(v.flush())
	}, func(in []npyfile.Checksum) error { return v.explain(v.unlessDiscarded(v.commit(in))) })
	announce(q, func() (bool, error) { return true, nil }, func(bool) { v.finished() })
}

func (v *saving) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s: %w", v.Path, Cause(err))
}

// unlessDiscarded explains a draft that is not there. Most likely a rank that
// failed has discarded it, and its error, the true cause, is about to arrive.
func (v *saving) unlessDiscarded(err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	select {
	case <-v.run.Done():
		return context.Cause(v.run)
	case <-time.After(2 * time.Second):
		return fmt.Errorf("%s, which rank 0 made, is not there; all ranks must share the file system, and no other job may use the path", *v.draft.Load())
	}
}

func (v *saving) path(i int) string { return filepath.Join(*v.draft.Load(), v.Files[i].Name) }

func (v *saving) begin() (draft string, err error) {
	draft, err = v.Begin()
	if err != nil {
		return "", err
	}
	v.draft.Store(new(draft))
	for i, f := range v.Files {
		file, err := atomicfile.Create(v.path(i), f.Header.FileSize(), f.Header.Bytes)
		if err != nil {
			return "", err
		}
		v.open[i].Store(file)
		v.sums[i].Add(f.Header.Bytes, f.Header.DataSize())
	}
	return draft, nil
}

func (v *saving) write(ctx context.Context, i int, p npyfile.Part) (err error) {
	file := v.open[i].Load()
	if file == nil {
		file, err = os.OpenFile(v.path(i), os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		v.open[i].Store(file)
	}
	header := v.Files[i].Header
	return header.Write(ctx, summedFile{file, header.FileSize(), &v.sums[i]}, p)
}

func (v *saving) flush() error {
	for i := range v.open {
		if file := v.open[i].Swap(nil); file != nil {
			if err := atomicfile.Finish(file); err != nil {
				return err
			}
		}
	}
	return nil
}

func (v *saving) commit(receipts []npyfile.Checksum) error {
	sums := make([]npyfile.Checksum, len(v.Files))
	for i, r := range receipts {
		sums[i%len(sums)].Merge(r)
	}
	for i, f := range v.Files {
		if sums[i].Bytes != f.Header.FileSize() {
			return fmt.Errorf("the ranks wrote %d of the %d bytes for %s", sums[i].Bytes, f.Header.FileSize(), f.Buffer)
		}
	}
	if err := v.Commit(*v.draft.Load(), sums); err != nil {
		return err
	}
	v.finished()
	return nil
}

func (v *saving) discard() {
	for i := range v.open {
		if file := v.open[i].Swap(nil); file != nil {
			file.Close()
		}
	}
	if draft := v.draft.Load(); draft != nil {
		atomicfile.Discard(*draft)
	}
}
