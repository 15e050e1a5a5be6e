package output

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/files/bufferio"
	"github.com/celerity-go/celerity/internal/files/npyfile"
	"github.com/celerity-go/celerity/internal/model/storage"
)

const (
	// pieceBytes bounds one write, and so the staging memory and the time that a cancellation
	// takes. A piece stays in the processor's cache from its making to its writing.
	pieceBytes = 512 << 10
	// A shorter run than this is quicker to copy into a piece than to write by itself.
	directBytes = 32 << 10
)

var nativeIsBig = binary.NativeEndian.Uint16([]byte{0, 1}) == 1

// An encoder writes the parts of an Array that has been checked.
type encoder struct {
	Array
	buffers  []*storage.Buffer
	sources  []int // for each column, the index of its buffer, or -1
	itemSize int
	whole    bool // an item is just an element of the one buffer
	swap     bool // the file's byte order is not the machine's
}

func newEncoder(a Array) (*encoder, error) {
	if len(a.Columns) == 0 || a.Box.Dims() == 0 || !slices.Contains([]int{1, 2, 4, 8}, a.Width) {
		return nil, fmt.Errorf("an array needs a box, columns, and a width of 1, 2, 4 or 8, and has %s, %d and %d", a.Box, len(a.Columns), a.Width)
	}
	a.Columns = slices.Clone(a.Columns)
	e := &encoder{Array: a, itemSize: len(a.Columns) * a.Width, whole: true, swap: a.Width > 1 && a.BigEndian != nativeIsBig}
	for i, c := range a.Columns {
		source := slices.Index(e.buffers, c.buffer)
		if c.buffer != nil && source < 0 {
			source, e.buffers = len(e.buffers), append(e.buffers, c.buffer)
		}
		e.sources = append(e.sources, source)
		e.whole = e.whole && source == 0 && c.offset == i*a.Width && c.buffer.ElemSize == e.itemSize
		if c.buffer != nil && c.width != a.Width {
			return nil, fmt.Errorf("%s has numbers of %d bytes, and the array of %d", c.buffer, c.width, a.Width)
		}
	}
	for _, b := range e.buffers {
		if b.Bounds.Dims() != a.Box.Dims() || !b.Bounds.Covers(a.Box) {
			return nil, fmt.Errorf("the box %s is not a part of %s, whose bounds are %s", a.Box, b, b.Bounds)
		}
	}
	if len(e.buffers) > bufferio.MaxBuffers {
		return nil, fmt.Errorf("an array comes from %d buffers, and may come from %d at most", len(e.buffers), bufferio.MaxBuffers)
	}
	return e, nil
}

// A run is some items that follow each other in the file, and in the memory of each buffer.
type run struct {
	first, count int // in items
	memory       [bufferio.MaxBuffers]unsafe.Pointer
}

// runs visits the items of a chunk in the order of the file, at most limit at a time.
func (e *encoder) runs(chunk grid.Box, memory []npyfile.Part, limit int, visit func(*run) error) error {
	memory = memory[:len(e.buffers)]
	lengths, strides, start := [3]int{1, 1, 1}, [3]int{}, 0
	count, joined, stride := 1, true, 1
	for d := chunk.Dims() - 1; d >= 0; d-- {
		lengths[d], strides[d] = chunk.Len(d), stride
		start += (chunk.Lo(d) - e.Box.Lo(d)) * stride
		apart := stride != count || slices.ContainsFunc(memory, func(m npyfile.Part) bool { return m.Strides[d] != count })
		if joined = joined && (lengths[d] == 1 || !apart); joined {
			count, lengths[d] = count*lengths[d], 1
		}
		stride *= e.Box.Len(d)
	}
	var r run
	for row := range lengths[0] * lengths[1] * lengths[2] {
		i, j, k := row/lengths[2]/lengths[1], row/lengths[2]%lengths[1], row%lengths[2]
		for done := 0; done < count; done += limit {
			r.first, r.count = start+i*strides[0]+j*strides[1]+k*strides[2]+done, min(limit, count-done)
			for b, m := range memory {
				r.memory[b] = unsafe.Add(m.First, (i*m.Strides[0]+j*m.Strides[1]+k*m.Strides[2]+done)*e.buffers[b].ElemSize)
			}
			if err := visit(&r); err != nil {
				return err
			}
		}
	}
	return nil
}

// write writes a chunk of the array's box to its place in a file.
func (e *encoder) write(ctx context.Context, file io.WriterAt, base int64, chunk grid.Box, memory []npyfile.Part) error {
	put := func(items []byte, first int) error {
		err := context.Cause(ctx)
		if err == nil && len(items) > 0 {
			_, err = file.WriteAt(items, base+e.Offset+int64(first)*int64(e.itemSize))
		}
		return err
	}
	limit := min(max(pieceBytes/e.itemSize, 1), chunk.Count())
	var piece []uint64 // made of words, so that any number in it is aligned
	var first, count int
	flush := func() error {
		size := count * e.itemSize
		if e.swap {
			swapBytes(piece[:(size+7)/8], e.Width)
		}
		count = 0
		return put(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(piece))), size), first)
	}
	err := e.runs(chunk, memory, limit, func(r *run) error {
		if size := r.count * e.itemSize; e.whole && !e.swap && size >= directBytes {
			return put(unsafe.Slice((*byte)(r.memory[0]), size), r.first)
		}
		if r.first != first+count || count+r.count > limit {
			if err := flush(); err != nil {
				return err
			}
			first = r.first
		}
		if piece == nil {
			piece = make([]uint64, (limit*e.itemSize+7)/8)
		}
		e.gather(unsafe.Add(unsafe.Pointer(&piece[0]), count*e.itemSize), r)
		count += r.count
		return nil
	})
	if err != nil {
		return err
	}
	return flush()
}

// gather puts the items of a run together, in the machine's byte order.
func (e *encoder) gather(to unsafe.Pointer, r *run) {
	switch size := r.count * e.itemSize; {
	case e.whole:
		copy(unsafe.Slice((*byte)(to), size), unsafe.Slice((*byte)(r.memory[0]), size))
	case e.Width == 1:
		gatherColumns(e, (*uint8)(to), r)
	case e.Width == 2:
		gatherColumns(e, (*uint16)(to), r)
	case e.Width == 4:
		gatherColumns(e, (*uint32)(to), r)
	default:
		gatherColumns(e, (*uint64)(to), r)
	}
}

func gatherColumns[T uint8 | uint16 | uint32 | uint64](e *encoder, to *T, r *run) {
	columns := len(e.Columns)
	numbers := unsafe.Slice(to, r.count*columns)
	for j, c := range e.Columns {
		switch {
		case c.buffer != nil:
			from, stride := unsafe.Add(r.memory[e.sources[j]], c.offset), c.buffer.ElemSize
			for i := range r.count {
				numbers[i*columns+j] = *(*T)(unsafe.Add(from, i*stride))
			}
		case c.compute != nil:
			for i := range r.count {
				numbers[i*columns+j] = T(c.compute(r.first + i))
			}
		default:
			for i := range r.count {
				numbers[i*columns+j] = 0
			}
		}
	}
}

// swapBytes reverses the bytes of each number of the given width in some words.
func swapBytes(words []uint64, width int) {
	const even = 0x00ff00ff00ff00ff
	switch width {
	case 2:
		for i, w := range words {
			words[i] = w&even<<8 | w>>8&even
		}
	case 4:
		for i, w := range words {
			words[i] = bits.RotateLeft64(bits.ReverseBytes64(w), 32)
		}
	case 8:
		for i, w := range words {
			words[i] = bits.ReverseBytes64(w)
		}
	}
}
