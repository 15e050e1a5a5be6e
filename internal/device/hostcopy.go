package device

import "unsafe"

// Bytes returns how many bytes the copy moves.
func (c *Copy) Bytes() int { return c.Width * c.Rows * c.Planes }

// EachRow calls f with the start of each run on both sides.
func (c *Copy) EachRow(f func(dst, src unsafe.Pointer)) {
	for p := range c.Planes {
		for r := range c.Rows {
			f(unsafe.Add(c.Dst.Data, p*c.Dst.PlanePitch+r*c.Dst.RowPitch), unsafe.Add(c.Src.Data, p*c.Src.PlanePitch+r*c.Src.RowPitch))
		}
	}
}

// OnHost carries out a copy whose two sides the host can address.
func (c *Copy) OnHost() {
	c.EachRow(func(dst, src unsafe.Pointer) {
		copy(unsafe.Slice((*byte)(dst), c.Width), unsafe.Slice((*byte)(src), c.Width))
	})
}

// OnHost carries out a fill of memory that the host can address.
func (f *Fill) OnHost() {
	all := unsafe.Slice((*byte)(f.Data), f.Count*len(f.Pattern))
	for done := copy(all, f.Pattern); done < len(all); {
		done += copy(all[done:], all[:done])
	}
}
