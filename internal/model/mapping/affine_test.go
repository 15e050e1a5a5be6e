package mapping

import (
	"math/rand/v2"
	"testing"

	"github.com/celerity-go/celerity/grid"
)

// reaches reports, from the definition of an axis, whether a chunk reaches an index of it.
func reaches(a Axis, chunk grid.Box, index, n int, halo bool) bool {
	lo, hi := 0, n
	switch a.Source {
	case Fixed:
		lo, hi = a.Lo, a.Hi
	case Follows:
		lo, hi = FloorDiv(chunk.Lo(a.From)*a.Mul, a.Div), CeilDiv(chunk.Hi(a.From)*a.Mul, a.Div)
		if halo {
			lo, hi = lo-a.Lo, hi+a.Hi
		}
	}
	for i := lo; i < hi; i++ {
		if i == index || a.Periodic && (i-index)%n == 0 {
			return true
		}
	}
	return false
}

func TestAMapperAndItsInverseAgreeWithTheDefinitionPointByPoint(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for round := range 3000 {
		dims := 1 + round%3
		s, buffer := Spec{Star: r.IntN(2) == 0}, grid.Size(make([]int, dims)...)
		whole, chunk := buffer, buffer
		for d := range dims {
			buffer, whole = buffer.With(d, 0, 1+r.IntN(5)), whole.With(d, -2, 8)
			lo := r.IntN(6) - 1
			chunk = chunk.With(d, lo, lo+1+r.IntN(3))
			if r.IntN(4) == 0 {
				chunk = chunk.With(d, 0, buffer.Hi(d))
			}
			s.Axes[d] = Axis{Source: min(Source(r.IntN(6)), Follows), Periodic: r.IntN(2) == 0, From: r.IntN(dims), Mul: 1, Div: 1, Lo: r.IntN(3), Hi: r.IntN(4)}
			if r.IntN(4) == 0 {
				s.Axes[d].Mul, s.Axes[d].Div = 1+r.IntN(3), 1+r.IntN(3)
			}
		}
		m := New(s)
		got := m.Map(chunk, buffer)
		want := 0
		for n := range buffer.Count() {
			at := [3]int{n / buffer.Len(2) / buffer.Len(1), n / buffer.Len(2) % buffer.Len(1), n % buffer.Len(2)}
			point, inside, halos := buffer, true, 0
			for d := range dims {
				point = point.With(d, at[d], at[d]+1)
				inside = inside && reaches(s.Axes[d], chunk, at[d], buffer.Len(d), true)
				if !reaches(s.Axes[d], chunk, at[d], buffer.Len(d), false) {
					halos++
				}
			}
			if !inside || s.Star && halos > 1 {
				continue
			}
			want++
			if got.Intersect(point.Region()).Empty() || m.Preimage(point, buffer, whole).Intersect(chunk.Region()).Empty() {
				t.Fatalf("%+v gives %s the part %s of %s, which misses %s or is missed by its inverse", s, chunk, got, buffer, point)
			}
		}
		if got.Count() != want {
			t.Fatalf("%+v gives %s the part %s of %s, want %d points", s, chunk, got, buffer, want)
		}
	}
}
