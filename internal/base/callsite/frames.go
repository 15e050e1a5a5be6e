package callsite

import "slices"

// Frames are the return addresses of the innermost frames on the stack, read
// from the frame pointers. That takes a hundredth of the time of [Caller], but
// knows nothing of inlining, so it can only recognise a Site that Caller has found.
type Frames [3]uintptr

// LeadsAlike reports whether site, which Caller found where t was read, is also
// what it would find where other was read. It may say no although it is.
func (t *Frames) LeadsAlike(other *Frames, site Site) bool {
	i := slices.Index(t[:], uintptr(site)) + 1
	return i > 0 && site != 0 && slices.Equal(t[:i], other[:i])
}
