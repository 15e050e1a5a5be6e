package fft

// Mode returns the wave number of index i on an axis of n elements: 0, 1, 2 and so on in the
// first half, and the negative ones up to −1 in the second. For an even n, index n/2 has −n/2.
// This is NumPy's fftfreq(n, 1/n), and kernels may call it. In a periodic box of the length L,
// the mode varies as exp(2πi·Mode·x/L).
//
// The last axis of a real field's spectrum has only the modes 0 to n/2, each at its own index.
func Mode(i, n int) int {
	if 2*i >= n {
		return i - n
	}
	return i
}

// Frequencies returns those of the modes of n samples that lie spacing apart, as NumPy's fftfreq does.
func Frequencies(n int, spacing float64) []float64 {
	all := make([]float64, max(n, 0))
	for i := range all {
		all[i] = float64(Mode(i, n)) / (float64(n) * spacing)
	}
	return all
}

// RealFrequencies is [Frequencies] for the last axis of a real field, as NumPy's rfftfreq.
func RealFrequencies(n int, spacing float64) []float64 {
	if n < 1 {
		return nil
	}
	all := make([]float64, n/2+1)
	for i := range all {
		all[i] = float64(i) / (float64(n) * spacing)
	}
	return all
}
