// Package hip runs kernels on AMD GPUs. It is switched on by the build tag
// hip, and needs Linux and cgo.
//
// It only binds the driver. What the GPU backends do is described in docs/gpus.md.
package hip
