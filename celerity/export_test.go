package celerity

import (
	"context"

	"github.com/celerity-go/celerity/internal/plan/scheduler"
	"github.com/celerity-go/celerity/internal/run/settings"
)

// WithShuffledMessages delays and reorders the messages between in-process ranks.
func WithShuffledMessages(seed uint64) Option {
	return Option{func(s *settings.Settings) { s.Test.Shuffle = seed }}
}

// WithEagerOverlap cuts chunks of any size into edges and an interior.
func WithEagerOverlap() Option { return Option{func(s *settings.Settings) { s.Test.OverlapItems = 1 }} }

// WithAuditedReplay plans every task afresh too, and fails if replay has changed a plan.
func WithAuditedReplay() Option {
	return Option{func(s *settings.Settings) { s.Test.AuditReplay = true }}
}

// WithSanityChecks reports the races in each rank's three graphs.
func WithSanityChecks(report func(error)) Option {
	return Option{func(s *settings.Settings) {
		s.Inspect = func(_ int, g *scheduler.Graphs) {
			if err := g.Check(); err != nil {
				report(err)
			}
		}
	}}
}

// WithRecord hands each rank's graphs to f.
func WithRecord(f func(rank int, g *scheduler.Graphs)) Option {
	return Option{func(s *settings.Settings) { s.Inspect = f }}
}

// WithNodes runs a rank on each of the given nodes, all inside this process.
func WithNodes(nodes []int) Option {
	return Option{func(s *settings.Settings) { s.Ranks, s.Test.Nodes = len(nodes), nodes }}
}

// RunUntil is Run that fails when abort is cancelled, even if the program calls Stopping.
func RunUntil(abort context.Context, program func(*Queue) error, opts ...Option) error {
	return run(context.Background(), abort, program, opts).Err
}

// WithPieces cuts every collective and its kernels into n pieces, unless n is 0.
func WithPieces(n int) Option { return Option{func(s *settings.Settings) { s.Test.Pieces = n }} }

// WithSegments cuts every block of a collective into n slices, unless n is 0.
func WithSegments(n int) Option { return Option{func(s *settings.Settings) { s.Test.Segments = n }} }

// WithRestlessSplits changes the decomposition every few tasks, whatever that costs.
func WithRestlessSplits(on bool) Option {
	return Option{func(s *settings.Settings) { s.Test.Restless = on }}
}

// WithRandomCuts moves to random cuts at random kernels, unless the seed is 0.
func WithRandomCuts(seed uint64) Option {
	return Option{func(s *settings.Settings) { s.Test.RandomCuts = seed }}
}

// WithNodeMemory stands in for the size of the node's memory.
func WithNodeMemory(bytes int) Option {
	return Option{func(s *settings.Settings) { s.Test.NodeBytes = bytes }}
}

// WithDryRank has a dry run plan for another rank than the middle one.
func WithDryRank(rank int) Option {
	return Option{func(s *settings.Settings) { s.Test.DryRank = rank }}
}

// WithTinyTiles has launches of any size run tile by tile, in ways that a seed other than 0 decides.
func WithTinyTiles(seed uint64) Option {
	return Option{func(s *settings.Settings) { s.Test.TinyTiles = seed }}
}

// WithCache stands in for a thread's share of the cache.
func WithCache(bytes int) Option {
	return Option{func(s *settings.Settings) { s.Test.CacheBytes = bytes }}
}
