package gputest

import (
	"runtime"
	"testing"
	"time"

	"github.com/celerity-go/celerity/internal/device"
)

// Benchmark measures what the backend adds to the GPU's own work.
func Benchmark(b *testing.B, bind Binding) {
	require(b, bind)
	run := func(name string, program func(*testing.B, *session)) {
		b.Run(name, func(b *testing.B) {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			must(b, use(bind(), oneDevice, func(s *session) { program(b, s) }))
		})
	}
	run("Launch", func(b *testing.B, s *session) { launches(b, s, 100) })
	run("LaunchAndWait", func(b *testing.B, s *session) { launches(b, s, 1) })
	for _, c := range []struct {
		name     string
		dst, src device.Memory
	}{
		{"WithinDevice", device.Of(0), device.Of(0)},
		{"FromPinned", device.Of(0), device.Pinned},
		{"ToPinned", device.Pinned, device.Of(0)},
		{"FromPageable", device.Of(0), device.Host},
		{"ToPageable", device.Host, device.Of(0)},
	} {
		run("Copy"+c.name, func(b *testing.B, s *session) {
			const words = 1 << 28
			op := copyOp(s.alloc(c.dst, words), s.moved(s.counting(words), c.src))
			s.then(op)
			s.finish()
			b.SetBytes(4 * words)
			for b.Loop() {
				s.then(op)
				s.finish()
			}
		})
	}
}

// launches submits chains of tiny kernels, and waits for each chain.
func launches(b *testing.B, s *session, chain int) {
	a := s.alloc(device.Of(0), 1)
	ops := make([]*device.Op, chain)
	for i := range ops {
		ops[i] = launchOp(increment, a, a)
		ops[i].Chained = i < chain-1
	}
	for range 3 { // until the backend has made all the steps and events that it needs
		for _, op := range ops {
			s.then(op)
		}
		s.finish()
	}
	b.ReportAllocs()
	var submitting time.Duration
	for b.Loop() {
		start := time.Now()
		for _, op := range ops {
			s.then(op)
		}
		submitting += time.Since(start)
		s.finish()
	}
	b.ReportMetric(float64(submitting.Nanoseconds())/float64(b.N*chain), "ns/submit")
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*chain), "ns/launch")
}
