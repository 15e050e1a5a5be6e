package bufferio

import (
	"context"
	"errors"
	"fmt"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/files/npyfile"
	"github.com/celerity-go/celerity/internal/model/storage"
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

// A Save is a Writing of buffers as .npy files.
type Save struct {
	Path  string // as the user gave it, for messages
	Files []File // at least one
	// Begin runs on rank 0, and returns the path of the draft. If that is to be
	// a directory, Begin makes it.
	Begin func() (draft string, err error)
	// Commit runs on rank 0, once every byte of every file is on the disk.
	Commit func(draft string, sums []npyfile.Checksum) error
}

// Submit submits the tasks of the save.
func (s Save) Submit(q Call) {
	w := Writing{Path: s.Path, Begin: s.Begin, Start: s.start, Commit: s.commit}
	for i, f := range s.Files {
		write := func(ctx context.Context, t Target, _ grid.Box, memory []npyfile.Part) error {
			return f.Header.Write(ctx, summedFile{t.File, f.Header.FileSize(), t.Sum}, memory[0])
		}
		w.Names = append(w.Names, f.Name)
		w.Parts = append(w.Parts, Part{i, f.Buffer.Bounds, []*storage.Buffer{f.Buffer}, write})
	}
	w.Submit(q)
}

func (s Save) start(file int, t *Target) error {
	header := s.Files[file].Header
	if err := t.File.Truncate(header.FileSize()); err != nil {
		return err
	}
	_, err := summedFile{t.File, header.FileSize(), t.Sum}.WriteAt(header.Bytes, 0)
	return err
}

func (s Save) commit(draft string, sums []npyfile.Checksum) error {
	for i, f := range s.Files {
		if sums[i].Bytes != f.Header.FileSize() {
			return fmt.Errorf("the ranks wrote %d of the %d bytes for %s", sums[i].Bytes, f.Header.FileSize(), f.Buffer)
		}
	}
	return s.Commit(draft, sums)
}
