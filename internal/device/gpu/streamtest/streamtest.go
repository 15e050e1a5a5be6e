// Package streamtest plays a GPU library in tests of library tasks: it enqueues
// work on a stream through the driver that is already loaded, real or stand-in.
package streamtest

import "unsafe"

// Copy enqueues a copy between device or pinned memory. backend is "cuda" or "hip".
func Copy(backend string, stream, dst, src unsafe.Pointer, bytes int) error {
	return enqueueCopy(backend, stream, dst, src, bytes)
}
