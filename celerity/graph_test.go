package celerity_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/commandgraph"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/instrgraph"
	"github.com/celerity-go/celerity/internal/plan/dag"
	"github.com/celerity-go/celerity/rangemapper"
	"github.com/celerity-go/celerity/taskgraph"
	"github.com/google/go-cmp/cmp"
)

// plan returns the graphs of the middle one of some ranks, free of races.
func plan(t *testing.T, ranks int, program func(*celerity.Queue), opts ...celerity.Option) (g celerity.Graphs) {
	t.Helper()
	opts = append(opts, celerity.WithDryRun(ranks), celerity.WithInspection(func(got celerity.Graphs) { g = got }))
	must(t, asGo(func(q *celerity.Queue) error { program(q); return nil }, opts...))
	must(t, dag.CheckRaces(g.Tasks))
	must(t, dag.CheckRaces(g.Commands))
	must(t, dag.CheckRaces(g.Instructions))
	return g
}

// find returns the nodes of a kind whose descriptions contain a text.
func find[K ~string](g *dag.Graph[K], kind K, text string) (nodes []*dag.Node[K]) {
	for n := range g.Nodes() {
		if n.Kind() == kind && strings.Contains(n.String(), text) {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// ofTask describes, without their numbers, the nodes that stem from a task.
func ofTask[K ~string](g *dag.Graph[K], t *taskgraph.Node) (texts []string) {
	for n := range g.Nodes() {
		if _, text, _ := strings.Cut(n.String(), " "); n.Task() == t.Task() {
			texts = append(texts, text)
		}
	}
	return texts
}

func concurrent[K ~string](a, b *dag.Node[K]) bool { return !a.Follows(b) && !b.Follows(a) }

func waves(size, steps int, opts ...celerity.TaskOption) func(*celerity.Queue) {
	return func(q *celerity.Queue) {
		waveSteps(q, filled(q, "u", size, size), filled(q, "v", size, size), steps, opts...)
	}
}

func TestASteadyStencilStepSendsItsHaloRowsAndNothingElse(t *testing.T) {
	g := plan(t, 3, waves(30, 21))
	want := []string{
		"send u[10,11)×[0,30) to rank 0",
		"send u[19,20)×[0,30) to rank 2",
		"receive u[9,10)×[0,30) from rank 0",
		"receive u[20,21)×[0,30) from rank 2",
		"launch wave [10,20)×[0,30) on device 0",
	}
	if diff := cmp.Diff(want, ofTask(g.Instructions, find(g.Tasks, taskgraph.Kernel, "wave")[20])); diff != "" {
		t.Error(diff)
	}
}

func TestASteadyStencilStepAllocatesNothingEvenWhereMessagesAreStaged(t *testing.T) {
	for _, backend := range []string{"go", "cpu"} {
		for _, opts := range [][]celerity.TaskOption{nil, {celerity.Split2D()}} {
			g := plan(t, 9, waves(36, 60, opts...), celerity.WithDevices(4), celerity.WithBackend(backend), celerity.WithLog(12))
			steady := find(g.Tasks, taskgraph.Kernel, "wave")[4].Task()
			for n := range g.Instructions.Nodes() {
				if (n.Kind() == instrgraph.Alloc || n.Kind() == instrgraph.Free) && n.Task() >= steady {
					t.Errorf("with %d options: %s", len(opts), n)
				}
			}
		}
	}
}

func TestAStarSendsNoCornersAndABoxDoes(t *testing.T) {
	for messages, m := range map[int]rangemapper.Mapper{4: rangemapper.Star(1), 8: rangemapper.Neighborhood(1)} {
		g := plan(t, 9, func(q *celerity.Queue) {
			a, b := buffer.New2[float32](q, 9, 9), buffer.New2[float32](q, 9, 9)
			celerity.For2(q, a.Bounds(), fill{Out: a.Write(rangemapper.OneToOne())}, celerity.Split2D())
			celerity.For2(q, a.Bounds(), shift{In: a.Read(m), Out: b.Write(rangemapper.OneToOne())}, celerity.Split2D())
		})
		if got := len(find(g.Commands, commandgraph.Push, "")); got != messages {
			t.Errorf("%d pushes, want %d:\n%s", got, messages, g.Commands)
		}
	}
}

func TestATransferAndAnUnrelatedKernelAreConcurrent(t *testing.T) {
	g := plan(t, 2, func(q *celerity.Queue) {
		u, v := filled(q, "u", 8, 8), filled(q, "v", 8, 8)
		waveSteps(q, u, v, 1)
		filled(q, "unrelated", 8, 8)
	})
	unrelated, stencil := find(g.Instructions, instrgraph.Launch, "fill")[2], find(g.Instructions, instrgraph.Launch, "wave")[0]
	send, receive := find(g.Instructions, instrgraph.Send, "")[0], find(g.Instructions, instrgraph.Receive, "")[0]
	if !concurrent(unrelated, send) || !concurrent(unrelated, receive) || !concurrent(send, stencil) || !stencil.Follows(receive) {
		t.Error(g.Instructions)
	}
}

func TestTheInteriorOfALargeChunkRunsWhileItsHalosTravel(t *testing.T) {
	g := plan(t, 3, waves(3000, 2))
	interior := find(g.Instructions, instrgraph.Launch, "wave [1001,1999)")
	top, receives, sends := find(g.Instructions, instrgraph.Launch, "wave [1000,1001)"), find(g.Instructions, instrgraph.Receive, ""), find(g.Instructions, instrgraph.Send, "")
	if len(interior) != 2 || !concurrent(interior[0], receives[0]) || !concurrent(interior[0], sends[2]) ||
		!top[0].Follows(receives[0]) || !concurrent(top[0], receives[1]) || !sends[2].Follows(top[0]) {
		t.Error(g.Instructions)
	}
	g = plan(t, 3, waves(3000, 2), celerity.WithOverlap(false))
	if len(find(g.Instructions, instrgraph.Launch, "wave")) != 2 {
		t.Error(g.Instructions)
	}
}

func TestSiblingChunksAreConcurrentAndAwaitOnlyTheirOwnParts(t *testing.T) {
	g := plan(t, 3, waves(30, 1, celerity.Oversubscribe(2)))
	chunks, receives := find(g.Instructions, instrgraph.Launch, "wave"), find(g.Instructions, instrgraph.Receive, "")
	if !concurrent(chunks[0], chunks[1]) || !chunks[0].Follows(receives[0]) || !concurrent(chunks[0], receives[1]) || !concurrent(chunks[1], receives[0]) {
		t.Error(g.Instructions)
	}
}

func TestAWriteFollowsAReadAcrossHorizons(t *testing.T) {
	for between := range 14 {
		g := plan(t, 1, func(q *celerity.Queue) {
			a, b, u, v := filled(q, "a", 4, 4), filled(q, "b", 4, 4), filled(q, "u", 4, 4), filled(q, "v", 4, 4)
			waveSteps(q, u, v, between)
			celerity.For2(q, a.Bounds(), shift{In: a.Read(rangemapper.OneToOne()), Out: b.Write(rangemapper.OneToOne())})
			waveSteps(q, u, v, between)
			celerity.For2(q, a.Bounds(), fill{Out: a.Overwrite(rangemapper.OneToOne())})
		})
		if !find(g.Instructions, instrgraph.Launch, "fill")[4].Follows(find(g.Instructions, instrgraph.Launch, "shift")[0]) {
			t.Fatal(g.Instructions)
		}
	}
}

func TestDataThatARankHoldsIsNotSentAgain(t *testing.T) {
	g := plan(t, 4, func(q *celerity.Queue) {
		a, b := filled(q, "a", 8, 8), filled(q, "b", 8, 8)
		for _, m := range []rangemapper.Mapper{rangemapper.Star(1), rangemapper.Neighborhood(1), rangemapper.All(), rangemapper.Star(2), rangemapper.All()} {
			celerity.For2(q, a.Bounds(), shift{In: a.Read(m), Out: b.Write(rangemapper.OneToOne())})
		}
	})
	var got []string
	for _, n := range find(g.Commands, commandgraph.Await, "") {
		got = append(got, strings.Fields(n.String())[2])
	}
	slices.Sort(got)
	if !slices.Equal(got, []string{"a[0,2)×[0,8)", "a[2,3)×[0,8)", "a[3,4)×[0,8)", "a[6,7)×[0,8)", "a[7,8)×[0,8)"}) {
		t.Error(g.Commands)
	}
}

func TestAHaloOfAnyWidthIsTheWholeBuffer(t *testing.T) {
	for _, m := range []rangemapper.Mapper{
		rangemapper.Neighborhood(math.MaxInt), rangemapper.Periodic(rangemapper.Neighborhood(math.MaxInt)),
		rangemapper.Axes(rangemapper.Along(0).Scale(1, 1000).Halo(math.MaxInt, math.MaxInt), rangemapper.Between(math.MinInt, math.MaxInt)),
	} {
		g := plan(t, 3, func(q *celerity.Queue) {
			a, b := filled(q, "a", 6, 6), filled(q, "b", 6, 6)
			celerity.For2(q, a.Bounds(), shift{In: a.Read(m), Out: b.Write(rangemapper.OneToOne())})
		})
		if len(find(g.Commands, commandgraph.Await, "")) != 2 || len(find(g.Commands, commandgraph.Push, "a[2,4)×[0,6)")) != 2 {
			t.Error(g.Commands)
		}
	}
}

func TestAPeriodicHaloDoesNotAllocateWhatLiesBetween(t *testing.T) {
	const n, share = 1000, 100
	g := plan(t, 1, func(q *celerity.Queue) {
		a, b := buffer.Zeros2[float32](q, n, n).Named("a"), buffer.New2[float32](q, n, n)
		celerity.For2(q, grid.Size(share, share), shift{In: a.Read(rangemapper.Periodic(rangemapper.Neighborhood(1))), Out: b.Write(rangemapper.OneToOne())})
	})
	if want := fmt.Sprint(4*(share+2)*(share+2), " bytes"); !strings.Contains(find(g.Instructions, instrgraph.Alloc, " a[")[0].String(), want) {
		t.Errorf("want %s:\n%s", want, g.Instructions)
	}
}

type deposit struct{ Into buffer.Sum1[int] }

func (k *deposit) Run(i int) { k.Into.Add(i, 1) }

func TestPartialResultsStayLocalUntilTheyAreReadAndCostNothingIfOverwritten(t *testing.T) {
	for _, read := range []bool{false, true} {
		g := plan(t, 3, func(q *celerity.Queue) {
			cells := buffer.Zeros1[int](q, 30)
			for range 20 {
				celerity.For1(q, cells.Bounds(), deposit{cells.Accumulate(rangemapper.Star(1))})
			}
			if read {
				celerity.For1(q, cells.Bounds(), count{In: cells.Read(rangemapper.OneToOne())})
			}
			celerity.For1(q, cells.Bounds(), deposit{cells.Reduce(rangemapper.Star(1))})
		})
		// One cell of the halo goes to each neighbour.
		if pushes, want := len(find(g.Commands, commandgraph.Push, "")), map[bool]int{true: 2}[read]; pushes != want || len(find(g.Instructions, instrgraph.Fill, "")) != 2 {
			t.Errorf("%d pushes, want %d:\n%s", pushes, want, g.Instructions)
		}
	}
}

type count struct{ In buffer.Read1[int] }

func (k *count) Run(i int) { k.In.At(i) }

func TestAResizeCopiesOnlyLiveData(t *testing.T) {
	g := plan(t, 1, func(q *celerity.Queue) {
		b := buffer.New2[float32](q, 8, 8).Named("b")
		celerity.For2(q, grid.Size(4, 8), fill{Out: b.Overwrite(rangemapper.OneToOne())})
		celerity.For2(q, b.Bounds().With(0, 1, 8), fill{Out: b.Overwrite(rangemapper.OneToOne())})
	}, celerity.WithLookahead("none"))
	if copies := find(g.Instructions, instrgraph.Copy, ""); len(copies) != 1 || !strings.Contains(copies[0].String(), "b[0,1)×[0,8)") {
		t.Error(g.Instructions)
	}
}

func TestAPlacementPutsChunksOnTheDevicesOfItsSlice(t *testing.T) {
	g := plan(t, 1, func(q *celerity.Queue) {
		b := buffer.New2[float32](q, 4, 6)
		celerity.For2(q, b.Bounds(), fill{Out: b.Write(rangemapper.OneToOne())}, celerity.Place(celerity.NewMesh(3, 2).At(1, 1), celerity.Uncut, 0))
	}, celerity.WithDevices(6))
	for _, want := range []string{"[0,4)×[0,2) on device 1", "[0,4)×[2,4) on device 3", "[0,4)×[4,6) on device 5"} {
		if len(find(g.Instructions, instrgraph.Launch, want)) != 1 {
			t.Errorf("no launch of %s:\n%s", want, g.Instructions)
		}
	}
}

func TestGraphsAreWrittenWithNamesKeptAsText(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "graphs")
	must(t, asGo(func(q *celerity.Queue) error { filled(q, `a"b\`, 2, 2); return nil }, celerity.WithGraphs(dir), celerity.WithRanks(2)))
	for _, name := range []string{"tasks.dot", "commands-0.dot", "instructions-1.dot"} {
		if text, err := os.ReadFile(filepath.Join(dir, name)); err != nil || !strings.Contains(string(text), `a\"b\\`) {
			t.Errorf("%s: %v\n%s", name, err, text)
		}
	}
}
