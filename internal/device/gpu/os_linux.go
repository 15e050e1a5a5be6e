package gpu

import (
	"os"

	"golang.org/x/sys/unix"
)

// mayUse asks without opening the file, which would start the GPU.
func mayUse(file string) bool { return unix.Access(file, unix.R_OK|unix.W_OK) == nil }

// heldByAnother tries to lock a file. Where the file system has no locks, nobody
// holds one.
func heldByAnother(f *os.File) bool {
	return unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB) == unix.EWOULDBLOCK
}
