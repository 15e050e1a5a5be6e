package gputest

import (
	"fmt"
	"testing"
	"time"
	"unsafe"

	"github.com/celerity-go/celerity/internal/base/clock"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/device/gpu"
)

// timedOps passes numbers through every kind of stream, with a library's call that
// holds its stream for a known time. That outlasts the backend's anchor.
func timedOps(t *testing.T, bind Binding) {
	const words, held = 1000, 110 * time.Millisecond
	for seed := range seeds(2) {
		t.Setenv("STANDIN_SEED", fmt.Sprint(seed))
		t.Setenv("STANDIN_PEERS", []string{"all", "none"}[seed%2])
		d := bind()
		must(t, use(d, device.Config{Devices: 2, Timed: true}, func(s *session) {
			first, second := s.alloc(device.Of(0), words), s.alloc(device.Of(1), words)
			host, pinned := s.alloc(device.Host, words), s.alloc(device.Pinned, words)
			urgent := launchOp(increment, second, second)
			urgent.Urgent = true
			call := &device.Op{Kind: device.KindCall, Call: func(stream unsafe.Pointer) error {
				defer time.Sleep(held)
				return d.Synchronize(gpu.Stream(stream))
			}}
			chain := []struct {
				op     *device.Op
				stream string
			}{
				{copyOp(host, s.counting(words)), ""}, {copyOp(first, host), "uploads"}, {call, "kernels"},
				{launchOp(increment, first, first), "kernels"}, {copyOp(second, first), "copies"},
				{urgent, "kernels, urgent"}, {copyOp(pinned, second), "downloads"},
			}
			start := clock.Now()
			for _, link := range chain {
				s.then(link.op)
			}
			s.finish()
			end := clock.Now()
			s.expect(pinned, func(i int) int { return i + 2 })
			must(t, s.err)
			for i, link := range chain {
				op := link.op
				if op.Began < start || op.Ended < op.Began || op.Ended > end {
					t.Errorf("op %d ran from %v to %v, in a chain that ran from %v to %v", i, op.Began, op.Ended, start, end)
				}
				if i > 2 && op.Ended < start+held {
					t.Errorf("op %d ended %v after the start, behind a call of %v", i, op.Ended-start, held)
				}
				if i == 0 {
					continue
				}
				// Without a link between the GPUs, a copy starts as a download.
				if got := gpu.StreamName(op.Stream); got != link.stream && got+link.stream != "downloadscopies" {
					t.Errorf("op %d ran on the stream %q, want %q", i, got, link.stream)
				}
			}
			if lasted := call.Ended - call.Began; lasted < held-time.Millisecond {
				t.Errorf("the call lasted %v, and held its stream for %v", lasted, held)
			}
		}))
	}
}
