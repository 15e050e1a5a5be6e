//go:build !linux

package executor

import (
	"runtime"
	"time"
)

func yieldCore() { runtime.Gosched() }

func nap(d time.Duration) { time.Sleep(d) }
