package celerity

import (
	"github.com/celerity-go/celerity/internal/job"
	"github.com/celerity-go/celerity/internal/scheduler"
)

// WithShuffledMessages delays and reorders the messages between in-process ranks.
func WithShuffledMessages(seed uint64) Option {
	return Option{func(s *job.Settings) { s.Shuffle = seed }}
}

// WithEagerOverlap cuts chunks of any size into edges and an interior.
func WithEagerOverlap() Option { return Option{func(s *job.Settings) { s.OverlapItems = 1 }} }

// WithSanityChecks reports the races in each rank's three graphs.
func WithSanityChecks(report func(error)) Option {
	return Option{func(s *job.Settings) {
		s.Inspect = func(_ int, g *scheduler.Graphs) {
			if err := g.Check(); err != nil {
				report(err)
			}
		}
	}}
}
