package mesh_test

import (
	"cmp"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/instrgraph"
	"github.com/celerity-go/celerity/internal/files/machinefile"
	"github.com/celerity-go/celerity/internal/run/simulator"
	"github.com/celerity-go/celerity/internal/test/testenv"
	"github.com/celerity-go/celerity/mesh"
)

// A plate is a square of triangles with random diagonals. Its nodes and its cells are shuffled.
type plate struct {
	points [][2]float64
	cells  [][3]int32
}

func newPlate(side int) (p plate) {
	r := rand.New(rand.NewPCG(1, 2))
	numbers := r.Perm((side + 1) * (side + 1))
	node := func(x, y int) int32 { return int32(numbers[y*(side+1)+x]) }
	p.points = make([][2]float64, len(numbers))
	for y := range side + 1 {
		for x := range side + 1 {
			p.points[node(x, y)] = [2]float64{float64(x) + r.Float64()/4, float64(y) + r.Float64()/4}
			if x == side || y == side {
				continue
			}
			around := []int32{node(x, y), node(x+1, y), node(x+1, y+1), node(x, y+1), node(x, y)}[r.IntN(2):]
			p.cells = append(p.cells, [3]int32(around), [3]int32{around[2], around[3], around[0]})
		}
	}
	r.Shuffle(len(p.cells), func(i, j int) { p.cells[i], p.cells[j] = p.cells[j], p.cells[i] })
	return p
}

// bisect appends the cells of each part.
func (p plate) bisect(parts [][][3]int32, cells [][3]int32, count int) [][][3]int32 {
	if count == 1 {
		return append(parts, cells)
	}
	along := func(axis int) func(a, b [3]int32) int {
		at := func(c [3]int32) float64 { return p.points[c[0]][axis] + p.points[c[1]][axis] + p.points[c[2]][axis] }
		return func(a, b [3]int32) int { return cmp.Compare(at(a), at(b)) }
	}
	length := func(axis int) float64 {
		return p.points[slices.MaxFunc(cells, along(axis))[0]][axis] - p.points[slices.MinFunc(cells, along(axis))[0]][axis]
	}
	axis := 0
	if length(1) > length(0) {
		axis = 1
	}
	slices.SortFunc(cells, along(axis))
	middle := len(cells) * (count / 2) / count
	return p.bisect(p.bisect(parts, cells[:middle], count/2), cells[middle:], count-count/2)
}

// ghostLists counts what all ranks of a program by hand send in a step. A node belongs to the lowest
// rank that uses it, which sends its value to each of the others and gets their sums back.
func (p plate) ghostLists(ranks int) (bytes, messages int) {
	owners, latest, pairs := make([]int, len(p.points)), make([]int, len(p.points)), map[[2]int]bool{}
	for rank, cells := range p.bisect(nil, slices.Clone(p.cells), ranks) {
		for _, c := range cells {
			for _, n := range c {
				if owners[n] = cmp.Or(owners[n], rank+1); owners[n] != rank+1 && latest[n] != rank+1 {
					bytes, pairs[[2]int{owners[n], rank}] = bytes+2*8, true
				}
				latest[n] = rank + 1
			}
		}
	}
	return bytes, 2 * len(pairs)
}

type diffuse struct {
	From mesh.Gather[float64]
	To   mesh.Scatter[float64]
}

func (k *diffuse) Run(cell mesh.Element) {
	for corner := range 3 {
		k.To.Add(cell, corner, k.From.At(cell, (corner+1)%3))
	}
}

// diffuse runs so many steps between two barriers, after two that make the plans.
func (p plate) diffuse(q *celerity.Queue, byGraph bool, steps int) error {
	cells, nodes := mesh.NewSet(q, "cells", len(p.cells)), mesh.NewSet(q, "nodes", len(p.points))
	corners := mesh.NewMap(cells, nodes, mesh.Tabulate2(q, len(p.cells), 3, func(i int, row []int32) { copy(row, p.cells[i][:]) }))
	by := mesh.ByGraph()
	if !byGraph {
		by = mesh.ByCoordinates(nodes, mesh.Tabulate1(q, len(p.points), func(i int) [2]float64 { return p.points[i] }))
	}
	q.Fail(mesh.Partition(q, by, corners))
	u, v := mesh.NewField[float64](q, nodes), mesh.NewField[float64](q, nodes)
	for _, steps := range []int{2, steps} {
		for range steps {
			mesh.For(q, cells, diffuse{u.Gather(corners), v.Reduce(corners)})
			u, v = v, u
		}
		q.Fail(q.Barrier())
	}
	return nil
}

func TestAStepOnAShuffledMeshSendsAboutWhatGhostListsDo(t *testing.T) {
	const steps = 4
	side, jobs := 120, []int{4, 7}
	if testenv.Long {
		side, jobs = 500, []int{4, 7, 16, 48, 64}
	}
	p := newPlate(side)
	model, err := machinefile.Load("leonardo")
	must(t, err)
	model.Backend, model.Host.DriverSeconds = "cpu", 0 // which needs no generated code
	for _, ranks := range jobs {
		bytes, messages := p.ghostLists(ranks)
		for _, byGraph := range []bool{false, true} {
			request := simulator.Request{Machine: model, Devices: ranks}
			must(t, celerity.Run(request.Context(t.Context()), func(q *celerity.Queue) error { return p.diffuse(q, byGraph, steps) }, celerity.WithLog(slog.LevelError)))
			got := request.Result
			t.Logf("%d ranks, by graph %t: %d bytes in %d messages, and ghost lists %d in %d", ranks, byGraph, got.Bytes/steps, got.Messages/steps, bytes, messages)
			if 2*got.Bytes/steps > 3*bytes || 2*got.Messages/steps > 3*messages {
				t.Error("that is more than one and a half times as much")
			}
		}
	}
}

func TestTheInteriorRunsWhileOneMessageComesFromEachNeighbour(t *testing.T) {
	const ranks, steps = 3, 3
	p := newPlate(12)
	must(t, run(t, ranks, func(q *celerity.Queue) error { return p.diffuse(q, false, steps) }, celerity.WithInspection(func(g celerity.Graphs) {
		// The last step has the stages interior, border and halo.
		var launches, receives []*instrgraph.Node
		for n := range g.Instructions.Nodes() {
			if n.Kind() == instrgraph.Launch && strings.Contains(n.String(), "diffuse") {
				launches = append(launches, n)
			} else if n.Kind() == instrgraph.Receive {
				receives = append(receives, n)
			}
		}
		perStep := len(launches) / (2 + steps)
		before, interior, last := launches[len(launches)-perStep-1], launches[len(launches)-perStep], launches[len(launches)-1]
		receives = slices.DeleteFunc(receives, func(n *instrgraph.Node) bool { return n.Task() < before.Task() })
		if len(receives) == 0 || len(receives) >= ranks {
			t.Errorf("rank %d receives %v", g.Rank, receives)
		}
		for _, r := range receives {
			if interior.Follows(r) || !last.Follows(r) {
				t.Errorf("on rank %d, of %v and %v only the second should wait for %v", g.Rank, interior, last, r)
			}
		}
	})))
}

// Ten times the elements should take at most 15 times as long.
func BenchmarkSetUpOfAShuffledMeshOnTwoRanks(b *testing.B) {
	for _, side := range []int{158, 500} {
		p := newPlate(side)
		for _, byGraph := range []bool{false, true} {
			b.Run(fmt.Sprintf("triangles=%d/graph=%t", len(p.cells), byGraph), func(b *testing.B) {
				for b.Loop() {
					err := celerity.Run(b.Context(), func(q *celerity.Queue) error { return p.diffuse(q, byGraph, 0) }, celerity.WithDryRun(2), celerity.WithBackend("go"))
					if err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
