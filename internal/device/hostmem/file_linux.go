package hostmem

import (
	"crypto/rand"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// A FileName leads the processes of a node to memory that they share. It is a
// file in no folder, so that a killed job leaves nothing behind.
type FileName struct {
	Path  string // under /proc
	Label string
}

// CreateFile returns an empty file, whose name is good while it is open. It
// returns nils if the system has no such files.
func CreateFile() (*os.File, *FileName) {
	label := "celerity-" + rand.Text()
	fd, err := unix.MemfdCreate(label, unix.MFD_CLOEXEC)
	if err != nil {
		return nil, nil
	}
	return os.NewFile(uintptr(fd), label), &FileName{fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), fd), label}
}

// Map maps a part of the file. That memory is not for MPI.
func (n *FileName) Map(offset, bytes int) ([]byte, error) {
	// In another container, the same number is another process's.
	if target, err := os.Readlink(n.Path); err != nil || !strings.Contains(target, n.Label) {
		return nil, fmt.Errorf("%s is not the file %s", n.Path, n.Label)
	}
	f, err := os.OpenFile(n.Path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return unix.Mmap(int(f.Fd()), int64(offset), bytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
}

// Unmap undoes Map.
func Unmap(memory []byte) {
	_ = unix.Munmap(memory) // fails only for a wrong address
}
