// Package cuda runs kernels on NVIDIA GPUs. It is switched on by the build tag
// cuda, and needs Linux and cgo.
//
// It only binds the driver. What the GPU backends do is described in docs/gpus.md.
package cuda
