package fft_test

import (
	"context"
	"fmt"
	"log"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/fft"
)

// Eight samples, a quarter of a second apart, of a constant and a wave of 1 Hz.
func Example() {
	err := celerity.Run(context.Background(), func(q *celerity.Queue) error {
		samples := buffer.From1(q, []float64{5, 2, -1, 2, 5, 2, -1, 2})
		plan := fft.NewReal1[float64, complex128](q, 8)
		spectrum := plan.NewSpectrum()
		plan.Forward(spectrum, samples)
		modes, err := celerity.Fence(q, spectrum).Wait()
		if err != nil {
			return err
		}
		for k, frequency := range fft.RealFrequencies(8, 0.25) {
			if real(modes[k]) > 1e-9 {
				fmt.Printf("%g Hz: %.1f\n", frequency, real(modes[k]))
			}
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// 0 Hz: 16.0
	// 1 Hz: 12.0
}
