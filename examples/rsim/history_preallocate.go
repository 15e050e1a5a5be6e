//go:build preallocate

package main

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/rangemapper"
)

// newHistory does by hand what lookahead does by itself, so that the two can be
// compared: a first kernel reads the whole history on every device, which makes
// each allocate all of it at once.
func newHistory(q *celerity.Queue, steps, patches int) buffer.Buffer2[float32] {
	history := buffer.Zeros2[float32](q, steps, patches).Named("history")
	deaf, unused := buffer.Zeros1[link](q, 1), buffer.New1[float64](q, min(steps, patches))
	defer deaf.Free()
	defer unused.Free()
	celerity.For1(q, unused.Bounds(), listen{
		Ears:    deaf.Read(rangemapper.All()),
		History: history.Read(rangemapper.All()),
		Density: unused.Write(rangemapper.OneToOne()),
	})
	return history
}
