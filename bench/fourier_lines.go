package main

import "fmt"

func fourierLines() []line {
	var all []line
	for ranks := 1; ranks <= 2; ranks++ {
		all = append(all, fourier(ranks, 2, 2048, 10, ""), fourier(ranks, 3, 256, 3, " -cube"))
	}
	return all
}

func fourier(ranks, axes, size, steps int, flags string) line {
	fftw := program{path: "bench/baselines/fourier.c", flags: fmt.Sprint("-DAXES=", axes), library: library{
		header: "fftw3-mpi.h", flags: "-lfftw3_mpi -lfftw3", debian: "libfftw3-mpi-dev",
	}}
	return line{name: fmt.Sprintf("fft/%dd/%d", axes, ranks), ranks: ranks, targets: []target{speed(0.7)}, sides: []side{
		{label: "FFTW", program: fftw, args: fmt.Sprint(size, steps)},
		{label: "Celerity", program: program{path: "bench/fourier"}, args: fmt.Sprintf("-size %d -steps %d%s", size, steps, flags)},
	}}
}
