package bufferio

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/celerity-go/celerity/internal/files/npyfile"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/run/submit"
)

// ReadHeader gives every rank the header that rank 0 finds in a file.
func ReadHeader(q Call, path string) (npyfile.Header, error) {
	type found struct {
		Header []byte
		Size   int64
	}
	file, err := Decide(q, func() (found, error) {
		f, size, err := Open(path)
		if err != nil {
			return found{}, err
		}
		defer f.Close()
		h, err := npyfile.ReadHeader(f, size)
		return found{h.Bytes, size}, Cause(err)
	})
	if err != nil {
		return npyfile.Header{}, err
	}
	return npyfile.ReadHeader(bytes.NewReader(file.Header), file.Size)
}

// Open opens a regular file and returns its size. Opening a pipe could hang.
func Open(path string) (*os.File, int64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, Cause(err)
	}
	if !info.Mode().IsRegular() {
		return nil, 0, errors.New("it is not a regular file")
	}
	f, err := os.Open(path)
	return f, info.Size(), Cause(err)
}

// A Load fills a buffer from a file whose header has been read.
type Load struct {
	Path     string
	Header   npyfile.Header
	Reader   npyfile.Reader
	Buffer   *storage.Buffer // with the reader's lengths and element type
	Checksum bool            // compute that of the file, if it is in C order
}

// Blank reports whether a buffer holds nothing that [Unload] could not give it back.
func Blank(b *storage.Buffer) bool { return !b.Used && b.Contents != storage.Given }

// Unload undoes the loads into buffers that were [Blank] before them.
func Unload(q Call, buffers []*storage.Buffer) { submit.Of(q.Queue).Renew(q.site, buffers) }

// A loadReceipt is what one rank has to say about its part.
type loadReceipt struct {
	Sum     npyfile.Checksum
	Offset  int64 // of the problem in the file; 0 if it has no place
	Problem line  // empty if there is none
}

// Run submits the load and waits for it. Of the ranks' problems it returns the
// one that comes first in the file, which does not depend on the split.
func (l Load) Run(q Call) (npyfile.Checksum, error) {
	var own loadReceipt
	forParts(q, l.Buffer, access.Overwrite, func(ctx context.Context, p npyfile.Part) error {
		own.note(q, l.read(ctx, p, &own.Sum))
		return context.Cause(ctx)
	})
	return l.conclude(q, func() loadReceipt { return own })
}

// Scan returns the checksum of the file, and leaves the buffer alone. Each rank reads an
// equal share of the bytes, which is about what it will load.
func (l Load) Scan(q Call) (npyfile.Checksum, error) {
	return l.conclude(q, func() (own loadReceipt) {
		share := l.Header.DataSize()/int64(q.Ranks()) + 1
		from := int64(len(l.Header.Bytes)) + share*int64(q.Rank())
		own.note(q, l.scan(q.Context(), from, min(from+share, l.Header.FileSize()), &own.Sum))
		return own
	})
}

func (r *loadReceipt) note(q Call, err error) {
	if err == nil {
		return
	}
	if bad, ok := errors.AsType[*npyfile.ValueError](err); ok {
		r.Offset = bad.Offset
	} else if q.Ranks() > 1 {
		err = fmt.Errorf("on rank %d: %w", q.Rank(), err)
	}
	r.Problem = lineOf(err.Error())
}

// conclude has each rank give its receipt in a task, and returns what they add up to.
func (l Load) conclude(q Call, give func() loadReceipt) (npyfile.Checksum, error) {
	var all []loadReceipt // on rank 0
	collect(q, 1, func(out []loadReceipt) error {
		out[0] = give()
		return nil
	}, func(in []loadReceipt) error {
		all = append(all, in...)
		return nil
	})
	return Decide(q, func() (npyfile.Checksum, error) { return l.judge(all) })
}

func (l Load) open() (*os.File, error) {
	f, size, err := Open(l.Path)
	if err == nil && size != l.Header.FileSize() {
		f.Close()
		return nil, fmt.Errorf("the file had %d bytes when its header was read, and now has %d", l.Header.FileSize(), size)
	}
	return f, err
}

func (l Load) read(ctx context.Context, p npyfile.Part, sum *npyfile.Checksum) error {
	f, err := l.open()
	if err != nil {
		return err
	}
	defer f.Close()
	var source io.ReaderAt = f
	if l.Checksum {
		source = summedFile{f, l.Header.FileSize(), sum}
	}
	return Cause(l.Reader.Read(ctx, source, p))
}

// scan adds the bytes in [from, to) to a checksum.
func (l Load) scan(ctx context.Context, from, to int64, sum *npyfile.Checksum) error {
	if from >= to {
		return nil
	}
	f, err := l.open()
	if err != nil {
		return err
	}
	defer f.Close()
	source, piece := summedFile{f, l.Header.FileSize(), sum}, make([]byte, min(to-from, 1<<20))
	for from < to && ctx.Err() == nil {
		n, err := source.ReadAt(piece[:min(to-from, int64(len(piece)))], from)
		from += int64(n)
		if err == io.EOF {
			return fmt.Errorf("the file is cut: it has no byte %d", from)
		} else if err != nil {
			return Cause(err)
		}
	}
	return context.Cause(ctx)
}

func (l Load) judge(receipts []loadReceipt) (sum npyfile.Checksum, err error) {
	sum.Add(l.Header.Bytes, l.Header.DataSize())
	var first int64
	for i := range receipts {
		r := &receipts[i]
		sum.Merge(r.Sum)
		if r.Problem[0] != 0 && (err == nil || r.Offset < first) {
			err, first = errors.New(r.Problem.String()), r.Offset
		}
	}
	return sum, err
}

// A summedFile adds all that is read or written to a checksum.
type summedFile struct {
	file *os.File
	size int64
	sum  *npyfile.Checksum
}

func (f summedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.file.ReadAt(p, offset)
	f.sum.Add(p[:n], f.size-offset-int64(n))
	return n, err
}

func (f summedFile) WriteAt(p []byte, offset int64) (int, error) {
	n, err := f.file.WriteAt(p, offset)
	f.sum.Add(p[:n], f.size-offset-int64(n))
	return n, err
}
