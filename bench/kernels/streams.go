package main

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/kernel"
	"github.com/celerity-go/celerity/rangemapper"
)

// streams has the kernels that pass once through their arrays.
var streams = []pair{
	{"triad", "a = b + s·c", func(t *trial) func() {
		n := t.size(2_000_000, 1)
		b, c, a := array1(t, n, t.uniform), array1(t, n, t.uniform), array1(t, n, zero[float64])
		return func() { celerity.For1(t.q, a.Bounds(), triad{b.Read(own), c.Read(own), a.Write(own), 3}) }
	}},
	{"transpose", "A matrix of float64 turned over", func(t *trial) func() {
		n := t.size(1500, 2)
		from, to := array2(t, n, n, t.uniform), array2(t, n, n, zero[float64])
		return func() { celerity.For2(t.q, to.Bounds(), transpose{from.Read(rangemapper.Transpose()), to.Write(own)}) }
	}},
	{"min-dot", "A minimum, and an exact dot product against one that rounds", func(t *trial) func() {
		n := t.size(2_000_000, 1)
		x, y, least, dot := array1(t, n, t.uniform), array1(t, n, t.uniform), scalar[float64](t), scalar[float64](t)
		t.tolerance = 1e-11
		return func() { celerity.For1(t.q, x.Bounds(), minDot{x.Read(own), y.Read(own), least.Reduce(), dot.Reduce()}) }
	}},
	{"floyd", "One step of shortest paths on int32, in place", func(t *trial) func() {
		n := t.size(2000, 2)
		paths := array2(t, n, n, func(at int) int32 { return t.random.Int32N(1000) * int32(min(at%(n+1), 1)) })
		return func() { celerity.For2(t.q, paths.Bounds(), floyd{paths.Read(rangemapper.Auto()), paths.Write(own), 7}) }
	}},
	{"roots", "The roots of quadratics, where there are any", func(t *trial) func() {
		n := t.size(1_000_000, 1)
		b, c := array1(t, n, t.uniform), array1(t, n, func(int) float64 { return t.uniform(0) / 8 })
		low, high := array1(t, n, zero[float64]), array1(t, n, zero[float64])
		return func() {
			celerity.For1(t.q, b.Bounds(), roots{b.Read(own), c.Read(own), low.Write(own), high.Write(own)})
		}
	}},
	{"rates", "Reaction rates, with Exp and Log", func(t *trial) func() {
		n := t.size(300_000, 1)
		heat, rate := array1(t, n, func(int) float64 { return 1 + t.uniform(0) }), array1(t, n, zero[float64])
		t.tolerance = 1e-14
		return func() { celerity.For1(t.q, heat.Bounds(), rates{heat.Read(own), rate.Write(own), 0.7, 2.5}) }
	}},
	{"hash", "Keys of 64 bits mixed into buckets", func(t *trial) func() {
		n := t.size(1_000_000, 1)
		keys, buckets := array1(t, n, func(int) uint64 { return t.random.Uint64() }), array1(t, n, zero[int32])
		return func() { celerity.For1(t.q, keys.Bounds(), hash{keys.Read(own), buckets.Write(own)}) }
	}},
}

//celerity:kernel
type triad struct {
	B, C buffer.Read1[float64]
	A    buffer.Write1[float64]
	S    float64
}

func (k *triad) Run(i int) { k.A.Set(i, k.B.At(i)+k.S*k.C.At(i)) }

//celerity:kernel
type transpose struct {
	From buffer.Read2[float64]
	To   buffer.Write2[float64]
}

func (k *transpose) Run(i, j int) { k.To.Set(i, j, k.From.At(j, i)) }

//celerity:kernel
type minDot struct {
	X, Y  buffer.Read1[float64]
	Least buffer.Min[float64]
	Dot   buffer.Sum[float64]
}

func (k *minDot) Run(i int) {
	k.Least.Add(k.X.At(i))
	k.Dot.Add(k.X.At(i) * k.Y.At(i))
}

//celerity:kernel
type floyd struct {
	Paths   buffer.Read2[int32]
	Shorter buffer.Write2[int32]
	Via     int
}

func (k *floyd) Run(i, j int) {
	if through := k.Paths.At(i, k.Via) + k.Paths.At(k.Via, j); through < k.Paths.At(i, j) {
		k.Shorter.Set(i, j, through)
	}
}

//celerity:kernel
type roots struct {
	B, C      buffer.Read1[float64]
	Low, High buffer.Write1[float64]
}

func (k *roots) Run(i int) {
	b := k.B.At(i)
	if d := b*b - 4*k.C.At(i); d >= 0 {
		k.Low.Set(i, (-b-kernel.Sqrt(d))/2)
		k.High.Set(i, (-b+kernel.Sqrt(d))/2)
	} else {
		k.Low.Set(i, 0)
		k.High.Set(i, 0)
	}
}

//celerity:kernel
type rates struct {
	Heat          buffer.Read1[float64]
	Rate          buffer.Write1[float64]
	Power, Energy float64
}

func (k *rates) Run(i int) {
	heat := k.Heat.At(i)
	k.Rate.Set(i, kernel.Exp(k.Power*kernel.Log(heat)-k.Energy/heat))
}

//celerity:kernel
type hash struct {
	Keys    buffer.Read1[uint64]
	Buckets buffer.Write1[int32]
}

func (k *hash) Run(i int) {
	x := k.Keys.At(i)
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	k.Buckets.Set(i, int32((x^x>>31)%1009))
}
