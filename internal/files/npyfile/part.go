package npyfile

import (
	"iter"
	"reflect"
	"unsafe"

	"github.com/celerity-go/celerity/grid"
)

// pieceSize bounds the bytes of one read or write, and so the staging memory
// and the time that a cancellation takes.
const pieceSize = 1 << 20

// A Part is a box of a buffer in host memory.
type Part struct {
	Elem    reflect.Type
	Box     grid.Box
	First   unsafe.Pointer // the element at the box's lower corner
	Strides [3]int         // in elements
}

// A run is a sequence of items that are adjacent in the file.
type run struct {
	position int // of the first in the file, in items
	count    int
	memory   strided
}

// A loop is one or more axes of a part.
type loop struct {
	count        int
	fileStride   int // in items
	memoryStride int // in bytes
}

// loops returns the position of a part's first item, and the loops that visit
// all in the order of the file, innermost first. The first has fileStride 1.
func (h Header) loops(p Part) (start int, loops []loop) {
	item, inner := layoutOf(p.Elem)
	loops = []loop{{1, 1, item.size}}
	fileStride := 1
	for _, a := range h.axesFastestFirst() {
		l := loop{count: h.Shape[a], fileStride: fileStride}
		if a < p.Box.Dims() {
			l.count, l.memoryStride = p.Box.Len(a), p.Strides[a]*int(p.Elem.Size())
			start += p.Box.Lo(a) * fileStride
		} else {
			l.memoryStride, _ = product(item.size, inner[a-p.Box.Dims()+1:])
		}
		fileStride *= h.Shape[a]

		switch last := &loops[len(loops)-1]; {
		case l.count == 1:
		case last.count == 1 && l.fileStride == 1:
			*last = l
		case l.fileStride == last.count*last.fileStride && l.memoryStride == last.count*last.memoryStride:
			last.count *= l.count
		default:
			loops = append(loops, l)
		}
	}
	return start, loops
}

// runs yields a part's items in the order of the file, a piece at most at a time.
func (h Header) runs(p Part) iter.Seq[run] {
	return func(yield func(run) bool) {
		if p.Box.Empty() || h.DataSize() == 0 {
			return
		}
		start, loops := h.loops(p)
		limit := max(pieceSize/h.item.size, 1)
		var visit func(level, position, offset int) bool
		visit = func(level, position, offset int) bool {
			l := loops[level]
			for i := 0; level > 0 && i < l.count; i++ {
				if !visit(level-1, position+i*l.fileStride, offset+i*l.memoryStride) {
					return false
				}
			}
			for i := 0; level == 0 && i < l.count; i += limit {
				memory := strided{unsafe.Add(p.First, offset+i*l.memoryStride), l.memoryStride}
				if !yield(run{position + i, min(limit, l.count-i), memory}) {
					return false
				}
			}
			return true
		}
		visit(len(loops)-1, start, 0)
	}
}

func (h Header) offsetOf(position int) int64 {
	return int64(len(h.Bytes)) + int64(position)*int64(h.item.size)
}
