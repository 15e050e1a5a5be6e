package particles_test

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/checkpoint"
	"github.com/celerity-go/celerity/internal/test/outputtest"
	"github.com/celerity-go/celerity/npy"
	"github.com/celerity-go/celerity/vtk"
)

func run(t *testing.T, ranks int, program func(*celerity.Queue) error) {
	t.Helper()
	if err := celerity.Run(t.Context(), program, celerity.WithRanks(ranks)); err != nil {
		t.Fatal(err)
	}
}

func TestASetIsSavedAsItsListAndResumesOnOtherRanks(t *testing.T) {
	dir, h := t.TempDir(), hop{Rows: 7, Columns: 3, Reach: 2, Deaths: 3, Radius: 1}
	start := walkers(rand.New(rand.NewPCG(4, 4)), h, 200)
	first := walked(sorted(start), h)
	second := walked(first, h)
	run(t, 3, func(q *celerity.Queue) error {
		s, empty := newSet(q, h), newSet(q, h)
		err := s.Add(buffer.From1(q, start))
		for step := range 2 {
			err = errors.Join(err, walk(q, s, h))
			checkpoint.Save(q, dir, step, checkpoint.Buffers{"walkers": s, "none": empty})
		}
		npy.Save(q, filepath.Join(dir, "walkers.npy"), s)
		return err
	})
	if err := os.Truncate(filepath.Join(dir, "checkpoint-000002", "walkers.npy"), 300); err != nil {
		t.Fatal(err)
	}
	run(t, 2, func(q *celerity.Queue) error {
		s, other, step := newSet(q, h), newSet(q, h), -1
		err := errors.Join(s.Add(buffer.From1(q, start[:9])), other.Add(buffer.From1(q, start[:9])))
		if _, refused := checkpoint.Resume(q, dir, &step, checkpoint.Buffers{"walkers": s}); refused == nil || s.Len() != 9 {
			t.Errorf("resuming into too few sets gave the error %v, and left %d of 9 particles", refused, s.Len())
		}
		from, failure := checkpoint.Resume(q, dir, &step, checkpoint.Buffers{"walkers": s, "none": other})
		if resumed, _ := listOf(q, s); step != 0 || len(from.Damaged) != 1 || other.Len() != 0 || !slices.Equal(resumed, first) {
			t.Errorf("resumed at step %d from %+v with %d and %d particles, want the %d of the older checkpoint and none", step, from, s.Len(), other.Len(), len(first))
		}
		err = errors.Join(err, failure, walk(q, s, h))
		loaded, failure := npy.Load1[walker](q, filepath.Join(dir, "walkers.npy"))
		if failure != nil {
			return failure
		}
		saved, _ := celerity.Fence(q, loaded).Wait()
		if list, _ := listOf(q, s); !slices.Equal(list, second) || !slices.Equal(saved, second) {
			t.Error("the resumed set, or the file, is not as after the second step")
		}
		return err
	})
}

func TestASetIsWrittenForParaView(t *testing.T) {
	dir, h := t.TempDir(), hop{Rows: 7, Columns: 3}
	all := sorted(walkers(rand.New(rand.NewPCG(5, 5)), h, 20))
	run(t, 3, func(q *celerity.Queue) error {
		series, err := vtk.Open(q, dir)
		if err != nil {
			return err
		}
		s := newSet(q, h)
		series.Write(0, vtk.Points{Of: s})
		err = s.Add(buffer.From1(q, all))
		series.Write(1, vtk.Points{Of: s})
		series.Write(2, vtk.Points{Of: buffer.From1(q, []struct{ R [2]float32 }{{[2]float32{3, 4}}}), Position: []string{"R"}})
		return err
	})
	frames := outputtest.VTK(t, dir)
	var points, ids []float64
	for _, w := range all {
		points, ids = append(points, float64(w.X), float64(w.Y), 0), append(ids, float64(w.ID))
	}
	for i, want := range [][]float64{nil, points, {3, 4, 0}} {
		if got := frames[i].Arrays["Points.position"]; got.Components != 3 || !slices.Equal(got.Values, want) {
			t.Errorf("frame %d has the points %v, want %v", i, got, want)
		}
	}
	if got := frames[1].Arrays; !slices.Equal(got["PointData.ID"].Values, ids) || !slices.Equal(got["Verts.offsets"].Values, []float64{20}) {
		t.Errorf("the frame has the arrays %v", got)
	}
	t.Run("as VTK reads it", func(t *testing.T) {
		const script = `import sys, vtk
for path in sys.argv[1:]:
    r = vtk.vtkXMLPolyDataReader(); r.SetFileName(path); r.Update(); p = r.GetOutput()
    print(p.GetNumberOfPoints(), p.GetNumberOfVerts(), p.GetPointData().GetNumberOfArrays(), end=";")`
		if got := outputtest.Python(t, script, filepath.Join(dir, frames[0].File), filepath.Join(dir, frames[1].File)); !strings.HasSuffix(got, "20 1 2;") || !strings.HasPrefix(got, "0 0 ") {
			t.Errorf("VTK finds %q", got)
		}
	})
}

func TestPointsWithoutAPositionAreRefused(t *testing.T) {
	for want, position := range map[string][]string{"no field X": nil, `no field "C"`: {"A", "C"}, "different types": {"A", "B"}, "has 4 numbers": {"Q"}} {
		err := celerity.Run(t.Context(), func(q *celerity.Queue) error {
			series, err := vtk.Open(q, t.TempDir())
			if err == nil {
				series.Write(0, vtk.Points{Position: position, Of: buffer.Zeros1[struct {
					A float32
					B float64
					Q [4]float64
				}](q, 2)})
			}
			return err
		})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}
