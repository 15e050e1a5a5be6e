// Sums into the elements of an array.

template <class T> DEVICE void add_integer(char *to, T x) {
	if (sizeof(T) == 8) {
		atomicAdd((u64 *)to, (u64)x);
	} else if (sizeof(T) == 4) {
		atomicAdd((u32 *)to, (u32)x);
	} else {
		const int offset = (int)((u64)to & 3);
		const u32 mask = (sizeof(T) == 1 ? 0xffu : 0xffffu) << 8 * offset, amount = (u32)x << 8 * offset;
		u32 *word = (u32 *)(to - offset), guess, seen = 0;
		do {
			guess = seen;
			seen = atomicCAS(word, guess, (guess & ~mask) | ((guess + amount) & mask));
		} while (seen != guess);
	}
}

// Float atomics would round in the order of arrival. So a float is cut at fixed
// binary places into digits of DIGIT bits, which add as integers. An element has
// a cell of N slots in scratch memory. The digit of place k belongs in slot k mod
// N, and a slot keeps only the highest place that has come to it. What it holds in
// the end is the sum of all digits of that place, in whatever order they came.
//
// A slot is 0, or the place + 1 in 7 bits above the sum + 2^56 in 57 bits.
enum { DIGIT = 26, SPECIAL = 127 };

struct Cells {
	char *states;
	i64 at, count; // at counts bytes of scratch memory
};

DEVICE i64 sum_in(u64 slot) { return (i64)(slot & ((1ull << 57) - 1)) - (1ll << 56); }

// add_digit reports whether the slot still has room.
DEVICE bool add_digit(u64 *slot, u64 level, i64 digit) {
	u64 seen = *(volatile u64 *)slot;
	while (seen >> 57 < level) {
		const u64 old = atomicCAS(slot, seen, (level << 57 | 1ull << 56) + (u64)digit);
		if (old == seen) return true;
		seen = old;
	}
	if (seen >> 57 > level) return true;
	// If a higher place takes the slot meanwhile, the digit must come out again.
	// The same may happen to that correction.
	while ((seen = atomicAdd(slot, (u64)digit)) >> 57 != level) level = seen >> 57, digit = -digit;
	return sum_in(seen) < 1ll << 55 && sum_in(seen) > -(1ll << 55);
}

template <int N> DEVICE bool add_float(char *to, f64 x) {
	u64 *cell = (u64 *)to;
	const u64 bits = to_bits(x);
	int exponent = (int)(bits >> 52) & 0x7ff;
	u64 mantissa = bits & ((1ull << 52) - 1);
	if (exponent == 0x7ff) return add_digit(cell + (mantissa != 0 ? 0 : x > 0 ? 1 : 2), SPECIAL, 0);
	if (exponent > 0) mantissa |= 1ull << 52, exponent--;
	const int place = exponent / DIGIT, shift = exponent % DIGIT;
	bool room = true;
	EACH(d, 3) {
		const i64 digit = (i64)(d == 0 ? mantissa << shift : mantissa >> (d * DIGIT - shift)) & ((1 << DIGIT) - 1);
		if (digit != 0) room &= add_digit(cell + (place + d) % N, place + d + 1, bits >> 63 ? -digit : digit);
	}
	return room;
}

DEVICE f64 power_of_two(int k) { return from_bits((u64)(k + 1023) << 52); }

// sum_of_cell adds up the places from the top down, so that they cancel exactly.
template <int N> DEVICE f64 sum_of_cell(const u64 *cell, int top) {
	if (top == SPECIAL) {
		const bool plus = cell[1] >> 57 == SPECIAL, minus = cell[2] >> 57 == SPECIAL;
		return from_bits(cell[0] >> 57 == SPECIAL || (plus && minus) ? 0x7ff8ull << 48 : plus ? 0x7ffull << 52 : 0xfffull << 52);
	}
	f64 sum = 0;
	EACH(d, N) {
		const u64 slot = cell[(top - 1 - d + N) % N];
		if (slot != 0 && (int)(slot >> 57) == top - d) sum += (f64)sum_in(slot) * power_of_two(-d * DIGIT);
	}
	const int k = (top - 1) * DIGIT - 1074;
	return sum * power_of_two(k / 2) * power_of_two(k - k / 2);
}

template <int N> DEVICE void clear_cells(char *scratch, const Cells &cells) {
	for (i64 i = blockIdx.x * blockDim.x + threadIdx.x; i < cells.count * N; i += gridDim.x * blockDim.x)
		((u64 *)(scratch + cells.at))[i] = 0;
}

template <int N, class T> DEVICE void settle_cells(const char *scratch, const Cells &cells) {
	for (i64 i = blockIdx.x * blockDim.x + threadIdx.x; i < cells.count; i += gridDim.x * blockDim.x) {
		const u64 *cell = (const u64 *)(scratch + cells.at) + i * N;
		int top = 0;
		EACH(s, N) top = (int)(cell[s] >> 57) > top ? (int)(cell[s] >> 57) : top;
		if (top != 0) ((T *)cells.states)[i] = (T)((f64)((T *)cells.states)[i] + sum_of_cell<N>(cell, top));
	}
}
