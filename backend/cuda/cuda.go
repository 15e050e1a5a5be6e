// Package cuda runs kernels on NVIDIA GPUs. It is switched on by the build tag
// cuda, and needs Linux and cgo. Programs do not import it: they choose it with
// CELERITY_BACKEND, or get it by default where there is such a GPU.
//
// It only binds the driver. What the GPU backends do is described in docs/gpus.md.
package cuda

import "github.com/celerity-go/celerity/internal/device"

// Open starts the backend for one rank. It is for the runtime's use.
func Open(config device.Config) (device.Backend, error) { return open(config) }
