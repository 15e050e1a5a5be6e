package kernel

import "math"

// RandomBits returns 64 random bits, which depend on the three arguments alone
// and so not on the split. Usually item numbers the work item, and draw counts
// the numbers that it has used, over all time steps. [Uniform] and [Normal]
// use the same bits, so give each call its own draw.
//
// The generator is Philox4x32-10 (Salmon and others, 2011), with the seed as
// its key. It is not for secrets.
func RandomBits(seed uint64, item, draw int) uint64 {
	bits, _ := philox(seed, uint64(item), uint64(draw))
	return bits
}

// Uniform returns a random number in [0, 1); see [RandomBits].
func Uniform[T Float](seed uint64, item, draw int) T {
	return fraction[T](RandomBits(seed, item, draw))
}

// Normal returns a normally distributed random number with mean 0 and
// variance 1; see [RandomBits].
func Normal[T Float](seed uint64, item, draw int) T {
	first, second := philox(seed, uint64(item), uint64(draw))
	// Box and Muller's transform. The second fraction lets the tails reach far.
	u := mad(1-fraction[T](first<<24), choose[T](single[T](), 0x1p-24, 0x1p-53), fraction[T](first))
	angle := T((fraction[T](second<<2) - 0.5) * (math.Pi / 2))
	return T(Sqrt(T(-2*Log(u))) * sineAfter(uint32(second>>62), pair[T]{angle, 0}))
}

// fraction puts as many of the leading bits as T holds after the point.
func fraction[T Float](bits uint64) T {
	if single[T]() {
		return T(T(int32(bits>>40)) * 0x1p-24)
	}
	// Few processors can convert vectors of 64-bit integers.
	return mad(T(int32(bits>>38)), 0x1p-26, T(T(int32(bits>>11)&(1<<27-1))*0x1p-53))
}

// philox encrypts a counter of 128 bits. Low words come first.
func philox(key, counterLo, counterHi uint64) (lo, hi uint64) {
	a, b, c, d := uint32(counterLo), uint32(counterLo>>32), uint32(counterHi), uint32(counterHi>>32)
	k0, k1 := uint32(key), uint32(key>>32)
	for range 10 {
		p, q := uint64(a)*0xd2511f53, uint64(c)*0xcd9e8d57
		a, b, c, d = uint32(q>>32)^b^k0, uint32(q), uint32(p>>32)^d^k1, uint32(p)
		k0 += 0x9e3779b9
		k1 += 0xbb67ae85
	}
	return uint64(b)<<32 | uint64(a), uint64(d)<<32 | uint64(c)
}
