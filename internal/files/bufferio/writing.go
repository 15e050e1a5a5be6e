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

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/files/atomicfile"
	"github.com/celerity-go/celerity/internal/files/npyfile"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/run/submit"
)

// A Writing has all ranks write their parts of a draft, in any format. The draft is a
// file or a directory of files, and is discarded unless it is committed.
type Writing struct {
	Path string // as the user gave it, for messages
	// Names has the name of each file in the draft, or one empty name if the draft is the file.
	Names []string
	// InPlace says that the draft is a file that exists already, and is never discarded.
	InPlace bool
	// Begin runs on rank 0, and returns the path of the draft. If that is to be
	// a directory, Begin makes it.
	Begin func() (draft string, err error)
	// Start runs on rank 0 for each file, before any part is written. It gives the file its
	// size: an NFS client that writes at what it takes for the end pads over others' bytes.
	Start func(file int, t *Target) error
	Parts []Part
	// Commit runs on rank 0, once every byte of every file is on the disk. It gets
	// the sum of all ranks' checksums for each file.
	Commit func(draft string, sums []npyfile.Checksum) error
}

// Restored says whether the latest call of checkpoint.Resume on a queue has succeeded, and is nil
// before the first. It tells a run that goes on with its series from one that would spoil another's.
func Restored(q Call) *atomic.Pointer[bool] { return &submit.Of(q.Queue).Restored }

// A Target is an open file of a draft.
type Target struct {
	File *os.File
	Sum  *npyfile.Checksum // of this rank's bytes, for formats that keep one
	Base int64             // Start may set it, and then each part is told
}

// A Part is a range that the ranks share out, and write from the buffers' elements in it.
type Part struct {
	File    int
	Box     grid.Box
	Buffers []*storage.Buffer // MaxBuffers at most
	Write   func(ctx context.Context, t Target, chunk grid.Box, memory []npyfile.Part) error
}

// A progress is one rank's state of a Writing. Its tasks run one after another, but
// after a failure discard does not wait for one that is stuck in the disk.
type progress struct {
	Writing
	run   context.Context
	draft atomic.Pointer[string]    // nil until this rank knows it
	open  []atomic.Pointer[os.File] // for each file, nil unless this rank has unflushed bytes in it
	sums  []npyfile.Checksum
	base  int64
	// finished tells the rank that the writing needs nothing more of it.
	finished func()
}

// A notice tells the ranks where to write.
type notice struct {
	Draft line
	Base  int64
}

// Submit submits the tasks of the writing. A buffer is held only until its bytes
// are with the operating system: other tasks wait for the disk.
func (w Writing) Submit(q Call) {
	p := &progress{Writing: w, run: q.Context(), open: make([]atomic.Pointer[os.File], len(w.Names)), sums: make([]npyfile.Checksum, len(w.Names))}
	// Every rank cleans up, since the one that fails may be the only one that gets to.
	submit.Of(q.Queue).Save(w.Path, p.discard, func(finished func()) {
		p.finished = finished
		p.submit(q)
	})
}

func (p *progress) submit(q Call) {
	announce(q, func() (notice, error) {
		draft, err := p.begin()
		return notice{lineOf(draft), p.base}, p.explain(err)
	}, func(n notice) {
		p.draft.Store(new(n.Draft.String()))
		p.base = n.Base
	})
	for _, part := range p.Parts {
		forChunks(q, part.Box, part.Buffers, access.Read, func(ctx context.Context, chunk grid.Box, memory []npyfile.Part) error {
			return p.explain(p.unlessDiscarded(p.write(ctx, part, chunk, memory)))
		})
	}
	collect(q, len(p.Names), func(out []npyfile.Checksum) error {
		copy(out, p.sums)
		return p.explain(p.flush())
	}, func(in []npyfile.Checksum) error { return p.explain(p.unlessDiscarded(p.commit(in))) })
	announce(q, func() (bool, error) { return true, nil }, func(bool) { p.finished() })
}

func (p *progress) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s: %w", p.Path, Cause(err))
}

// unlessDiscarded explains a draft that is not there. Most likely a rank that
// failed has discarded it, and its error, the true cause, is about to arrive.
func (p *progress) unlessDiscarded(err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	select {
	case <-p.run.Done():
		return context.Cause(p.run)
	case <-time.After(2 * time.Second):
		return fmt.Errorf("%s, which rank 0 made, is not there; all ranks must share the file system, and no other job may use the path", *p.draft.Load())
	}
}

// target opens a file of the draft, unless this rank has it open.
func (p *progress) target(i, flags int) (t Target, err error) {
	t = Target{p.open[i].Load(), &p.sums[i], p.base}
	if t.File == nil {
		t.File, err = os.OpenFile(filepath.Join(*p.draft.Load(), p.Names[i]), flags, 0o666)
		p.open[i].Store(t.File)
	}
	return t, err
}

func (p *progress) begin() (draft string, err error) {
	draft, err = p.Begin()
	if err != nil {
		return "", err
	}
	p.draft.Store(new(draft))
	flags := os.O_RDWR
	if !p.InPlace {
		flags |= os.O_CREATE | os.O_EXCL
	}
	for i := range p.Names {
		t, err := p.target(i, flags)
		if err == nil {
			err = p.Start(i, &t)
		}
		if err != nil {
			return "", err
		}
		p.base = t.Base
	}
	return draft, nil
}

func (p *progress) write(ctx context.Context, part Part, chunk grid.Box, memory []npyfile.Part) error {
	t, err := p.target(part.File, os.O_WRONLY)
	if err != nil {
		return err
	}
	return part.Write(ctx, t, chunk, memory)
}

func (p *progress) flush() error {
	for i := range p.open {
		if file := p.open[i].Swap(nil); file != nil {
			if err := atomicfile.Finish(file); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *progress) commit(receipts []npyfile.Checksum) error {
	sums := make([]npyfile.Checksum, len(p.Names))
	for i, r := range receipts {
		sums[i%len(sums)].Merge(r)
	}
	if err := p.Commit(*p.draft.Load(), sums); err != nil {
		return err
	}
	p.finished()
	return nil
}

func (p *progress) discard() {
	for i := range p.open {
		if file := p.open[i].Swap(nil); file != nil {
			file.Close()
		}
	}
	if draft := p.draft.Load(); draft != nil && !p.InPlace {
		atomicfile.Discard(*draft)
	}
}
