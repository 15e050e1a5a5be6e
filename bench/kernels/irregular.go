package main

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/rangemapper"
)

// irregular has the kernels whose indices come from data.
var irregular = []pair{
	{"csr", "A sparse product in compressed rows of 3 to 30 entries", func(t *trial) func() {
		n, count := t.size(100_000, 1), 0
		starts := array1(t, n+1, func(i int) int32 {
			if i > 0 {
				count += 3 + t.random.IntN(28)
			}
			return int32(count)
		})
		columns := array1(t, count, func(at int) int32 { return t.around(at*n/count, 300, n) })
		values, x, y := array1(t, count, t.uniform), array1(t, n, t.uniform), array1(t, n, zero[float64])
		return func() {
			celerity.For1(t.q, y.Bounds(), csr{starts.Read(whole), columns.Read(whole), values.Read(whole), x.Read(whole), y.Write(own)})
		}
	}},
	{"faces", "Finite volumes: the fluxes from four neighbours in a list", func(t *trial) func() {
		n := t.size(500_000, 1)
		neighbours := array2(t, n, 4, func(at int) int32 { return t.around(at/4, 700, n) })
		areas, u, change := array2(t, n, 4, t.uniform), array1(t, n, t.uniform), array1(t, n, zero[float64])
		rows := rangemapper.Axes(rangemapper.Along(0), rangemapper.Whole())
		return func() {
			celerity.For1(t.q, u.Bounds(), faces{neighbours.Read(rows), areas.Read(rows), u.Read(whole), change.Write(own)})
		}
	}},
	{"lennard-jones", "Forces from a list of up to 64 neighbours", func(t *trial) func() {
		n := t.size(20_000, 1)
		atoms := array1(t, n, func(i int) vec3 { return vec3{float64(i) / 100, t.uniform(0), t.uniform(0)} })
		counts := array1(t, n, func(int) int32 { return int32(40 + t.random.IntN(25)) })
		lists := array2(t, n, 64, func(at int) int32 { return int32((at/64 + 1 + t.random.IntN(min(n-1, 200))) % n) })
		forces := array1(t, n, zero[vec3])
		return func() {
			celerity.For1(t.q, atoms.Bounds(), lennardJones{atoms.Read(whole), counts.Read(own), lists.Read(whole), forces.Write(own), 6.25})
		}
	}},
	{"histogram", "Counts of float32 in 256 bins", func(t *trial) func() {
		n := t.size(4_000_000, 1)
		samples, counts := array1(t, n, t.uniform32), array1(t, 256, zero[int64])
		return func() { celerity.For1(t.q, samples.Bounds(), histogram{samples.Read(own), counts.Reduce(whole), 256}) }
	}},
	{"lookup", "Linear interpolation in a table", func(t *trial) func() {
		n := t.size(1_000_000, 1)
		x, table, y := array1(t, n, t.uniform), array1(t, 1000, t.uniform), array1(t, n, zero[float64])
		return func() { celerity.For1(t.q, x.Bounds(), lookup{x.Read(own), table.Read(whole), y.Write(own), 1100}) }
	}},
	{"advect", "Semi-Lagrangian advection: bilinear, at positions from data", func(t *trial) func() {
		n := t.size(1000, 2)
		u, v := array2(t, n, n, t.uniform32), array2(t, n, n, t.uniform32)
		from, to := array2(t, n, n, t.uniform32), array2(t, n, n, zero[float32])
		return func() {
			celerity.For2(t.q, to.Bounds(), advect{u.Read(own), v.Read(own), from.Read(rangemapper.Neighborhood(4)), to.Write(own), 2.5})
		}
	}},
}

// around returns an index of [0, n) that is at most reach from i.
func (t *trial) around(i, reach, n int) int32 {
	return int32(min(max(i-reach+t.random.IntN(2*reach), 0), n-1))
}

//celerity:kernel
type csr struct {
	Starts, Columns buffer.Read1[int32]
	Values, X       buffer.Read1[float64]
	Y               buffer.Write1[float64]
}

func (k *csr) Run(i int) {
	sum := 0.0
	for at := int(k.Starts.At(i)); at < int(k.Starts.At(i+1)); at++ {
		sum += k.Values.At(at) * k.X.At(int(k.Columns.At(at)))
	}
	k.Y.Set(i, sum)
}

//celerity:kernel
type faces struct {
	Neighbours buffer.Read2[int32]
	Areas      buffer.Read2[float64]
	U          buffer.Read1[float64]
	Change     buffer.Write1[float64]
}

func (k *faces) Run(cell int) {
	sum := 0.0
	for face := range 4 {
		sum += k.Areas.At(cell, face) * (k.U.At(int(k.Neighbours.At(cell, face))) - k.U.At(cell))
	}
	k.Change.Set(cell, sum)
}

type vec3 struct{ X, Y, Z float64 }

//celerity:kernel
type lennardJones struct {
	Atoms   buffer.Read1[vec3]
	Counts  buffer.Read1[int32]
	Lists   buffer.Read2[int32]
	Forces  buffer.Write1[vec3]
	Cutoff2 float64
}

func (k *lennardJones) Run(i int) {
	var force vec3
	a := k.Atoms.At(i)
	for n := range int(k.Counts.At(i)) {
		b := k.Atoms.At(int(k.Lists.At(i, n)))
		d := vec3{a.X - b.X, a.Y - b.Y, a.Z - b.Z}
		if r2 := d.X*d.X + d.Y*d.Y + d.Z*d.Z; r2 < k.Cutoff2 {
			inverse := 1 / r2
			sixth := inverse * inverse * inverse
			f := 48 * sixth * (sixth - 0.5) * inverse
			force = vec3{force.X + f*d.X, force.Y + f*d.Y, force.Z + f*d.Z}
		}
	}
	k.Forces.Set(i, force)
}

//celerity:kernel
type histogram struct {
	Samples buffer.Read1[float32]
	Counts  buffer.Sum1[int64]
	Scale   float32
}

func (k *histogram) Run(i int) { k.Counts.Add(int(k.Samples.At(i)*k.Scale), 1) }

//celerity:kernel
type lookup struct {
	X, Table buffer.Read1[float64]
	Y        buffer.Write1[float64]
	Scale    float64
}

func (k *lookup) Run(i int) {
	x := min(max(k.X.At(i)*k.Scale, 0), float64(k.Table.Len(0)-2))
	below := int(x)
	weight := x - float64(below)
	k.Y.Set(i, (1-weight)*k.Table.At(below)+weight*k.Table.At(below+1))
}

//celerity:kernel
type advect struct {
	U, V, From buffer.Read2[float32]
	To         buffer.Write2[float32]
	Dt         float32
}

func (k *advect) Run(i, j int) {
	last := float32(k.From.Len(0)) - 1.5
	y := min(max(float32(i)-k.Dt*k.V.At(i, j), 0.5), last)
	x := min(max(float32(j)-k.Dt*k.U.At(i, j), 0.5), last)
	i0, j0 := int(y), int(x)
	s, t := y-float32(i0), x-float32(j0)
	k.To.Set(i, j, (1-s)*((1-t)*k.From.At(i0, j0)+t*k.From.At(i0, j0+1))+s*((1-t)*k.From.At(i0+1, j0)+t*k.From.At(i0+1, j0+1)))
}
