package hostmem

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

func reserve(bytes int) (unsafe.Pointer, error) {
	address, err := windows.VirtualAlloc(0, uintptr(bytes), windows.MEM_COMMIT|windows.MEM_RESERVE, windows.PAGE_READWRITE)
	return unsafe.Add(nil, address), err
}

func release(p unsafe.Pointer, _ int) error {
	return windows.VirtualFree(uintptr(p), 0, windows.MEM_RELEASE)
}

func dropPages(p unsafe.Pointer, bytes int) {
	_ = windows.VirtualFree(uintptr(p), uintptr(bytes), windows.MEM_DECOMMIT) // if it fails, the pages go with the rest
}
