// Package celerity runs one Go program on a laptop or on a cluster of GPUs,
// with the same bits on both.
//
// A program makes buffers (package buffer) and submits kernels over ranges of
// indices. Each accessor of a kernel has a range mapper (package rangemapper)
// that says which elements a part of the range touches. From that alone the
// runtime splits the work over ranks and devices, moves the data, and hides the
// moving behind the computing. Tasks behave as if they ran one after another,
// in the order of their submission.
//
// [Run] calls the program once on every rank, and every rank must submit the
// same tasks. The runtime checks that they do.
//
// Submits return at once, and return nothing. The first failure on any rank
// ends the run on every rank: later submits do nothing, waits return the error,
// and so does Run.
//
// # Where to look
//
//   - Starting: [Main], or [Run] and [Open] inside a larger program. Each With function is an [Option].
//   - Kernels: [For1], [For2] and [For3]. A [TaskOption] changes how one is cut.
//   - Results: [Fence], [FenceBox] and [FenceValue]; packages npy and checkpoint for files.
//   - Any other Go code: [HostOnce], [HostEach], [HostFor] and [HostCollective].
//   - Vendors' libraries, or device code of your own: [Library].
//   - Writing a library of kernels: [Queue.Helper] and [Queue.Fail].
//   - Testing on many ranks: package celeritytest.
package celerity
