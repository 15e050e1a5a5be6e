//go:build unix

package main

import (
	"os"
	"runtime"
	"syscall"
)

// peakResident returns the most bytes that a process, or any one of its descendants, had in memory.
func peakResident(p *os.ProcessState) int64 {
	peak := int64(p.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS == "darwin" {
		return peak
	}
	return peak << 10
}
