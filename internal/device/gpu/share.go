package gpu

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/celerity-go/celerity/internal/device"
)

// Visibility describes which GPUs this process may use, without starting a
// driver. The ranks of a node that get the same text see the same GPUs, and are
// the ones that device.Config's LocalRank and LocalRanks must count.
//
// The variables alone do not tell: where Slurm confines each task to its own
// GPUs, every task finds CUDA_VISIBLE_DEVICES=0, and only the permissions of
// the device files differ.
func Visibility() string {
	var parts []string
	for _, name := range []string{"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"} {
		if value, ok := os.LookupEnv(name); ok {
			parts = append(parts, name+"="+value)
		}
	}
	return strings.Join(append(parts, DeviceFiles()), " ")
}

// DeviceFiles lists the GPUs' device files that this process may open. Processes
// that differ in them cannot map each other's GPU memory.
func DeviceFiles() string {
	var parts []string
	for _, pattern := range []string{"/dev/nvidia[0-9]*", "/dev/dri/renderD*"} {
		files, _ := filepath.Glob(pattern) // fails only for a malformed pattern
		for _, file := range files {
			if mayUse(file) {
				parts = append(parts, file)
			}
		}
	}
	return strings.Join(parts, " ")
}

// shareOut returns the ordinal of the GPU behind each of a rank's devices.
// Shares are equal and consecutive, since neighbouring GPUs tend to have the
// better links. With more ranks than GPUs, neighbouring ranks share one.
func shareOut(visible int, c device.Config) []int {
	ranks := max(c.LocalRanks, 1)
	share := max(visible/ranks, 1)
	first := c.LocalRank * visible / ranks
	devices := c.Devices
	if devices == 0 {
		devices = share
	}
	ordinals := make([]int, devices)
	for d := range ordinals {
		ordinals[d] = first + d*share/max(devices, share)
	}
	return ordinals
}
