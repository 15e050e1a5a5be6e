package main

import (
	"fmt"
	"math"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/gmsh"
	"github.com/celerity-go/celerity/kernel"
	"github.com/celerity-go/celerity/mesh"
)

// A domain is a mesh of triangles or of tetrahedra, in the numbering of its file.
type domain struct {
	points buffer.Buffer1[vector]
	shape  mesh.Shape
	cells  buffer.Buffer2[int32]
	// release frees the buffers, once the problem has its own copies.
	release func()
}

// load takes the elements of the highest dimension. The others only mark parts of their boundary.
func load(q *celerity.Queue, path string) (domain, error) {
	m, err := gmsh.Load(q, path)
	if err != nil {
		return domain{}, err
	}
	if len(m.Elements) == 0 || m.Elements[len(m.Elements)-1].Shape.Dimension() < 2 {
		return domain{}, fmt.Errorf("%s has no triangles or tetrahedra; if it has physical groups, Gmsh saves only their elements", path)
	}
	cells := m.Elements[len(m.Elements)-1]
	if cells.Shape != mesh.Triangle && cells.Shape != mesh.Tetrahedron {
		return domain{}, fmt.Errorf("%s has elements of the type %s, and fem takes only triangles or tetrahedra", path, cells.Shape)
	}
	return domain{m.Points, cells.Shape, cells.Nodes, m.Free}, nil
}

// disk returns the unit disk, with a node in the middle and 6k on ring k.
func disk(q *celerity.Queue, rings int) domain {
	first := func(ring int) int { return 3*ring*(ring-1) + min(ring, 1) }
	node := func(ring, i int) int32 { return int32(first(ring) + i%max(6*ring, 1)) }
	points := mesh.Tabulate1(q, first(rings+1), func(n int) vector {
		if n == 0 {
			return vector{}
		}
		ring := int(0.5 + math.Sqrt(float64(4*n-1)/12))
		radius, angle := float64(ring)/float64(rings), 2*math.Pi*float64(n-first(ring))/float64(6*ring)
		return vector{radius * kernel.Cos(angle), radius * kernel.Sin(angle)}
	})
	// Each of six sectors has 2k+1 triangles between the rings k and k+1.
	cells := mesh.Tabulate2(q, 6*rings*rings, 3, func(t int, corners []int32) {
		k := int(math.Sqrt(float64(t / 6)))
		sector, j := (t-6*k*k)/(2*k+1), (t-6*k*k)%(2*k+1)
		inner, outer := sector*k+j/2, sector*(k+1)+j/2
		if j%2 == 0 {
			corners[0], corners[1], corners[2] = node(k, inner), node(k+1, outer), node(k+1, outer+1)
		} else {
			corners[0], corners[1], corners[2] = node(k, inner), node(k+1, outer+1), node(k, inner+1)
		}
	})
	return domain{points, mesh.Triangle, cells, func() {
		points.Free()
		cells.Free()
	}}
}
