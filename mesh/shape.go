package mesh

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/irregular/team"
	"github.com/celerity-go/celerity/internal/model/storage"
)

// A Shape is a kind of cell, with a node at each corner. The corners are in Gmsh's order.
type Shape int

// These are the shapes, in the order of their dimensions.
const (
	Point Shape = iota + 1
	Line
	Triangle
	Quadrangle
	Tetrahedron
	Hexahedron
	Prism
	Pyramid
)

type geometry struct {
	name               string
	dimension, corners int
	faces              [][]int // which look outwards; nil if they are not all alike
}

var geometries = [...]geometry{
	Point:       {"point", 0, 1, nil},
	Line:        {"line", 1, 2, [][]int{{0}, {1}}},
	Triangle:    {"triangle", 2, 3, [][]int{{0, 1}, {1, 2}, {2, 0}}},
	Quadrangle:  {"quadrangle", 2, 4, [][]int{{0, 1}, {1, 2}, {2, 3}, {3, 0}}},
	Tetrahedron: {"tetrahedron", 3, 4, [][]int{{0, 2, 1}, {0, 1, 3}, {0, 3, 2}, {1, 2, 3}}},
	Hexahedron:  {"hexahedron", 3, 8, [][]int{{0, 3, 2, 1}, {0, 1, 5, 4}, {0, 4, 7, 3}, {1, 2, 6, 5}, {2, 3, 7, 6}, {4, 5, 6, 7}}},
	Prism:       {"prism", 3, 6, nil},
	Pyramid:     {"pyramid", 3, 5, nil},
}

func (s Shape) geometry() geometry {
	if s < Point || s > Pyramid {
		return geometry{name: fmt.Sprintf("Shape(%d)", int(s))}
	}
	return geometries[s]
}

// String returns the shape's name, such as "triangle".
func (s Shape) String() string { return s.geometry().name }

// Dimension returns 0 for a point, and up to 3 for a solid.
func (s Shape) Dimension() int { return s.geometry().dimension }

// Corners returns how many nodes a cell has, or 0 if the value is no shape.
func (s Shape) Corners() int { return s.geometry().corners }

// Faces are the sides of cells: the edges of triangles, for example. Their order depends on no split.
type Faces struct {
	// Nodes has the corners of each face, as they go round in its first cell.
	Nodes buffer.Buffer2[int32]
	// Cells has the one cell of each face on the boundary, or the two of each inner one, the lower first.
	Cells buffer.Buffer2[int32]
}

// Free frees both buffers.
func (f Faces) Free() {
	f.Nodes.Free()
	f.Cells.Free()
}

// BoundaryFaces finds the faces that only one cell has, and waits. Each row of the table has the
// corners of a cell, which are numbers below nodes. Prisms and pyramids are refused.
func BoundaryFaces[I Index](q *celerity.Queue, shape Shape, table buffer.Buffer2[I], nodes int) (Faces, error) {
	q.Helper()
	return findFaces(q, shape, table, nodes, 1)
}

// InnerFaces is [BoundaryFaces] for the faces between two cells. One that more cells have is an error.
func InnerFaces[I Index](q *celerity.Queue, shape Shape, table buffer.Buffer2[I], nodes int) (Faces, error) {
	q.Helper()
	return findFaces(q, shape, table, nodes, 2)
}

// A side is a face as one cell has it.
type side struct {
	Nodes [4]int32 // padded with the greatest int32
	Cell  int32
}

func (s *side) lowest() int32 { return min(s.Nodes[0], s.Nodes[1], s.Nodes[2], s.Nodes[3]) }

func (s *side) sorted() [4]int32 {
	n := s.Nodes
	for _, pair := range [...][2]int{{0, 1}, {2, 3}, {0, 2}, {1, 3}, {1, 2}} {
		i, j := pair[0], pair[1]
		n[i], n[j] = min(n[i], n[j]), max(n[i], n[j])
	}
	return n
}

// A keyed is a side with its sorted nodes, which are the same from all cells.
type keyed struct {
	key [2]uint64
	*side
}

func keyOf(s *side) keyed {
	n := s.sorted()
	return keyed{[2]uint64{uint64(n[0])<<32 | uint64(n[1]), uint64(n[2])<<32 | uint64(n[3])}, s}
}

func compareKeys(a, b keyed) int {
	if a.key[0] != b.key[0] {
		return cmp.Compare(a.key[0], b.key[0])
	}
	return cmp.Compare(a.key[1], b.key[1])
}

func findFaces[I Index](q *celerity.Queue, shape Shape, table buffer.Buffer2[I], nodes, cellsOfEach int) (found Faces, err error) {
	q.Helper()
	g, cells := shape.geometry(), table.Bounds().Len(0)
	switch err = team.Usable(table); {
	case err != nil:
	case g.faces == nil:
		err = fmt.Errorf("a %s has no faces that are all alike", shape)
	case table.Bounds().Len(1) != g.corners:
		err = fmt.Errorf("%s has %d columns, and a %s has %d corners", storage.Of(table), table.Bounds().Len(1), shape, g.corners)
	case nodes < 0 || max(nodes, cells) > math.MaxInt32:
		err = fmt.Errorf("there are %d nodes and %d cells, and there may be from 0 to %d of each", nodes, cells, math.MaxInt32)
	default:
		err = setUp(q, int64(cells), func(m *team.Member) error {
			rows, err := readTable(m, table, nodes, "the set of nodes")
			if err != nil {
				return err
			}
			faces, err := matchSides(m, sidesByNode(m, g, rows, team.Even(m, cells)[m.Number], nodes), len(g.faces[0]), cellsOfEach)
			team.Do(m, func() { found = faces })
			return err
		})
	}
	if err != nil {
		return Faces{}, fmt.Errorf("finding the faces of a mesh: %w", err)
	}
	return found, nil
}

// sidesByNode brings the sides of some cells, which count from first, to the member that has their
// lowest node. It returns those of each of the member's nodes, in the order of their cells.
func sidesByNode(m *team.Member, g geometry, cells team.Rows[int32], first, nodes int) team.Rows[side] {
	sides := make([]side, 0, cells.Len()*len(g.faces))
	for cell := range cells.Len() {
		for _, corners := range g.faces {
			s := side{[4]int32{math.MaxInt32, math.MaxInt32, math.MaxInt32, math.MaxInt32}, int32(first + cell)}
			for i, corner := range corners {
				s.Nodes[i] = cells.Row(cell)[corner]
			}
			sides = append(sides, s)
		}
	}
	cuts := team.Even(m, nodes)
	sides = team.Send(team.PostTo(m, cuts, team.Map(sides, func(s side) int32 { return s.lowest() })), sides)
	lo, hi := cuts.Of(m)
	return team.Group(hi-lo, func(add func(int32, side)) {
		for _, s := range sides {
			add(s.lowest()-int32(lo), s)
		}
	})
}

// matchSides returns the faces, of so many corners, that so many cells have.
func matchSides(m *team.Member, byNode team.Rows[side], corners, cellsOfEach int) (_ Faces, err error) {
	var nodes, cells []int32
	var all []keyed
	for node := range byNode.Len() {
		all = all[:0]
		for i := range byNode.Row(node) {
			all = append(all, keyOf(&byNode.Row(node)[i]))
		}
		slices.SortStableFunc(all, compareKeys)
		for sides := all; len(sides) > 0; {
			count := 1
			for count < len(sides) && sides[count].key == sides[0].key {
				count++
			}
			if count == cellsOfEach {
				nodes = append(nodes, sides[0].Nodes[:corners]...)
				for _, s := range sides[:count] {
					cells = append(cells, s.Cell)
				}
			} else if count > 2 && cellsOfEach == 2 {
				err = cmp.Or(err, fmt.Errorf("the cells %d, %d and %d all have the face with the nodes %v", sides[0].Cell, sides[1].Cell, sides[2].Cell, sides[0].Nodes[:corners]))
			}
			sides = sides[count:]
		}
	}
	if err := team.Agree(m, err, 0); err != nil {
		return Faces{}, err
	}
	count := len(nodes) / corners
	return Faces{team.JoinRows(m, "nodes of faces", count, corners, nodes), team.JoinRows(m, "cells of faces", count, cellsOfEach, cells)}, nil
}
