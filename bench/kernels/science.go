package main

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/kernel"
	"github.com/celerity-go/celerity/rangemapper"
)

// science has one step each from codes of several fields.
var science = []pair{
	{"covariance", "The products of all pairs of rows", func(t *trial) func() {
		n := t.size(300, 2)
		a, c := array2(t, n, n, t.uniform), array2(t, n, n, zero[float64])
		return func() { celerity.For2(t.q, c.Bounds(), covariance{a.Read(whole), c.Write(own)}) }
	}},
	{"shallow", "Shallow water, with walls tested in the kernel", func(t *trial) func() {
		n := t.size(1000, 2)
		field, star := func() buffer.Buffer2[float64] { return array2(t, n, n, t.uniform) }, rangemapper.Star(1)
		h, u, v, next := field(), field(), field(), field()
		return func() {
			celerity.For2(t.q, h.Bounds(), shallow{h.Read(star), u.Read(star), v.Read(star), next.Write(own), n, 0.1})
		}
	}},
	{"nearest", "k-means: the nearest of 20 centres", func(t *trial) func() {
		n := t.size(200_000, 1)
		point := func(int) [3]float32 { return [3]float32{t.uniform32(0), t.uniform32(0), t.uniform32(0)} }
		points, centres, labels := array1(t, n, point), array1(t, 20, point), array1(t, n, zero[int32])
		return func() {
			celerity.For1(t.q, labels.Bounds(), nearest{points.Read(own), centres.Read(whole), labels.Write(own)})
		}
	}},
	{"ising", "Metropolis on one colour of int8 spins", func(t *trial) func() {
		n := 2 * t.size(600, 2)
		spins, dice := array2(t, n, n, func(int) int8 { return int8(t.anyByte(0)&2) - 1 }), array2(t, n, n, t.uniform32)
		around := rangemapper.Periodic(rangemapper.Star(1))
		return func() {
			celerity.For2(t.q, spins.Bounds(), ising{spins.Read(around), dice.Read(own), spins.Write(own), [3]float32{1, 0.17, 0.03}, 1})
		}
	}},
	{"trilinear", "A 3D field at particles", func(t *trial) func() {
		n := t.size(500_000, 1)
		at, field, out := array1(t, n, func(int) vec3 { return t.vec3() }), cube(t, 33, t.uniform), array1(t, n, zero[float64])
		return func() { celerity.For1(t.q, at.Bounds(), trilinear{at.Read(own), field.Read(whole), out.Write(own)}) }
	}},
	{"margins", "The sum of each row of int32", func(t *trial) func() {
		n := t.size(2000, 2)
		counts, sums := array2(t, n, n, func(int) int32 { return t.random.Int32N(100) }), array1(t, n, zero[int32])
		return func() { celerity.For1(t.q, sums.Bounds(), margins{counts.Read(whole), sums.Write(own)}) }
	}},
	{"normalise", "Each row of float32 scaled to length 1", func(t *trial) func() {
		n := t.size(1500, 2)
		from, to := array2(t, n, n, t.uniform32), array2(t, n, n, zero[float32])
		row := rangemapper.Axes(rangemapper.Along(0), rangemapper.Whole())
		return func() { celerity.For1(t.q, grid.Size(n), normalise{from.Read(row), to.Write(row)}) }
	}},
	{"conduction", "3D heat flow with varying conductivity and clamped edges", func(t *trial) func() {
		n := t.size(150, 3)
		heat, conductivity, next, star := cube(t, n, t.uniform32), cube(t, n, t.uniform32), cube(t, n, zero[float32]), rangemapper.Star(1)
		return func() {
			celerity.For3(t.q, next.Bounds(), conduction{heat.Read(star), conductivity.Read(star), next.Write(own)})
		}
	}},
	{"median", "A median filter on uint16", func(t *trial) func() {
		n := t.size(1500, 2)
		from, to := array2(t, n, n, func(int) uint16 { return uint16(t.random.Uint32()) }), array2(t, n, n, zero[uint16])
		return func() {
			celerity.For2(t.q, inner(to, 1), medianOfNine{from.Read(rangemapper.Neighborhood(1)), to.Write(own)})
		}
	}},
	{"extremes", "The count of values above a limit, and the place of the greatest", func(t *trial) func() {
		n := t.size(3_000_000, 1)
		x, count, peak := array1(t, n, t.uniform32), scalar[int](t), scalar[buffer.Indexed[float32]](t)
		return func() { celerity.For1(t.q, x.Bounds(), extremes{x.Read(own), count.Reduce(), peak.Reduce(), 0.75}) }
	}},
}

//celerity:kernel
type covariance struct {
	A buffer.Read2[float64]
	C buffer.Write2[float64]
}

func (k *covariance) Run(i, j int) {
	n, sum := k.A.Len(1), 0.0
	for l := 0; l < n; l++ {
		sum += k.A.At(i, l) * k.A.At(j, l)
	}
	k.C.Set(i, j, sum/float64(n-1))
}

//celerity:kernel
type shallow struct {
	H, U, V buffer.Read2[float64]
	Next    buffer.Write2[float64]
	N       int
	C       float64
}

func (k *shallow) Run(i, j int) {
	if i == 0 || j == 0 || i == k.N-1 || j == k.N-1 {
		k.Next.Set(i, j, k.H.At(i, j))
		return
	}
	alongX := k.H.At(i, j+1)*k.U.At(i, j+1) - k.H.At(i, j-1)*k.U.At(i, j-1)
	alongY := k.H.At(i+1, j)*k.V.At(i+1, j) - k.H.At(i-1, j)*k.V.At(i-1, j)
	k.Next.Set(i, j, k.H.At(i, j)-k.C*(alongX+alongY))
}

//celerity:kernel
type nearest struct {
	Points, Centres buffer.Read1[[3]float32]
	Labels          buffer.Write1[int32]
}

func (k *nearest) Run(i int) {
	p, best, least := k.Points.At(i), 0, float32(1e30)
	for c := range k.Centres.Len(0) {
		var distance float32
		for axis, x := range k.Centres.At(c) {
			distance += (p[axis] - x) * (p[axis] - x)
		}
		if distance < least {
			best, least = c, distance
		}
	}
	k.Labels.Set(i, int32(best))
}

//celerity:kernel
type ising struct {
	Spins   buffer.Read2[int8]
	Dice    buffer.Read2[float32]
	Flipped buffer.Write2[int8]
	Odds    [3]float32
	Colour  int
}

func (k *ising) Run(i, j int) {
	if (i+j)&1 == k.Colour {
		spin := k.Spins.At(i, j)
		cost := spin * (k.Spins.Wrapped(i-1, j) + k.Spins.Wrapped(i+1, j) + k.Spins.Wrapped(i, j-1) + k.Spins.Wrapped(i, j+1))
		if cost <= 0 || k.Dice.At(i, j) < k.Odds[cost/2] {
			k.Flipped.Set(i, j, -spin)
		}
	}
}

//celerity:kernel
type trilinear struct {
	At    buffer.Read1[vec3]
	Field buffer.Read3[float64]
	Out   buffer.Write1[float64]
}

func lerp(a, b, weight float64) float64 { return a + weight*(b-a) }

func (k *trilinear) Run(n int) {
	p, cells := k.At.At(n), float64(k.Field.Len(0)-1)
	x, y, z := p.X*cells, p.Y*cells, p.Z*cells
	i, j, l := int(kernel.Floor(x)), int(kernel.Floor(y)), int(kernel.Floor(z))
	line := func(i, j int) float64 { return lerp(k.Field.At(i, j, l), k.Field.At(i, j, l+1), z-float64(l)) }
	plane := func(i int) float64 { return lerp(line(i, j), line(i, j+1), y-float64(j)) }
	k.Out.Set(n, lerp(plane(i), plane(i+1), x-float64(i)))
}

//celerity:kernel
type margins struct {
	Counts buffer.Read2[int32]
	Sums   buffer.Write1[int32]
}

func (k *margins) Run(i int) {
	var sum int32
	for j := range k.Counts.Len(1) {
		sum += k.Counts.At(i, j)
	}
	k.Sums.Set(i, sum)
}

//celerity:kernel
type normalise struct {
	From buffer.Read2[float32]
	To   buffer.Write2[float32]
}

func (k *normalise) Run(i int) {
	var squares float32
	for j := range k.From.Len(1) {
		squares += k.From.At(i, j) * k.From.At(i, j)
	}
	scale := 1 / kernel.Sqrt(squares)
	for j := range k.From.Len(1) {
		k.To.Set(i, j, scale*k.From.At(i, j))
	}
}

//celerity:kernel
type conduction struct {
	Heat, Conductivity buffer.Read3[float32]
	Next               buffer.Write3[float32]
}

func (k *conduction) Run(i, j, l int) {
	heat, own := k.Heat.At(i, j, l), k.Conductivity.At(i, j, l)
	flow := func(i, j, l int) float32 {
		return (own + k.Conductivity.Clamped(i, j, l)) * (k.Heat.Clamped(i, j, l) - heat)
	}
	k.Next.Set(i, j, l, heat+0.05*(flow(i-1, j, l)+flow(i+1, j, l)+flow(i, j-1, l)+flow(i, j+1, l)+flow(i, j, l-1)+flow(i, j, l+1)))
}

//celerity:kernel
type medianOfNine struct {
	From buffer.Read2[uint16]
	To   buffer.Write2[uint16]
}

func middle(a, b, c uint16) uint16 { return max(min(a, b), min(max(a, b), c)) }

func (k *medianOfNine) Run(i, j int) {
	var low, mid, high [3]uint16
	for row := range 3 {
		a, b, c := k.From.At(i+row-1, j-1), k.From.At(i+row-1, j), k.From.At(i+row-1, j+1)
		low[row], mid[row], high[row] = min(a, b, c), middle(a, b, c), max(a, b, c)
	}
	k.To.Set(i, j, middle(max(low[0], low[1], low[2]), middle(mid[0], mid[1], mid[2]), min(high[0], high[1], high[2])))
}

//celerity:kernel
type extremes struct {
	X     buffer.Read1[float32]
	Count buffer.Sum[int]
	Peak  buffer.ArgMax[float32]
	Limit float32
}

func (k *extremes) Run(i int) {
	if k.X.At(i) > k.Limit {
		k.Count.Add(1)
	}
	k.Peak.Add(i, k.X.At(i))
}
