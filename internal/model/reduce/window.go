package reduce

import (
	"math"
	"math/bits"
	"unsafe"
)

// A Window holds the sum of the floats that were added to one element of an
// array. Its result does not depend on their order, as that of an Accumulator
// does not, yet it takes only four words.
//
// The binary point is cut at fixed places, 38 bits apart. Each term is split into
// three signed digits, from the highest place that it reaches down. A window adds
// up, as integers, the digits of the three highest places that any of its terms
// has reached, and drops all lower ones. Nothing moves from one place to another
// before the end, since a place may yet be dropped.
//
// So the result is the exact sum of the terms, each first rounded to a multiple
// of the lowest place's unit, and that changes none by more than 2⁻⁷⁶ of the
// largest. The idea is that of Demmel and Nguyen's binned sums.
//
// The zero Window is empty. window.cu and generated C know this layout.
type Window struct {
	// Slot k has the highest place p with p mod 3 = k that has been reached. Its low
	// five bits are the tag p/3, and the rest is the sum of that place's digits,
	// which wraps around without touching the tag. A GPU can therefore add to each
	// slot by itself, with one atomic operation.
	Slots [3]int64
	// Carries counts the times that a sum has wrapped around. Its low seven bits are
	// the highest place whose sum has. The counts of that place and the two below it
	// follow in the order of their slots, in 19 signed bits each.
	Carries uint64
}

// WindowSize is the size of a Window in bytes.
const WindowSize = int(unsafe.Sizeof(Window{}))

const (
	digitBits = 38
	// Place p has the unit 2^(38p − 1237). No float then has a digit with the tag 0,
	// so only an empty slot is 0, and all from 2⁻²² to 2¹⁶ have the same places.
	lowestUnit = -1237

	tagBits = 5
	tagMask = 1<<tagBits - 1
	// The highest tag marks a NaN in slot 0, +Inf in slot 1, and −Inf in slot 2.
	special = tagMask

	topBits   = 7
	carryBits = 19 // which is enough for 10¹² terms
)

// Add adds x.
func (w *Window) Add(x float64) {
	exponent := int(math.Float64bits(x) >> 52 & 0x7ff)
	switch {
	case exponent < 0x7ff:
		top := (exponent - 1022 - lowestUnit) / digitBits
		rest := scaled(x, -lowestUnit-top*digitBits)
		var term Window
		for place := uint(top); place+3 > uint(top); place-- {
			digit := math.RoundToEven(rest)
			term.Slots[place%3] = int64(digit)<<tagBits | int64(place/3)
			rest = (rest - digit) * (1 << digitBits)
		}
		w.Merge(&term)
	case x > 0:
		w.Slots[1] |= special
	case x < 0:
		w.Slots[2] |= special
	default:
		w.Slots[0] |= special
	}
}

// Merge adds the sum that o holds.
func (w *Window) Merge(o *Window) {
	carries := Window{Carries: o.Carries} // read first, since o may be w
	for k := range w.Slots {
		var wraps int64
		w.Slots[k], wraps = joined(w.Slots[k], o.Slots[k])
		if wraps != 0 {
			w.carry(w.place(k), wraps)
		}
	}
	if top := carries.highestCarry(); top != 0 {
		for place := top - 2; place <= top; place++ {
			w.carry(place, carries.carried(place))
		}
	}
}

// joined returns the slot that has the higher place, or else the sum of the two,
// and 1 or −1 if that wraps around. Compilers need no branch for it.
func joined(a, b int64) (slot, wraps int64) {
	tag := max(a&tagMask, b&tagMask)
	if a&tagMask != tag {
		a = 0
	}
	if b&tagMask != tag {
		b = 0
	}
	slot = a&^tagMask + b&^tagMask | tag
	return slot, (a ^ slot) & (b ^ slot) >> 63 & (a>>63 | 1)
}

func (w *Window) place(k int) int { return 3*int(w.Slots[k]&tagMask) + k }

func (w *Window) highestCarry() int { return int(w.Carries % (1 << topBits)) }

// carried returns the count of a place in Carries.
func (w *Window) carried(place int) int64 {
	if uint(w.highestCarry()-place) > 2 {
		return 0
	}
	return int64(w.Carries>>(topBits+place%3*carryBits)) << (64 - carryBits) >> (64 - carryBits)
}

// carry adds to the count of a place. A count that does not fit makes the sum NaN.
func (w *Window) carry(place int, times int64) {
	top := max(w.highestCarry(), place)
	carries := uint64(top)
	for p := top - 2; p <= top; p++ {
		count := w.carried(p)
		if p == place {
			count += times
		}
		if count < -1<<(carryBits-1) || count >= 1<<(carryBits-1) {
			w.Slots[0] |= special
		}
		carries |= uint64(count) % (1 << carryBits) << (topBits + p%3*carryBits)
	}
	w.Carries = carries
}

// RoundWindow returns the float nearest to the sum, whose terms were of that type.
// A sum of zero is +0.
func RoundWindow[T float32 | float64](w *Window) T {
	leading, exponent, finite := w.leadingBits()
	if !finite {
		return T(w.notFinite())
	}
	// A subnormal sum has no more bits than fit, so scaling does not round again.
	return T(scaled(float64(T(leading)), exponent))
}

// leadingBits returns the sum as leading·2^exponent. If that cuts any bits off, it
// sets the last one, so that leading rounds to a float as the whole sum does.
func (w *Window) leadingBits() (leading int64, exponent int, finite bool) {
	top := max(w.place(0), w.place(1), w.place(2))
	if top >= 3*special {
		return 0, 0, false
	}
	high, middle, low, above := w.sum(2, top), w.sum(1, top), w.sum(0, top), int64(0)
	switch top {
	case w.place(0):
		high, middle, low = low, high, middle
	case w.place(1):
		high, middle, low = middle, low, high
	}
	if w.Carries != 0 {
		const shift = 64 - tagBits - digitBits // from a count to units of the next place
		middle, high, above = middle+w.carried(top-2)<<shift, high+w.carried(top-1)<<shift, w.carried(top)<<shift
	}
	const digitMask = 1<<digitBits - 1
	middle += low >> digitBits
	high += middle >> digitBits
	above += high >> digitBits

	// The sum has three words. While the first holds only its sign, the others move up.
	first := above >> (128 - 3*digitBits)
	second := uint64(above)<<(3*digitBits-64) | uint64(high&digitMask)<<(2*digitBits-64) | uint64(middle&digitMask)>>(64-digitBits)
	third := uint64(middle)<<digitBits | uint64(low&digitMask)
	exponent = lowestUnit + (top-2)*digitBits + 128
	for moves := 0; moves < 2 && first == int64(second)>>63; moves++ {
		first, second, third, exponent = int64(second), third, 0, exponent-64
	}
	room := uint(bits.LeadingZeros64(uint64(first^first>>63))-1) % 64
	leading = first<<room | int64(second>>1>>(63-room))
	if second<<room|third != 0 {
		leading |= 1
	}
	return leading, exponent - int(room), true
}

// sum returns the sum in slot k, or 0 if the window has left its place behind.
func (w *Window) sum(k, top int) int64 {
	if w.place(k) < top-2 {
		return 0
	}
	return w.Slots[k] >> tagBits
}

func (w *Window) notFinite() float64 {
	has := func(k int) bool { return w.Slots[k]&tagMask == special }
	switch {
	case has(0) || has(1) && has(2):
		return math.NaN()
	case has(1):
		return math.Inf(1)
	}
	return math.Inf(-1)
}

// scaled returns x·2ⁿ. It takes two steps, since 2ⁿ may be too large for a float.
func scaled(x float64, n int) float64 {
	power := func(n int) float64 { return math.Float64frombits(uint64(n+1023) << 52) }
	return x * power(n>>1) * power(n-n>>1)
}

// WindowSum returns the operator whose states are Windows.
func WindowSum[T float32 | float64]() *Operator {
	return &Operator{
		Name: "sum", StateSize: WindowSize, Identity: bytesOf(new(Window)), Exact: true,
		Number: numberOf[T]() - Float32 + Window32, Quick: Once[T](Sum[T]),
		Combine: func(dst, src unsafe.Pointer, n int) { AddWindows(dst, dst, src, n) },
		Include: pairwise(func(dst *Window, src *T) { dst.Add(float64(*src)) }),
		Finish:  func(dst, src unsafe.Pointer, n int) { RoundWindows[T](dst, src, nil, n) },
	}
}

// AddWindows sets n windows at dst to the sums of those at x and y, either of
// which may be dst.
func AddWindows(dst, x, y unsafe.Pointer, n int) {
	sums, xs, ys := unsafe.Slice((*Window)(dst), n), unsafe.Slice((*Window)(x), n), unsafe.Slice((*Window)(y), n)
	if dst == y {
		xs, ys = ys, xs
	}
	copy(sums, xs) // which takes no time if they are the same
	for i := range sums {
		sums[i].Merge(&ys[i])
	}
}

// RoundWindows sets n floats at dst to the sums of as many windows. Unless old is
// nil, each has one more term there, and dst may be old.
func RoundWindows[T float32 | float64](dst, windows, old unsafe.Pointer, n int) {
	results, sums := unsafe.Slice((*T)(dst), n), unsafe.Slice((*Window)(windows), n)
	if old == nil {
		for i := range results {
			results[i] = RoundWindow[T](&sums[i])
		}
		return
	}
	for i, term := range unsafe.Slice((*T)(old), n) {
		sum := sums[i]
		if term != 0 {
			sum.Add(float64(term))
		}
		results[i] = RoundWindow[T](&sum)
	}
}
