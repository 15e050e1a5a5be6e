package fft

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/rangemapper"
)

// A pass reads one of six types of buffer, and writes one of six. A kernel for each pair would
// take too long to compile, so there is one with an accessor of every type. All but two of
// those are given empty buffers.

// A kind says which accessor is in use.
type kind int

const (
	complex1 kind = iota
	complex2
	complex3
	real1
	real2
	real3
)

// An inlet is where a pass reads.
type inlet[F Float, C Complex] struct {
	Kind     kind
	Complex1 buffer.Read1[C]
	Complex2 buffer.Read2[C]
	Complex3 buffer.Read3[C]
	Real1    buffer.Read1[F]
	Real2    buffer.Read2[F]
	Real3    buffer.Read3[F]
}

// An outlet is where a pass writes. A real one takes the real parts.
type outlet[F Float, C Complex] struct {
	Kind     kind
	Complex1 buffer.Write1[C]
	Complex2 buffer.Write2[C]
	Complex3 buffer.Write3[C]
	Real1    buffer.Write1[F]
	Real2    buffer.Write2[F]
	Real3    buffer.Write3[F]
}

// withComplex calls loop with the function that reads an element, if the buffer is complex. So the
// choice is made outside the loop.
func (in *inlet[F, C]) withComplex(loop func(read func(i, j, k int) point[F])) {
	switch in.Kind {
	case complex1:
		loop(func(_, _, k int) point[F] { return pointOf[F](in.Complex1.At(k)) })
	case complex2:
		loop(func(_, j, k int) point[F] { return pointOf[F](in.Complex2.At(j, k)) })
	case complex3:
		loop(func(i, j, k int) point[F] { return pointOf[F](in.Complex3.At(i, j, k)) })
	}
}

// withReal is withComplex for a real buffer.
func (in *inlet[F, C]) withReal(loop func(read func(i, j, k int) point[F])) {
	switch in.Kind {
	case real1:
		loop(func(_, _, k int) point[F] { return point[F]{re: in.Real1.At(k)} })
	case real2:
		loop(func(_, j, k int) point[F] { return point[F]{re: in.Real2.At(j, k)} })
	case real3:
		loop(func(i, j, k int) point[F] { return point[F]{re: in.Real3.At(i, j, k)} })
	}
}

// with calls loop with the function that writes an element.
func (out *outlet[F, C]) with(loop func(write func(i, j, k int, p point[F]))) {
	switch out.Kind {
	case complex1:
		loop(func(_, _, k int, p point[F]) { out.Complex1.Set(k, complexOf[C](p)) })
	case complex2:
		loop(func(_, j, k int, p point[F]) { out.Complex2.Set(j, k, complexOf[C](p)) })
	case complex3:
		loop(func(i, j, k int, p point[F]) { out.Complex3.Set(i, j, k, complexOf[C](p)) })
	case real1:
		loop(func(_, _, k int, p point[F]) { out.Real1.Set(k, p.re) })
	case real2:
		loop(func(_, j, k int, p point[F]) { out.Real2.Set(j, k, p.re) })
	case real3:
		loop(func(i, j, k int, p point[F]) { out.Real3.Set(i, j, k, p.re) })
	}
}

// open has the inlet read a buffer.
func (in *inlet[F, C]) open(b buffer.Any, m rangemapper.Mapper) {
	switch b := b.(type) {
	case buffer.Buffer1[C]:
		in.Kind, in.Complex1 = complex1, b.Read(m)
	case buffer.Buffer2[C]:
		in.Kind, in.Complex2 = complex2, b.Read(m)
	case buffer.Buffer3[C]:
		in.Kind, in.Complex3 = complex3, b.Read(m)
	case buffer.Buffer1[F]:
		in.Kind, in.Real1 = real1, b.Read(m)
	case buffer.Buffer2[F]:
		in.Kind, in.Real2 = real2, b.Read(m)
	case buffer.Buffer3[F]:
		in.Kind, in.Real3 = real3, b.Read(m)
	}
}

// open has the outlet overwrite a buffer.
func (out *outlet[F, C]) open(b buffer.Any, m rangemapper.Mapper) {
	switch b := b.(type) {
	case buffer.Buffer1[C]:
		out.Kind, out.Complex1 = complex1, b.Overwrite(m)
	case buffer.Buffer2[C]:
		out.Kind, out.Complex2 = complex2, b.Overwrite(m)
	case buffer.Buffer3[C]:
		out.Kind, out.Complex3 = complex3, b.Overwrite(m)
	case buffer.Buffer1[F]:
		out.Kind, out.Real1 = real1, b.Overwrite(m)
	case buffer.Buffer2[F]:
		out.Kind, out.Real2 = real2, b.Overwrite(m)
	case buffer.Buffer3[F]:
		out.Kind, out.Real3 = real3, b.Overwrite(m)
	}
}

// An owned is a buffer that a plan has made.
type owned interface {
	buffer.Any
	Free()
}

// emptyBuffers returns one of each kind.
func emptyBuffers[F Float, C Complex](q *celerity.Queue) []owned {
	q.Helper()
	return []owned{
		buffer.New1[C](q, 0), buffer.New2[C](q, 0, 0), buffer.New3[C](q, 0, 0, 0),
		buffer.New1[F](q, 0), buffer.New2[F](q, 0, 0), buffer.New3[F](q, 0, 0, 0),
	}
}
