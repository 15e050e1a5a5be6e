package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/base/digest"
	"github.com/celerity-go/celerity/internal/tool/tune"
	"github.com/celerity-go/celerity/internal/tool/tune/exercise"
	"github.com/celerity-go/celerity/internal/transport/collective"
	"github.com/celerity-go/celerity/internal/transport/offload"
	"github.com/celerity-go/celerity/rangemapper"
)

// A timing moves about this many bytes, in at most so many rounds.
const volume, mostRounds = 64 << 20, 500

// measure times the candidates in turn, and keeps the median of each. It returns
// the timings in the process of rank 0 alone.
func measure(ctx context.Context, order *tune.Order) ([]tune.Timing, error) {
	nodes, first, err := survey(ctx, order)
	if err != nil {
		return nil, err
	}
	extra := vendorsAt(ctx, nodes)
	timings := problems(order, nodes)
	all := make([]map[collective.Algorithm][]float64, len(timings))
	for i := range all {
		all[i] = map[collective.Algorithm][]float64{}
	}
	for range order.Repeats {
		for _, a := range slices.Concat(collective.Algorithms, extra) {
			err := celerity.Run(ctx, func(q *celerity.Queue) error {
				for i, t := range timings {
					if !slices.Contains(extra, a) && !slices.Contains(collective.Candidates(t.Problem), a) {
						continue
					}
					seconds, err := exercise.Time(q, t.Problem.Kind, t.Problem.Bytes, min(max(volume/t.Problem.Bytes, 2), mostRounds))
					if err != nil {
						return err
					} else if q.Rank() == 0 {
						all[i][a] = append(all[i][a], seconds)
					}
				}
				return nil
			}, celerity.WithCollectives(string(a)))
			if err != nil {
				return nil, err
			}
		}
	}
	if !first {
		return nil, nil
	}
	for i := range timings {
		for a, times := range all[i] {
			slices.Sort(times)
			timings[i].Seconds[a] = times[len(times)/2]
		}
	}
	return timings, nil
}

// vendorsAt returns the vendors' candidates that the job has. One with two levels
// applies only to several equal nodes with several ranks each.
func vendorsAt(ctx context.Context, nodes []int) (present []collective.Algorithm) {
	sizes := map[int]int{}
	for _, node := range nodes {
		sizes[node]++
	}
	twoLevels := len(sizes) > 1 && sizes[nodes[0]] > 1 && slices.Max(slices.Collect(maps.Values(sizes)))*len(sizes) == len(nodes)
	for _, c := range offload.Candidates {
		if (twoLevels || !c.TwoLevel) && celerity.Run(ctx, func(*celerity.Queue) error { return nil }, celerity.WithCollectives(string(c.Name))) == nil {
			present = append(present, c.Name)
		}
	}
	return present
}

func problems(order *tune.Order, nodes []int) (timings []tune.Timing) {
	for _, kind := range tune.Kinds {
		for _, bytes := range order.Sizes {
			timings = append(timings, tune.Timing{Problem: collective.Problem{Kind: kind, Nodes: nodes, Bytes: bytes}, Seconds: map[collective.Algorithm]float64{}})
		}
	}
	return timings
}

// survey returns the node of each rank, and whether this process has rank 0.
func survey(ctx context.Context, order *tune.Order) (nodes []int, first bool, err error) {
	hosts := make([][]uint64, order.Ranks) // as each rank of this process has them
	err = celerity.Run(ctx, func(q *celerity.Queue) (err error) {
		if q.Ranks() != order.Ranks {
			return fmt.Errorf("the launcher started %d ranks, not %d", q.Ranks(), order.Ranks)
		}
		names := buffer.New1[uint64](q, q.Ranks())
		celerity.HostFor(q, names.Bounds(), nameHost{names.Overwrite(rangemapper.OneToOne())})
		hosts[q.Rank()], err = celerity.Fence(q, names).Wait()
		return err
	})
	if err != nil {
		return nil, false, err
	}
	known := hosts[slices.IndexFunc(hosts, func(h []uint64) bool { return h != nil })]
	for _, host := range known {
		nodes = append(nodes, slices.Index(known, host))
	}
	return nodes, hosts[0] != nil, nil
}

type nameHost struct{ Out buffer.Write1[uint64] }

func (t *nameHost) Run(h *celerity.Host) error {
	name, err := os.Hostname()
	t.Out.Set(h.Chunk().Lo(0), digest.String(name))
	return err
}
