package vtk

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/mesh"
	"github.com/celerity-go/celerity/output"
)

// A Mesh is an unstructured mesh, in the user's numbering. Each of its fields may be a
// buffer with one axis, or a mesh.Field. Its frames are .vtu files.
type Mesh struct {
	// Points has two or three coordinates for each node.
	Points Field
	// Fields have a value for each node.
	Fields Fields
	// Cells has one entry for each shape of cell.
	Cells []Cells
}

// Cells are those of a [Mesh] that have one shape.
type Cells struct {
	Shape mesh.Shape
	// Nodes has a row for each cell, with the numbers of its corners.
	Nodes buffer.Buffer2[int32]
	// Fields have a value for each cell. All entries of Mesh.Cells must have the same names and types.
	Fields Fields
}

// cellTypes has VTK's number for each shape.
var cellTypes = map[mesh.Shape]uint64{
	mesh.Point: 1, mesh.Line: 3, mesh.Triangle: 5, mesh.Quadrangle: 9, mesh.Tetrahedron: 10, mesh.Hexahedron: 12, mesh.Prism: 13, mesh.Pyramid: 14,
}

func (c Cells) numbers() grid.Box { return grid.Size(c.Nodes.Bounds().Len(0)) }

func (m Mesh) describe(d *document) error {
	nodes := boundsOf(m.Points)
	points, err := arraysOf("points", m.Points, extent{box: nodes})
	if err != nil {
		return fmt.Errorf("the points: %w", err)
	}
	if len(points) != 1 || len(points[0].columns) != 3 || nodes.Dims() != 1 {
		return errors.New("the points must lie along one axis, and each have two or three coordinates")
	}
	onNodes, err := m.Fields.arrays(extent{box: nodes})
	if err != nil {
		return err
	}
	corners, onCells, err := m.cellArrays()
	if err != nil {
		return err
	}
	cells := 0
	for _, c := range m.Cells {
		cells += c.numbers().Count()
	}
	d.begin("UnstructuredGrid", "vtu", "", fmt.Sprintf(` NumberOfPoints="%d" NumberOfCells="%d"`, nodes.Count(), cells))
	d.addAll("PointData", onNodes, nodes)
	d.addEach("CellData", onCells[0], func(n int) {
		d.open(onCells[0][n])
		for i, c := range m.Cells {
			d.extend(onCells[i][n], c.numbers())
		}
	})
	d.printf("      <Points>\n")
	d.add(points[0], nodes)
	d.printf("      </Points>\n      <Cells>\n")
	m.addTopology(d, corners)
	d.printf("      </Cells>\n")
	return nil
}

// cellArrays returns the corners and the fields of each entry of Cells.
func (m Mesh) cellArrays() (corners []array, fields [][]array, err error) {
	if len(m.Cells) == 0 {
		return nil, nil, errors.New("a mesh needs cells")
	}
	for i, c := range m.Cells {
		nodes, err := arraysOf("connectivity", c.Nodes, extent{box: c.Nodes.Bounds()})
		var own []array
		switch width := c.Nodes.Bounds().Len(1); {
		case err != nil:
		case width != c.Shape.Corners() || width == 0:
			err = fmt.Errorf("they have %d corners each, and a %s has %d", width, c.Shape, c.Shape.Corners())
		default:
			own, err = c.Fields.arrays(extent{box: c.numbers()})
		}
		alike := func(a, b array) bool { return a.name == b.name && a.kind == b.kind && len(a.columns) == len(b.columns) }
		if err == nil && i > 0 && !slices.EqualFunc(own, fields[0], alike) {
			err = errors.New("their fields have other names or types than those of Cells[0]")
		}
		if err != nil {
			return nil, nil, fmt.Errorf("the cells in Cells[%d]: %w", i, err)
		}
		corners, fields = append(corners, nodes[0]), append(fields, own)
	}
	return corners, fields, nil
}

// addTopology adds the corners of all cells, where those of each cell end, and its type.
func (m Mesh) addTopology(d *document, corners []array) {
	computed := func(name string, kind reflect.Kind, bits func(int) uint64) array {
		return array{name, kind, []output.Column{output.Computed(bits)}}
	}
	d.open(corners[0])
	for i, c := range m.Cells {
		d.extend(corners[i], c.Nodes.Bounds())
	}
	d.open(computed("offsets", reflect.Int64, nil))
	before := 0
	for _, c := range m.Cells {
		first, each := before, c.Shape.Corners()
		d.extend(computed("offsets", reflect.Int64, func(cell int) uint64 { return uint64(first + (cell+1)*each) }), c.numbers())
		before += c.Nodes.Bounds().Count()
	}
	d.open(computed("types", reflect.Uint8, nil))
	for _, c := range m.Cells {
		number := cellTypes[c.Shape]
		d.extend(computed("types", reflect.Uint8, func(int) uint64 { return number }), c.numbers())
	}
}
