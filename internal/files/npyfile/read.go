package npyfile

import (
	"context"
	"fmt"
	"io"
	"reflect"
	"slices"
)

// A Reader loads parts of one file as elements of one Go type.
type Reader struct {
	// Lengths are those of the buffer that the file fills.
	Lengths []int
	// Finite makes a NaN or an infinity an error.
	Finite bool

	header Header
	item   dtype
	conversion
}

// NewReader checks that the file can fill a buffer of dims dimensions and a
// plain element type.
func (h Header) NewReader(elem reflect.Type, dims int) (Reader, error) {
	item, inner := layoutOf(elem)
	if len(h.Shape) != dims+len(inner) || !slices.Equal(h.Shape[dims:], inner) {
		wanted := fmt.Sprintf("%d axes", dims+len(inner))
		if len(inner) > 0 {
			wanted += ", ending in " + Tuple(inner)
		} else if dims == 1 {
			wanted = "one axis"
		}
		return Reader{}, fmt.Errorf("it has the shape %s, but a %dD buffer of %s needs %s", Tuple(h.Shape), dims, elem, wanted)
	}
	c, err := newConversion(h.item, item)
	return Reader{Lengths: h.Shape[:dims], header: h, item: item, conversion: c}, err
}

// A ValueError is an element that cannot be loaded.
type ValueError struct {
	Offset int64 // in the file
	text   string
}

func (e *ValueError) Error() string { return e.text }

// Read fills a part. It stops at the element that comes first in the file among
// those that cannot be loaded, with a *ValueError.
func (r Reader) Read(ctx context.Context, file io.ReaderAt, p Part) error {
	h := r.header
	source := readAhead{file: file, end: h.FileSize()}
	for run := range h.runs(p) {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		offset, size := h.offsetOf(run.position), run.count*h.item.size
		good, problem := run.count, error(nil)
		if r.verbatim && !h.fortran && run.memory.stride == r.item.size {
			if err := readFull(file, run.memory.bytes(0, size), offset); err != nil {
				return err
			}
		} else {
			piece, err := source.read(offset, size, h.fortran)
			if err != nil {
				return err
			}
			good, problem = r.apply(run.memory, over(piece, h.item.size), run.count)
		}
		if r.Finite {
			if at, err := r.checkFinite(run.memory, good); err != nil {
				good, problem = at, err
			}
		}
		if problem != nil {
			position := run.position + good
			return &ValueError{h.offsetOf(position), fmt.Sprintf("element %v, at byte %d, %v", h.index(position), h.offsetOf(position), problem)}
		}
	}
	return nil
}

// A readAhead serves reads at rising offsets. In Fortran order a part is many
// short runs; where they lie close together, reading what is between them is
// cheaper than a system call for each.
type readAhead struct {
	file     io.ReaderAt
	end      int64
	held     []byte
	heldAt   int64
	previous int64 // the offset of the last read
}

const closeTogether = 4096 // bytes from the start of one run to that of the next

func (a *readAhead) read(offset int64, size int, scattered bool) ([]byte, error) {
	if offset+int64(size) > a.heldAt+int64(len(a.held)) {
		want := size
		if scattered && offset-a.previous <= closeTogether {
			want = max(size, int(min(pieceSize, a.end-offset)))
		}
		a.held, a.heldAt = slices.Grow(a.held[:0], want)[:want], offset
		if err := readFull(a.file, a.held, offset); err != nil {
			return nil, err
		}
	}
	a.previous = offset
	return a.held[offset-a.heldAt:][:size], nil
}
