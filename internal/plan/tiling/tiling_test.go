package tiling

import (
	"slices"
	"testing"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/instrgraph"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/launch"
	"github.com/celerity-go/celerity/internal/model/mapping"
	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/plan/instr"
	"github.com/celerity-go/celerity/internal/plan/task"
)

// The results of chains are tested in package celerity.

// update returns a launch that changes each element of a new buffer.
func update(bounds grid.Box) Step {
	ones := [3]int{1, 1, 1}
	t := &task.Task{
		Kernel: new(launch.Kernel), Split: &split.Split{Range: bounds, Unit: ones, Step: ones},
		Accesses: []task.Access{{Buffer: &storage.Buffer{Bounds: bounds, ElemSize: 8}, Mapper: mapping.OneToOne, Mode: access.ReadWrite}},
	}
	run := &instr.Run{
		Chunk: bounds, Items: t.Items(bounds), Footprint: 8 * bounds.Count(),
		Allocations: []*instr.Allocation{{Own: true}}, Regions: []grid.Region{bounds.Region()},
	}
	return Step{Instruction: &instr.Instruction{Kind: instrgraph.Launch, Run: run}, Task: t}
}

func planOf(steps ...Step) Plan {
	return (&Planner{Limits: Limits{Threads: 8, Cache: 1 << 20}}).Plan(steps)
}

// Tiles that suit a long line would leave all of a grid's rows to one thread.
func TestLaunchesOfUnlikeShapesShareNoChain(t *testing.T) {
	square, other, line := update(grid.Size(2000, 2000)), update(grid.Size(1500, 3000)), update(grid.Size(4_000_000))
	for _, c := range []struct {
		name          string
		first, second Step
		parts         int
	}{{"two grids", square, other, 4}, {"a grid and a line", square, line, 2}, {"a line and a grid", line, square, 2}} {
		if plan := planOf(c.first, c.first, c.second, c.second); len(plan.Parts) != c.parts {
			t.Errorf("%s: the chain has %d links, want %d", c.name, len(plan.Parts), c.parts)
		}
	}
}

func TestAChainSpansNoMoreThanTheWindow(t *testing.T) {
	large, small := update(grid.Size(2000, 2000)), slices.Repeat([]Step{update(grid.Size(4))}, 2*Window)
	if plan := planOf(slices.Concat(small, []Step{large, large}, small)...); len(plan.Parts) != 2 || plan.End != len(small)+Window {
		t.Errorf("the chain has %d links, and ends %d steps after the first", len(plan.Parts), plan.End-len(small))
	}
}

func TestTheEdgeOfALargeCubeEndsNoChain(t *testing.T) {
	cube, edge := update(grid.Size(200, 200, 200)), update(grid.Size(20, 200, 200))
	edge.Urgent = true
	if plan := planOf(edge, cube, edge, cube, edge, cube); len(plan.Parts) != 3 {
		t.Errorf("the chain has %d links, want 3", len(plan.Parts))
	}
}
