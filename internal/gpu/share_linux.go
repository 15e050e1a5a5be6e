package gpu

import "golang.org/x/sys/unix"

// mayUse asks without opening the file, which would start the GPU.
func mayUse(file string) bool { return unix.Access(file, unix.R_OK|unix.W_OK) == nil }
