package executor

import (
	"time"

	"golang.org/x/sys/unix"
)

func yieldCore() { unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0) }

// nap sleeps for about d, where time.Sleep would take a millisecond.
func nap(d time.Duration) {
	t := unix.NsecToTimespec(d.Nanoseconds())
	_ = unix.Nanosleep(&t, nil) // a signal only shortens the nap
}
