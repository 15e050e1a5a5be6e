// Package gpu is the device.Backend for GPUs. The CUDA and HIP backends are this
// package with different bindings of [Driver].
//
// # Steps and lanes
//
// Submit turns an op into steps. Most ops are one step. A copy that the driver
// cannot do without blocking, because one side is pageable memory or the two
// GPUs are not peers, is cut into pieces that each take two steps through pinned
// memory.
//
// A step runs on a lane. Each device has lanes for kernels, uploads, downloads
// and copies between devices, once for urgent work and once for the rest. Each
// is a stream, made when first needed. Two more lanes belong to the host, and
// Poll runs their steps, a bounded amount at a time.
//
// A step goes onto its stream as soon as its predecessors are on theirs, after a
// wait for the event of each one that is on another stream. So the GPU moves
// from step to step without the host. A step is held back only for a host step,
// or because its stream is so full that the driver would block.
//
// An event is recorded after each step, except in a chain of launches that nothing
// else waits for. Those share one, so that a launch is one call to the driver.
//
// Poll asks about the oldest step of each busy lane. A step finishes only after
// its predecessors have, so no result is reported before the fault of a kernel
// that it came from.
//
// # Memory
//
// Freeing device or pinned memory makes the driver wait for the whole GPU, so
// freed blocks stay in a pool, and go back when the GPU is idle or short of
// memory. Stream-ordered allocation was rejected: GPU-aware MPI cannot always
// share such memory between processes, and ROCm 5's is unreliable.
package gpu
