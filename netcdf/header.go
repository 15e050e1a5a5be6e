package netcdf

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/celerity-go/celerity/output"
)

// An ncType is the code of a type in a file.
type ncType uint32

const (
	ncByte ncType = iota + 1
	ncChar
	ncShort
	ncInt
	ncFloat
	ncDouble
	ncUbyte
	ncUshort
	ncUint
	ncInt64
	ncUint64
)

var ncTypes = map[ncType]struct {
	name  string
	width int64
}{
	ncByte: {"byte", 1}, ncChar: {"char", 1}, ncShort: {"short", 2}, ncInt: {"int", 4}, ncFloat: {"float", 4}, ncDouble: {"double", 8},
	ncUbyte: {"ubyte", 1}, ncUshort: {"ushort", 2}, ncUint: {"uint", 4}, ncInt64: {"int64", 8}, ncUint64: {"uint64", 8},
}

// Each list in a header starts with one of these tags, or with 0 if it is empty.
const (
	dimensionTag = 10
	variableTag  = 11
	attributeTag = 12
)

// A file starts with "CDF" and the byte of its version. The number of records follows.
const (
	magicBytes    = 4
	narrowVersion = 2
	wideVersion   = 5
)

// A header describes a file. After it come the fixed variables, and then one record
// for each frame, which holds that frame's part of each growing variable.
type header struct {
	wide       bool // counts and lengths have 64 bits, as in CDF-5
	records    int
	dimensions []dimension
	attributes map[string]string
	fixed      []variable
	growing    []variable // the first is the time
	// FirstRecord is where the records start. It is known once the header is encoded or read.
	firstRecord int64
}

// A dimension with the length 0 is the one that grows.
type dimension struct {
	name   string
	length int64
}

type variable struct {
	name       string
	dimensions []int // indices into the header's
	attributes map[string]string
	kind       ncType
	size       int64        // in bytes, with padding; of one record if the variable grows
	data       output.Array // without its offset
}

// padded rounds up to the 4 bytes that everything in a file is aligned to.
func padded(size int64) int64 { return (size + 3) &^ 3 }

func sizeOf(variables []variable) (size int64) {
	for _, v := range variables {
		size += v.size
	}
	return size
}

func (h *header) recordSize() int64 { return sizeOf(h.growing) }

// dimension returns the index of the dimension with a name, or -1.
func (h *header) dimension(name string) int {
	return slices.IndexFunc(h.dimensions, func(d dimension) bool { return d.name == name })
}

// arrays returns what the ranks write of a record, with offsets from its start. Those
// of the first record include the fixed variables, which lie just before it.
func (h *header) arrays(first bool) (arrays []output.Array) {
	offset := -sizeOf(h.fixed)
	for _, v := range slices.Concat(h.fixed, h.growing) {
		if v.data.Offset = offset; offset > 0 || offset < 0 && first {
			arrays = append(arrays, v.data)
		}
		offset += v.size
	}
	return arrays
}

// structure describes a record, for comparing two files and for messages.
func (h *header) structure() string {
	var all []string
	for _, v := range h.growing[1:] {
		kind := ncTypes[v.kind].name
		if v.attributes["_Unsigned"] == "true" {
			kind = "unsigned " + kind
		} else if v.attributes["dtype"] == "bool" {
			kind = "bool"
		}
		spans := []string{timeName}
		for _, id := range v.dimensions[1:] {
			spans = append(spans, fmt.Sprintf("%q = %d", h.dimensions[id].name, h.dimensions[id].length))
		}
		all = append(all, fmt.Sprintf("%s %q (%s)", kind, v.name, strings.Join(spans, ", ")))
	}
	return strings.Join(all, ", ")
}

// encode returns the bytes of the header, and notes where the records start.
func (h *header) encode() []byte {
	size := int64(len(h.encodeFor(0))) // which does not depend on the offsets
	h.firstRecord = size + sizeOf(h.fixed)
	return h.encodeFor(size)
}

// encodeFor returns the bytes of a header whose first variable starts at an offset.
func (h *header) encodeFor(offset int64) []byte {
	b := []byte{'C', 'D', 'F', narrowVersion}
	if h.wide {
		b[3] = wideVersion
	}
	b = h.appendCount(b, int64(h.records))
	b = h.appendList(b, dimensionTag, len(h.dimensions))
	for _, d := range h.dimensions {
		b = h.appendCount(h.appendText(b, d.name), d.length)
	}
	b = h.appendAttributes(b, h.attributes)
	b = h.appendList(b, variableTag, len(h.fixed)+len(h.growing))
	for _, v := range slices.Concat(h.fixed, h.growing) {
		b = h.appendCount(h.appendText(b, v.name), int64(len(v.dimensions)))
		for _, id := range v.dimensions {
			b = h.appendCount(b, int64(id))
		}
		b = binary.BigEndian.AppendUint32(h.appendAttributes(b, v.attributes), uint32(v.kind))
		b = binary.BigEndian.AppendUint64(h.appendCount(b, v.size), uint64(offset))
		offset += v.size
	}
	return b
}

func (h *header) appendCount(b []byte, n int64) []byte {
	if h.wide {
		return binary.BigEndian.AppendUint64(b, uint64(n))
	}
	return binary.BigEndian.AppendUint32(b, uint32(n))
}

func (h *header) appendList(b []byte, tag uint32, length int) []byte {
	if length == 0 {
		tag = 0
	}
	return h.appendCount(binary.BigEndian.AppendUint32(b, tag), int64(length))
}

func (h *header) appendText(b []byte, text string) []byte {
	length := int64(len(text))
	return append(append(h.appendCount(b, length), text...), make([]byte, padded(length)-length)...)
}

func (h *header) appendAttributes(b []byte, attributes map[string]string) []byte {
	b = h.appendList(b, attributeTag, len(attributes))
	for _, name := range sortedKeys(attributes) {
		b = binary.BigEndian.AppendUint32(h.appendText(b, name), uint32(ncChar))
		b = h.appendText(b, attributes[name])
	}
	return b
}
