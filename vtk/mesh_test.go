package vtk_test

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/test/outputtest"
	"github.com/celerity-go/celerity/mesh"
	"github.com/celerity-go/celerity/vtk"
)

// house is a unit square with two triangles on top, which make a roof of the area 1/2.
func house(q *celerity.Queue) vtk.Mesh {
	points := buffer.From1(q, [][2]float64{{0, 0}, {1, 0}, {1, 1}, {0, 1}, {0.5, 2}, {0.5, 1}})
	nodes := mesh.NewSet(q, "nodes", 6)
	q.Fail(mesh.Partition(q, mesh.ByCoordinates(nodes, points)))
	return vtk.Mesh{Points: points, Fields: vtk.Fields{"u": mesh.FieldFrom(q, nodes, buffer.From1(q, []float32{0, 1, 2, 3, 4, 5}))}, Cells: []vtk.Cells{
		{Shape: mesh.Triangle, Nodes: buffer.From2(q, []int32{3, 5, 4, 5, 2, 4}, 2, 3), Fields: vtk.Fields{"part": pair[int8](q, 1, 2)}},
		{Shape: mesh.Quadrangle, Nodes: buffer.From2(q, []int32{0, 1, 2, 3}, 1, 4), Fields: vtk.Fields{"part": buffer.From1(q, []int8{3})}},
	}}
}

func writeMesh(t *testing.T, ranks int, change func(*vtk.Mesh)) (dir string, err error) {
	dir = t.TempDir()
	return dir, celerity.Run(t.Context(), func(q *celerity.Queue) error {
		series, err := vtk.Open(q, dir)
		if m := house(q); err == nil {
			change(&m)
			series.Write(0, m)
		}
		return err
	}, celerity.WithRanks(ranks), celerity.WithBackend("go"))
}

func TestAMeshOfTwoShapesHasItsFieldsInTheUsersOrder(t *testing.T) {
	alone, _ := writeMesh(t, 1, func(*vtk.Mesh) {})
	dir, err := writeMesh(t, 4, func(*vtk.Mesh) {})
	if err != nil || !maps.Equal(outputtest.Files(t, alone), outputtest.Files(t, dir)) {
		t.Fatalf("four ranks wrote other bytes than one, or failed: %v", err)
	}
	frame, got := outputtest.VTK(t, dir)[0], map[string][]float64{}
	for name, a := range frame.Arrays {
		got[name] = a.Values
	}
	if diff := cmp.Diff(map[string][]float64{
		"PointData.u": {0, 1, 2, 3, 4, 5}, "CellData.part": {1, 2, 3}, "Points.points": {0, 0, 0, 1, 0, 0, 1, 1, 0, 0, 1, 0, 0.5, 2, 0, 0.5, 1, 0},
		"Cells.connectivity": {3, 5, 4, 5, 2, 4, 0, 1, 2, 3}, "Cells.offsets": {3, 6, 10}, "Cells.types": {5, 5, 9},
	}, got); diff != "" {
		t.Error(diff)
	}
	t.Run("in the real VTK", func(t *testing.T) {
		printed := outputtest.Python(t, `
import sys
from vtkmodules.vtkIOXML import vtkXMLUnstructuredGridReader
from vtkmodules.vtkFiltersVerdict import vtkCellSizeFilter
reader, sizes = vtkXMLUnstructuredGridReader(), vtkCellSizeFilter()
reader.SetFileName(sys.argv[1])
sizes.SetInputConnection(reader.GetOutputPort())
sizes.Update()
cells = sizes.GetOutput().GetCellData()
print([(round(cells.GetArray("Area").GetTuple1(i), 9), cells.GetArray("part").GetTuple1(i)) for i in range(3)])`, filepath.Join(dir, frame.File))
		if strings.TrimSpace(printed) != "[(0.25, 1.0), (0.25, 2.0), (1.0, 3.0)]" {
			t.Errorf("VTK finds %s", printed)
		}
	})
}

func TestAMeshThatDoesNotFitTogetherIsRefused(t *testing.T) {
	for want, change := range map[string]func(*vtk.Mesh){
		"needs cells":                          func(m *vtk.Mesh) { m.Cells = nil },
		"the points: ":                         func(m *vtk.Mesh) { m.Points = nil },
		"two or three coordinates":             func(m *vtk.Mesh) { m.Points = m.Fields["u"] },
		"3 corners each, and a line has 2":     func(m *vtk.Mesh) { m.Cells[0].Shape = mesh.Line },
		"Cells[1]: their fields have other":    func(m *vtk.Mesh) { m.Cells[1].Fields = nil },
		`the field "part": it has the bounds `: func(m *vtk.Mesh) { m.Fields = m.Cells[0].Fields },
	} {
		if _, err := writeMesh(t, 1, change); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
