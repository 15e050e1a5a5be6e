package celerity

import "github.com/celerity-go/celerity/internal/run/settings"

// WithGPUAwareTransport sends from and into device memory. It needs STANDIN_GPU_AWARE=1.
func WithGPUAwareTransport() Option {
	return Option{func(s *settings.Settings) { s.Test.HostTouchesDevices = true }}
}

// WithLaunchedRanks leaves the ranks of WithNodes to the MPI launcher.
func WithLaunchedRanks() Option { return Option{func(s *settings.Settings) { s.Ranks = 0 }} }
