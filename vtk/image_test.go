package vtk_test

import (
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/test/outputtest"
	"github.com/celerity-go/celerity/output"
	"github.com/celerity-go/celerity/vtk"
)

// writeImage writes a series of one frame.
func writeImage(t *testing.T, dir string, ranks int, image func(*celerity.Queue) vtk.Image) error {
	return celerity.Run(t.Context(), func(q *celerity.Queue) error {
		series, err := vtk.Open(q, dir)
		if err == nil {
			series.Write(0.25, image(q))
		}
		return err
	}, celerity.WithRanks(ranks), celerity.WithCheck(true))
}

// imageOnAnySplit returns the folder of a series, which must have the same bytes on 1 and 5 ranks.
func imageOnAnySplit(t *testing.T, image func(*celerity.Queue) vtk.Image) string {
	t.Helper()
	dirs := []string{t.TempDir(), filepath.Join(t.TempDir(), "new", "folder")}
	for i, ranks := range []int{1, 5} {
		if err := writeImage(t, dirs[i], ranks, image); err != nil {
			t.Fatal(err)
		}
	}
	if !maps.Equal(outputtest.Files(t, dirs[0]), outputtest.Files(t, dirs[1])) {
		t.Error("five ranks wrote other bytes than one")
	}
	return dirs[1]
}

func TestStaggeredFieldsAreWrittenWhereTheyAllHaveValues(t *testing.T) {
	faces := imageOnAnySplit(t, func(q *celerity.Queue) vtk.Image {
		x, y := buffer.From2(q, []int16{1, 2, 0, 3, 4, 0}, 2, 3), buffer.From2(q, []int16{5, 6, 7, 8, 0, 0}, 3, 2)
		return vtk.Image{Fields: vtk.Fields{"v": vtk.Vector{x, y}, "y": y}, Box: grid.Size(2, 2)}
	})
	cells := imageOnAnySplit(t, func(q *celerity.Queue) vtk.Image {
		x, y := buffer.From2(q, []int16{1, 2, 3, 4}, 2, 2), buffer.From2(q, []int16{5, 6, 7, 8}, 2, 2)
		return vtk.Image{Fields: vtk.Fields{"v": vtk.Vector{x, y}, "y": y}}
	})
	if !maps.Equal(outputtest.Files(t, faces), outputtest.Files(t, cells)) {
		t.Error("the box of larger fields gave other bytes than fields of just its size")
	}
}

func pair[T any](q *celerity.Queue, a, b T) buffer.Buffer1[T] { return buffer.From1(q, []T{a, b}) }

const oddName = `a <b> & "c" 'd' ]]> <AppendedData>_ µ/°C`

func everyType(q *celerity.Queue) vtk.Image {
	type point struct{ X, Y float32 }
	type cell struct {
		Solid bool
		_     int16
		Flow  point
		Mass  float64
	}
	x := pair[float64](q, 1, 2)
	return vtk.Image{Fields: vtk.Fields{
		"i8": pair[int8](q, -128, 127), "i16": pair[int16](q, -300, 2), "i32": pair[int32](q, -70000, 2), "int": pair(q, -1<<30, 2),
		"u8": pair[uint8](q, 255, 2), "u16": pair[uint16](q, 65535, 2), "u32": pair[uint32](q, 1<<32-1, 2), "u64": pair[uint64](q, 1<<63, 2),
		oddName:   pair[float32](q, 0.5, -2),
		"psi":     pair(q, 1+2i, 3+4i),
		"pair":    pair(q, [2]int16{1, 2}, [2]int16{3, 4}),
		"tensor":  pair(q, [2][2]float32{{1, 2}, {3, 4}}, [2][2]float32{{5, 6}, {7, 8}}),
		"cell":    pair(q, cell{Solid: true, Flow: point{1, 2}, Mass: 3}, cell{Flow: point{4, 5}, Mass: 6}),
		"several": vtk.Vector{x, pair[float64](q, 3, 4), x},
	}}
}

func everyTypeWanted() map[string]outputtest.VTKArray {
	want := map[string]outputtest.VTKArray{}
	add := func(name, kind string, values ...float64) {
		want["PointData."+name] = outputtest.VTKArray{Type: kind, Components: len(values) / 2, Values: values}
	}
	add("i8", "Int8", -128, 127)
	add("i16", "Int16", -300, 2)
	add("i32", "Int32", -70000, 2)
	add("int", "Int64", -1<<30, 2)
	add("u8", "UInt8", 255, 2)
	add("u16", "UInt16", 65535, 2)
	add("u32", "UInt32", 1<<32-1, 2)
	add("u64", "UInt64", 1<<63, 2)
	add(oddName, "Float32", 0.5, -2)
	add("psi.real", "Float64", 1, 3)
	add("psi.imag", "Float64", 2, 4)
	add("pair", "Int16", 1, 2, 0, 3, 4, 0)
	add("tensor", "Float32", 1, 2, 3, 4, 5, 6, 7, 8)
	add("cell.Solid", "UInt8", 1, 0)
	add("cell.Flow", "Float32", 1, 2, 0, 4, 5, 0)
	add("cell.Mass", "Float64", 3, 6)
	add("several", "Float64", 1, 3, 1, 2, 4, 2)
	return want
}

func TestEveryTypeOfElementAndAnyNameComeBack(t *testing.T) {
	frame := outputtest.VTK(t, imageOnAnySplit(t, everyType))[0]
	if diff := cmp.Diff(everyTypeWanted(), frame.Arrays); diff != "" || frame.Time != 0.25 {
		t.Errorf("at the time %v: %s", frame.Time, diff)
	}
	if got := frame.Attributes["PointData.Scalars"]; got != oddName {
		t.Errorf("the first scalar is %q", got)
	}
}

// digits makes an image of the inside of a 5 × 6 × 7 buffer whose elements spell their indices.
func digits(q *celerity.Queue) vtk.Image {
	values := make([]int32, 5*6*7)
	for i := range values {
		values[i] = int32(i/42*100 + i/7%6*10 + i%7)
	}
	u := buffer.From3(q, values, 5, 6, 7)
	return vtk.Image{Fields: vtk.Fields{"u": u}, Box: u.Bounds().Grow(-1), Origin: [3]float64{1, 10, 100}, Spacing: [3]float64{0, 10, 100}}
}

func TestTheLastAxisIsXAndTheOriginIsTheFirstPointWritten(t *testing.T) {
	frame := outputtest.VTK(t, imageOnAnySplit(t, digits))[0]
	for name, want := range map[string]string{"WholeExtent": "0 4 0 3 0 2", "Origin": "1 10 100", "Spacing": "1 10 100"} {
		if got := frame.Attributes["ImageData."+name]; got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
	var want []float64
	for i := range 60 {
		want = append(want, float64(111+i/20*100+i/5%4*10+i%5))
	}
	if diff := cmp.Diff(want, frame.Arrays["PointData.u"].Values); diff != "" {
		t.Error(diff)
	}
}

func TestTheRealVTKFindsTheNamesTheNumbersAndThePlaces(t *testing.T) {
	const script = `
import sys
from vtkmodules.vtkIOXML import vtkXMLImageDataReader
from vtkmodules.util.numpy_support import vtk_to_numpy
def read(folder):
    reader = vtkXMLImageDataReader(file_name=folder + "/frame-000000.vti")
    reader.Update()
    assert reader.GetOutputInformation(0).Get(reader.GetExecutive().TIME_STEPS()) == (0.25,)
    return reader.GetOutput()
data = read(sys.argv[1]).GetPointData()
for i in range(data.GetNumberOfArrays()):
    print(data.GetArrayName(i), "[" + " ".join("%.1f" % v for v in vtk_to_numpy(data.GetArray(i)).ravel()) + "]")
image = read(sys.argv[2])
assert image.GetNumberOfPoints() == 60
for i in range(60):
    assert sum(image.GetPoint(i)) == image.GetPointData().GetScalars().GetValue(i)
`
	printed := outputtest.Python(t, script, imageOnAnySplit(t, everyType), imageOnAnySplit(t, digits))
	for name, a := range everyTypeWanted() {
		if want := fmt.Sprintf("%s %.1f\n", strings.TrimPrefix(name, "PointData."), a.Values); !strings.Contains(printed, want) {
			t.Errorf("VTK did not find %q in:\n%s", want, printed)
		}
	}
}

type notABuffer struct{}

func (notABuffer) Bounds() grid.Box { return grid.Size(2) }

func TestABadImageIsAnErrorThatNamesTheCauseAndTheLine(t *testing.T) {
	type made struct{ u, long, narrow, complex, empty, huge buffer.Any }
	of := func(name string, f vtk.Field) vtk.Image { return vtk.Image{Fields: vtk.Fields{name: f}} }
	for want, image := range map[string]func(made) vtk.Image{
		"needs a field":            func(made) vtk.Image { return vtk.Image{} },
		"name is empty":            func(m made) vtk.Image { return of("", m.u) },
		"a control character":      func(m made) vtk.Image { return of("a\x1bb", m.u) },
		"not text in UTF-8":        func(m made) vtk.Image { return of("caf\xe9", m.u) },
		"has not been made":        func(made) vtk.Image { return of("u", buffer.Buffer2[int]{}) },
		"a <nil> is neither":       func(made) vtk.Image { return of("u", nil) },
		"notABuffer is neither":    func(made) vtk.Image { return of("u", notABuffer{}) },
		"has no components":        func(made) vtk.Image { return of("u", vtk.Vector{}) },
		"1: it has the bounds":     func(m made) vtk.Image { return of("u", vtk.Vector{m.u, m.long}) },
		"1 has float32":            func(m made) vtk.Image { return of("u", vtk.Vector{m.u, m.narrow}) },
		"not single numbers":       func(m made) vtk.Image { return of("u", vtk.Vector{m.complex}) },
		") is empty":               func(m made) vtk.Image { return of("u", m.empty) },
		"VTK allows 2147483647":    func(m made) vtk.Image { return of("u", m.huge) },
		`"v": it has the bounds`:   func(m made) vtk.Image { return vtk.Image{Fields: vtk.Fields{"u": m.u, "v": m.long}} },
		`have the name "u.real"`:   func(m made) vtk.Image { return vtk.Image{Fields: vtk.Fields{"u": m.complex, "u.real": m.u}} },
		"not a part of its bounds": func(m made) vtk.Image { return vtk.Image{Fields: vtk.Fields{"u": m.u}, Box: grid.Size(3)} },
		"is not finite": func(m made) vtk.Image {
			return vtk.Image{Fields: vtk.Fields{"u": m.u}, Spacing: [3]float64{math.NaN()}}
		},
	} {
		dir := t.TempDir()
		err := writeImage(t, dir, 2, func(q *celerity.Queue) vtk.Image {
			return image(made{pair(q, 1.0, 2), buffer.Zeros1[float64](q, 3), pair[float32](q, 1, 2), pair(q, 1i, 2), buffer.Zeros1[int](q, 0), buffer.New1[int8](q, 1<<31)})
		})
		if text := fmt.Sprint(err); !strings.Contains(text, want) || !strings.Contains(text, "image_test.go:") || len(outputtest.Files(t, dir)) > 0 {
			t.Errorf("want an error that says %q and no file, got %v", want, err)
		}
	}
}

func TestFramesWithoutAnIndexAreKeptAndReplacingThemSparesOtherFiles(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"frame-000003.vti", "frame-3.vti", "notes.txt"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("mine"), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if err := writeImage(t, dir, 2, digits); !strings.Contains(fmt.Sprint(err), "missing or empty, but the folder has frame-000003.vti") {
		t.Errorf("a fresh run ended with %v", err)
	}
	err := celerity.Run(t.Context(), func(q *celerity.Queue) error {
		series, err := vtk.Open(q, dir, output.Replace())
		if err == nil {
			series.Write(0, digits(q))
		}
		return err
	})
	if files := outputtest.Files(t, dir); err != nil || len(files) != 4 || files["frame-3.vti"] != "mine" || files["notes.txt"] != "mine" {
		t.Errorf("the run ended with %v, and left %d files", err, len(files))
	}
}
