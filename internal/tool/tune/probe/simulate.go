package main

import (
	"context"
	"fmt"
	"math"

	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/model/machine"
	"github.com/celerity-go/celerity/internal/run/simulator"
	"github.com/celerity-go/celerity/internal/tool/tune"
	"github.com/celerity-go/celerity/internal/tool/tune/exercise"
	"github.com/celerity-go/celerity/internal/transport/collective"
)

// A tree's ranks all differ, so each has to be simulated. Beyond this many that
// takes long, and is left out.
const mostInATree = 64

// simulate predicts the candidates that have a schedule.
func simulate(ctx context.Context, order *tune.Order) ([]tune.Timing, error) {
	m := order.Machine
	request := simulator.Request{Machine: m, Devices: order.Ranks * order.DevicesPerRank, DevicesPerRank: order.DevicesPerRank}
	if err := request.Check(); err != nil {
		return nil, err
	}
	perNode := m.Node.Devices / order.DevicesPerRank
	topology, nodes := machine.Packed(order.Ranks, perNode, order.DevicesPerRank), make([]int, order.Ranks)
	for rank := range nodes {
		nodes[rank] = topology.Node(rank)
	}
	timings := problems(order, nodes)
	for i := range timings {
		t := &timings[i]
		t.NICSpread = map[collective.Algorithm]float64{}
		for _, a := range collective.Candidates(t.Problem) {
			if a == collective.Tree && order.Ranks > mostInATree {
				continue
			}
			// With these counts every node does the same as the first.
			request.Folded = a != collective.Tree && order.DevicesPerRank == 1 && isPowerOfTwo(order.Ranks) && isPowerOfTwo(perNode) && t.Problem.Bytes%(4*request.Devices) == 0
			result, err := simulateOne(ctx, request, t.Problem, a)
			if err != nil {
				return nil, fmt.Errorf("%s of %d bytes, %s: %w", t.Problem.Kind, t.Problem.Bytes, a, err)
			}
			t.Seconds[a], t.NICSpread[a] = result.Timed(), spread(result.NICs[:min(m.Node.NICs, len(result.NICs))])
		}
	}
	return timings, nil
}

func isPowerOfTwo(n int) bool { return n&(n-1) == 0 }

// simulateOne times a collective from one barrier to the end of the next, as in a
// steady loop: the plan is replayed, and the memory exists.
func simulateOne(ctx context.Context, request simulator.Request, p collective.Problem, a collective.Algorithm) (*simulator.Result, error) {
	steady := *request.Machine
	steady.Host.PlanSeconds, steady.Device.AllocationSeconds, steady.Device.ClearingBandwidth = 0, 0, 1e18
	request.Machine = &steady
	err := celerity.Run(request.Context(ctx), func(q *celerity.Queue) error {
		e := exercise.New(q, p.Kind, p.Bytes)
		if err := q.Barrier(); err != nil {
			return err
		}
		e.Collect()
		return q.Barrier()
	}, celerity.WithCollectives(string(a)))
	return request.Result, err
}

func spread(nics []simulator.NIC) (worst float64) {
	var mean float64
	for _, n := range nics {
		mean += float64(n.Sent) / float64(len(nics))
	}
	for _, n := range nics {
		if mean > 0 {
			worst = max(worst, math.Abs(float64(n.Sent)-mean)/mean)
		}
	}
	return worst
}
