package npyfile

import (
	"context"
	"io"
	"slices"
)

// Write writes a part to its place in the file. The header must come from
// NewHeader, for the part's element type.
func (h Header) Write(ctx context.Context, file io.WriterAt, p Part) error {
	item, _ := layoutOf(p.Elem)
	c, err := newConversion(item, h.item)
	if err != nil {
		return err
	}
	var staging []byte
	for r := range h.runs(p) {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		size := r.count * h.item.size
		var piece []byte
		if c.verbatim && r.memory.stride == item.size {
			piece = r.memory.bytes(0, size)
		} else {
			staging = slices.Grow(staging[:0], size)[:size]
			piece = staging
			if _, err := c.apply(over(piece, h.item.size), r.memory, r.count); err != nil {
				return err
			}
		}
		if _, err := file.WriteAt(piece, h.offsetOf(r.position)); err != nil {
			return err
		}
	}
	return nil
}
