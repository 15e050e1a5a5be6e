// Package fft computes discrete Fourier transforms of buffers with one to three axes: complex
// or real, in either precision, and of any lengths. The conventions are those of NumPy's fftn
// and rfftn, and the results have the same bits on any split and backend.
//
// Make a [Plan] before the time loop. Its transforms are submits, which return at once:
//
//	plan := fft.NewReal2[float64, complex128](q, rows, columns)
//	spectrum := plan.NewSpectrum()
//	plan.Forward(spectrum, field)
//	celerity.For2(q, spectrum.Bounds(), damp{S: spectrum.ReadWrite(rangemapper.OneToOne())})
//	plan.Inverse(field, spectrum)
//
// A transform goes along one axis after another, each on devices that hold whole lines of it.
// The spectrum stays where the last axis has left it, and kernels that use it run there. So
// the lines above send the data across the job twice, and not four times. A line is never
// shared among devices, so a transform with one axis runs on one.
package fft

// The files go from the top down:
//
//	plan.go      the API
//	schedule.go  the submits of a transform, and its workspace
//	layout.go    which devices and work groups have which lines
//	axis.go      the passes along one axis
//	roots.go     their tables
//	pass.go      the kernel
//	geometry.go  which elements each of its items takes
//	port.go      its accessors
//	tile.go      its arithmetic

//go:generate go tool celerity gen
