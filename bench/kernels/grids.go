package main

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/kernel"
	"github.com/celerity-go/celerity/rangemapper"
)

// grids has stencils that are written in less usual ways.
var grids = []pair{
	{"gray-scott", "Reaction and diffusion of two periodic fields", func(t *trial) func() {
		n := t.size(1000, 2)
		field, star := func() buffer.Buffer2[float32] { return array2(t, n, n, t.uniform32) }, rangemapper.Periodic(rangemapper.Star(1))
		u, v, nextU, nextV := field(), field(), field(), field()
		return func() {
			celerity.For2(t.q, u.Bounds(), grayScott{u.Read(star), v.Read(star), nextU.Write(own), nextV.Write(own)})
		}
	}},
	{"species", "Diffusion of five species, which are the last axis", func(t *trial) func() {
		n := t.size(600, 2)
		field := func() buffer.Buffer3[float64] {
			return array(t, n*n*5, t.uniform, func(data []float64) buffer.Buffer3[float64] { return buffer.From3(t.q, data, n, n, 5) })
		}
		from, to := field(), field()
		return func() {
			celerity.For3(t.q, inner(to, 1).With(2, 0, 5), species{from.Read(rangemapper.Star(1)), to.Write(own)})
		}
	}},
	{"masked", "Relaxation where a mask of bools allows it", func(t *trial) func() {
		n := t.size(1200, 2)
		solid := array2(t, n, n, func(at int) bool { return (at/n/20+at%n/30)%4 == 0 })
		from, to := array2(t, n, n, t.uniform), array2(t, n, n, zero[float64])
		return func() {
			celerity.For2(t.q, inner(to, 1), masked{solid.Read(own), from.Read(rangemapper.Star(1)), to.Write(own)})
		}
	}},
	{"flagged", "Relaxation in which flags keep the stencil inside", func(t *trial) func() {
		n := t.size(1200, 2)
		fixed := array2(t, n, n, func(at int) bool {
			i, j := at/n, at%n
			return i == 0 || j == 0 || i == n-1 || j == n-1 || (i/20+j/30)%4 == 0
		})
		from, to := array2(t, n, n, t.uniform), array2(t, n, n, zero[float64])
		return func() {
			celerity.For2(t.q, to.Bounds(), masked{fixed.Read(own), from.Read(rangemapper.Star(1)), to.Write(own)})
		}
	}},
	{"mirror", "The mean of a field and its mirror image", func(t *trial) func() {
		n := t.size(1500, 2)
		from, to := array2(t, n, n, t.uniform32), array2(t, n, n, zero[float32])
		return func() { celerity.For2(t.q, to.Bounds(), mirror{from.Read(whole), to.Write(own), n}) }
	}},
	{"flat", "A 2D stencil on a flat array", func(t *trial) func() {
		n := t.size(1200, 2)
		from, to := array1(t, n*n, t.uniform), array1(t, n*n, zero[float64])
		return func() {
			celerity.For1(t.q, to.Bounds(), flat{from.Read(rangemapper.Neighborhood(n)), to.Write(own), n})
		}
	}},
	{"change", "A Jacobi step with its largest change", func(t *trial) func() {
		n := t.size(1500, 2)
		from, to, most := array2(t, n, n, t.uniform), array2(t, n, n, zero[float64]), scalar[float64](t)
		return func() {
			celerity.For2(t.q, inner(to, 1), change{from.Read(rangemapper.Star(1)), to.Write(own), most.Reduce()})
		}
	}},
	{"burgers", "Fifth-order WENO fluxes on both faces of each cell", func(t *trial) func() {
		n := t.size(300_000, 1)
		from, to := array1(t, n, t.uniform), array1(t, n, zero[float64])
		return func() { celerity.For1(t.q, inner(to, 3), burgers{from.Read(rangemapper.Star(3)), to.Write(own)}) }
	}},
	{"box", "A mean over a square whose radius is a field", func(t *trial) func() {
		n := t.size(700, 2)
		from, to := array2(t, n, n, t.uniform32), array2(t, n, n, zero[float32])
		return func() { celerity.For2(t.q, to.Bounds(), box{from.Read(rangemapper.Neighborhood(2)), to.Write(own), 2}) }
	}},
	{"cube", "A periodic 27-point stencil, written as loops", func(t *trial) func() {
		n := t.size(96, 3)
		from, to := cube(t, n, t.uniform), cube(t, n, zero[float64])
		return func() {
			celerity.For3(t.q, to.Bounds(), smooth{from.Read(rangemapper.Periodic(rangemapper.Neighborhood(1))), to.Write(own)})
		}
	}},
}

//celerity:kernel
type grayScott struct {
	U, V         buffer.Read2[float32]
	NextU, NextV buffer.Write2[float32]
}

func laplacian(f buffer.Read2[float32], i, j int) float32 {
	return f.Wrapped(i-1, j) + f.Wrapped(i+1, j) + f.Wrapped(i, j-1) + f.Wrapped(i, j+1) - 4*f.At(i, j)
}

func (k *grayScott) Run(i, j int) {
	u, v := k.U.At(i, j), k.V.At(i, j)
	k.NextU.Set(i, j, u+0.2*laplacian(k.U, i, j)-u*v*v+0.04*(1-u))
	k.NextV.Set(i, j, v+0.1*laplacian(k.V, i, j)+u*v*v-0.1*v)
}

//celerity:kernel
type species struct {
	From buffer.Read3[float64]
	To   buffer.Write3[float64]
}

func (k *species) Run(i, j, s int) {
	c := k.From.At(i, j, s)
	k.To.Set(i, j, s, c+0.1*(k.From.At(i-1, j, s)+k.From.At(i+1, j, s)+k.From.At(i, j-1, s)+k.From.At(i, j+1, s)-4*c))
}

//celerity:kernel
type masked struct {
	Solid buffer.Read2[bool]
	From  buffer.Read2[float64]
	To    buffer.Write2[float64]
}

func (k *masked) Run(i, j int) {
	if k.Solid.At(i, j) {
		return
	}
	k.To.Set(i, j, 0.25*(k.From.At(i-1, j)+k.From.At(i+1, j)+k.From.At(i, j-1)+k.From.At(i, j+1)))
}

//celerity:kernel
type mirror struct {
	From buffer.Read2[float32]
	To   buffer.Write2[float32]
	N    int
}

func (k *mirror) Run(i, j int) { k.To.Set(i, j, (k.From.At(i, j)+k.From.At(i, k.N-1-j))/2) }

//celerity:kernel
type flat struct {
	From buffer.Read1[float64]
	To   buffer.Write1[float64]
	N    int
}

func (k *flat) Run(at int) {
	y, x := at/k.N, at%k.N
	if y > 0 && y < k.N-1 && x > 0 && x < k.N-1 {
		k.To.Set(at, 0.25*(k.From.At(at-k.N)+k.From.At(at+k.N)+k.From.At(at-1)+k.From.At(at+1)))
	}
}

//celerity:kernel
type change struct {
	From buffer.Read2[float64]
	To   buffer.Write2[float64]
	Most buffer.Max[float64]
}

func (k *change) Run(i, j int) {
	mean := 0.25 * (k.From.At(i-1, j) + k.From.At(i+1, j) + k.From.At(i, j-1) + k.From.At(i, j+1))
	k.To.Set(i, j, mean)
	k.Most.Add(kernel.Abs(mean - k.From.At(i, j)))
}

func weno(a, b, c, d, e float64) float64 {
	square := func(x float64) float64 { return x * x }
	w0 := 0.1 / square(1e-6+13.0/12*square(a-2*b+c)+0.25*square(a-4*b+3*c))
	w1 := 0.6 / square(1e-6+13.0/12*square(b-2*c+d)+0.25*square(b-d))
	w2 := 0.3 / square(1e-6+13.0/12*square(c-2*d+e)+0.25*square(3*c-4*d+e))
	return (w0*(2*a-7*b+11*c) + w1*(5*c-b+2*d) + w2*(2*c+5*d-e)) / (6 * (w0 + w1 + w2))
}

//celerity:kernel
type burgers struct {
	From buffer.Read1[float64]
	To   buffer.Write1[float64]
}

func (k *burgers) Run(i int) {
	flux := func(i int) float64 {
		u := weno(k.From.At(i-2), k.From.At(i-1), k.From.At(i), k.From.At(i+1), k.From.At(i+2))
		return u * u / 2
	}
	k.To.Set(i, k.From.At(i)-0.1*(flux(i)-flux(i-1)))
}

//celerity:kernel
type box struct {
	From   buffer.Read2[float32]
	To     buffer.Write2[float32]
	Radius int
}

func (k *box) Run(i, j int) {
	var sum float32
	for di := -k.Radius; di <= k.Radius; di++ {
		for dj := -k.Radius; dj <= k.Radius; dj++ {
			sum += k.From.Clamped(i+di, j+dj)
		}
	}
	k.To.Set(i, j, sum/float32((2*k.Radius+1)*(2*k.Radius+1)))
}

var byDistance = [4]float64{-2.5, 0.25, 0.125, 0.0625}

//celerity:kernel
type smooth struct {
	From buffer.Read3[float64]
	To   buffer.Write3[float64]
}

func (k *smooth) Run(i, j, l int) {
	sum := 0.0
	for a := -1; a <= 1; a++ {
		for b := -1; b <= 1; b++ {
			for c := -1; c <= 1; c++ {
				sum += byDistance[a*a+b*b+c*c] * k.From.Wrapped(i+a, j+b, l+c)
			}
		}
	}
	k.To.Set(i, j, l, sum)
}
