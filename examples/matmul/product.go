package main

//go:generate go tool celerity gen

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/kernel"
	"github.com/celerity-go/celerity/rangemapper"
)

type matrix = buffer.Buffer2[float32]

// A work group of side×side items makes a tile of the product, and each item
// makes own×own elements of it. An item's rows and columns come in runs, which a
// GPU reads at once.
const (
	side  = 16
	run   = 4
	own   = 2 * run
	tile  = side * own
	terms = side / 2 // of each sum, between two barriers
)

// multiply sets c = a·b. A tile of c needs its rows of a and its columns of b.
func multiply(q *celerity.Queue, c, a, b matrix) {
	celerity.For2(q, c.Bounds(), product{
		A: a.Read(rangemapper.Slice(1)),
		B: b.Read(rangemapper.Slice(0)),
		C: c.Overwrite(rangemapper.OneToOne()),
	}, celerity.Stride(tile, tile))
}

//celerity:kernel
type product struct {
	A, B buffer.Read2[float32]
	C    buffer.Write2[float32]
}

// A slab holds what a tile needs for some terms of its sums. The padding puts the
// starts of its rows in different banks of a GPU's memory.
type slab struct{ a, b [terms][tile + run]float32 }

// spread returns the nth row or column of an item.
func spread(item, n int) int { return n/run*run*side + item*run + n%run }

// Run makes the tile that starts at (i, j). Each sum takes its terms in order.
func (k *product) Run(i, j int) {
	var slabs [2]slab // one is filled while the other is used
	var sums [side][side][own][own]float32
	for y, x := range kernel.Items2(side, side) {
		k.fetch(i, j, 0, y, x).put(&slabs[0])
	}
	for step := range (k.A.Len(1) + terms - 1) / terms {
		for y, x := range kernel.Items2(side, side) {
			next := k.fetch(i, j, (step+1)*terms, y, x) // arrives during the sums
			slabs[step%2].addTo(&sums[y][x], y, x)
			next.put(&slabs[(step+1)%2])
		}
	}
	for y, x := range kernel.Items2(side, side) {
		for r := range own {
			for c := range own {
				if row, column := i+spread(y, r), j+spread(x, c); row < k.C.Len(0) && column < k.C.Len(1) {
					k.C.Set(row, column, sums[y][x][r][c])
				}
			}
		}
	}
}

func (s *slab) addTo(sums *[own][own]float32, y, x int) {
	for term := range terms {
		var a, b [own]float32
		for n := range own {
			a[n], b[n] = s.a[term][spread(y, n)], s.b[term][spread(x, n)]
		}
		for r := range own {
			for c := range own {
				sums[r][c] += a[r] * b[c]
			}
		}
	}
}

// A share is what one item brings to a slab, and where that goes.
type share struct {
	a, b                      [run]float32
	aTerm, row, bTerm, column int
}

// fetch reads a share of the slab that starts at the term first. What lies outside
// the factors is 0, which changes no sum.
func (k *product) fetch(i, j, first, y, x int) share {
	aTerm, row := x%terms, (2*y+x/terms)*run
	bTerm, column := y/2, y%2*run*side+x
	var a, b [run]float32
	if i+tile <= k.A.Len(0) && j+tile <= k.B.Len(1) && first+terms <= k.A.Len(1) {
		for n := range run {
			a[n], b[n] = k.A.At(i+row+n, first+aTerm), k.B.At(first+bTerm, j+column+n*side)
		}
	} else {
		for n := range run {
			a[n], b[n] = atOrZero(&k.A, i+row+n, first+aTerm), atOrZero(&k.B, first+bTerm, j+column+n*side)
		}
	}
	return share{a, b, aTerm, row, bTerm, column}
}

func atOrZero(m *buffer.Read2[float32], i, j int) float32 {
	if i < m.Len(0) && j < m.Len(1) {
		return m.At(i, j)
	}
	return 0
}

func (s share) put(to *slab) {
	for n := range run {
		to.a[s.aTerm][s.row+n], to.b[s.bTerm][s.column+n*side] = s.a[n], s.b[n]
	}
}

// triangles makes factors with a known product. A has ones up to its diagonal
// and B twos from its diagonal on, so element (i, j) of A·B is 2·(min(i, j) + 1).
//
//celerity:kernel
type triangles struct{ A, B buffer.Write2[float32] }

func (k *triangles) Run(i, j int) {
	var a, b float32
	if j <= i {
		a = 1
	}
	if j >= i {
		b = 2
	}
	k.A.Set(i, j, a)
	k.B.Set(i, j, b)
}

//celerity:kernel
type countWrong struct {
	C     buffer.Read2[float32]
	Wrong buffer.Sum[int]
}

func (k *countWrong) Run(i, j int) {
	if k.C.At(i, j) != float32(2*(min(i, j)+1)) {
		k.Wrong.Add(1)
	}
}
