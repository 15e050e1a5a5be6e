// Only the lanes of m are stored, and only those mean anything after a load. Strides and offsets are in bytes.
#define GATHER(M, T) APART v##T gather_##M(const char *p, vu64 at, vbool m) { v##T r = {0}; ACTIVE(l, m) LANE(T, r, l) = AT(M, p + LANE(u64, at, l)); return r; }
#define SCATTER(M, T) APART void scatter_##M(char *p, vu64 at, vbool m, v##T a) { ACTIVE(l, m) AT(M, p + LANE(u64, at, l)) = LANE(T, a, l); }
#define WHOLE (full || all(m))
// A load under a mask is slow before AVX-512, and a gather everywhere. But some bytes that include
// an active lane's and lie within one page may all be read, since that page is there. No load
// is made without an active lane.
INLINE int readable(const char *p, u64 bytes, int full) { return full || __builtin_expect(((u64)p & 4095) + bytes <= 4096, 1); }
#define READABLE(bytes) (LEVEL == 2 ? full : readable(p, bytes, full))
#if LEVEL == 2
#define WIDENED(M, s, n, half) (vu32)X(cvtep##s##n##_epi32)(half##_maskz_loadu_epi##n(full ? ALL : m, p))
#define STORE_SMALL(M, n) X(mask_cvtepi32_storeu_epi##n)(p, full ? ALL : m, I(a))
#elif LEVEL == 1
#define WIDENED(M, s, n, half) (vu32)X(cvtep##s##n##_epi32)(n == 8 ? _mm_loadl_epi64((const void *)p) : _mm_loadu_si128((const void *)p))
#define STORE_SMALL(M, n) store_small(p, n, a)
INLINE void store_small(char *p, int n, vu32 a) {
	const __m128i halves = _mm_packus_epi32(LOW(a & ((1 << n) - 1)), HIGH(a & ((1 << n) - 1)));
	if (n == 8) _mm_storel_epi64((void *)p, _mm_packus_epi16(halves, halves));
	else _mm_storeu_si128((void *)p, halves);
}
#else
#define WIDENED(M, s, n, half) (vu32){AT(M, p), AT(M, p + n / 8), AT(M, p + n / 4), AT(M, p + 3 * n / 8)}
#define STORE_SMALL(M, n) EACH(l) AT(M, p + l * n / 8) = a[l]
#endif
#define SMALL(M, s, n, half) \
	GATHER(M, u32) SCATTER(M, u32) \
	INLINE vu32 load_##M(const char *p, u64 stride, vbool m, int full) { \
		return stride != sizeof(M) || (LEVEL < 2 && !READABLE(sizeof(M) * W)) ? gather_##M(p, ramp(0, stride), m) : WIDENED(M, s, n, half); \
	} \
	INLINE void store_##M(char *p, u64 stride, vbool m, int full, vu32 a) { \
		if (stride != sizeof(M) || (LEVEL < 2 && !WHOLE)) scatter_##M(p, ramp(0, stride), m, a); \
		else STORE_SMALL(M, n); \
	}
SMALL(i8, i, 8, _mm) SMALL(u8, u, 8, _mm) SMALL(i16, i, 16, _mm256) SMALL(u16, u, 16, _mm256)

#if LEVEL == 2
INLINE vu32 gather_u32(const char *p, vu64 at, vbool m) {
	return (ru32)JOIN(X(mask_i64gather_epi32)((__m256i){0}, m, I(at.lo), p, 1), X(mask_i64gather_epi32)((__m256i){0}, m >> 8, I(at.hi), p, 1));
}
INLINE vu64 gather_u64(const char *p, vu64 at, vbool m) {
	return (vu64){(ru64)X(mask_i64gather_epi64)((__m512i){0}, m, I(at.lo), p, 1), (ru64)X(mask_i64gather_epi64)((__m512i){0}, m >> 8, I(at.hi), p, 1)};
}
INLINE void scatter_u32(char *p, vu64 at, vbool m, vu32 a) {
	X(mask_i64scatter_epi32)(p, m, I(at.lo), LOW(a), 1), X(mask_i64scatter_epi32)(p, m >> 8, I(at.hi), HIGH(a), 1);
}
INLINE void scatter_u64(char *p, vu64 at, vbool m, vu64 a) {
	X(mask_i64scatter_epi64)(p, m, I(at.lo), I(a.lo), 1), X(mask_i64scatter_epi64)(p, m >> 8, I(at.hi), I(a.hi), 1);
}
#elif LEVEL == 1
INLINE vu32 gather_u32(const char *p, vu64 at, vbool m) {
	return (ru32)JOIN(X(mask_i64gather_epi32)((__m128i){0}, (const void *)p, I(at.lo), LOW(m), 1), X(mask_i64gather_epi32)((__m128i){0}, (const void *)p, I(at.hi), HIGH(m), 1));
}
INLINE vu64 gather_u64(const char *p, vu64 at, vbool m) {
	vu64 w = i32_to_u64(m);
	return (vu64){(ru64)X(mask_i64gather_epi64)((__m256i){0}, (const void *)p, I(at.lo), I(w.lo), 1), (ru64)X(mask_i64gather_epi64)((__m256i){0}, (const void *)p, I(at.hi), I(w.hi), 1)};
}
SCATTER(u32, u32) SCATTER(u64, u64)
// Some processors take ten times as long over the integer forms of these.
INLINE ru32 load_some(const char *p, vbool m) { return (ru32)X(maskload_ps)((const void *)p, I(m)); }
INLINE void store_some(char *p, vbool m, ru32 a) { X(maskstore_ps)((void *)p, I(m), (rf32)a); }
INLINE vu64 load_some64(const char *p, vbool m) {
	const vu64 w = i32_to_u64(m);
	return (vu64){(ru64)X(maskload_pd)((const void *)p, I(w.lo)), (ru64)X(maskload_pd)((const void *)(p + 32), I(w.hi))};
}
INLINE void store_some64(char *p, vbool m, vu64 a) {
	const vu64 w = i32_to_u64(m);
	X(maskstore_pd)((void *)p, I(w.lo), (rf64)a.lo), X(maskstore_pd)((void *)(p + 32), I(w.hi), (rf64)a.hi);
}
#else
GATHER(u32, u32) GATHER(u64, u64) SCATTER(u32, u32) SCATTER(u64, u64)
#define load_some(p, m) gather_u32(p, ramp(0, 4), m)
#define store_some(p, m, a) scatter_u32(p, ramp(0, 4), m, a)
#define load_some64(p, m) gather_u64(p, ramp(0, 8), m)
#define store_some64(p, m, a) scatter_u64(p, ramp(0, 8), m, a)
#endif

#if LEVEL == 2
// A field of small structs, or every other element, is moved through the k whole
// registers that it is spread over, which is several times quicker than a gather.
#define SPREAD(n, K, ...) \
	INLINE ru##n pick##n(const char *p, u32 k, u32 m) { \
		ru##n r = {0}, at = (ru##n){__VA_ARGS__} * k; \
		u64 used = _pdep_u64(m, EVERY(k)); \
		_Pragma("GCC unroll 4") for (u32 i = 0; i < k; i++) \
			r = (ru##n)X(mask_permutexvar_epi##n)(I(r), -1 << (i * K + k - 1) / k, I(at), X(maskz_loadu_epi##n)(used >> i * K, p + 64 * i)); \
		return r; \
	} \
	INLINE void place##n(char *p, u32 k, u32 m, ru##n a) { \
		u64 used = _pdep_u64(m, EVERY(k)); \
		_Pragma("GCC unroll 4") for (u32 i = 0; i < k; i++) \
			X(mask_storeu_epi##n)(p + 64 * i, used >> i * K, X(permutexvar_epi##n)(I(((ru##n){__VA_ARGS__} + i * K) / k), I(a))); \
	}
#define EVERY(k) (k == 2 ? 0x55555555 : k == 3 ? 0x249249249249 : 0x1111111111111111)
SPREAD(32, 16, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15) SPREAD(64, 8, 0, 1, 2, 3, 4, 5, 6, 7)
INLINE vu32 pick_u32(const char *p, u32 k, vbool m) { return pick32(p, k, m); }
INLINE vu64 pick_u64(const char *p, u32 k, vbool m) { return (vu64){pick64(p, k, m & 255), pick64(p + 64 * k, k, m >> 8)}; }
INLINE void place_u32(char *p, u32 k, vbool m, vu32 a) { place32(p, k, m, a); }
INLINE void place_u64(char *p, u32 k, vbool m, vu64 a) { place64(p, k, m & 255, a.lo), place64(p + 64 * k, k, m >> 8, a.hi); }
#define IF_CLOSE(T, statement) \
	if (stride == 2 * sizeof(T)) { enum { k = 2 }; statement; } \
	if (stride == 3 * sizeof(T)) { enum { k = 3 }; statement; } \
	if (stride == 4 * sizeof(T)) { enum { k = 4 }; statement; }
#else
#define IF_CLOSE(T, statement)
#endif

INLINE vu32 whole_u32(const char *p) { return AT(ru32, p); }
INLINE vu64 whole_u64(const char *p) { return (vu64){(ru64)AT(ru32, p), (ru64)AT(ru32, p + 4 * W)}; }
INLINE void fill_u32(char *p, vu32 a) { AT(ru32, p) = a; }
INLINE void fill_u64(char *p, vu64 a) { AT(ru32, p) = (ru32)a.lo, AT(ru32, p + 4 * W) = (ru32)a.hi; }

// Whole vectors of elements that lie further apart are moved one lane at a time,
// since some processors take several times as long over a gather or a scatter.
#define TWO(T, l) AT(T, p + (l) * stride), AT(T, p + (l + 1) * stride)
#if LEVEL == 2
#define HALF(T, l) TWO(T, l), TWO(T, l + 2), TWO(T, l + 4), TWO(T, l + 6)
#elif LEVEL == 1
#define HALF(T, l) TWO(T, l), TWO(T, l + 2)
#else
#define HALF TWO
#endif
INLINE vu32 singly_u32(const char *p, u64 stride) { return (vu32){HALF(u32, 0), HALF(u32, W / 2)}; }
INLINE vu64 singly_u64(const char *p, u64 stride) { return (vu64){{HALF(u64, 0)}, {HALF(u64, W / 2)}}; }
#define LARGE(T, some) \
	APART v##T load_apart_##T(const char *p, u64 stride, vbool m) { \
		IF_CLOSE(T, return pick_##T(p, k, m)) \
		return all(m) ? singly_##T(p, stride) : gather_##T(p, ramp(0, stride), m); \
	} \
	APART void store_apart_##T(char *p, u64 stride, vbool m, v##T a) { \
		IF_CLOSE(T, return place_##T(p, k, m, a)) \
		if (!all(m)) return scatter_##T(p, ramp(0, stride), m, a); \
		_Pragma("GCC unroll 16") EACH(l) AT(T, p + l * stride) = LANE(T, a, l); \
	} \
	INLINE v##T load_##T(const char *p, u64 stride, vbool m, int full) { \
		if (RARELY(stride != sizeof(T))) return load_apart_##T(p, stride, m); \
		return READABLE(sizeof(T) * W) ? whole_##T(p) : load_##some(p, m); \
	} \
	INLINE void store_##T(char *p, u64 stride, vbool m, int full, v##T a) { \
		if (RARELY(stride != sizeof(T))) store_apart_##T(p, stride, m, a); \
		else if (LEVEL == 2 ? full : WHOLE) fill_##T(p, a); \
		else store_##some(p, m, a); \
	}
LARGE(u32, some) LARGE(u64, some64)

// load_alternate is load for what is likely to be every other element.
#if LEVEL == 2
INLINE ru32 alternate32(const char *p) {
	return (ru32)X(permutex2var_epi32)(I(AT(ru32, p)), I(((ru32){0, 2, 4, 6, 8, 10, 12, 14, 17, 19, 21, 23, 25, 27, 29, 31})), I(AT(ru32, p + 60)));
}
INLINE ru64 alternate64(const char *p) { return (ru64)X(permutex2var_epi64)(I(AT(ru32, p)), I(((ru64){0, 2, 4, 6, 9, 11, 13, 15})), I(AT(ru32, p + 56))); }
#elif LEVEL == 1
INLINE ru32 alternate32(const char *p) { return (ru32)X(permute4x64_epi64)(I(X(shuffle_ps)((rf32)AT(ru32, p), (rf32)AT(ru32, p + 28), 0xd8)), 0xd8); }
INLINE ru64 alternate64(const char *p) { return (ru64)X(permute4x64_pd)(X(shuffle_pd)((rf64)AT(ru32, p), (rf64)AT(ru32, p + 24), 10), 0xd8); }
#else
#define alternate32(p) singly_u32(p, 8)
#define alternate64(p) singly_u64(p, 16).lo
#endif
#define ALTERNATE(T, ...) \
	INLINE v##T load_alternate_##T(const char *p, u64 stride, vbool m, int full) { \
		return LEVEL > 0 && stride == 2 * sizeof(T) && READABLE(2 * sizeof(T) * W) ? __VA_ARGS__ : load_apart_##T(p, stride, m); \
	}
ALTERNATE(u32, alternate32(p)) ALTERNATE(u64, (vu64){alternate64(p), alternate64(p + 8 * W)})

// prefetch asks for the cache lines of some items, whose elements are spacing apart.
// They go to the second level, which can await many more lines than the first.
INLINE void prefetch(const char *p, u64 items, u64 spacing) {
	__builtin_prefetch(p, 0, 2);
	if (spacing <= 128) for (u64 at = 64; at < items * spacing; at += 64) __builtin_prefetch(p + at, 0, 2);
}

// These are the runtime's View, Axis and Items, as package abi packs them.
typedef struct { i64 extent, origin, stride, gap_at, gap, lo, hi; } axis;
typedef struct { char *data; axis axes[3]; } view;
typedef struct { i64 lo[3], hi[3], step[3]; } items;

INLINE u64 least(u64 a, u64 b) { return a < b ? a : b; }
INLINE u64 most(u64 a, u64 b) { return a > b ? a : b; }
// steps returns how many of 0, step, … are below a positive length. The test is
// in a form that compilers do not take away, since a division is slow.
INLINE u64 steps(u64 length, u64 step) { return RARELY(step > 1) ? (length - 1) / step + 1 : length; }
INLINE u64 items_on(const items *r, int axis) { return r->hi[axis] > r->lo[axis] ? steps((u64)r->hi[axis] - r->lo[axis], r->step[axis]) : 0; }

INLINE u64 clamp1(i64 i, i64 n) { return i = i < n ? i : n - 1, i < 0 ? 0 : i; }
APART __attribute__((const)) u64 wrap_far(i64 i, i64 n) { return n == 0 ? i : i % n + (i % n < 0 ? n : 0); }
INLINE u64 wrap1(i64 i, i64 n) {
	u64 once = (u64)i + (i < 0 ? n : i >= n ? -n : 0);
	return RARELY(once >= (u64)n) ? wrap_far(i, n) : once;
}
INLINE vu64 clamp(vu64 i, u64 n) {
	i = select_u64(lt_i64(i, splat_u64(n)), i, splat_u64(n - 1));
	return select_u64(lt_i64(i, splat_u64(0)), splat_u64(0), i);
}
APART vu64 wrap_lanes(vu64 i, u64 n) { EACH(l) LANE(u64, i, l) = wrap1(LANE(u64, i, l), n); return i; }
INLINE vu64 wrap(vu64 i, u64 n) {
	i = select_u64(lt_i64(i, splat_u64(0)), add_u64(i, splat_u64(n)), reduced(i, n));
	return RARELY(any(le_u64(splat_u64(n), i))) ? wrap_lanes(i, n) : i;
}

// from_zero moves a view's data to where the element with the indices 0 would be. It has no loop,
// or clang would keep the view in memory, and not know the last stride.
INLINE void from_zero(view *v, int dims, u64 size) {
	if (dims == 1) v->axes[0].stride = 1;
	if (dims == 2) v->axes[1].stride = 1;
	if (dims == 3) v->axes[2].stride = 1;
#define ORIGIN(d) (dims > d ? (u64)v->axes[d].origin * v->axes[d].stride : 0)
	v->data = (char *)((u64)v->data - size * (ORIGIN(0) + ORIGIN(1) + ORIGIN(2)));
}

// offset returns how many elements an index lies from there.
INLINE u64 offset(axis a, int gaps, u64 i) { return (i - (gaps && (i64)i >= a.gap_at ? a.gap : 0)) * a.stride; }
INLINE vu64 offsets(axis a, int gaps, vu64 i) {
	if (gaps) i = select_u64(lt_i64(i, splat_u64(a.gap_at)), i, sub_u64(i, splat_u64(a.gap)));
	return mul_u64(i, splat_u64(a.stride));
}

// A moved index is clamped or wrapped.
enum { PLAIN, CLAMP, WRAP };

// even reports whether the indices i, i+step, … of all lanes lie evenly in memory.
INLINE int even(axis a, int gaps, int moved, u64 i, u64 step) {
	u64 last = i + (W - 1) * step;
	if (moved && (i >= (u64)a.extent || last >= (u64)a.extent || (step + (1ull << 32)) >> 33)) return 0;
	return !gaps || !a.gap || ((i64)i >= a.gap_at) == ((i64)last >= a.gap_at);
}

// consecutive reports whether the active lanes hold the first lane's index, plus their number.
INLINE int consecutive(vu64 i, vbool m) { return !any(m & ne_u64(i, ramp(i.lo[0], 1))); }

// along returns the offset of i, and cuts n down to as many of the indices i,
// i+step, … as lie evenly in memory. The step is positive.
INLINE u64 along(axis a, int moved, u64 i, u64 step, u64 *n) {
	u64 room = INT64_MAX;
	if (moved == WRAP) i = wrap1(i, a.extent);
	if (moved) room = i < (u64)a.extent ? a.extent - i : 1;
	if (moved == CLAMP) i = clamp1(i, a.extent);
	if (RARELY(a.gap) && (i64)i < a.gap_at && a.gap_at - i < room) room = a.gap_at - i;
	*n = least(*n, steps(room, step));
	return offset(a, 1, i);
}

// These compare i with a limit, and cut n down to as many of i, i+step, … as give the same result.
INLINE u64 border_until(u64 result, i64 i, u64 step, i64 last, u64 *n) {
	const u64 further = (u64)last - i;
	*n = least(*n - 1, RARELY(step > 1) ? further / step : further) + 1;
	return result;
}
INLINE u64 border_lt(i64 i, u64 step, i64 limit, u64 *n) { return border_until(i < limit, i, step, i < limit ? limit - 1 : INT64_MAX, n); }
INLINE u64 border_le(i64 i, u64 step, i64 limit, u64 *n) { return border_until(i <= limit, i, step, i <= limit ? limit : INT64_MAX, n); }
INLINE u64 border_eq(i64 i, u64 step, i64 limit, u64 *n) { return border_until(i == limit, i, step, i < limit ? limit - 1 : i == limit ? i : INT64_MAX, n); }

// quotient divides i, and cuts n down to as many of i, i+step, … as give the same result.
INLINE u64 quotient(i64 i, u64 step, i64 divisor, u64 *n) {
	if (RARELY(i < 0 || divisor <= 0)) return *n = 1, divisor == -1 ? -(u64)i : divisor ? i / divisor : 0;
	*n = least(*n, steps(least(divisor - i % divisor, (1ull << 63) - i), step));
	return i / divisor;
}

// along_rem is along for the remainders of the indices. The modulus is never −1.
INLINE u64 along_rem(axis a, i64 modulus, i64 i, u64 step, u64 *n) {
	if (RARELY(i < 0 || modulus <= 0)) return *n = 1, offset(a, 1, modulus ? i % modulus : 0);
	const u64 remainder = i < modulus ? i : i - modulus < modulus ? i - modulus : i % modulus;
	*n = least(*n, steps(least(modulus - remainder, (1ull << 63) - i), step));
	return along(a, PLAIN, remainder, step, n);
}

// Old x86 processors do without the plain copies of each kernel, and so without
// fringes, which the one copy would have to mind in every vector.
#if LEVEL == 0 && defined(__x86_64__)
#define COPIES 0
#else
#define COPIES 1
#endif
enum { ANY, INNER, HEAD, TAIL };

// A fringe is the items of a run whose index passes one end of an axis: those
// before the item at, or those from it on. Their elements lie shift further than
// the run's own would, but a clamped one lies shift after that of the first item.
typedef struct { u64 at, shift; } fringe;

// along_low is along for indices that may start below 0.
INLINE u64 along_low(axis a, int moved, u64 i, u64 step, u64 *n, fringe *f) {
	if (!COPIES) return *f = (fringe){0, 0}, along(a, moved, i, step, n);
	u64 below = (i64)i < 0 ? steps(-i, step) : 0, even = below, rest = *n;
	u64 inside = along(a, moved, i + below * step, step, &rest) - below * step * a.stride;
	*f = (fringe){below, (moved == WRAP && below ? along(a, WRAP, i, step, &even) : offset(a, 1, 0)) - inside};
	*n = least(*n, even < below ? even : below + rest);
	return inside;
}

// along_high is along for indices that may go on beyond the last.
INLINE u64 along_high(axis a, int moved, u64 i, u64 step, u64 *n, fringe *f) {
	if (!COPIES) return *f = (fringe){*n, 0}, along(a, moved, i, step, n);
	u64 within = *n, inside = along(a, moved, i, step, &within), next = i + within * step, rest = *n - within;
	*f = (fringe){within, (moved == WRAP && rest ? along(a, WRAP, next, step, &rest) - within * step * a.stride : offset(a, 1, a.extent - 1)) - inside};
	*n = within + (moved == WRAP || (i64)next >= a.extent ? rest : 0);
	return inside;
}

INLINE vbool lanes_below(i64 n) { return n <= 0 ? NONE : n >= W ? ALL : mask((1 << n) - 1); }

// Cuts say which copy of a kernel runs the vector at an item t of a run: HEAD may
// run the first if head is set, INNER those from from until until, and TAIL the one
// at tail. A long run is worth starting with the bits of align clear. If overlaps is
// set, INNER runs the ends too, in whole vectors that repeat some items.
// Vectors cover the items [begin, end), and the copy FRINGE any others.
typedef struct { u64 begin, end, from, until, tail, align; int head, overlaps; vbool tail_lanes; } cuts;

// cut_run takes the items [from, to) that are in no fringe, whether an item may run twice, and whether there is a copy FRINGE.
INLINE cuts cut_run(int plain, u64 from, u64 to, u64 n, int repeatable, int singly) {
	singly = singly && plain && from < to && from + (n - to) <= 4;
	const u64 begin = singly ? from : 0, end = singly ? to : n, last = (n - 1) / W * W;
	const int overlaps = plain && repeatable && from == begin && to == end && end - begin >= W;
	const u64 long_run = overlaps || LEVEL == 2 ? 16 * W : 64 * W;
	return (cuts){
		begin, end, from, plain ? most(to + 1, W) - W : 0, plain && last >= from ? last : -1, end - begin >= long_run ? 4 * W - 1 : 0,
		plain && from && to >= W, overlaps, lanes_below(n - last),
	};
}

#define FRINGED(M, T) \
	INLINE v##T load_fringed_##M(const char *p, u64 stride, vbool m, int full, int inside, int moved, vbool out, u64 shift) { \
		if (inside || !COPIES) return load_##M(p, stride, m, full); \
		const v##T r = LEVEL == 2 || any(m & ~out) ? load_##M(p, stride, m & ~out, 0) : splat_##T(0); \
		return any(out &= m) ? select_##T(out, moved == CLAMP ? splat_##T(AT(M, p + shift)) : load_##M(p + shift, stride, out, 0), r) : r; \
	}
FRINGED(i8, u32) FRINGED(u8, u32) FRINGED(i16, u32) FRINGED(u16, u32) FRINGED(u32, u32) FRINGED(u64, u64)

// spill adds lanes to the runtime's Accumulator: 68 limbs of 32 bits, whose unit
// is the least subnormal, and flags for NaN, +Inf and −Inf.
APART void spill(char *state, vf64 a, vbool m) {
	i64 *limbs = (i64 *)state;
	ACTIVE(l, m) {
		u64 x = LANE(u64, a, l), exponent = x >> 52 & 0x7ff, mantissa = x << 12 >> 12;
		if (exponent == 0x7ff) {
			limbs[mantissa ? 68 : 69 + (x >> 63)] = 1;
			continue;
		}
		if (exponent) mantissa |= 1ull << 52, exponent--;
		i64 *at = limbs + exponent / 32, sign = x >> 63 ? -1 : 1;
		u64 upper = mantissa >> (32 - exponent % 32), roomy = 1ull << 61;
		at[0] += sign * (u32)(mantissa << exponent % 32), at[1] += sign * (u32)upper, at[2] += sign * (i64)(upper >> 32);
		if (((at[0] + roomy) | (at[1] + roomy) | (at[2] + roomy)) >= 2 * roomy)
			for (int i = 0; i < 67; i++) limbs[i + 1] += limbs[i] >> 32, limbs[i] &= 0xffffffff;
	}
}

// Each lane keeps an exact sum as high + low. What would not fit is spilt.
typedef struct { vf64 high, low; } exact;

// rounded reports whether sum differs from a + b in any lane. Taking away the
// larger of the two is exact, so it would show.
INLINE int rounded(vf64 sum, vf64 a, vf64 b) {
	vf64 x = sub_f64(sum, b), y = sub_f64(sum, a);
#if LEVEL == 2
	return any(ne_f64(x, a) | ne_f64(y, b));
#else
	return any((vbool)((x.lo != a.lo) | (x.hi != a.hi) | (y.lo != b.lo) | (y.hi != b.hi)));
#endif
}
INLINE vbool rounded_lanes(vf64 sum, vf64 a, vf64 b) { return ne_f64(sub_f64(sum, b), a) | ne_f64(sub_f64(sum, a), b); }
INLINE vf64 error_of(vf64 sum, vf64 a, vf64 b) {
	vf64 kept = sub_f64(sum, a);
	return add_f64(sub_f64(a, sub_f64(sum, kept)), sub_f64(b, kept));
}

// These start the lanes in which x does not fit afresh. They do all of the step,
// and take registers, so that the loop that calls them keeps its sums in registers.
APART vf64 restart_f32(char *state, rf64 lo, rf64 hi, vf32 narrow) {
	vf64 old = {lo, hi}, x = f32_to_f64(narrow), high = add_f64(old, x);
	vbool lost = rounded_lanes(high, old, x);
	spill(state, old, lost);
	return select_f64(lost, x, high);
}
APART exact restart_f64(char *state, rf64 a, rf64 b, rf64 c, rf64 d, rf64 lo, rf64 hi) {
	exact old = {{a, b}, {c, d}};
	vf64 x = {lo, hi}, high = add_f64(old.high, x), error = error_of(high, old.high, x), low = add_f64(old.low, error);
	vbool lost = rounded_lanes(low, old.low, error);
	spill(state, old.high, lost), spill(state, old.low, lost);
	return (exact){select_f64(lost, x, high), select_f64(lost, splat_f64(0), low)};
}
INLINE exact accumulate_f32(exact s, char *state, vf32 narrow) {
	vf64 x = f32_to_f64(narrow), high = add_f64(s.high, x);
	if (RARELY(rounded(high, s.high, x))) high = restart_f32(state, s.high.lo, s.high.hi, narrow);
	return (exact){high, splat_f64(0)};
}
INLINE exact accumulate_f64(exact s, char *state, vf64 x) {
	vf64 high = add_f64(s.high, x), error = error_of(high, s.high, x), low = add_f64(s.low, error);
	if (RARELY(rounded(low, s.low, error))) return restart_f64(state, s.high.lo, s.high.hi, s.low.lo, s.low.hi, x.lo, x.hi);
	return (exact){high, low};
}
APART void spill_all(char *state, rf64 a, rf64 b, rf64 c, rf64 d) {
	vf64 high = {a, b}, low = {c, d};
	spill(state, high, ne_f64(high, splat_f64(0))), spill(state, low, ne_f64(low, splat_f64(0)));
}
INLINE void finish(exact s, char *state) { spill_all(state, s.high.lo, s.high.hi, s.low.lo, s.low.hi); }
