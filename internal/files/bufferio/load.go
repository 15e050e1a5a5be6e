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
	var all []loadReceipt // on rank 0
	forParts(q, l.Buffer, access.Overwrite, func(ctx context.Context, p npyfile.Part) error {
		if err := l.read(ctx, p, &own.Sum); err != nil {
			if bad, ok := errors.AsType[*npyfile.ValueError](err); ok {
				own.Offset = bad.Offset
			} else if q.Ranks() > 1 {
				err = fmt.Errorf("on rank %d: %w", q.Rank(), err)
			}
			own.Problem = lineOf(err.Error())
		}
		return context.Cause(ctx)
	})
	collect(q, 1, func(out []loadReceipt) error {
		out[0] = own
		return nil
	}, func(in []loadReceipt) error {
		all = append(all, in...)
		return nil
	})
	return Decide(q, func() (npyfile.Checksum, error) { return l.judge(all) })
}

func (l Load) read(ctx context.Context, p npyfile.Part, sum *npyfile.Checksum) error {
	f, size, err := Open(l.Path)
	if err != nil {
		return err
	}
	defer f.Close()
	if size != l.Header.FileSize() {
		return fmt.Errorf("the file had %d bytes when its header was read, and now has %d", l.Header.FileSize(), size)
	}
	var source io.ReaderAt = f
	if l.Checksum {
		source = summedFile{f, size, sum}
	}
	return Cause(l.Reader.Read(ctx, source, p))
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
