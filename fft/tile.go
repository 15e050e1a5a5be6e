package fft

import (
	"math"
	"unsafe"
)

const (
	// A tile has this many lanes, which hold different transforms and do the same operations.
	lanes = 8
	// Each lane has this many slots for complex numbers, which makes 32 KiB in double precision.
	// It is the longest transform that one pass can do.
	slots = 256
	// The slots are followed by the roots of unity, and all that by the imaginary parts. The padding
	// keeps the points of a butterfly from sharing the low bits of their addresses, which stalls a CPU.
	plane = slots*lanes + slots + 11*lanes
	// A butterfly of p points takes p² operations, so lengths with a larger prime factor
	// are left to Bluestein's method.
	largestRadix = 31
)

// A point is a complex number. Go's own would be multiplied in double precision, and fused on arm64.
type point[F Float] struct{ re, im F }

func pointOf[F Float, C Complex](c C) point[F] {
	return point[F]{F(real(complex128(c))), F(imag(complex128(c)))}
}

func complexOf[C Complex, F Float](p point[F]) C { return C(complex(float64(p.re), float64(p.im))) }

func (a point[F]) plus(b point[F]) point[F]  { return point[F]{a.re + b.re, a.im + b.im} }
func (a point[F]) minus(b point[F]) point[F] { return point[F]{a.re - b.re, a.im - b.im} }
func (a point[F]) scaled(by F) point[F]      { return point[F]{F(a.re * by), F(a.im * by)} }
func (a point[F]) conjugate() point[F]       { return point[F]{a.re, -a.im} }

// plusI returns a + i·b, and minusI a − i·b.
func (a point[F]) plusI(b point[F]) point[F]  { return point[F]{a.re - b.im, a.im + b.re} }
func (a point[F]) minusI(b point[F]) point[F] { return point[F]{a.re + b.im, a.im - b.re} }

func (a point[F]) times(b point[F]) point[F] {
	return point[F]{multiplyAdd(a.re, b.re, -F(a.im*b.im)), multiplyAdd(a.re, b.im, F(a.im*b.re))}
}

// plusScaled returns a + by·b.
func (a point[F]) plusScaled(b point[F], by F) point[F] {
	return point[F]{multiplyAdd(b.re, by, a.re), multiplyAdd(b.im, by, a.im)}
}

// multiplyAdd returns x·y + z. Doubles take one operation for it, which rounds once. Go has no
// such operation for singles.
func multiplyAdd[F Float](x, y, z F) F {
	if unsafe.Sizeof(x) == 8 {
		return F(math.FMA(float64(x), float64(y), float64(z)))
	}
	return F(x*y) + z
}

// A tile is the local memory of a work group.
type tile[F Float] [2 * plane]F

// place returns where a tile has part 0 or 1 of a slot. The masks spare a test of the index.
func place(part, slot, lane int) int { return part&1*plane + slot&(slots-1)*lanes + lane }

func (t *tile[F]) at(slot, lane int) point[F] {
	return point[F]{t[place(0, slot, lane)], t[place(1, slot, lane)]}
}

func (t *tile[F]) set(slot, lane int, p point[F]) {
	t[place(0, slot, lane)], t[place(1, slot, lane)] = p.re, p.im
}

// rootPlace returns where a tile has part 0 or 1 of a root of unity of its transforms.
func rootPlace(part, i int) int { return part*plane + slots*lanes + i }

func (t *tile[F]) root(i int) point[F] {
	return point[F]{t[rootPlace(0, i&(slots-1))], t[rootPlace(1, i&(slots-1))]}
}

// A stage is one round of butterflies, by decimation in frequency and in place. It splits
// each block of Radix·Span slots into Radix shorter transforms.
type stage struct {
	Radix, Span int32
	// It has so many butterflies, and goes through them from First on in a Direction of ±1. Every
	// other stage goes backwards, and so begins with what a CPU still has in its first cache.
	Butterflies, First, Direction int32
	// A product with Reciprocal, which is 2¹⁶/Span rounded up, takes the place of a division.
	Reciprocal int32
	// Each further point of a block has its twiddles this much further on in the roots, and
	// the Radix-th roots of unity lie Corner apart.
	Stride, Corner int32
}

// A butterfly has the slots first, first+span and so on. Its result q is multiplied by root q·turn.
type butterfly struct{ first, span, turn int }

// butterfly returns the n-th of a stage. A tile interleaves 1<<shift transforms in each lane.
func (s *stage) butterfly(n, shift int) butterfly {
	number, span := int(s.First)+n*int(s.Direction), int(s.Span)
	block := number * int(s.Reciprocal) >> 16
	within := number - block*span
	return butterfly{block*span*int(s.Radix) + within, span, within >> (shift & 7) * int(s.Stride)}
}

func (t *tile[F]) two(b butterfly, lane int) {
	x, y := t.at(b.first, lane), t.at(b.first+b.span, lane)
	t.set(b.first, lane, x.plus(y))
	t.set(b.first+b.span, lane, x.minus(y).times(t.root(b.turn)))
}

// four takes the real and the imaginary parts in turn, so that few numbers are alive at once.
func (t *tile[F]) four(b butterfly, lane int) {
	half := func(part int) (middle, even, odd F) {
		at := func(q int) F { return t[place(part, b.first+q*b.span, lane)] }
		x0, x2 := at(0), at(2)
		outer, even := x0+x2, x0-x2
		x1, x3 := at(1), at(3)
		inner, odd := x1+x3, x1-x3
		t[place(part, b.first, lane)] = outer + inner
		return outer - inner, even, odd
	}
	var middle, even, odd point[F]
	middle.re, even.re, odd.re = half(0)
	middle.im, even.im, odd.im = half(1)
	t.finish(b, lane, func(put func(q int, p point[F])) {
		put(2, middle)
		put(1, even.minusI(odd))
		put(3, even.plusI(odd))
	})
}

// eight is a butterfly of two points, and then one of four for the even results and one for the
// odd. It goes through the tile once for three bits of the length, and has fewer twiddles.
func (t *tile[F]) eight(b butterfly, lane int) {
	const diagonal = math.Sqrt2 / 2
	// The first three are as in four. The others come from the differences of the points q and q+4.
	half := func(part int) (middle, even, odd, zeroth, second, sum, difference F) {
		pair := func(q int) (sum, difference F) {
			x, y := t[place(part, b.first+q*b.span, lane)], t[place(part, b.first+(q+4)*b.span, lane)]
			return x + y, x - y
		}
		x0, zeroth := pair(0)
		x2, second := pair(2)
		outer, even := x0+x2, x0-x2
		x1, first := pair(1)
		x3, third := pair(3)
		inner, odd := x1+x3, x1-x3
		t[place(part, b.first, lane)] = outer + inner
		return outer - inner, even, odd, zeroth, second, first + third, first - third
	}
	var middle, even, odd, zeroth, second, sum, difference point[F]
	middle.re, even.re, odd.re, zeroth.re, second.re, sum.re, difference.re = half(0)
	middle.im, even.im, odd.im, zeroth.im, second.im, sum.im, difference.im = half(1)
	t.finish(b, lane, func(put func(q int, p point[F])) {
		outer, inner := zeroth.minusI(second), difference.minusI(sum)
		put(1, outer.plusScaled(inner, diagonal))
		put(5, outer.plusScaled(inner, -diagonal))
		outer, inner = zeroth.plusI(second), difference.plusI(sum)
		put(3, outer.plusScaled(inner, -diagonal))
		put(7, outer.plusScaled(inner, diagonal))
		put(4, middle)
		put(2, even.minusI(odd))
		put(6, even.plusI(odd))
	})
}

// finish gives results the function that stores result q of a butterfly, with its twiddle.
func (t *tile[F]) finish(b butterfly, lane int, results func(put func(q int, p point[F]))) {
	if b.turn == 0 {
		results(func(q int, p point[F]) { t.set(b.first+q*b.span, lane, p) })
	} else {
		results(func(q int, p point[F]) { t.set(b.first+q*b.span, lane, p.times(t.root(q*b.turn))) })
	}
}

// pairs holds the sums and differences of the points q and p−q of a butterfly with p points.
type pairs[F Float] [largestRadix / 2]struct{ sum, difference point[F] }

// odd does a butterfly of an odd number p of points, whose roots of unity lie corner apart.
func (t *tile[F]) odd(b butterfly, lane, p, corner int, room *pairs[F]) {
	zeroth := t.at(b.first, lane)
	total := zeroth
	for q := range p / 2 {
		x, y := t.at(b.first+(q+1)*b.span, lane), t.at(b.first+(p-1-q)*b.span, lane)
		room[q].sum, room[q].difference = x.plus(y), x.minus(y)
		total = total.plus(room[q].sum)
	}
	t.set(b.first, lane, total)
	for k := range p / 2 {
		power := k + 1
		root := t.root(power * corner)
		cosines, sines := zeroth.plusScaled(room[0].sum, root.re), room[0].difference.scaled(root.im)
		for q := 1; q < p/2; q++ {
			if power += k + 1; power >= p {
				power -= p
			}
			root := t.root(power * corner)
			cosines, sines = cosines.plusScaled(room[q].sum, root.re), sines.plusScaled(room[q].difference, root.im)
		}
		t.set(b.first+(k+1)*b.span, lane, cosines.plusI(sines).times(t.root((k+1)*b.turn)))
		t.set(b.first+(p-1-k)*b.span, lane, cosines.minusI(sines).times(t.root((p-1-k)*b.turn)))
	}
}
