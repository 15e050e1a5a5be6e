package mesh

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/base/scratch"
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
	return findFaces(q, "mesh.BoundaryFaces", shape, table, nodes, 1)
}

// InnerFaces is [BoundaryFaces] for the faces between two cells. One that more cells have is an error.
func InnerFaces[I Index](q *celerity.Queue, shape Shape, table buffer.Buffer2[I], nodes int) (Faces, error) {
	q.Helper()
	return findFaces(q, "mesh.InnerFaces", shape, table, nodes, 2)
}

// A side is a face as one cell has it.
type side struct {
	Nodes [4]int32 // padded with the greatest int32
	Cell  int32
}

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
	side
}

func keyOf(s side) keyed {
	n := s.sorted()
	return keyed{[2]uint64{uint64(n[0])<<32 | uint64(n[1]), uint64(n[2])<<32 | uint64(n[3])}, s}
}

func compareKeys(a, b keyed) int {
	if a.key[0] != b.key[0] {
		return cmp.Compare(a.key[0], b.key[0])
	}
	return cmp.Compare(a.key[1], b.key[1])
}

func findFaces[I Index](q *celerity.Queue, call string, shape Shape, table buffer.Buffer2[I], nodes, cellsOfEach int) (found Faces, err error) {
	q.Helper()
	g, cells := shape.geometry(), table.Bounds().Len(0)
	switch err = team.Readable(table); {
	case err != nil:
	case g.faces == nil:
		err = fmt.Errorf("a %s has no faces that are all alike", shape)
	case table.Bounds().Len(1) != g.corners:
		err = fmt.Errorf("%s has %d columns, and a %s has %d corners", storage.Of(table), table.Bounds().Len(1), shape, g.corners)
	case nodes < 0 || max(nodes, cells) > math.MaxInt32:
		err = fmt.Errorf("there are %d nodes and %d cells, and there may be from 0 to %d of each", nodes, cells, math.MaxInt32)
	default:
		err = setUp(q, call, int64(cells), func(m *team.Member) error {
			rows, err := readTable(m, table, nodes, "the set of nodes")
			if err != nil {
				return err
			}
			numbers := team.Count(team.Even(m, cells).Of(m))
			if m.Count > 1 {
				rows, numbers = g.sendCells(m, team.Even(m, nodes), rows, numbers)
			}
			faces, err := g.matchSides(m, team.Even(m, nodes), rows, numbers, cellsOfEach)
			team.Do(m, func() { found = faces })
			return err
		})
	}
	if err != nil {
		return Faces{}, fmt.Errorf("finding the faces of a mesh: %w", err)
	}
	return found, nil
}

// lowest returns the lowest node of a face of a cell.
func lowest(cell []int32, face []int) int32 {
	node := cell[face[0]]
	for _, corner := range face[1:] {
		node = min(node, cell[corner])
	}
	return node
}

// eachLowest calls f for each cell, once with each result of label for the lowest nodes of its faces.
func (g geometry) eachLowest(cells team.Rows[int32], label func(node int32) int32, f func(label, cell int32)) {
	labels := make([]int32, 0, len(g.faces))
	for cell := range cells.Len() {
		labels = labels[:0]
		for _, face := range g.faces {
			if l := label(lowest(cells.Row(cell), face)); !slices.Contains(labels, l) {
				labels = append(labels, l)
				f(l, int32(cell))
			}
		}
	}
}

// sendCells takes some cells with their numbers to each member that has the lowest node of one of their faces.
func (g geometry) sendCells(m *team.Member, nodes team.Cuts, cells team.Rows[int32], numbers []int32) (team.Rows[int32], []int32) {
	var to, sent []int32
	g.eachLowest(cells, func(node int32) int32 { return nodes.Owner(int(node)) }, func(member, cell int32) {
		to, sent = scratch.Append(to, member), scratch.Append(sent, cell)
	})
	rows, post := cells.Pick(sent), team.NewPost(m, to)
	defer post.Drop()
	sent = scratch.Convert(sent, func(cell int32) int32 { return numbers[cell] })
	scratch.Drop(cells.Items, numbers)
	return team.SendRows(post, rows), team.Send(post, sent)
}

// matchSides takes some cells with their numbers, in order. It returns the faces that so many of them have,
// where each member finds those whose lowest node is one of its own.
func (g geometry) matchSides(m *team.Member, cuts team.Cuts, rows team.Rows[int32], numbers []int32, cellsOfEach int) (_ Faces, err error) {
	lo, hi := cuts.Of(m)
	byNode := team.Group(hi-lo, func(add func(node, cell int32)) {
		g.eachLowest(rows, func(node int32) int32 { return node - int32(lo) }, func(node, cell int32) {
			if uint(node) < uint(hi-lo) {
				add(node, cell)
			}
		})
	})
	corners := len(g.faces[0])
	var nodes, cells []int32
	var all []keyed
	for node := range byNode.Len() {
		all = all[:0]
		for _, cell := range byNode.Row(node) {
			row := rows.Row(int(cell))
			for _, face := range g.faces {
				if int(lowest(row, face)) != lo+node {
					continue
				}
				s := side{[4]int32{math.MaxInt32, math.MaxInt32, math.MaxInt32, math.MaxInt32}, numbers[cell]}
				for i, corner := range face {
					s.Nodes[i] = row[corner]
				}
				all = append(all, keyOf(s))
			}
		}
		slices.SortStableFunc(all, compareKeys)
		for sides := all; len(sides) > 0; {
			count := 1
			for count < len(sides) && sides[count].key == sides[0].key {
				count++
			}
			if count == cellsOfEach {
				nodes = scratch.Append(nodes, sides[0].Nodes[:corners]...)
				for _, s := range sides[:count] {
					cells = scratch.Append(cells, s.Cell)
				}
			} else if count > 2 && cellsOfEach == 2 {
				err = cmp.Or(err, fmt.Errorf("the cells %d, %d and %d all have the face with the nodes %v", sides[0].Cell, sides[1].Cell, sides[2].Cell, sides[0].Nodes[:corners]))
			}
			sides = sides[count:]
		}
	}
	byNode.Drop()
	scratch.Drop(rows.Items, numbers)
	if err := team.Agree(m, err, 0); err != nil {
		return Faces{}, err
	}
	count := len(nodes) / corners
	return Faces{team.JoinRows(m, "nodes of faces", count, corners, nodes), team.JoinRows(m, "cells of faces", count, cellsOfEach, cells)}, nil
}
