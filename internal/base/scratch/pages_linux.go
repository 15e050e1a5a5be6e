package scratch

import "golang.org/x/sys/unix"

// dropPages leaves the pages mapped, so Go may reuse them. They then read as zeros.
func dropPages(pages []byte) {
	_ = unix.Madvise(pages, unix.MADV_DONTNEED) // if it fails, the collector frees them later
}
