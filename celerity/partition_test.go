package celerity_test

import (
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/instrgraph"
	"github.com/celerity-go/celerity/internal/plan/dag"
	rm "github.com/celerity-go/celerity/rangemapper"
)

// attract writes its own element from all of the others.
type attract struct {
	In  buffer.Read2[int32]
	Out buffer.Write2[int32]
}

func (*attract) Run(int, int) {}

func attractions(q *celerity.Queue) {
	cur, next := numbered(q, 64, 4), buffer.New2[int32](q, 64, 4)
	for range 6 {
		celerity.For2(q, cur.Bounds(), attract{cur.Read(rm.All()), next.Overwrite(rm.OneToOne())})
		cur, next = next, cur
	}
}

func lastOf[K ~string](nodes []*dag.Node[K], skip, n int) []*dag.Node[K] {
	return nodes[len(nodes)-skip-n : len(nodes)-skip]
}

// pipelined insists that each of the later nodes waits for the earlier one of its piece alone.
func pipelined(t *testing.T, earlier, later []*instrgraph.Node) {
	t.Helper()
	for i, first := range earlier {
		for j, second := range later {
			if second.Follows(first) != (i == j) {
				t.Errorf("%s follows %s: %v", second, first, i != j)
			}
		}
	}
}

func TestEachPieceOfAProducerLeavesWhenItIsDone(t *testing.T) {
	g := plan(t, 2, attractions, celerity.WithPieces(4), celerity.WithCollectives("direct"))
	pipelined(t, lastOf(find(g.Instructions, instrgraph.Launch, "attract"), 4, 4), lastOf(find(g.Instructions, instrgraph.Send, ""), 0, 4))
}

func TestEachPieceOfAConsumerStartsWhenItsColumnsAreIn(t *testing.T) {
	g := plan(t, 2, func(q *celerity.Queue) {
		weights := numbered(q, 8, 64)
		celerity.For2(q, grid.Size(100, 64), look{weights.Read(rm.Axes(rm.Whole(), rm.Along(1)))})
	}, celerity.WithPieces(4))
	launches := find(g.Instructions, instrgraph.Launch, "look")
	if len(launches) != 4 {
		t.Fatalf("the consumer runs in %d pieces", len(launches))
	}
	pipelined(t, find(g.Instructions, instrgraph.Receive, ""), launches)
}

func TestEachPieceOfAPartialSumLeavesWhenItIsDone(t *testing.T) {
	g := plan(t, 2, func(q *celerity.Queue) {
		for range 2 {
			sum := tallied(q, 8, 64)
			celerity.For1(q, sum.Bounds(), lookAtSum{sum.Read(rm.All())})
		}
	}, celerity.WithPieces(4), celerity.WithCollectives("doubling"))
	pipelined(t, lastOf(find(g.Instructions, instrgraph.Launch, "addColumns"), 0, 4), lastOf(find(g.Instructions, instrgraph.Send, ""), 0, 4))
}

func TestOnlyThePartitionedScheduleCuts(t *testing.T) {
	for _, off := range []celerity.Option{celerity.WithSchedule("overlap"), celerity.WithSchedule("serial"), celerity.WithOverlap(false)} {
		g := plan(t, 2, attractions, celerity.WithPieces(4), off)
		if launches := len(find(g.Instructions, instrgraph.Launch, "attract")); launches != 6 {
			t.Errorf("6 steps took %d launches", launches)
		}
	}
}

func TestASerialScheduleRunsNoMessageBesideAKernel(t *testing.T) {
	overlaps := func(schedule string) (count int) {
		g := plan(t, 2, func(q *celerity.Queue) { readTower(q, rm.All()) }, celerity.WithSchedule(schedule))
		for _, launch := range find(g.Instructions, instrgraph.Launch, "") {
			for _, message := range append(find(g.Instructions, instrgraph.Send, ""), find(g.Instructions, instrgraph.Receive, "")...) {
				if concurrent(launch, message) {
					count++
				}
			}
		}
		return count
	}
	if serial, overlap := overlaps("serial"), overlaps("overlap"); serial != 0 || overlap == 0 {
		t.Errorf("%d pairs may overlap when serial, and %d when not", serial, overlap)
	}
}

func TestBlocksGoToTheNextStagesNodeOnlyOnce(t *testing.T) {
	mesh, sends := celerity.NewMesh(2, 3), 0
	must(t, asGo(func(q *celerity.Queue) error {
		x := buffer.New2[int32](q, 6, 4)
		celerity.For2(q, x.Bounds(), number{x.Overwrite(rm.OneToOne())}, celerity.Place(mesh.At(0, 0), 1))
		celerity.For2(q, x.Bounds(), look{x.Read(rm.All())}, celerity.Place(mesh.At(0, 1), 1))
		return nil
	}, celerity.WithNodes([]int{0, 0, 0, 3, 3, 3}), celerity.WithCollectives("direct"), celerity.WithInspection(func(g celerity.Graphs) {
		if g.Rank == 0 {
			sends = len(find(g.Instructions, instrgraph.Send, ""))
		}
	})))
	if sends != 1 {
		t.Errorf("rank 0 sends its block %d times", sends)
	}
}
