// Package conjugate is the method of conjugate gradients, which the examples cg and fem share.
package conjugate

//go:generate go tool celerity gen

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/mesh"
)

// A Vector has a value for each unknown, and a Scalar is a dot product.
type (
	Vector = mesh.Field[float64]
	Scalar = buffer.Scalar[float64]
)

// An Operator sets y = A·x and dot = x·y, for a matrix that is symmetric and positive definite.
type Operator func(q *celerity.Queue, y, x Vector, dot Scalar)

// A Solver solves A·x = b. Its dot products pass from kernel to kernel in scalars,
// so an iteration never waits for the program.
type Solver struct {
	X Vector

	unknowns       *mesh.Set
	apply          Operator
	r, p, ap       Vector // the residual, the search direction, and A·p
	rr, oldRR, pap Scalar // r·r now and an iteration ago, and p·A·p
}

// New returns a solver at x = 0, whose kernels have run once.
func New(q *celerity.Queue, unknowns *mesh.Set, apply Operator, b Vector) *Solver {
	vector := func(name string) Vector { return mesh.NewField[float64](q, unknowns).Named(name) }
	scalar := func(name string) Scalar { return buffer.NewScalar[float64](q).Named(name) }
	s := &Solver{vector("x"), unknowns, apply, vector("r"), vector("p"), vector("A·p"), scalar("r·r A"), scalar("r·r B"), scalar("p·A·p")}
	s.start(q, b)
	s.iterate(q) // compiles the kernels, and allocates
	s.start(q, b)
	return s
}

func (s *Solver) start(q *celerity.Queue, b Vector) {
	mesh.For(q, s.unknowns, begin{B: b.Read(), X: s.X.Write(), R: s.r.Write(), P: s.p.Write(), RR: s.rr.Reduce()})
}

func (s *Solver) iterate(q *celerity.Queue) {
	s.apply(q, s.ap, s.p, s.pap)
	s.rr, s.oldRR = s.oldRR, s.rr
	mesh.For(q, s.unknowns, descend{R: s.r.ReadWrite(), AP: s.ap.Read(), OldRR: s.oldRR.Read(), PAP: s.pap.Read(), RR: s.rr.Reduce()})
	mesh.For(q, s.unknowns, turn{
		X: s.X.ReadWrite(), P: s.p.ReadWrite(), R: s.r.Read(), RR: s.rr.Read(), OldRR: s.oldRR.Read(), PAP: s.pap.Read(),
	})
}

//celerity:kernel
type begin struct {
	B       mesh.Read[float64]
	X, R, P mesh.Write[float64]
	RR      buffer.Sum[float64]
}

func (k *begin) Run(i mesh.Element) {
	b := k.B.At(i)
	k.X.Set(i, 0)
	k.R.Set(i, b)
	k.P.Set(i, b)
	k.RR.Add(b * b)
}

// descend finds the residual at the lowest point along p.
//
//celerity:kernel
type descend struct {
	R          mesh.ReadWrite[float64]
	AP         mesh.Read[float64]
	OldRR, PAP buffer.Read0[float64]
	RR         buffer.Sum[float64]
}

func (k *descend) Run(i mesh.Element) {
	r := k.R.At(i) - ratio(k.OldRR.At(), k.PAP.At())*k.AP.At(i)
	k.R.Set(i, r)
	k.RR.Add(r * r)
}

// turn moves x to that point, and makes p conjugate to all earlier directions.
//
//celerity:kernel
type turn struct {
	X, P           mesh.ReadWrite[float64]
	R              mesh.Read[float64]
	RR, OldRR, PAP buffer.Read0[float64]
}

func (k *turn) Run(i mesh.Element) {
	p := k.P.At(i)
	k.X.Set(i, k.X.At(i)+ratio(k.OldRR.At(), k.PAP.At())*p)
	k.P.Set(i, k.R.At(i)+ratio(k.RR.At(), k.OldRR.At())*p)
}

// ratio is a/b, or 0 once the solution is exact and both vanish.
func ratio(a, b float64) float64 {
	if b == 0 {
		return 0
	}
	return a / b
}
