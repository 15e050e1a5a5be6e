//go:build !preallocate

package main

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
)

// newHistory allocates nothing. That is left to the runtime, as the steps come.
func newHistory(q *celerity.Queue, steps, patches int) buffer.Buffer2[float32] {
	return buffer.New2[float32](q, steps, patches).Named("history")
}
