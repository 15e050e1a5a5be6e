package celerity_test

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/rangemapper"
)

// The tasks that the tests of this package share. They run as Go.

type fill struct {
	Out   buffer.Write2[float32]
	Value float32
}

func (k *fill) Run(i, j int) { k.Out.Set(i, j, k.Value) }

func filled(q *celerity.Queue, name string, rows, columns int) buffer.Buffer2[float32] {
	b := buffer.New2[float32](q, rows, columns).Named(name)
	celerity.For2(q, b.Bounds(), fill{b.Overwrite(rangemapper.OneToOne()), 1})
	return b
}

type wave struct {
	Cur  buffer.Read2[float32]
	Prev buffer.ReadWrite2[float32]
}

func (k *wave) Run(i, j int) {
	around := k.Cur.Clamped(i-1, j) + k.Cur.Clamped(i+1, j) + k.Cur.Clamped(i, j-1) + k.Cur.Clamped(i, j+1)
	k.Prev.Set(i, j, around/2-k.Prev.At(i, j))
}

func waveSteps(q *celerity.Queue, cur, prev buffer.Buffer2[float32], steps int, opts ...celerity.TaskOption) {
	for range steps {
		celerity.For2(q, cur.Bounds(), wave{cur.Read(rangemapper.Star(1)), prev.ReadWrite(rangemapper.OneToOne())}, opts...)
		cur, prev = prev, cur
	}
}

// shift copies the element at an offset from each item.
type shift struct {
	In          buffer.Read2[float32]
	Out         buffer.Write2[float32]
	Down, Right int
}

func (k *shift) Run(i, j int) { k.Out.Set(i, j, k.In.At(i+k.Down, j+k.Right)) }

// extend writes row T of a history from all the rows before it.
type extend struct {
	Past buffer.Read2[float32]
	Now  buffer.Write2[float32]
	T    int
}

func (k *extend) Run(j int) {
	v := float32(1)
	if k.T > 0 {
		v += k.Past.At(k.T-1, k.Past.Len(1)-1-j)
	}
	k.Now.Set(k.T, j, v)
}

// call is a host task that calls a function.
type call struct {
	F func(*celerity.Host) error
}

func (c *call) Run(h *celerity.Host) error { return c.F(h) }

// peek is a host task that reads a buffer.
type peek struct {
	In buffer.Read2[float32]
	F  func(*peek, *celerity.Host) error
}

func (p *peek) Run(h *celerity.Host) error { return p.F(p, h) }
