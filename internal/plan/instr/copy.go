package instr

import (
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/instrgraph"
	"github.com/celerity-go/celerity/internal/device"
)

// copy emits the copy of a box between two arrays.
func (e emitter) copy(dst, src Array, box grid.Box, urgent bool) {
	in := &Instruction{Kind: instrgraph.Copy, Urgent: urgent, Dst: dst.At(box), Src: src.At(box), Copy: Shape(dst, src, box)}
	e.emit(in, dst.writing(box.Region()), src.reading(box.Region()))
}

// Shape returns the copy of a box, in as few and as long runs as there can be.
func Shape(dst, src Array, box grid.Box) device.Copy {
	type level struct{ count, dst, src int }
	levels := append(make([]level, 0, 4), level{src.ElemSize, 1, 1})
	dstStrides, srcStrides := dst.Strides(), src.Strides()
	for a := 2; a >= 0; a-- {
		next, inner := level{box.Len(a), dstStrides[a] * dst.ElemSize, srcStrides[a] * src.ElemSize}, &levels[len(levels)-1]
		switch {
		case next.count == 1:
		case next.dst == inner.count*inner.dst && next.src == inner.count*inner.src:
			inner.count *= next.count
		default:
			levels = append(levels, next)
		}
	}
	for len(levels) < 3 {
		inner := levels[len(levels)-1]
		levels = append(levels, level{1, inner.count * inner.dst, inner.count * inner.src})
	}
	return device.Copy{
		Dst:   device.Side{Memory: dst.Memory, RowPitch: levels[1].dst, PlanePitch: levels[2].dst},
		Src:   device.Side{Memory: src.Memory, RowPitch: levels[1].src, PlanePitch: levels[2].src},
		Width: levels[0].count, Rows: levels[1].count, Planes: levels[2].count,
	}
}

// gather copies the latest values that this rank has of a region into an array.
// Each copy has one producer, so none waits for more than it needs.
func (e emitter) gather(b *buffer, dst Array, r grid.Region, urgent bool) {
	for m := range b.memories {
		if len(b.memories[m].arrays) == 0 {
			continue
		}
		there := b.valid.Where(r, func(v validity) bool { return v.memories != 0 && v.origin == device.Memory(m) })
		for _, src := range b.memories[m].arrays {
			if !src.Box.Overlaps(there.Bounds()) {
				continue
			}
			for _, part := range src.tracker.ByWriter(there.Intersect(src.Region())) {
				for box := range part.Boxes() {
					e.copy(dst, src, box, urgent)
				}
			}
		}
	}
}

// missing returns the part of a region that another memory has and m lacks.
func (b *buffer) missing(m device.Memory, r grid.Region) grid.Region {
	return b.valid.Where(r, func(v validity) bool { return v.memories != 0 && !v.in(m) })
}

// refresh brings a region of one of the buffer's own arrays up to date.
func (e emitter) refresh(b *buffer, dst Array, r grid.Region) {
	missing := b.missing(dst.Memory, r)
	if missing.Empty() {
		return
	}
	e.gather(b, dst, missing, dst.Memory != device.Host)
	b.valid.Update(missing, func(v validity) validity {
		v.memories |= 1 << dst.Memory
		return v
	})
}

func (e emitter) copyAll(dst, src Array, r grid.Region) {
	for box := range r.Boxes() {
		e.copy(dst, src, box, false)
	}
}
