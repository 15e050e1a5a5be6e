package mesh_test

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/checkpoint"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/mesh"
	"github.com/celerity-go/celerity/npy"
	"github.com/celerity-go/celerity/rangemapper"
)

// The random programs in package celerity compare results with plain loops, on every backend.

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func run(t *testing.T, ranks int, program func(*celerity.Queue) error, opts ...celerity.Option) error {
	return celerity.Run(t.Context(), program, append([]celerity.Option{celerity.WithRanks(ranks), celerity.WithBackend("go")}, opts...)...)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

func fence[T any](q *celerity.Queue, b buffer.Of[T]) []T {
	values, err := celerity.Fence(q, b).Wait()
	q.Fail(err)
	return values
}

// A strip is a row of triangles, whose nodes are numbered from its far end.
type strip struct {
	cells, nodes *mesh.Set
	corners      *mesh.Map
	mass, share  mesh.Field[float64]
}

func newStrip(q *celerity.Queue, cells int) (s strip) {
	s.cells, s.nodes = mesh.NewSet(q, "cells", cells), mesh.NewSet(q, "nodes", cells+2)
	s.corners = mesh.NewMap(s.cells, s.nodes, mesh.Tabulate2(q, cells, 3, func(i int, row []int) { row[0], row[1], row[2] = cells+1-i, cells-i, cells-1-i }))
	q.Fail(mesh.Partition(q, mesh.ByCoordinates(s.cells, mesh.Tabulate1(q, cells, func(i int) [2]float64 { return [2]float64{0, -float64(i)} })), s.corners))
	s.mass = mesh.FieldFrom(q, s.cells, mesh.Tabulate1(q, cells, func(i int) float64 { return float64(3 * i) })).Named("mass")
	s.share = mesh.NewField[float64](q, s.nodes).Named("share")
	return s
}

func (s strip) spread(q *celerity.Queue) {
	mesh.For(q, s.cells, spread{s.mass.Read(), s.share.Accumulate(s.corners)})
}

func TestBadInputIsNamedAlikeOnAnySplitAndTheRunGoesOn(t *testing.T) {
	for _, ranks := range []int{1, 3} {
		must(t, run(t, ranks, func(q *celerity.Queue) error {
			a, b := mesh.NewSet(q, "a", 4), mesh.NewSet(q, "b", 3)
			refuses := func(want string, by mesh.Method, m mesh.Any) { wantError(t, mesh.Partition(q, by, m), want) }
			table := func(values ...int64) *mesh.Map {
				return mesh.NewMap(a, b, buffer.From2(q, values, len(values)/2, 2).Named("t"))
			}
			lists := func(starts ...int) *mesh.Lists {
				return mesh.NewLists(a, b, buffer.From1(q, starts).Named("s"), buffer.From1(q, []int32{0, 1, 2, 3}).Named("t"))
			}
			good, graph := table(0, 1, 1, 2, 2, 0, 0, 0), mesh.ByGraph()
			refuses(`the map from "a" to "b": entry 1 of row 2 of buffer "t" is 3, and the set "b" has 3 elements`, graph, table(0, 1, 1, 2, 2, 3, -1, 0))
			refuses(`entry 0 of row 3 of buffer "t" is 4294967296`, graph, table(0, 1, 1, 2, 2, 0, 1<<32, 0))
			refuses(`buffer "t" has 1 rows, and the set "a" has 4`, graph, table(0, 1))
			refuses(`entry 2 of row 3 of buffer "t" is 3`, graph, lists(0, 1, 1, 1, 4))
			refuses(`start 2 in buffer "s" is 1, which is less than the 2`, graph, lists(0, 2, 1, 9, 4))
			refuses(`the first start in buffer "s" is 1`, graph, lists(1, 2, 3, 4, 4))
			refuses(`start 4 in buffer "s" is 3, and the last must be 4`, graph, lists(0, 1, 2, 3, 3))
			refuses(`has 2 starts`, graph, lists(0, 4))
			refuses(`point 2 of buffer "p" is [0 NaN]`, mesh.ByCoordinates(b, buffer.From1(q, [][2]float64{{}, {}, {0, math.NaN()}}).Named("p")), good)
			refuses(`element 1 of buffer "p" is -1`, mesh.ByParts(b, buffer.From1(q, []int{0, -1, -2}).Named("p")), good)
			refuses(`has 1 elements, and the set "b" has 3`, mesh.ByParts(b, buffer.From1(q, []int{0})), good)
			refuses(`a buffer has not been made`, graph, mesh.NewMap(a, b, buffer.Buffer2[int]{}))
			refuses(`nothing has written buffer "t" yet`, graph, mesh.NewMap(a, b, buffer.New2[int](q, 4, 1).Named("t")))
			refuses(`is nil`, graph, mesh.NewMap(a, nil, buffer.Buffer2[int]{}))
			err := mesh.Partition(q, graph, good)
			refuses(`partitioned already`, graph, table(0, 1, 1, 2, 2, 0, 0, 0))
			return err
		}))
	}
}

type average struct {
	From mesh.Gather[float64]
	To   mesh.Write[float64]
	Last int
}

func (k *average) Run(e mesh.Element) { k.To.Set(e, (k.From.At(e, 0)+k.From.At(e, k.Last))/2) }

type withBuffers struct {
	Table buffer.Read1[float64]
	Sums  buffer.Sum1[float64]
}

func (k *withBuffers) Run(e mesh.Element) { k.Sums.Add(e.Index()%2, k.Table.At(0)) }

func TestMistakesInAKernelAreNamedWithTheirPlace(t *testing.T) {
	all := rangemapper.All()
	for want, mistake := range map[string]func(*celerity.Queue, strip){
		`kernel average at mesh_test.go:|at mesh_test.go:|no entry 3 in the map from "cells" to "nodes", whose rows have 3`: func(q *celerity.Queue, s strip) {
			mesh.For(q, s.cells, average{s.share.Gather(s.corners), s.mass.Write(), 3})
		},
		`at mesh_test.go:|kernel average: field To: the field "share" is on the set "nodes", and the kernel runs over the set "cells"`: func(q *celerity.Queue, s strip) {
			mesh.For(q, s.cells, average{From: s.share.Gather(s.corners), To: s.share.Write()})
		},
		`does not lead to the set "cells"`:  func(q *celerity.Queue, s strip) { mesh.For(q, s.cells, average{From: s.mass.Gather(s.corners)}) },
		`does not start at the set "nodes"`: func(q *celerity.Queue, s strip) { mesh.For(q, s.nodes, average{From: s.share.Gather(s.corners)}) },
		`field To: it has no field`:         func(q *celerity.Queue, s strip) { mesh.For(q, s.cells, average{From: s.share.Gather(s.corners)}) },
		`its map has not been made`:         func(q *celerity.Queue, s strip) { mesh.For(q, s.cells, average{From: s.share.Gather(nil)}) },
		`was not given to Partition`: func(q *celerity.Queue, s strip) {
			mesh.For(q, s.cells, average{From: s.share.Gather(mesh.NewMap(s.cells, s.nodes, buffer.Zeros2[int](q, 9, 1)))})
		},
		`field From has the field "u" too, and one of them changes it`: func(q *celerity.Queue, _ strip) {
			set := mesh.NewSet(q, "set", 5)
			next := mesh.NewMap(set, set, buffer.Zeros2[int](q, 5, 1))
			q.Fail(mesh.Partition(q, mesh.ByGraph(), next))
			u := mesh.NewField[float64](q, set).Named("u")
			mesh.For(q, set, average{From: u.Gather(next), To: u.Write()})
		},
		`field Table: |use a mesh.Field`: func(q *celerity.Queue, s strip) {
			mesh.For(q, s.cells, withBuffers{buffer.Zeros1[float64](q, 9).Read(rangemapper.OneToOne()), buffer.Zeros1[float64](q, 2).Reduce(all)})
		},
		`one of them reduces into it`: func(q *celerity.Queue, s strip) {
			b := buffer.Zeros1[float64](q, 2)
			mesh.For(q, s.cells, withBuffers{b.Read(all), b.Reduce(all)})
		},
		`the field "mass" is used after Free`:                 func(q *celerity.Queue, s strip) { s.mass.Free(); s.spread(q) },
		`the set "nodes" is used after Free`:                  func(q *celerity.Queue, s strip) { s.nodes.Free(); s.spread(q) },
		`call Partition first`:                                func(q *celerity.Queue, _ strip) { mesh.NewField[int](q, mesh.NewSet(q, "new", 1)).Named("f").Free() },
		`has 2 elements, and the set "cells"`:                 func(q *celerity.Queue, s strip) { s.mass.Import(q, buffer.Zeros1[float64](q, 2)) },
		`at mesh_test.go:|nothing has written buffer "v" yet`: func(q *celerity.Queue, s strip) { s.mass.Import(q, buffer.New1[float64](q, 9).Named("v")) },
		`mesh.BoundaryFaces at mesh_test.go:|: reads |of buffer "t", which nothing has written`: func(q *celerity.Queue, _ strip) {
			table := buffer.New2[int32](q, 5, 3).Named("t")
			celerity.For2(q, grid.Size(4, 3), countUp{table.Write(rangemapper.OneToOne())})
			_, _ = mesh.BoundaryFaces(q, mesh.Triangle, table, 9)
		},
		`cannot have -1 elements`: func(q *celerity.Queue, _ strip) { mesh.NewSet(q, "new", -1) },
	} {
		for ranks := 1; ranks <= 2; ranks++ {
			wantError(t, run(t, ranks, func(q *celerity.Queue) error {
				mistake(q, newStrip(q, 9))
				return nil
			}), strings.Split(want, "|")...)
		}
	}
}

func TestTablesAndArraySumsServeBesideFields(t *testing.T) {
	must(t, run(t, 3, func(q *celerity.Queue) error {
		s, sums := newStrip(q, 9), buffer.New1[float64](q, 2)
		mesh.For(q, s.cells, withBuffers{buffer.From1(q, []float64{0.5}).Read(rangemapper.Fixed(grid.Size(1))), sums.Reduce(rangemapper.All())})
		if got := fence(q, sums); !slices.Equal(got, []float64{2.5, 2}) {
			t.Errorf("the sums are %v", got)
		}
		return nil
	}))
}

func TestFilesAndCheckpointsAreInTheUsersNumberingOnAnySplit(t *testing.T) {
	dir, once := t.TempDir(), []float64{5, 9, 12, 9, 6, 3, 1, 0}
	must(t, run(t, 3, func(q *celerity.Queue) error {
		s := newStrip(q, 6)
		s.spread(q)
		checkpoint.Save(q, dir, nil, checkpoint.Buffers{"share": s.share})
		s.spread(q)
		npy.Save(q, filepath.Join(dir, "twice.npy"), s.share)
		return nil
	}))
	must(t, run(t, 2, func(q *celerity.Queue) error {
		s := newStrip(q, 6)
		s.spread(q)
		if _, err := checkpoint.Resume(q, dir, new(struct{ Step int }), checkpoint.Buffers{"share": s.share}); err == nil {
			return errors.New("a checkpoint with another state was taken")
		}
		if got := fence(q, s.share); !slices.Equal(got, once) {
			t.Errorf("a refused checkpoint has left %v", got)
		}
		s.spread(q)
		s.spread(q)
		_, err := checkpoint.Resume(q, dir, nil, checkpoint.Buffers{"share": s.share})
		q.Fail(err)
		s.spread(q)
		saved, err := npy.Load1[float64](q, filepath.Join(dir, "twice.npy"))
		if got, want := fence(q, s.share), fence(q, saved); !slices.Equal(got, want) || got[2] != 2*once[2] {
			t.Errorf("the resumed run has %v, and the first had %v", got, want)
		}
		return err
	}, celerity.WithDevices(2), celerity.WithCheck(true)))
}

func TestTheFacesOfCellsDependOnNoSplit(t *testing.T) {
	for _, ranks := range []int{1, 4} {
		must(t, run(t, ranks, func(q *celerity.Queue) error {
			// Two tetrahedra share the face 1 2 3, and a third touches them only at a node.
			table := buffer.From2(q, []int{0, 1, 2, 3, 7, 6, 5, 4, 4, 3, 2, 1}, 3, 4)
			inner, err := mesh.InnerFaces(q, mesh.Tetrahedron, table, 8)
			q.Fail(err)
			outer, err := mesh.BoundaryFaces(q, mesh.Tetrahedron, table, 8)
			q.Fail(err)
			got := [][]int32{fence(q, inner.Nodes), fence(q, inner.Cells), fence(q, outer.Nodes)[:9], fence(q, outer.Cells)}
			if diff := cmp.Diff([][]int32{{1, 2, 3}, {0, 2}, {0, 2, 1, 0, 1, 3, 0, 3, 2}, {0, 0, 0, 2, 2, 2, 1, 1, 1, 1}}, got); diff != "" {
				t.Error(diff)
			}
			fan := buffer.From2(q, []int{0, 1, 2, 1, 0, 3, 0, 1, 4}, 3, 3)
			_, err = mesh.InnerFaces(q, mesh.Triangle, fan, 5)
			wantError(t, err, "the cells 0, 1 and 2 all have the face with the nodes [0 1]")
			_, err = mesh.BoundaryFaces(q, mesh.Triangle, fan, 4)
			wantError(t, err, "entry 2 of row 2")
			_, err = mesh.BoundaryFaces(q, mesh.Quadrangle, fan, 5)
			wantError(t, err, "a quadrangle has 4")
			return nil
		}))
	}
}

type countUp struct{ Table buffer.Write2[int32] }

func (k *countUp) Run(i, j int) { k.Table.Set(i, j, int32(i+j)) }

func TestADryRunSaysThatItLacksAMapFromAKernel(t *testing.T) {
	program := func(q *celerity.Queue) error {
		table := buffer.New2[int32](q, 5, 2)
		celerity.For2(q, table.Bounds(), countUp{table.Write(rangemapper.OneToOne())})
		return mesh.Partition(q, mesh.ByGraph(), mesh.NewMap(mesh.NewSet(q, "edges", 5), mesh.NewSet(q, "nodes", 6), table))
	}
	must(t, run(t, 3, program))
	if err := run(t, 1, program, celerity.WithDryRun(3)); !errors.Is(err, celerity.ErrDryRun) {
		t.Errorf("the dry run gives %v", err)
	}
}

func TestASteadyStepDoesNotAllocate(t *testing.T) {
	const steps = 2000
	must(t, run(t, 1, func(q *celerity.Queue) error {
		s, least := newStrip(q, 20), uint64(math.MaxUint64)
		for round := 0; round < 10 && least >= steps/4; round++ { // the pools of tasks must fill first
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			for range steps {
				s.spread(q)
				mesh.For(q, s.cells, average{s.share.Gather(s.corners), s.mass.Write(), 2})
			}
			fence(q, buffer.FromValue(q, 0))
			runtime.ReadMemStats(&after)
			least = min(least, after.Mallocs-before.Mallocs)
		}
		if least >= steps/4 {
			return fmt.Errorf("%d steps allocate %d times", steps, least)
		}
		return nil
	}, celerity.WithDevices(2)))
}
