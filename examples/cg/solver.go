package main

//go:generate go tool celerity gen

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/rangemapper"
)

type (
	vector = buffer.Buffer1[float64]
	scalar = buffer.Scalar[float64]
)

// A solver solves a·x = b by conjugate gradients. Its dot products pass from
// kernel to kernel in scalars, so an iteration never waits for the program.
type solver struct {
	a              matrix
	x, r, p, ap    vector // solution, residual, search direction, and a·p
	rr, oldRR, pap scalar // r·r now and an iteration ago, and p·a·p
}

// start sets x = 0.
func (s *solver) start(q *celerity.Queue, b vector) {
	own := rangemapper.OneToOne()
	celerity.For1(q, b.Bounds(), begin{B: b.Read(own), X: s.x.Write(own), R: s.r.Write(own), P: s.p.Write(own), RR: s.rr.Reduce()})
}

func (s *solver) iterate(q *celerity.Queue) {
	own := rangemapper.OneToOne()
	s.a.apply(q, s.ap, s.p, s.pap)
	s.rr, s.oldRR = s.oldRR, s.rr
	celerity.For1(q, s.x.Bounds(), descend{
		X: s.x.ReadWrite(own), R: s.r.ReadWrite(own), P: s.p.Read(own), AP: s.ap.Read(own),
		OldRR: s.oldRR.Read(), PAP: s.pap.Read(), RR: s.rr.Reduce(),
	})
	celerity.For1(q, s.x.Bounds(), turn{P: s.p.ReadWrite(own), R: s.r.Read(own), RR: s.rr.Read(), OldRR: s.oldRR.Read()})
}

//celerity:kernel
type begin struct {
	B       buffer.Read1[float64]
	X, R, P buffer.Write1[float64]
	RR      buffer.Sum[float64]
}

func (k *begin) Run(i int) {
	b := k.B.At(i)
	k.X.Set(i, 0)
	k.R.Set(i, b)
	k.P.Set(i, b)
	k.RR.Add(b * b)
}

// descend moves x to the lowest point along p.
//
//celerity:kernel
type descend struct {
	X, R       buffer.ReadWrite1[float64]
	P, AP      buffer.Read1[float64]
	OldRR, PAP buffer.Read0[float64]
	RR         buffer.Sum[float64]
}

func (k *descend) Run(i int) {
	alpha := ratio(k.OldRR.At(), k.PAP.At())
	r := k.R.At(i) - alpha*k.AP.At(i)
	k.X.Set(i, k.X.At(i)+alpha*k.P.At(i))
	k.R.Set(i, r)
	k.RR.Add(r * r)
}

// turn makes p conjugate to all earlier directions.
//
//celerity:kernel
type turn struct {
	P         buffer.ReadWrite1[float64]
	R         buffer.Read1[float64]
	RR, OldRR buffer.Read0[float64]
}

func (k *turn) Run(i int) { k.P.Set(i, k.R.At(i)+ratio(k.RR.At(), k.OldRR.At())*k.P.At(i)) }

// ratio is a/b, or 0 once the solution is exact and both vanish.
func ratio(a, b float64) float64 {
	if b == 0 {
		return 0
	}
	return a / b
}
