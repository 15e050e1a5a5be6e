
#include <sched.h>

// A window sums floats so that their order is no matter. The runtime's Window
// explains the method and the layout.
typedef struct { u64 slots[3], carries; } window;

enum { DIGIT = 38, LOWEST_UNIT = -1237, TAG_BITS = 5, TAG = 31, SPECIAL = TAG, TOP_BITS = 7, CARRY_BITS = 19 };

INLINE u64 top_place(u64 exponent) { return (u32)(exponent - 1022 - LOWEST_UNIT) / DIGIT; }

// add_carry counts that the sum of a place has wrapped around.
APART void add_carry(window *w, int place, i64 times) {
	const u64 old = w->carries;
	const int was = old % (1 << TOP_BITS), top = was > place ? was : place;
	w->carries = top;
	for (int p = top > 2 ? top - 2 : 0; p <= top; p++) {
		const int at = TOP_BITS + p % 3 * CARRY_BITS;
		const i64 count = (p > was ? 0 : (i64)(old >> at << (64 - CARRY_BITS)) >> (64 - CARRY_BITS)) + (p == place ? times : 0);
		if (count < -(1 << (CARRY_BITS - 1)) || count >= 1 << (CARRY_BITS - 1)) w->slots[0] |= SPECIAL;
		w->carries |= (u64)count % (1 << CARRY_BITS) << at;
	}
}

APART void add_any_term(window *w, f64 x) {
	const u64 exponent = bitcast1_u64(x) >> 52 & 0x7ff, top = top_place(exponent);
	if (exponent == 0x7ff) {
		w->slots[x > 0 ? 1 : x < 0 ? 2 : 0] |= SPECIAL;
		return;
	}
	const i64 n = -LOWEST_UNIT - top * DIGIT;
	f64 rest = x * bitcast1_f64(((n >> 1) + 1023) << 52) * bitcast1_f64((n - (n >> 1) + 1023) << 52);
	_Pragma("GCC unroll 3") for (u32 d = 0; d < 3; d++) {
		const u32 place = top - d;
		const f64 digit = rest + 0x1.8p52 - 0x1.8p52; // the nearest integer
		const u64 old = w->slots[place % 3], tag = place / 3, amount = (u64)(i64)digit << TAG_BITS, sum = old + amount;
		rest = (rest - digit) * (1ll << DIGIT);
		if (tag > (old & TAG)) w->slots[place % 3] = amount | tag;
		if (tag != (old & TAG)) continue;
		w->slots[place % 3] = sum;
		if (RARELY(((old ^ sum) & (amount ^ sum)) >> 63)) add_carry(w, place, amount >> 63 ? -1 : 1);
	}
}

// Windows are fetched this many terms ahead. A list of addresses has room for that.
enum { AHEAD = 32 };
#define FETCH(i) __builtin_prefetch((char *)at[i], 1)

#if LEVEL == 0
INLINE void add_fetching(const mu64 *at, const mf64 *values, u64 n) {
	for (u64 i = 0; i < n; i++) FETCH(i + AHEAD), add_any_term((window *)at[i], values[i]);
}
#else
// A window fits one register. For each highest place of a term, a cutter has the
// tags of the three slots, and the factors that make their digits lead a fraction.
// The factors of the most extreme places are too large or too small for floats.
typedef u64 words __attribute__((vector_size(32), may_alias, aligned(8)));
typedef i64 signed_words __attribute__((vector_size(32)));
typedef struct { words factors, tags; } cutter;
enum { LEAST_CUT = 7, MOST_CUT = 58 };
#define PLACE(top, k) (top < LEAST_CUT ? 0 : top - (top - k) % 3)
#define FACTOR(top, k) (top < LEAST_CUT ? 0 : (u64)(1023 - LOWEST_UNIT - DIGIT * (PLACE(top, k) + 1)) << 52)
#define CUTTER(top) {{FACTOR(top, 0), FACTOR(top, 1), FACTOR(top, 2)}, {PLACE(top, 0) / 3, PLACE(top, 1) / 3, PLACE(top, 2) / 3}}
#define CUTTERS(t) CUTTER((t)), CUTTER((t + 1)), CUTTER((t + 2)), CUTTER((t + 3)), CUTTER((t + 4)), CUTTER((t + 5)), CUTTER((t + 6)), CUTTER((t + 7))
static const cutter cutters[] __attribute__((aligned(64))) = {
	CUTTERS(0), CUTTERS(8), CUTTERS(16), CUTTERS(24), CUTTERS(32), CUTTERS(40), CUTTERS(48), CUTTERS(56),
};

// add_term has no branch that depends on the magnitudes of ordinary terms.
INLINE void add_term(window *w, f64 x) {
	const u64 magnitude = bitcast1_u64(x) << 1, top = top_place(magnitude >> 53);
	if (RARELY(top > MOST_CUT) || RARELY(magnitude - 1 < (u64)(LEAST_CUT * DIGIT + 1022 + LOWEST_UNIT) << 53)) return add_any_term(w, x);
	const __m256d shifted = x * (__m256d)cutters[top].factors, rounder = _mm256_set1_pd(0x1.8p52);
	const __m256d digits = _mm256_fmadd_pd(shifted - _mm256_round_pd(shifted, 8), _mm256_set1_pd(1ll << DIGIT), rounder);
	const words old = *(words *)w, tags = cutters[top].tags, amounts = ((words)digits - (words)rounder) << TAG_BITS;
	const words added = amounts & (words)((old & TAG) == tags), sums = old + added;
	if (RARELY(!_mm256_testz_pd((__m256d)(old ^ sums), (__m256d)(added ^ sums)))) return add_any_term(w, x);
	*(words *)w = (words)_mm256_blendv_pd((__m256d)sums, (__m256d)(amounts | tags), (__m256d)((signed_words)tags > (signed_words)(old & TAG)));
}

APART void add_singly(const mu64 *at, const mf64 *values, u64 n) {
	for (u64 i = 0; i < n; i++) add_term((window *)at[i], values[i]);
}

INLINE words magnitudes(const mf64 *values) { return *(const words *)values & ~0ull >> 1; }

// take_digits returns the digits of four terms, as they are added to a slot, and
// leaves the rest. Adding the rounder rounds them to the unit of their place.
INLINE __m256d take_digits(__m256d *rest, __m256d rounder) {
	const __m256d sum = *rest + rounder;
	*rest -= sum - rounder;
	return (__m256d)(((words)sum - (words)rounder) << TAG_BITS);
}

// cut_four makes the amounts that four terms add to the slots of a window. The
// rounder is that of their highest place, whose slot is k.
INLINE void cut_four(words *amounts, __m256d rest, __m256d rounder, int k) {
	const __m256d down = _mm256_set1_pd(1.0 / (1ll << DIGIT)), zero = {0};
	__m256d rows[3];
	rows[k] = take_digits(&rest, rounder);
	rows[(k + 2) % 3] = take_digits(&rest, rounder * down);
	rows[(k + 1) % 3] = take_digits(&rest, rounder * down * down);
	const __m256d a = _mm256_unpacklo_pd(rows[0], rows[1]), b = _mm256_unpackhi_pd(rows[0], rows[1]);
	const __m256d c = _mm256_unpacklo_pd(rows[2], zero), d = _mm256_unpackhi_pd(rows[2], zero);
	amounts[0] = (words)_mm256_permute2f128_pd(a, c, 0x20), amounts[1] = (words)_mm256_permute2f128_pd(b, d, 0x20);
	amounts[2] = (words)_mm256_permute2f128_pd(a, c, 0x31), amounts[3] = (words)_mm256_permute2f128_pd(b, d, 0x31);
}

enum { BLOCK = 32 };

// add_blocks adds terms that reach no higher than the place top, whose slot is k.
// For each block of them it bets that their windows end at that place too, or are
// empty, and that no sum is near wrapping around. If it has lost, it takes the
// terms out again, and adds them singly.
INLINE void add_blocks(const mu64 *at, const mf64 *values, u64 blocks, u64 top, int k) {
	const words tags = cutters[top].tags, slots = {-1, -1, -1}, bias = ((1ull << 62) - tags) & slots;
	const __m256d unit = _mm256_set1_pd(bitcast1_f64((1023 + LOWEST_UNIT + DIGIT * top) << 52)), rounder = 0x1.8p52 * unit, reaching = unit / 2;
	for (; blocks; blocks--, at += BLOCK, values += BLOCK) {
		words amounts[BLOCK] __attribute__((aligned(32))), lower = {0}, seen = {0};
		for (int i = 0; i < BLOCK; i += 4) {
			cut_four(amounts + i, (__m256d)*(const words *)(values + i), rounder, k);
			lower |= magnitudes(values + i) - (words)reaching;
		}
		// Only a term that reaches the place may claim an empty window for it.
		__m256d claim = (__m256d)tags;
		if (RARELY(_mm256_movemask_pd((__m256d)lower))) claim = _mm256_setzero_pd();
		// Neighbouring items often have the same window, so their terms do not follow each other.
		for (int first = 0; first < BLOCK / 4; first++) _Pragma("GCC unroll 4") for (int n = 0; n < 4; n++) {
			const int i = first + n * BLOCK / 4;
			words *w = (words *)at[i];
			FETCH(i + AHEAD);
			const words old = (words)_mm256_lddqu_si256((__m256i *)w); // which compilers do not load twice
			*w = (words)_mm256_blendv_pd((__m256d)old, claim, (__m256d)(old == 0)) + amounts[i];
			seen |= *w + bias;
		}
		if (_mm256_testz_si256((__m256i)seen, (__m256i)(slots & (1ull << 63 | TAG)))) continue;
		for (int i = 0; i < BLOCK; i++) *(words *)at[i] -= amounts[i];
		add_singly(at, values, BLOCK);
	}
}

INLINE void add_fetching(const mu64 *at, const mf64 *values, u64 n) {
	words largest = {0}; // right only in the upper halves, which hold the exponents
	u64 blocks = n / BLOCK;
	_Pragma("GCC unroll 8") for (u64 i = 0; i < blocks * BLOCK; i += 4) largest = (words)_mm256_max_epu32((__m256i)largest, (__m256i)magnitudes(values + i));
	const u64 top = top_place(most(most(largest[0], largest[1]), most(largest[2], largest[3])) >> 52);
	if (top < LEAST_CUT || top > MOST_CUT) blocks = 0;
	else if (top % 3 == 0) add_blocks(at, values, blocks, top, 0);
	else if (top % 3 == 1) add_blocks(at, values, blocks, top, 1);
	else add_blocks(at, values, blocks, top, 2);
	add_singly(at + blocks * BLOCK, values + blocks * BLOCK, n - blocks * BLOCK);
}
#endif

APART void add_terms(mu64 *at, const mf64 *values, u64 n) {
	for (u64 i = 0; i < AHEAD; i++) at[n + i] = (u64)at; // fetching from an unmapped page is slow
	for (u64 i = 0; i < AHEAD; i++) FETCH(i);
	add_fetching(at, values, n);
}

// Where threads share the windows, each page of them belongs to one of some
// stripes. A thread sorts its terms by stripe, and locks that to add a batch.
enum { NOTED = 512, STRIPE_BITS = 6, STRIPES = 1 << STRIPE_BITS, BATCH = 128 };
static struct { char taken; } __attribute__((aligned(128))) stripe_locks[STRIPES];

// Terms are those that a thread has yet to add, and the addresses of their windows.
typedef struct {
	u64 at[NOTED + W + AHEAD] __attribute__((aligned(64)));
	f64 values[NOTED + W];
	u64 count, shared;
	u32 sorted[STRIPES];
	// An odd number of cache lines keeps the batches from competing for the same sets.
	struct { u64 at[BATCH + AHEAD + 8]; f64 values[BATCH]; } batches[STRIPES];
} terms;

APART void add_batch(terms *t, u64 stripe) {
	char *lock = &stripe_locks[stripe].taken;
	for (u32 tries = 1; __atomic_load_n(lock, __ATOMIC_RELAXED) || __atomic_test_and_set(lock, __ATOMIC_ACQUIRE); tries++)
		if (tries % 4096 == 0) sched_yield(); // the holder may have lost its core
	add_terms(t->batches[stripe].at, t->batches[stripe].values, t->sorted[stripe]);
	__atomic_clear(lock, __ATOMIC_RELEASE);
	t->sorted[stripe] = 0;
}

APART void add_noted(terms *t) {
	const u64 count = t->count;
	t->count = 0;
	if (!t->shared) return add_terms(t->at, t->values, count);
	for (u64 i = 0; i < count; i++) {
		const u64 at = t->at[i], stripe = (at >> 12) * 0x9e3779b97f4a7c15 >> (64 - STRIPE_BITS), n = t->sorted[stripe]++;
		t->batches[stripe].at[n] = at, t->batches[stripe].values[n] = t->values[i];
		if (RARELY(n == BATCH - 1)) add_batch(t, stripe);
	}
}

INLINE void start_terms(terms *t, int shared) {
	t->count = 0, t->shared = shared;
	if (shared) __builtin_memset(t->sorted, 0, sizeof t->sorted);
}

INLINE void note_terms(terms *t, vu64 at, vf64 values, vbool m, int full) {
	const u64 first = t->count;
	u64 n = first;
	fill_u64((char *)&t->at[n], at), fill_u64((char *)&t->values[n], bitcast_u64(values));
	if (WHOLE) n += W;
	else ACTIVE(l, m) t->at[n] = t->at[first + l], t->values[n++] = t->values[first + l];
	if (RARELY((t->count = n) >= NOTED)) add_noted(t);
}

INLINE void note_term(terms *t, u64 at, f64 value) {
	t->at[t->count] = at, t->values[t->count] = value;
	if (RARELY(++t->count >= NOTED)) add_noted(t);
}

APART void finish_terms(terms *t) {
	add_noted(t);
	for (u64 stripe = 0; t->shared && stripe < STRIPES; stripe++)
		if (t->sorted[stripe]) add_batch(t, stripe);
}
