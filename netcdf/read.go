package netcdf

import (
	"bufio"
	"errors"
	"fmt"
	"io"
)

// maxHeaderBytes bounds what a damaged header can make a reader take in.
const maxHeaderBytes = 16 << 20

var errDamaged = errors.New("its header is damaged, cut short or longer than 16 MiB")

// A headerReader takes a header apart. After an error it gives only zeros.
type headerReader struct {
	*header
	source *bufio.Reader
	size   int64 // of the file
	left   int64 // how many more bytes the header may have
	next   int64 // where the next growing variable must start
	err    error
}

// readHeader reads the header of a file that records can be added to. It leaves
// out the fixed variables, and the attributes that are not text.
func readHeader(file io.Reader, size int64) (*header, error) {
	r := &headerReader{header: new(header), source: bufio.NewReader(file), size: size, left: min(size, maxHeaderBytes)}
	magic := r.bytes(magicBytes)
	if r.err != nil || string(magic[:3]) != "CDF" || magic[3] != narrowVersion && magic[3] != wideVersion {
		return nil, errors.New("it does not have one of NetCDF's classic 64-bit formats")
	}
	r.wide = magic[3] == wideVersion
	records := r.count()
	for range r.list(dimensionTag) {
		r.dimensions = append(r.dimensions, dimension{r.text(1), r.count()})
	}
	r.attributes = r.attributeList()
	for range r.list(variableTag) {
		r.variable()
	}
	switch {
	case r.err != nil:
		return nil, r.err
	case len(r.growing) < 2 || r.growing[0].name != timeName || r.growing[0].kind != ncDouble || r.growing[0].size != 8 || records == 0:
		return nil, errors.New("it has no frames that start with their time, as those of this package do")
	case records > (size-r.firstRecord)/r.recordSize():
		return nil, fmt.Errorf("it is cut short: %d bytes are too few for its %d frames", size, records)
	}
	r.records = int(records)
	return r.header, nil
}

func (r *headerReader) require(ok bool) bool {
	if !ok && r.err == nil {
		r.err = errDamaged
	}
	return r.err == nil
}

func (r *headerReader) bytes(n int64) []byte {
	if !r.require(n <= r.left) {
		return nil
	}
	b := make([]byte, n)
	r.left -= n
	_, r.err = io.ReadFull(r.source, b)
	return b
}

// number reads a number of some bytes, which is never negative.
func (r *headerReader) number(width int64) (n int64) {
	for _, b := range r.bytes(width) {
		n = n<<8 | int64(b)
	}
	if !r.require(n >= 0) {
		return 0
	}
	return n
}

func (r *headerReader) count() int64 {
	if r.wide {
		return r.number(8)
	}
	return r.number(4)
}

// repeat reads a count, and yields that often, unless an error comes first.
func (r *headerReader) repeat(yield func() bool) {
	for n := r.count(); n > 0 && r.err == nil && yield(); n-- {
	}
}

// list reads the start of a list, and yields once for each of its items.
func (r *headerReader) list(tag int64) func(yield func() bool) {
	found := r.number(4)
	r.require(found == tag || found == 0)
	return r.repeat
}

// text reads a count, and that many values of some width.
func (r *headerReader) text(width int64) string {
	n := r.count()
	if !r.require(n <= r.left) {
		return ""
	}
	b := r.bytes(padded(n * width))
	return string(b[:min(int64(len(b)), n*width)])
}

func (r *headerReader) kind() (kind ncType, width int64) {
	kind = ncType(r.number(4))
	r.require(ncTypes[kind].width > 0)
	return kind, ncTypes[kind].width
}

func (r *headerReader) attributeList() map[string]string {
	attributes := map[string]string{}
	for range r.list(attributeTag) {
		name := r.text(1)
		kind, width := r.kind()
		if value := r.text(width); kind == ncChar {
			attributes[name] = value
		}
	}
	return attributes
}

func (r *headerReader) variable() {
	v := variable{name: r.text(1)}
	numbers := int64(1)
	for range r.repeat {
		id := r.count()
		if !r.require(id < int64(len(r.dimensions))) {
			return
		}
		length := max(r.dimensions[id].length, 1)
		r.require(length <= r.size/numbers)
		v.dimensions, numbers = append(v.dimensions, int(id)), numbers*length
	}
	v.attributes = r.attributeList()
	kind, width := r.kind()
	v.kind, v.size = kind, padded(numbers*width)
	stated, offset := r.count(), r.number(8)
	if r.err != nil || len(v.dimensions) == 0 || r.dimensions[v.dimensions[0]].length > 0 {
		return
	}
	if len(r.growing) == 0 {
		r.firstRecord, r.next = offset, offset
	}
	r.require(stated == v.size && offset == r.next && offset >= min(r.size, maxHeaderBytes)-r.left && offset <= r.size)
	r.growing, r.next = append(r.growing, v), offset+v.size
}
