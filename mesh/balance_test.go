package mesh_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/mesh"
)

// The random programs in package celerity also run with forced moves.

type plainSum struct{}

func (plainSum) Identity() float64            { return 0 }
func (plainSum) Combine(a, b float64) float64 { return a + b }

type addUp struct {
	U   mesh.Read[float64]
	Sum buffer.Reduction[float64, plainSum]
}

func (k *addUp) Run(node mesh.Element) { k.Sum.Add(k.U.At(node)) }

// partition makes the plate's sets, and a third one that only has a map to the nodes.
func (p plate) partition(q *celerity.Queue) (cells, nodes, probes *mesh.Set, corners *mesh.Map) {
	cells, nodes, probes = mesh.NewSet(q, "cells", len(p.cells)), mesh.NewSet(q, "nodes", len(p.points)), mesh.NewSet(q, "probes", 40)
	corners = mesh.NewMap(cells, nodes, mesh.Tabulate2(q, len(p.cells), 3, func(i int, row []int32) { copy(row, p.cells[i][:]) }))
	probed := mesh.NewMap(probes, nodes, mesh.Tabulate2(q, probes.Len(), 1, func(i int, row []int) { row[0] = 3 * i }))
	q.Fail(mesh.Partition(q, mesh.ByCoordinates(nodes, mesh.Tabulate1(q, len(p.points), func(i int) [2]float64 { return p.points[i] })), corners, probed))
	return cells, nodes, probes, corners
}

func TestMovesChangeNoBitEvenOfASumThatRoundsByItsSplit(t *testing.T) {
	p := newPlate(24)
	outcome := func(seed int) (results [][]float64, setUps int) {
		t.Setenv("CELERITY_TEST_CUTS", fmt.Sprint(seed))
		must(t, run(t, 3, func(q *celerity.Queue) error {
			cells, nodes, probes, corners := p.partition(q)
			start := mesh.Tabulate1(q, nodes.Len(), func(i int) float64 { return math.Sin(float64(i)) })
			u, v, idle, blank := mesh.FieldFrom(q, nodes, start), mesh.NewField[float64](q, nodes), mesh.FieldFrom(q, nodes, start), mesh.NewField[float64](q, cells)
			var own [][]float64
			for step := range 12 {
				mesh.For(q, cells, diffuse{u.Gather(corners), v.Reduce(corners)})
				if u, v = v, u; step == 4 {
					own = append(own, fence(q, u))
					probes.Free()
				}
			}
			sum := buffer.NewScalar[float64](q)
			mesh.For(q, nodes, addUp{u.Read(), sum.Reduce()})
			mesh.For(q, cells, diffuse{u.Gather(corners), v.Accumulate(corners)})
			if own = append(own, fence(q, sum), fence(q, v), fence(q, idle), fence(q, blank)); q.Rank() == 0 {
				results = own
			}
			return nil
		}, countSetUps(&setUps)))
		return results, setUps
	}
	want, unmoved := outcome(0)
	for seed := 1; seed <= 2; seed++ {
		got, setUps := outcome(seed)
		if setUps < 2*unmoved {
			t.Errorf("with seed %d there are %d tasks of set-up, and %d without moves", seed, setUps, unmoved)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("with seed %d: %s", seed, diff)
		}
	}
}

func TestAMeshThatHasMovedGoesHomeWhenMemoryGetsShort(t *testing.T) {
	const memory = 1 << 24
	p := newPlate(12)
	t.Setenv("CELERITY_TEST_CUTS", "1")
	setUps := func(laterBytes int) (count int) {
		must(t, run(t, 3, func(q *celerity.Queue) error {
			cells, nodes, _, corners := p.partition(q)
			u, v := mesh.NewField[float64](q, nodes), mesh.NewField[float64](q, nodes)
			for range 12 {
				mesh.For(q, cells, diffuse{u.Gather(corners), v.Reduce(corners)})
			}
			buffer.New1[byte](q, laterBytes)
			mesh.NewField[float64](q, cells)
			return nil
		}, celerity.WithDeviceMemory(memory), countSetUps(&count)))
		return count
	}
	if roomy, short := setUps(1), setUps(2*memory); short <= roomy {
		t.Errorf("there are %d tasks of set-up with room to spare, and %d without", roomy, short)
	}
}

func countSetUps(count *int) celerity.Option {
	return celerity.WithInspection(func(g celerity.Graphs) {
		for n := range g.Tasks.Nodes() {
			if g.Rank == 0 && strings.Contains(n.String(), "setUp") {
				*count++
			}
		}
	})
}

// react takes long in one part of the plate.
type react struct {
	Points mesh.Read[[2]float64]
	U      mesh.ReadWrite[float64]
	Edge   float64
}

func (k *react) Run(node mesh.Element) {
	u := k.U.At(node) / 6
	if p := k.Points.At(node); max(p[0], p[1]) < k.Edge {
		for range 1000 {
			u = math.Sqrt(u + 1)
		}
	}
	k.U.Set(node, u)
}

func BenchmarkAnUnevenLoopOnTwoRanks(b *testing.B) {
	const side, steps = 100, 200
	p := newPlate(side)
	for _, balance := range []string{"off", "on"} {
		b.Run("balance="+balance, func(b *testing.B) {
			b.Setenv("CELERITY_BALANCE", balance)
			for b.Loop() {
				err := celerity.Run(b.Context(), func(q *celerity.Queue) error {
					cells, nodes, _, corners := p.partition(q)
					points := mesh.FieldFrom(q, nodes, buffer.From1(q, p.points))
					u, v := mesh.NewField[float64](q, nodes), mesh.NewField[float64](q, nodes)
					for range steps {
						mesh.For(q, cells, diffuse{u.Gather(corners), v.Reduce(corners)})
						mesh.For(q, nodes, react{points.Read(), v.ReadWrite(), side / 2})
						u, v = v, u
					}
					return nil
				}, celerity.WithRanks(2), celerity.WithThreads(1), celerity.WithBackend("go"))
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
