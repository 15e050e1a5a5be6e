package gpu

import (
	"os"

	"golang.org/x/sys/unix"
)

// mayUse reports whether the process may read and write a device file. It does not open
// the file, which would start the GPU.
func mayUse(file string) bool { return unix.Access(file, unix.R_OK|unix.W_OK) == nil }

// heldByAnother tries to lock a file, and reports whether someone else has the lock.
// Where the file system has no locks, it reports false.
func heldByAnother(f *os.File) bool {
	return unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB) == unix.EWOULDBLOCK
}
