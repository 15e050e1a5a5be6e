//go:build !linux

package scratch

// dropPages leaves the pages to the collector.
func dropPages([]byte) {}
