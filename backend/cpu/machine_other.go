//go:build !linux

package cpu

import "runtime"

func preferHugePages([]byte) {}

func machineCores() int { return runtime.NumCPU() }

func cacheShare(int) int { return usualCache }
