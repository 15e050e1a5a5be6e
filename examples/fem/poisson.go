package main

//go:generate go tool celerity gen

import (
	"errors"
	"fmt"
	"math"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/examples/internal/conjugate"
	"github.com/celerity-go/celerity/mesh"
)

// A problem is −∇²u = 1, with u = 0 on the boundary, by linear finite elements.
type problem struct {
	nodes, cells *mesh.Set
	corners      *mesh.Map
	fixed        mesh.Field[bool] // the node is on the boundary
	load         conjugate.Vector // the integral of each free node's hat function
	// stiffness adds each cell's part of A·x to the sums of its nodes.
	stiffness func(q *celerity.Queue, sums mesh.Target[float64], x mesh.Gather[float64])
}

func newProblem(q *celerity.Queue, d domain) (*problem, error) {
	p := &problem{nodes: mesh.NewSet(q, "nodes", d.points.Bounds().Len(0)), cells: mesh.NewSet(q, "cells", d.cells.Bounds().Len(0))}
	faces, err := mesh.BoundaryFaces(q, d.shape, d.cells, p.nodes.Len())
	if err != nil {
		return nil, err
	}
	defer faces.Free()
	rim := mesh.NewSet(q, "faces of the boundary", faces.Nodes.Bounds().Len(0))
	if rim.Len() == 0 {
		return nil, errors.New("the mesh is closed, and without a boundary the equation has no solution")
	}
	p.corners = mesh.NewMap(p.cells, p.nodes, d.cells)
	rimCorners := mesh.NewMap(rim, p.nodes, faces.Nodes)
	if err := mesh.Partition(q, mesh.ByCoordinates(p.nodes, d.points), p.corners, rimCorners); err != nil {
		return nil, err
	}

	p.load, p.fixed = mesh.NewField[float64](q, p.nodes).Named("load"), mesh.NewField[bool](q, p.nodes).Named("fixed")
	points := mesh.FieldFrom(q, p.nodes, d.points).Named("points")
	d.release()
	sizes, onRim, flat := mesh.NewField[float64](q, p.nodes), mesh.NewField[float64](q, p.nodes), buffer.NewScalar[int](q)
	p.measure(q, d.shape, measuring{Points: points.Gather(p.corners), Sizes: sizes.Reduce(p.corners), Flat: flat.Reduce()})
	points.Free()
	mesh.For(q, rim, mark{onRim.Reduce(rimCorners)})
	mesh.For(q, p.nodes, fix{OnRim: onRim.Read(), Sizes: sizes.Read(), Fixed: p.fixed.Write(), Load: p.load.Write()})
	sizes.Free()
	onRim.Free()
	first, err := celerity.FenceValue(q, flat).Wait()
	if err == nil && first < p.cells.Len() {
		return nil, fmt.Errorf("%s %d of the mesh, counting from 1, is flat, or too large or too small to compute with", d.shape, first+1)
	}
	if errors.Is(err, celerity.ErrDryRun) {
		err = nil
	}
	return p, err
}

// measure finds each node's share of its cells' sizes, and the weights of the cells' edges.
func (p *problem) measure(q *celerity.Queue, shape mesh.Shape, m measuring) {
	if shape == mesh.Triangle {
		weights := mesh.NewField[[3]float64](q, p.cells).Named("weights")
		mesh.For(q, p.cells, measureTriangle{m, weights.Write()})
		p.stiffness = func(q *celerity.Queue, sums mesh.Target[float64], x mesh.Gather[float64]) {
			mesh.For(q, p.cells, triangle{Weights: weights.Read(), X: x, Sums: sums})
		}
		return
	}
	weights := mesh.NewField[[6]float64](q, p.cells).Named("weights")
	mesh.For(q, p.cells, measureTetrahedron{m, weights.Write()})
	p.stiffness = func(q *celerity.Queue, sums mesh.Target[float64], x mesh.Gather[float64]) {
		mesh.For(q, p.cells, tetrahedron{Weights: weights.Read(), X: x, Sums: sums})
	}
}

// apply sets y = A·x and dot = x·y, without ever forming A.
func (p *problem) apply(q *celerity.Queue, y, x conjugate.Vector, dot conjugate.Scalar) {
	p.stiffness(q, y.Reduce(p.corners), x.Gather(p.corners))
	mesh.For(q, p.nodes, constrain{Fixed: p.fixed.Read(), X: x.Read(), Y: y.ReadWrite(), Dot: dot.Reduce()})
}

// integral waits for ∫u.
func (p *problem) integral(q *celerity.Queue, u conjugate.Vector) (float64, error) {
	sum := buffer.NewScalar[float64](q)
	mesh.For(q, p.nodes, weigh{U: u.Read(), Load: p.load.Read(), Sum: sum.Reduce()})
	return celerity.FenceValue(q, sum).Wait()
}

// mark counts the faces of the boundary at each node.
//
//celerity:kernel
type mark struct{ Count mesh.Scatter[float64] }

func (k *mark) Run(face mesh.Element) {
	for corner := range k.Count.Len(face) {
		k.Count.Add(face, corner, 1)
	}
}

//celerity:kernel
type fix struct {
	OnRim, Sizes mesh.Read[float64]
	Fixed        mesh.Write[bool]
	Load         mesh.Write[float64]
}

func (k *fix) Run(node mesh.Element) {
	if k.OnRim.At(node) > 0 {
		k.Fixed.Set(node, true)
	} else {
		k.Load.Set(node, k.Sizes.At(node))
	}
}

// constrain keeps the boundary at 0.
//
//celerity:kernel
type constrain struct {
	Fixed mesh.Read[bool]
	X     mesh.Read[float64]
	Y     mesh.ReadWrite[float64]
	Dot   buffer.Sum[float64]
}

func (k *constrain) Run(node mesh.Element) {
	k.Dot.Add(k.X.At(node) * k.Y.At(node))
	if k.Fixed.At(node) {
		k.Y.Set(node, 0)
	}
}

//celerity:kernel
type weigh struct {
	U, Load mesh.Read[float64]
	Sum     buffer.Sum[float64]
}

func (k *weigh) Run(node mesh.Element) { k.Sum.Add(k.U.At(node) * k.Load.At(node)) }

// measuring is what the kernels that measure cells have in common.
type measuring struct {
	Points mesh.Gather[vector]
	Sizes  mesh.Scatter[float64]
	Flat   buffer.Min[int] // the first cell that has no size
}

// share gives each corner of a cell an equal part of its size.
func (m *measuring) share(cell mesh.Element, corners int, size float64) {
	if !(size > 0) || math.IsInf(size, 0) {
		m.Flat.Add(cell.Index())
	}
	for corner := range corners {
		m.Sizes.Add(cell, corner, size/float64(corners))
	}
}
