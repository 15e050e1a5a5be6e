// A Window sums floats so that their order is no matter. The runtime's type of
// that name explains the method and the layout.
struct alignas(16) Window {
	u64 slots[3], carries;
};

enum { DIGIT = 38, LOWEST_UNIT = -1237, TAG_BITS = 5, TAG = 31, SPECIAL = TAG, TOP_BITS = 7, CARRY_BITS = 19 };

DEVICE int place_of(u64 slot, int k) { return 3 * (int)(slot & TAG) + k; }

DEVICE int top_of(const Window &w) {
	int top = 0;
	EACH(k, 3) top = place_of(w.slots[k], k) > top ? place_of(w.slots[k], k) : top;
	return top;
}

// scaled returns x times 2^n, in two steps, since 2^n may be too large for a float.
DEVICE f64 scaled(f64 x, int n) {
	return x * __longlong_as_double((i64)((n >> 1) + 1023) << 52) * __longlong_as_double((i64)(n - (n >> 1) + 1023) << 52);
}

// window_of returns the window of one term.
DEVICE Window window_of(f64 x) {
	Window w = {};
	const int exponent = (int)(__double_as_longlong(x) >> 52) & 0x7ff, top = (exponent - 1022 - LOWEST_UNIT) / DIGIT;
	if (exponent == 0x7ff) {
		EACH(k, 3) w.slots[k] = k == (x > 0 ? 1 : x < 0 ? 2 : 0) ? SPECIAL : 0;
		return w;
	}
	f64 rest = scaled(x, -LOWEST_UNIT - top * DIGIT);
	u64 tagged[3];
	EACH(d, 3) {
		const f64 digit = rint(rest);
		tagged[d] = (u64)(i64)digit << TAG_BITS | (top - d) / 3;
		rest = (rest - digit) * (f64)(1ll << DIGIT);
	}
	// An index that is computed would take the window out of registers.
	EACH(k, 3) w.slots[k] = top % 3 == k ? tagged[0] : top % 3 == (k + 1) % 3 ? tagged[1] : tagged[2];
	return w;
}

// wraps returns 1 or -1 if old + amount wraps around, and else 0.
DEVICE int wraps(u64 old, u64 amount) {
	const u64 sum = old + amount;
	return ((old ^ sum) & (amount ^ sum)) >> 63 == 0 ? 0 : amount >> 63 ? -1 : 1;
}

DEVICE int highest_carry(u64 carries) { return (int)(carries % (1 << TOP_BITS)); }

DEVICE i64 carried(u64 carries, int place) {
	if ((unsigned)(highest_carry(carries) - place) > 2) return 0;
	return (i64)(carries >> (TOP_BITS + place % 3 * CARRY_BITS) << (64 - CARRY_BITS)) >> (64 - CARRY_BITS);
}

// carry adds to the count of a place, and reports whether that fits.
DEVICE bool carry(u64 &carries, int place, i64 times) {
	const u64 old = carries;
	const int top = highest_carry(old) > place ? highest_carry(old) : place;
	bool fits = true;
	carries = top;
#pragma unroll 1
	for (int p = top > 2 ? top - 2 : 0; p <= top; p++) {
		const i64 count = carried(old, p) + (p == place ? times : 0);
		fits &= count >= -(1 << (CARRY_BITS - 1)) && count < 1 << (CARRY_BITS - 1);
		carries |= (u64)count % (1 << CARRY_BITS) << (TOP_BITS + p % 3 * CARRY_BITS);
	}
	return fits;
}

DEVICE Window merged(Window w, const Window &other) {
	bool fits = true;
	EACH(k, 3) {
		const u64 old = w.slots[k], tag = other.slots[k] & TAG, amount = other.slots[k] - tag;
		if (tag > (old & TAG)) w.slots[k] = other.slots[k];
		if (tag != (old & TAG)) continue;
		w.slots[k] += amount;
		if (wraps(old, amount)) fits &= carry(w.carries, place_of(old, k), wraps(old, amount));
	}
	const int top = highest_carry(other.carries);
	for (int p = top > 2 ? top - 2 : 0; other.carries != 0 && p <= top; p++) fits &= carry(w.carries, p, carried(other.carries, p));
	if (!fits) w.slots[0] |= SPECIAL;
	return w;
}

// rounded returns the float nearest to the sum.
template <class T> DEVICE T rounded(const Window &w) {
	const int top = top_of(w);
	if (top >= 3 * SPECIAL) {
		const bool nan = (w.slots[0] & TAG) == SPECIAL, plus = (w.slots[1] & TAG) == SPECIAL, minus = (w.slots[2] & TAG) == SPECIAL;
		// A conversion may not keep the bits of a NaN, which are those that Go gives.
		if (nan || (plus && minus)) return sizeof(T) == 4 ? (T)__int_as_float(0x7fc00000) : (T)__longlong_as_double(0x7ff8000000000001ll);
		return (T)__longlong_as_double((i64)((plus ? 0x7ffull : 0xfffull) << 52));
	}
	i64 digits[4] = {}; // from the lowest place up
	EACH(d, 3) {
		EACH(k, 3) if (place_of(w.slots[k], k) == top - 2 + d) digits[d] += (i64)w.slots[k] >> TAG_BITS;
		digits[d + 1] = (digits[d] >> DIGIT) + carried(w.carries, top - 2 + d) * (1ll << (64 - TAG_BITS - DIGIT));
	}
	i64 leading = digits[3], later = 0;
	int exponent = LOWEST_UNIT + (top - 2) * DIGIT;
	EACH(d, 3) {
		const i64 digit = digits[2 - d] & ((1ll << DIGIT) - 1);
		const int room = __clzll((leading ^ leading >> 63) | 1) - 1, excess = room < DIGIT ? DIGIT - room : 0;
		leading = (i64)((u64)leading << (DIGIT - excess)) | digit >> excess;
		later |= digit & ((1ll << excess) - 1);
		exponent += excess;
	}
	return (T)scaled((f64)(T)(leading | (later != 0)), exponent);
}
