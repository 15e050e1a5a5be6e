package celerity_test

import (
	"fmt"
	"testing"

	"github.com/celerity-go/celerity/celerity"
)

// BenchmarkSchedulingAStencilStep gives the time to submit and plan one step.
func BenchmarkSchedulingAStencilStep(b *testing.B) {
	for _, job := range [][2]int{{1, 1}, {64, 1}, {4096, 1}, {64, 4}} {
		for _, replay := range []bool{false, true} {
			b.Run(fmt.Sprintf("ranks=%d/devices=%d/replay=%t", job[0], job[1], replay), func(b *testing.B) {
				b.ReportAllocs()
				if err := asGo(func(q *celerity.Queue) error {
					waves(16384, b.N)(q)
					return nil
				}, celerity.WithDryRun(job[0]), celerity.WithDevices(job[1]), celerity.WithReplay(replay)); err != nil {
					b.Fatal(err)
				}
			})
		}
	}
}
