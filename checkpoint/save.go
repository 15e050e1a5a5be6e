// Package checkpoint saves a running program so that it can go on later, on any
// number of ranks and devices.
//
// A checkpoint holds named buffers and scalars, and a little state of the
// program's own, such as the step and the parameters. [Save] adds one to a
// directory while the program goes on. It takes its name only when all of it is
// on the disk, and older ones are removed only after that, so neither a kill nor
// a full disk loses the last good one. [Resume] checks every byte against a
// checksum, and falls back to an older checkpoint if one is damaged.
//
// Each rank writes and reads only its own part, so the directory must be on a
// file system that all ranks share. It serves one job at a time. Every rank
// makes the same calls, and gets the same result or error.
package checkpoint

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/files/bufferio"
	"github.com/celerity-go/celerity/internal/files/npyfile"
	"github.com/celerity-go/celerity/internal/model/storage"
)

// Buffers names the buffers, scalars and sets of particles of a checkpoint. The names become
// those of files: they consist of ASCII letters, digits, '_', '.' and '-', and differ
// in more than case.
type Buffers map[string]buffer.Any

// files describes the buffers' files, in the same order on every rank.
func (b Buffers) files() ([]bufferio.File, error) {
	if len(b) == 0 {
		return nil, errors.New("a checkpoint needs at least one buffer")
	}
	var files []bufferio.File
	folded := map[string]string{}
	for _, name := range b.names() {
		if !validName.MatchString(name) {
			return nil, fmt.Errorf("%q cannot name a buffer: use up to 100 ASCII letters, digits and '_', with '.' and '-' after the first", name)
		}
		if other, ok := folded[strings.ToLower(name)]; ok {
			return nil, fmt.Errorf("the names %q and %q differ only in case, which some file systems ignore", other, name)
		}
		folded[strings.ToLower(name)] = name
		f, err := bufferio.NewFile(fileName(name), b[name])
		if err != nil {
			return nil, fmt.Errorf("%q: %w", name, err)
		}
		files = append(files, f)
	}
	return files, nil
}

func (b Buffers) names() []string { return slices.Sorted(maps.Keys(b)) }

// An Option changes how a checkpoint is saved.
type Option struct{ apply func(*settings) }

type settings struct {
	keep    int
	replace bool
}

// Keep sets how many whole checkpoints stay in the directory, the new one included.
// The default is 2.
func Keep(n int) Option { return Option{func(s *settings) { s.keep = n }} }

// Replace allows a save into a directory that holds another run's checkpoints.
// They are removed once this run's first one is whole.
func Replace() Option { return Option{func(s *settings) { s.replace = true }} }

// ErrUsed is the error, wrapped, when a run that has not resumed from a directory
// finds checkpoints in it.
var ErrUsed = errors.New("it holds the checkpoints of another run")

// Unused returns [ErrUsed] if dir holds a checkpoint. A fresh run calls it at its
// start, so as not to be refused only at its first Save.
func Unused(q *celerity.Queue, dir string) error {
	numbers, err := list(bufferio.NewCall(q, "checkpoint.Unused"), directory(dir))
	if len(numbers) > 0 {
		err = ErrUsed
	}
	if err != nil {
		return fmt.Errorf("cannot start in %s: %w", dir, err)
	}
	return nil
}

// Save adds a checkpoint to dir, which it makes if need be. The checkpoint holds
// the buffers as they are after the tasks submitted so far, and rank 0's state as
// it is now. That is any value that package encoding/json can write, or nil.
//
// A directory that holds another run's checkpoints is refused, unless this run has
// resumed from it or passes [Replace].
//
// Save is a submit: it returns at once, and a failure ends the run. The
// checkpoint is whole at the latest by the next Barrier or the end of the run.
func Save(q *celerity.Queue, dir string, state any, buffers Buffers, options ...Option) {
	call := bufferio.NewCall(q, "checkpoint.Save")
	s := settings{keep: 2}
	for _, o := range options {
		if o.apply != nil {
			o.apply(&s)
		}
	}
	buffers, copies := buffers.withStandIns(func(_ string, l *storage.Lister) storage.List { return l.Copy() })
	defer copies.free()
	files, err := buffers.files()
	if s.keep < 1 {
		err = fmt.Errorf("checkpoint.Keep takes at least 1, not %d", s.keep)
	}
	if err != nil {
		bufferio.Fail(call, err)
		return
	}
	names, ledger := buffers.names(), ledgerOf(q)
	// The state may be bad on some ranks only, so its error must not change the submits.
	text, layout, badState := encodeState(state)
	bufferio.Save{
		Path:  dir,
		Files: files,
		Begin: func() (string, error) {
			if badState != nil {
				return "", badState
			}
			if err := ledger.admit(directory(dir), s.replace); err != nil {
				return "", err
			}
			return directory(dir).newDraft()
		},
		Commit: func(draft string, sums []npyfile.Checksum) error {
			m := manifest{State: text, Layout: layout}
			for i, f := range files {
				m.Buffers = append(m.Buffers, entry{names[i], f.Header.Descr(), f.Header.Shape, sums[i].Bytes, sums[i].CRC})
			}
			number, err := directory(dir).commit(draft, m)
			if err != nil {
				return err
			}
			ledger.note(directory(dir), number, true)
			ledger.prune(q.Context(), directory(dir), s.keep)
			return nil
		},
	}.Submit(call)
}
