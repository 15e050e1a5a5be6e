package oracle

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
)

// This file joins the accessors and buffers of each dimension to the rest of the
// package, which sees three axes and integers.

// A float element holds only the top bits of a value, so that sums do not round.
const (
	dropped1 = 64 - 30
	dropped2 = 64 - 6
)

// A format describes the elements of the buffers of one dimension.
type format struct {
	dropped int    // low bits of a value that is stored
	exact   uint64 // the greatest integer that is sure to be held
}

var formats = [...]format{1: {dropped1, 1 << 53}, 2: {dropped2, 1 << 24}, 3: {0, 1<<64 - 1}}

// A field is a buffer of any dimension.
type field interface {
	buffer.Any
	Free()
	submit(c *call)
	fence(q *celerity.Queue, o op) func() ([]uint64, error)
}

type (
	field1  struct{ buffer.Buffer1[float64] }
	read1   struct{ buffer.Read1[float64] }
	update1 struct{ buffer.ReadWrite1[float64] }
	add1    struct{ buffer.Sum1[float64] }
	store1  struct {
		buffer.Write1[float64]
		Sparse bool
	}
)

func narrow1(v uint64) float64 { return float64(int64(v >> dropped1)) }

func (x *read1) get(at [3]int) uint64 { return uint64(int64(x.At(at[0]))) }

func (x *add1) put(at [3]int, v uint64) { x.Add(at[0], narrow1(v)) }

func (x *update1) put(at [3]int, v uint64) {
	x.Set(at[0], narrow1(updated(v, uint64(int64(x.At(at[0]))))))
}

func (x *store1) put(at [3]int, v uint64) {
	if !x.Sparse || !skipped(v) {
		x.Set(at[0], narrow1(v))
	}
}

func newField1(q *celerity.Queue, mode int, data []uint64, n [3]int) field {
	switch mode {
	case renewFromData:
		return field1{buffer.From1(q, converted[float64](data))}
	case renewZeros:
		return field1{buffer.Zeros1[float64](q, n[0])}
	}
	return field1{buffer.New1[float64](q, n[0])}
}

func (f field1) fence(q *celerity.Queue, o op) func() ([]uint64, error) {
	return fence[float64](q, f.Buffer1, cut(o.Range, 1))
}

func (f field1) submit(c *call) {
	switch c.Kind {
	case opStore:
		submit1(c, store1{either(c.Mode == storeOverwrite, f.Overwrite, f.Write)(c.writes), c.Mode == storeSparse})
	case opUpdate:
		submit1(c, update1{f.ReadWrite(c.writes)})
	case opScatter:
		submit1(c, add1{either(c.Mode&accumulateSum != 0, f.Accumulate, f.Reduce)(c.writes)})
	case opFold:
		submit1(c, c.totals)
	}
}

func submit1[W any, PW putter[W]](c *call, to W) {
	b := body[read1, W, *read1, PW]{Scalar: c.scalar, To: to, Recipe: c.recipe}
	for i, f := range c.from {
		b.From[i] = read1{f.(field1).Read(c.reads[i])}
	}
	if c.On != onKernel {
		submitAsGo(c, b)
		return
	}
	celerity.For1(c.q, c.rng, over1[W, PW]{b}, c.options...)
}

type (
	field2  struct{ buffer.Buffer2[float32] }
	read2   struct{ buffer.Read2[float32] }
	update2 struct{ buffer.ReadWrite2[float32] }
	add2    struct{ buffer.Sum2[float32] }
	store2  struct {
		buffer.Write2[float32]
		Sparse bool
	}
)

func narrow2(v uint64) float32 { return float32(int32(v >> dropped2)) }

func (x *read2) get(at [3]int) uint64 { return uint64(int32(x.At(at[0], at[1]))) }

func (x *add2) put(at [3]int, v uint64) { x.Add(at[0], at[1], narrow2(v)) }

func (x *update2) put(at [3]int, v uint64) {
	x.Set(at[0], at[1], narrow2(updated(v, uint64(int32(x.At(at[0], at[1]))))))
}

func (x *store2) put(at [3]int, v uint64) {
	if !x.Sparse || !skipped(v) {
		x.Set(at[0], at[1], narrow2(v))
	}
}

func newField2(q *celerity.Queue, mode int, data []uint64, n [3]int) field {
	switch mode {
	case renewFromData:
		return field2{buffer.From2(q, converted[float32](data), n[0], n[1])}
	case renewZeros:
		return field2{buffer.Zeros2[float32](q, n[0], n[1])}
	}
	return field2{buffer.New2[float32](q, n[0], n[1])}
}

func (f field2) fence(q *celerity.Queue, o op) func() ([]uint64, error) {
	return fence[float32](q, f.Buffer2, cut(o.Range, 2))
}

func (f field2) submit(c *call) {
	switch c.Kind {
	case opStore:
		submit2(c, store2{either(c.Mode == storeOverwrite, f.Overwrite, f.Write)(c.writes), c.Mode == storeSparse})
	case opUpdate:
		submit2(c, update2{f.ReadWrite(c.writes)})
	case opScatter:
		submit2(c, add2{either(c.Mode&accumulateSum != 0, f.Accumulate, f.Reduce)(c.writes)})
	case opFold:
		submit2(c, c.totals)
	}
}

func submit2[W any, PW putter[W]](c *call, to W) {
	b := body[read2, W, *read2, PW]{Scalar: c.scalar, To: to, Recipe: c.recipe}
	for i, f := range c.from {
		b.From[i] = read2{f.(field2).Read(c.reads[i])}
	}
	if c.On != onKernel {
		submitAsGo(c, b)
		return
	}
	celerity.For2(c.q, c.rng, over2[W, PW]{b}, c.options...)
}

type (
	field3  struct{ buffer.Buffer3[uint64] }
	read3   struct{ buffer.Read3[uint64] }
	update3 struct{ buffer.ReadWrite3[uint64] }
	add3    struct{ buffer.Sum3[uint64] }
	store3  struct {
		buffer.Write3[uint64]
		Sparse bool
	}
)

func (x *read3) get(at [3]int) uint64 { return x.At(at[0], at[1], at[2]) }

func (x *add3) put(at [3]int, v uint64) { x.Add(at[0], at[1], at[2], v) }

func (x *update3) put(at [3]int, v uint64) {
	x.Set(at[0], at[1], at[2], updated(v, x.At(at[0], at[1], at[2])))
}

func (x *store3) put(at [3]int, v uint64) {
	if !x.Sparse || !skipped(v) {
		x.Set(at[0], at[1], at[2], v)
	}
}

func newField3(q *celerity.Queue, mode int, data []uint64, n [3]int) field {
	switch mode {
	case renewFromData:
		return field3{buffer.From3(q, data, n[0], n[1], n[2])}
	case renewZeros:
		return field3{buffer.Zeros3[uint64](q, n[0], n[1], n[2])}
	}
	return field3{buffer.New3[uint64](q, n[0], n[1], n[2])}
}

func (f field3) fence(q *celerity.Queue, o op) func() ([]uint64, error) {
	return fence[uint64](q, f.Buffer3, cut(o.Range, 3))
}

func (f field3) submit(c *call) {
	switch c.Kind {
	case opStore:
		submit3(c, store3{either(c.Mode == storeOverwrite, f.Overwrite, f.Write)(c.writes), c.Mode == storeSparse})
	case opUpdate:
		submit3(c, update3{f.ReadWrite(c.writes)})
	case opScatter:
		submit3(c, add3{either(c.Mode&accumulateSum != 0, f.Accumulate, f.Reduce)(c.writes)})
	case opFold:
		submit3(c, c.totals)
	}
}

func submit3[W any, PW putter[W]](c *call, to W) {
	b := body[read3, W, *read3, PW]{Scalar: c.scalar, To: to, Recipe: c.recipe}
	for i, f := range c.from {
		b.From[i] = read3{f.(field3).Read(c.reads[i])}
	}
	if c.On != onKernel {
		submitAsGo(c, b)
		return
	}
	celerity.For3(c.q, c.rng, over3[W, PW]{b}, c.options...)
}
