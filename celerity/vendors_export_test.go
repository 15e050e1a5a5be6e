package celerity

import "github.com/celerity-go/celerity/internal/run/job"

// WithGPUAwareTransport sends from and into device memory. It needs STANDIN_GPU_AWARE=1.
func WithGPUAwareTransport() Option {
	return Option{func(s *job.Settings) { s.HostTouchesDevices = true }}
}

// WithLaunchedRanks leaves the ranks of WithNodes to the MPI launcher.
func WithLaunchedRanks() Option { return Option{func(s *job.Settings) { s.Ranks = 0 }} }
