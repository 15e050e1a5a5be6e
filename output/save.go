// Package output is what the packages vtk, netcdf and picture are built on, and
// serves a format of your own in the same way.
//
// Most programs need only [Resume] and [Replace], which say what becomes of the
// frames that an earlier run has left.
//
// A format describes each file as a [Save]: what rank 0 writes, such as a header,
// and the [Array] values that all ranks write their parts of. The runtime sees to
// it that the file is written beside the time loop, and whole or not at all. A
// [Series] adds the rules for frames that follow each other in time.
package output

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/files/atomicfile"
	"github.com/celerity-go/celerity/internal/files/bufferio"
	"github.com/celerity-go/celerity/internal/files/npyfile"
)

// A Save describes a file that the ranks write together. It must lie on a file
// system that they share.
type Save struct {
	// Name is what errors and traces call the tasks, such as "vtk.Write".
	Name string
	Path string
	// Append makes the save change the file where it lies. The format must then keep
	// readers from the new bytes until Commit. Otherwise the save fills a new file,
	// which takes the name once it is whole.
	Append bool

	// Begin runs on rank 0, before any array is written. It gives the file its
	// final size, and writes all that is not in an array. The arrays' offsets count
	// from the base that it returns.
	Begin  func(f *os.File) (base int64, err error)
	Arrays []Array
	// Commit, unless it is nil, runs on rank 0 once all bytes are on the disk and the
	// file has its name. With Append it gets the open file, which is flushed again
	// afterwards, and otherwise nil.
	Commit func(f *os.File) error
}

// Submit writes the buffers as they are after the tasks submitted so far. Every rank
// must call it alike. It returns at once, and a failure ends the run.
//
// Saves run one after another, in one line with those of npy and checkpoint. They are
// finished even if the program returns an error. A dry run calls neither Begin nor Commit.
func (s Save) Submit(q *celerity.Queue) {
	q.Helper()
	target := s.Path
	w := bufferio.Writing{
		Path: s.Path, Names: []string{""}, InPlace: s.Append,
		Begin: func() (draft string, err error) {
			target, err = atomicfile.Resolve(s.Path)
			if s.Append || err != nil {
				return target, err
			}
			return atomicfile.NewDraft(filepath.Dir(target)), nil
		},
		Start: func(_ int, t *bufferio.Target) (err error) {
			if s.Begin != nil {
				t.Base, err = s.Begin(t.File)
			}
			return err
		},
		Commit: func(draft string, _ []npyfile.Checksum) error { return s.commit(draft, target) },
	}
	if s.Append {
		w.Path = "an addition to " + s.Path
	}
	for _, a := range s.Arrays {
		e, err := newEncoder(a)
		if err != nil {
			q.Fail(atomicfile.Explain(s.Path, err))
			return
		}
		write := func(ctx context.Context, t bufferio.Target, chunk grid.Box, memory []npyfile.Part) error {
			return e.write(ctx, t.File, t.Base, chunk, memory)
		}
		w.Parts = append(w.Parts, bufferio.Part{Box: a.Box, Buffers: e.buffers, Write: write})
	}
	w.Submit(bufferio.NewCall(q, cmp.Or(s.Name, "output.Save")))
}

func (s Save) commit(draft, target string) error {
	if !s.Append {
		if err := atomicfile.Commit(draft, target); err != nil || s.Commit == nil {
			return err
		}
		return s.Commit(nil)
	}
	if s.Commit == nil {
		return nil
	}
	f, err := os.OpenFile(target, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	if err := s.Commit(f); err != nil {
		f.Close()
		return err
	}
	return atomicfile.Finish(f)
}

// Lane puts a host task in line with the saves. What the task leaves in a variable
// on rank 0, the Begin of a later save can write.
func Lane() celerity.TaskOption { return celerity.Lane(bufferio.Lane) }

// WriteFile is os.WriteFile that replaces the file whole or not at all, and waits until
// it is on the disk. It is for a small file that a Commit writes, such as an index.
func WriteFile(path string, content []byte) error { return atomicfile.Write(path, content) }
