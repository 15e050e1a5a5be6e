// Package npyfile is NumPy's .npy format, for processes that each handle a
// part of one file.
//
// A [Header] says where every item lies in the file, and a [Part] says where
// some of them lie in memory. A [Reader] or [Header.Write] moves those, through
// a small staging area where the two layouts differ. Nothing here knows about
// ranks or tasks.
//
// The header is parsed here because npyio, which the tests compare with, takes
// no version 3 and trusts the lengths that a file claims.
package npyfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	magic         = "\x93NUMPY"
	maxHeaderSize = 1 << 20
	maxAxes       = 64 // NumPy's own limit
	dataAlignment = 64
	// NumPy leaves room for the first length to grow to this many digits.
	growthDigits = 21
)

// A Header describes a file.
type Header struct {
	Bytes []byte // all that comes before the data
	Shape []int

	item    dtype
	fortran bool
}

// NewHeader describes the file for a buffer of the given lengths and plain
// element type. If that is an array, its lengths become further axes.
func NewHeader(elem reflect.Type, lengths []int) Header {
	item, inner := layoutOf(elem)
	h := Header{Shape: slices.Concat(lengths, inner), item: item.packed()}
	text := fmt.Sprintf("{'descr': %s, 'fortran_order': False, 'shape': %s, }", h.item.descr(), Tuple(h.Shape))
	text += strings.Repeat(" ", growthDigits-len(strconv.Itoa(lengths[0])))

	version, prefix := byte(1), len(magic)+4
	if utf8.RuneCountInString(text) != len(text) {
		version, prefix = 3, len(magic)+6
	} else if len(text)+dataAlignment >= math.MaxUint16 {
		version, prefix = 2, len(magic)+6
	}
	text += strings.Repeat(" ", dataAlignment-(prefix+len(text)+1)%dataAlignment) + "\n"
	start := binary.LittleEndian.AppendUint32(append([]byte(magic), version, 0), uint32(len(text)))
	h.Bytes = append(start[:prefix], text...)
	return h
}

// Descr returns the type of the items of a header made by NewHeader, as the
// file spells it.
func (h Header) Descr() string { return h.item.descr() }

// DataSize returns the number of bytes after the header.
func (h Header) DataSize() int64 {
	size, _ := product(h.item.size, h.Shape)
	return int64(size)
}

// FileSize returns the length of the whole file.
func (h Header) FileSize() int64 { return int64(len(h.Bytes)) + h.DataSize() }

// ReadHeader reads the header of a file of the given size, and checks that the
// file holds just what the header says.
func ReadHeader(file io.ReaderAt, size int64) (Header, error) {
	start := make([]byte, min(size, int64(len(magic)+6)))
	if err := readFull(file, start, 0); err != nil {
		return Header{}, err
	}
	prefix, length, err := measure(start)
	if err != nil {
		return Header{}, err
	}
	if prefix+length > size {
		return Header{}, fmt.Errorf("the file is cut: it ends at byte %d, inside its header of %d bytes", size, prefix+length)
	}
	if length > maxHeaderSize {
		return Header{}, fmt.Errorf("its header has %d bytes, and the limit is %d", length, maxHeaderSize)
	}
	h := Header{Bytes: make([]byte, prefix+length)}
	if err := readFull(file, h.Bytes, 0); err != nil {
		return Header{}, err
	}
	if err := h.parse(decodeText(h.Bytes[prefix:], h.Bytes[len(magic)])); err != nil {
		return Header{}, fmt.Errorf("cannot use its header: %w", err)
	}
	return h, h.checkSize(size)
}

// measure returns the lengths of the fixed start of a header and of its text.
func measure(start []byte) (prefix, length int64, err error) {
	switch {
	case len(start) == 0:
		return 0, 0, errors.New("the file is empty")
	case bytes.HasPrefix(start, []byte("PK\x03\x04")):
		return 0, 0, errors.New("it is a .npz or zip archive; unzip it, and name one of the .npy files inside")
	case bytes.HasPrefix(start, []byte("\x1f\x8b")):
		return 0, 0, errors.New("it is compressed with gzip; unpack it first")
	case !strings.HasPrefix(magic, string(start[:min(len(start), len(magic))])):
		return 0, 0, fmt.Errorf("it is not a .npy file: it starts with %q", start)
	case len(start) < len(magic)+6:
		return 0, 0, fmt.Errorf("the file is cut: it ends at byte %d, inside its header", len(start))
	}
	major, minor, rest := start[len(magic)], start[len(magic)+1], start[len(magic)+2:]
	switch {
	case major < 1 || major > 3 || minor != 0:
		return 0, 0, fmt.Errorf("it has version %d.%d of the .npy format; 1.0, 2.0 and 3.0 can be read", major, minor)
	case major == 1:
		return int64(len(magic) + 4), int64(binary.LittleEndian.Uint16(rest)), nil
	}
	return int64(len(magic) + 6), int64(binary.LittleEndian.Uint32(rest)), nil
}

// decodeText decodes a header, which was Latin-1 before version 3.
func decodeText(raw []byte, version byte) string {
	if version >= 3 {
		return string(raw)
	}
	runes := make([]rune, len(raw))
	for i, b := range raw {
		runes[i] = rune(b)
	}
	return string(runes)
}

func (h *Header) parse(text string) error {
	dict, err := parseLiteral(text)
	if err != nil {
		return err
	}
	if dict.kind != dictLiteral {
		return errors.New("it is not a dictionary")
	}
	entries := map[string]literal{}
	for pair := range slices.Chunk(dict.items, 2) {
		entries[pair[0].text] = pair[1]
	}
	for _, key := range []string{"descr", "fortran_order", "shape"} {
		if _, ok := entries[key]; !ok {
			return fmt.Errorf("it has no %q", key)
		}
	}
	var ok bool
	h.Shape, ok = entries["shape"].lengths()
	if !ok || len(h.Shape) > maxAxes {
		return fmt.Errorf(`"shape" is not a tuple of up to %d numbers`, maxAxes)
	}
	if entries["fortran_order"].kind != boolLiteral {
		return errors.New(`"fortran_order" is neither True nor False`)
	}
	h.fortran = entries["fortran_order"].number == 1
	h.item, err = parseDtype(entries["descr"])
	return err
}

func (h Header) checkSize(size int64) error {
	claimed, fits := product(h.item.size, h.Shape)
	held := size - int64(len(h.Bytes))
	switch {
	case !fits:
		return fmt.Errorf("its header claims the impossible shape %s", Tuple(h.Shape))
	case held < int64(claimed):
		return fmt.Errorf("the file is cut: it ends at byte %d, before element %v; the shape %s of %s takes %d bytes after the header, and there are %d",
			size, h.index(int(held)/h.item.size), Tuple(h.Shape), h.item, claimed, held)
	case held > int64(claimed):
		return fmt.Errorf("it has %d bytes more than the shape %s of %s takes, from byte %d on; is it several arrays saved to one file?",
			held-int64(claimed), Tuple(h.Shape), h.item, h.FileSize())
	}
	return nil
}

// axesFastestFirst returns the axes in the order in which they vary in the file.
func (h Header) axesFastestFirst() []int {
	axes := make([]int, len(h.Shape))
	for a := range axes {
		axes[a] = a
	}
	if !h.fortran {
		slices.Reverse(axes)
	}
	return axes
}

// index returns the index of the item at a position in the file.
func (h Header) index(position int) []int {
	index := make([]int, len(h.Shape))
	for _, a := range h.axesFastestFirst() {
		index[a], position = position%h.Shape[a], position/h.Shape[a]
	}
	return index
}

func readFull(file io.ReaderAt, p []byte, offset int64) error {
	n, err := file.ReadAt(p, offset)
	switch {
	case n == len(p):
		return nil
	case errors.Is(err, io.EOF):
		return fmt.Errorf("the file is cut: it has no byte %d", offset+int64(n))
	}
	return err
}
