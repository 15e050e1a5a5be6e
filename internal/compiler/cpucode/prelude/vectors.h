// This file is compiled once for each LEVEL: 0 is any CPU, 1 AVX2, 2 AVX-512.
// A vector has W lanes, one for each item. One of 64-bit numbers is two registers.
#ifndef LEVEL
#define LEVEL 0
#endif

#ifdef __clang__
#ifdef __FAST_MATH__
#error "with -ffast-math, clang would change the results of kernels: move the C that needs it to another package"
#endif
#pragma clang fp contract(off)
#else
// These passes have little to add. In gcc 12 the vectoriser also drops some
// roundings to float, and PRE crashes on some conversions.
#pragma GCC optimize("O2", "no-fast-math", "fp-contract=off", "no-tree-vectorize", "no-tree-pre", "no-code-hoisting")
// A short loop is slower if it straddles two cache lines, which chance would otherwise decide.
#pragma GCC optimize("align-loops=64")
// This comes last: without -g, gcc 12 warns of variable tracking if another follows it.
#pragma GCC optimize("no-var-tracking", "no-var-tracking-assignments", "no-gcse", "no-schedule-insns2")
#endif
#pragma GCC diagnostic ignored "-Wpragmas"
#pragma GCC diagnostic ignored "-Wunknown-warning-option"
#pragma GCC diagnostic ignored "-Wunused-but-set-variable"
#pragma GCC diagnostic ignored "-Wunused-label"
#pragma GCC diagnostic ignored "-Wunused-variable"
#pragma GCC diagnostic ignored "-Wunused-function"

#include <stdint.h>
#if LEVEL > 0
#include <immintrin.h>
#elif defined(__x86_64__)
#include <emmintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#if LEVEL == 2 && defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2,fma,bmi2,avx512f,avx512dq,avx512bw,avx512vl"))), apply_to = function)
#elif LEVEL == 2
#pragma GCC target("avx2,fma,bmi2,avx512f,avx512dq,avx512bw,avx512vl")
#elif LEVEL == 1 && defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2,fma"))), apply_to = function)
#elif LEVEL == 1
#pragma GCC target("avx2,fma")
#endif

#define W (4 << LEVEL)
#define INLINE static inline __attribute__((always_inline))
#define APART static __attribute__((noinline))
#define RARELY(c) __builtin_expect(c, 0)
#define EACH(l) for (int l = 0; l < W; l++)
#define ACTIVE(l, m) for (u32 rest = bits(m), l; rest && (l = __builtin_ctz(rest), 1); rest &= rest - 1)
#define UNROLLED _Pragma("GCC unroll 16")
// IN_TURN runs a statement for each active lane, without a loop if all are known to be.
#define IN_TURN(l, m, full, ...) if (full) { UNROLLED EACH(l) __VA_ARGS__; } else { ACTIVE(l, m) __VA_ARGS__; }
#define AT(T, p) (*(m##T *)(p))
#define LANE(T, v, l) (((m##T *)&(v))[l])

// Signed integers are kept unsigned, so that they wrap around.
#define TYPE(T, c) \
	typedef c T; \
	typedef c m##T __attribute__((may_alias, aligned(1))); \
	typedef c r##T __attribute__((vector_size(4 * W)));
TYPE(i8, int8_t) TYPE(i16, int16_t) TYPE(i32, int32_t) TYPE(i64, int64_t) TYPE(f32, float)
TYPE(u8, uint8_t) TYPE(u16, uint16_t) TYPE(u32, uint32_t) TYPE(u64, uint64_t) TYPE(f64, double)
typedef u32 mru32 __attribute__((vector_size(4 * W), may_alias, aligned(1)));
typedef rf32 vf32;
typedef ru32 vu32;
typedef struct { rf64 lo, hi; } vf64;
typedef struct { ru64 lo, hi; } vu64;

INLINE u32 bitcast1_u32(f32 x) { return (union { f32 f; u32 u; }){.f = x}.u; }
INLINE f32 bitcast1_f32(u32 x) { return (union { f32 f; u32 u; }){.u = x}.f; }
INLINE u64 bitcast1_u64(f64 x) { return (union { f64 f; u64 u; }){.f = x}.u; }
INLINE f64 bitcast1_f64(u64 x) { return (union { f64 f; u64 u; }){.u = x}.f; }
INLINE vu32 bitcast_u32(vf32 a) { return (ru32)a; }
INLINE vf32 bitcast_f32(vu32 a) { return (rf32)a; }
INLINE vu64 bitcast_u64(vf64 a) { return (vu64){(ru64)a.lo, (ru64)a.hi}; }
INLINE vf64 bitcast_f64(vu64 a) { return (vf64){(rf64)a.lo, (rf64)a.hi}; }
INLINE vu32 splat_u32(u32 x) { return x + (ru32){0}; }
INLINE vu64 splat_u64(u64 x) { return (vu64){x + (ru64){0}, x + (ru64){0}}; }
INLINE vf32 splat_f32(f32 x) { return x - (rf32){0}; }
INLINE vf64 splat_f64(f64 x) { return (vf64){x - (rf64){0}, x - (rf64){0}}; }

// OPn(name, T, e) defines name on vectors of T by e on registers a, b and c.
#define OP1_32(name, T, e) INLINE v##T name(v##T a) { return (r##T)(e); }
#define OP2_32(name, T, e) INLINE v##T name(v##T a, v##T b) { return (r##T)(e); }
#define OP3_32(name, T, e) INLINE v##T name(v##T a, v##T b, v##T c) { return (r##T)(e); }
#define OP1_64(name, T, e) \
	INLINE r##T name##_(r##T a) { return (r##T)(e); } \
	INLINE v##T name(v##T a) { return (v##T){name##_(a.lo), name##_(a.hi)}; }
#define OP2_64(name, T, e) \
	INLINE r##T name##_(r##T a, r##T b) { return (r##T)(e); } \
	INLINE v##T name(v##T a, v##T b) { return (v##T){name##_(a.lo, b.lo), name##_(a.hi, b.hi)}; }
#define OP3_64(name, T, e) \
	INLINE r##T name##_(r##T a, r##T b, r##T c) { return (r##T)(e); } \
	INLINE v##T name(v##T a, v##T b, v##T c) { return (v##T){name##_(a.lo, b.lo, c.lo), name##_(a.hi, b.hi, c.hi)}; }
#define ARITHMETIC(n) \
	OP2_##n(add_f##n, f##n, a + b) OP2_##n(sub_f##n, f##n, a - b) OP2_##n(mul_f##n, f##n, a * b) OP2_##n(div_f##n, f##n, a / b) \
	OP2_##n(add_u##n, u##n, a + b) OP2_##n(sub_u##n, u##n, a - b) OP2_##n(mul_u##n, u##n, a * b) \
	OP2_##n(and_u##n, u##n, a & b) OP2_##n(or_u##n, u##n, a | b) OP2_##n(xor_u##n, u##n, a ^ b) \
	OP2_##n(shl_u##n, u##n, a << b) OP2_##n(shr_u##n, u##n, a >> b) OP2_##n(shr_i##n, u##n, (ri##n)a >> (ri##n)b) \
	OP1_##n(neg_u##n, u##n, -a) OP1_##n(not_u##n, u##n, ~a) OP1_##n(neg_f##n, f##n, -a) OP1_##n(abs_f##n, f##n, (ru##n)a & ~(u##n)0 >> 1)
ARITHMETIC(32) ARITHMETIC(64)
// The C compiler knows how to divide by a constant with products and shifts.
#define BY_CONSTANT_32(T, a, op, c) (vu32)((r##T)(a) op (T)c)
#define BY_CONSTANT_64(T, a, op, c) ({ const vu64 x = a; (vu64){(ru64)((r##T)x.lo op (T)c), (ru64)((r##T)x.hi op (T)c)}; })
#define CONVERT(from, to, F, T, ...) INLINE v##T from##_to_##to(v##F a) { return __VA_ARGS__; }
#define CONVERT_LANES(from, to, F, T) CONVERT(from, to, F, T, ({ v##T r; EACH(l) LANE(to, r, l) = LANE(from, a, l); r; }))

#if LEVEL == 2
typedef __mmask16 vbool;
#define X(name) _mm512_##name
#define I(a) (__m512i)(a)
#define ROUND(s, a, mode) _mm512_roundscale_##s(a, mode | 8)
#define ESTIMATE(a) _mm512_rsqrt14_ps(a)
#define IOTA(from) (ru64){from, from + 1, from + 2, from + 3, from + 4, from + 5, from + 6, from + 7}
INLINE u32 bits(vbool m) { return m; }
INLINE vbool mask(u32 bits) { return bits; }
INLINE vu32 select_u32(vbool m, vu32 a, vu32 b) { return (ru32)X(mask_mov_epi32)(I(b), m, I(a)); }
INLINE vf32 select_f32(vbool m, vf32 a, vf32 b) { return X(mask_mov_ps)(b, m, a); }
INLINE vf64 select_f64(vbool m, vf64 a, vf64 b) { return (vf64){X(mask_mov_pd)(b.lo, m, a.lo), X(mask_mov_pd)(b.hi, m >> 8, a.hi)}; }
INLINE vu64 select_u64(vbool m, vu64 a, vu64 b) {
	return (vu64){(ru64)X(mask_mov_epi64)(I(b.lo), m, I(a.lo)), (ru64)X(mask_mov_epi64)(I(b.hi), m >> 8, I(a.hi))};
}
#define BOTH(f, R, code) X(kunpackb)(X(f)((R)a.hi, (R)b.hi, code), X(f)((R)a.lo, (R)b.lo, code))
#define COMPARE(name, op, integer, real) \
	INLINE vbool name##_f32(vf32 a, vf32 b) { return X(cmp_ps_mask)(a, b, real); } \
	INLINE vbool name##_i32(vu32 a, vu32 b) { return X(cmp_epi32_mask)(I(a), I(b), integer); } \
	INLINE vbool name##_u32(vu32 a, vu32 b) { return X(cmp_epu32_mask)(I(a), I(b), integer); } \
	INLINE vbool name##_f64(vf64 a, vf64 b) { return BOTH(cmp_pd_mask, rf64, real); } \
	INLINE vbool name##_i64(vu64 a, vu64 b) { return BOTH(cmp_epi64_mask, __m512i, integer); } \
	INLINE vbool name##_u64(vu64 a, vu64 b) { return BOTH(cmp_epu64_mask, __m512i, integer); }
#define LOW(a) X(castsi512_si256)(I(a))
#define HIGH(a) X(extracti64x4_epi64)(I(a), 1)
#define JOIN(lo, hi) X(inserti64x4)(X(castsi256_si512)((__m256i)(lo)), (__m256i)(hi), 1)
#define HALF_FLOATS __m256
CONVERT(u64, u32, u64, u32, (ru32)X(permutex2var_epi32)(I(a.lo), I(((ru32){0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30})), I(a.hi)))
CONVERT(i64, f32, u64, f32, (rf32)JOIN(X(cvtepi64_ps)(I(a.lo)), X(cvtepi64_ps)(I(a.hi))))
CONVERT(i64, f64, u64, f64, (vf64){X(cvtepi64_pd)(I(a.lo)), X(cvtepi64_pd)(I(a.hi))})
CONVERT(u64, f64, u64, f64, (vf64){X(cvtepu64_pd)(I(a.lo)), X(cvtepu64_pd)(I(a.hi))})
CONVERT(f32, i64, f32, u64, (vu64){(ru64)X(cvttps_epi64)((__m256)LOW(a)), (ru64)X(cvttps_epi64)((__m256)HIGH(a))})
CONVERT(f64, i64, f64, u64, (vu64){(ru64)X(cvttpd_epi64)(a.lo), (ru64)X(cvttpd_epi64)(a.hi)})
INLINE ru32 load_some(const char *p, vbool m) { return (ru32)X(maskz_loadu_epi32)(m, p); }
INLINE void store_some(char *p, vbool m, ru32 a) { X(mask_storeu_epi32)(p, m, I(a)); }
INLINE vu64 load_some64(const char *p, vbool m) { return (vu64){(ru64)X(maskz_loadu_epi64)(m, p), (ru64)X(maskz_loadu_epi64)(m >> 8, p + 64)}; }
INLINE void store_some64(char *p, vbool m, vu64 a) { X(mask_storeu_epi64)(p, m, I(a.lo)), X(mask_storeu_epi64)(p + 64, m >> 8, I(a.hi)); }
#else
typedef ru32 vbool;
#if LEVEL == 1
#define X(name) _mm256_##name
#define I(a) (__m256i)(a)
#define ROUND(s, a, mode) _mm256_round_##s(a, mode | 8)
#define ESTIMATE(a) _mm256_rsqrt_ps(a)
#define IOTA(from) (ru64){from, from + 1, from + 2, from + 3}
#define LOW(a) X(castsi256_si128)(I(a))
#define HIGH(a) X(extracti128_si256)(I(a), 1)
#define JOIN(lo, hi) X(inserti128_si256)(X(castsi128_si256)((__m128i)(lo)), (__m128i)(hi), 1)
#define HALF_FLOATS __m128
INLINE u32 bits(vbool m) { return X(movemask_ps)((rf32)m); }
INLINE vbool mask(u32 bits) { return (vbool)((bits & (ru32){1, 2, 4, 8, 16, 32, 64, 128}) != 0); }
CONVERT(u64, u32, u64, u32, (ru32)X(permute4x64_epi64)(I(X(shuffle_ps)((rf32)a.lo, (rf32)a.hi, 0x88)), 0xd8))
#endif
#endif

#if LEVEL > 0
CONVERT(i32, u64, u32, u64, (vu64){(ru64)X(cvtepi32_epi64)(LOW(a)), (ru64)X(cvtepi32_epi64)(HIGH(a))})
CONVERT(u32, u64, u32, u64, (vu64){(ru64)X(cvtepu32_epi64)(LOW(a)), (ru64)X(cvtepu32_epi64)(HIGH(a))})
CONVERT(i32, f32, u32, f32, X(cvtepi32_ps)(I(a)))
CONVERT(f32, i32, f32, u32, (ru32)X(cvttps_epi32)(a))
CONVERT(i32, f64, u32, f64, (vf64){X(cvtepi32_pd)(LOW(a)), X(cvtepi32_pd)(HIGH(a))})
CONVERT(f64, i32, f64, u32, (ru32)JOIN(X(cvttpd_epi32)(a.lo), X(cvttpd_epi32)(a.hi)))
CONVERT(f32, f64, f32, f64, (vf64){X(cvtps_pd)((HALF_FLOATS)LOW(a)), X(cvtps_pd)((HALF_FLOATS)HIGH(a))})
CONVERT(f64, f32, f64, f32, (rf32)JOIN(X(cvtpd_ps)(a.lo), X(cvtpd_ps)(a.hi)))
OP2_32(mulhigh_u32, u32, (ru64)X(mul_epu32)(I(a), I(b)) >> 32 | (ru64)X(mul_epu32)(I((ru64)a >> 32), I((ru64)b >> 32)) >> 32 << 32)
#define FLOATS(n, s) \
	OP1_##n(sqrt_f##n, f##n, X(sqrt_##s)(a)) OP3_##n(fma_f##n, f##n, X(fmadd_##s)(a, b, c)) OP3_##n(muladd_f##n, f##n, X(fmadd_##s)(a, b, c)) \
	OP1_##n(roundeven_f##n, f##n, ROUND(s, a, 0)) OP1_##n(floor_f##n, f##n, ROUND(s, a, 1)) \
	OP1_##n(ceil_f##n, f##n, ROUND(s, a, 2)) OP1_##n(trunc_f##n, f##n, ROUND(s, a, 3))
FLOATS(32, ps) FLOATS(64, pd)
// One step of Newton's method. It halves r in the exponent, since the multipliers are busy.
#define NEWTON(s, n, guess) ({ rf##n r = guess; X(fnmadd_##s)(a * r, r, 3 - (rf##n){0}) * (rf##n)((ru##n)r - ((u##n)1 << (n == 32 ? 23 : 52))); })
OP1_32(invsqrt_f32, f32, NEWTON(ps, 32, ESTIMATE(a)))
#else
#define IOTA(from) (ru64){from, from + 1}
#define FOUR(f) {f(a[0]), f(a[1]), f(a[2]), f(a[3])}
#define WIDEN(T, f) (v##T){{f(a[0]), f(a[1])}, {f(a[2]), f(a[3])}}
#define NARROW(T, f) (v##T){f(a.lo[0]), f(a.lo[1]), f(a.hi[0]), f(a.hi[1])}
CONVERT(i32, u64, u32, u64, WIDEN(u64, (i32))) CONVERT(u32, u64, u32, u64, WIDEN(u64, (u32))) CONVERT(u64, u32, u64, u32, NARROW(u32, (u32)))
CONVERT(i32, f32, u32, f32, (vf32)FOUR((i32))) CONVERT(f32, i32, f32, u32, (vu32)FOUR((i32)))
CONVERT(i32, f64, u32, f64, WIDEN(f64, (i32))) CONVERT(f64, i32, f64, u32, NARROW(u32, (i32)))
#ifdef __x86_64__
CONVERT(f32, f64, f32, f64, (vf64){_mm_cvtps_pd(a), _mm_cvtps_pd(_mm_movehl_ps(a, a))})
CONVERT(f64, f32, f64, f32, _mm_movelh_ps(_mm_cvtpd_ps(a.lo), _mm_cvtpd_ps(a.hi)))
#else
CONVERT(f32, f64, f32, f64, WIDEN(f64, (f64))) CONVERT(f64, f32, f64, f32, ({ vf32 r = NARROW(f32, (f32)); __asm__("" : "+m"(r)); r; }))
#endif
OP2_32(mulhigh_u32, u32, u64_to_u32(shr_u64(mul_u64(u32_to_u64(a), u32_to_u64(b)), splat_u64(32))))
INLINE vbool mask(u32 bits) { return (vbool)((bits & (ru32){1, 2, 4, 8}) != 0); }
#define LIBM(name, single, twice) OP1_32(name##_f32, f32, ((rf32)FOUR(single))) OP1_64(name##_f64, f64, ((rf64){twice(a[0]), twice(a[1])}))
LIBM(floor, __builtin_floorf, __builtin_floor) LIBM(ceil, __builtin_ceilf, __builtin_ceil)
LIBM(trunc, __builtin_truncf, __builtin_trunc) LIBM(roundeven, __builtin_rintf, __builtin_rint)
OP3_64(fma_f64, f64, ((rf64){__builtin_fma(a[0], b[0], c[0]), __builtin_fma(a[1], b[1], c[1])}))
#ifdef __x86_64__
INLINE u32 bits(vbool m) { return _mm_movemask_ps((rf32)m); }
OP1_32(sqrt_f32, f32, _mm_sqrt_ps(a)) OP1_64(sqrt_f64, f64, _mm_sqrt_pd(a))
#elif defined(__aarch64__)
INLINE u32 bits(vbool m) { return vaddvq_u32((uint32x4_t)(m & (ru32){1, 2, 4, 8})); }
OP1_32(sqrt_f32, f32, vsqrtq_f32((float32x4_t)a)) OP1_64(sqrt_f64, f64, vsqrtq_f64((float64x2_t)a))
#else
INLINE u32 bits(vbool m) { return (m[0] & 1) | (m[1] & 2) | (m[2] & 4) | (m[3] & 8); }
LIBM(sqrt, __builtin_sqrtf, __builtin_sqrt)
#endif
OP3_32(muladd_f32, f32, a * b + c) OP3_64(muladd_f64, f64, a * b + c) OP1_32(invsqrt_f32, f32, 1 / sqrt_f32(a))
#endif

#if LEVEL == 2
INLINE rf64 rough_invsqrt(rf64 a) { return NEWTON(pd, 64, X(rsqrt14_pd)(a)); }
OP1_64(invsqrt_f64, f64, NEWTON(pd, 64, rough_invsqrt(a)))
#else
OP1_64(invsqrt_f64, f64, 1 / sqrt_f64_(a))
CONVERT_LANES(f32, i64, f32, u64) CONVERT_LANES(f64, i64, f64, u64)
// Before AVX-512, only integers of 32 bits convert as vectors. Most ints are that small.
#if LEVEL == 1
INLINE int are_small(vu64 a) { return _mm256_testz_si256(I((a.lo + (1u << 31)) | (a.hi + (1u << 31))), I(splat_u64(-1ull << 32).lo)); }
#else
#define are_small(a) 0
#endif
APART vf32 large_to_f32(ru64 lo, ru64 hi) { vu64 a = {lo, hi}; vf32 r; EACH(l) LANE(f32, r, l) = LANE(i64, a, l); return r; }
CONVERT(i64, f32, u64, f32, RARELY(!are_small(a)) ? large_to_f32(a.lo, a.hi) : i32_to_f32(u64_to_u32(a)))
// Each half of an integer becomes the low bits of a float whose exponent is known. Only the last sum rounds.
INLINE rf64 by_halves(ru64 a, u64 sign) {
	const rf64 upper = (rf64)(a >> 32 ^ (0x4530000000000000 | sign)), lower = (rf64)((a & 0xffffffff) | 0x4330000000000000);
	return upper - (0x1p84 + sign * 0x1p32 + 0x1p52) + lower;
}
CONVERT(i64, f64, u64, f64, (vf64){by_halves(a.lo, 1u << 31), by_halves(a.hi, 1u << 31)})
CONVERT(u64, f64, u64, f64, (vf64){by_halves(a.lo, 0), by_halves(a.hi, 0)})
#if LEVEL == 1
INLINE vu32 select_u32(vbool m, vu32 a, vu32 b) { return (ru32)X(blendv_ps)((rf32)b, (rf32)a, (rf32)m); }
#else
INLINE vu32 select_u32(vbool m, vu32 a, vu32 b) { return (m & a) | (~m & b); }
#endif
INLINE vu64 select_u64(vbool m, vu64 a, vu64 b) {
	vu64 w = i32_to_u64(m);
	return (vu64){(ru64)select_u32((ru32)w.lo, (ru32)a.lo, (ru32)b.lo), (ru64)select_u32((ru32)w.hi, (ru32)a.hi, (ru32)b.hi)};
}
INLINE vf32 select_f32(vbool m, vf32 a, vf32 b) { return (rf32)select_u32(m, (ru32)a, (ru32)b); }
INLINE vf64 select_f64(vbool m, vf64 a, vf64 b) { return bitcast_f64(select_u64(m, bitcast_u64(a), bitcast_u64(b))); }
#define COMPARE_AS(name, op, kind, held) \
	INLINE vbool name##_##kind##32(v##held##32 a, v##held##32 b) { return (vbool)((r##kind##32)a op (r##kind##32)b); } \
	INLINE vbool name##_##kind##64(v##held##64 a, v##held##64 b) { \
		return u64_to_u32((vu64){(ru64)((r##kind##64)a.lo op (r##kind##64)b.lo), (ru64)((r##kind##64)a.hi op (r##kind##64)b.hi)}); \
	}
#define COMPARE(name, op, integer, real) COMPARE_AS(name, op, f, f) COMPARE_AS(name, op, i, u) COMPARE_AS(name, op, u, u)
#endif
COMPARE(eq, ==, 0, 0) COMPARE(ne, !=, 4, 4) COMPARE(lt, <, 1, 17) COMPARE(le, <=, 2, 18)

INLINE vu32 upper_halves(vu64 a) { return u64_to_u32(shr_u64(a, splat_u64(32))); }

#define NONE mask(0)
#define ALL mask((1 << W) - 1)
INLINE int any(vbool m) { return bits(m) != 0; }
INLINE int all(vbool m) { return bits(m) == (1 << W) - 1; }
INLINE vbool splat_bool(u32 x) { return x ? ALL : NONE; }
INLINE vbool not_bool(vbool a) { return ~a; }
INLINE vbool and_bool(vbool a, vbool b) { return a & b; }
INLINE vbool or_bool(vbool a, vbool b) { return a | b; }
INLINE vbool ne_bool(vbool a, vbool b) { return a ^ b; }
INLINE vbool eq_bool(vbool a, vbool b) { return ~(a ^ b); }
INLINE vbool select_bool(vbool m, vbool a, vbool b) { return (m & a) | (~m & b); }
#if LEVEL > 0
#define EXTREMES(name, op) \
	OP2_32(name##_f32, f32, X(op##_ps)(a, b)) OP2_64(name##_f64, f64, X(op##_pd)(a, b)) \
	OP2_32(name##_i32, u32, X(op##_epi32)(I(a), I(b))) OP2_32(name##_u32, u32, X(op##_epu32)(I(a), I(b)))
EXTREMES(lesser, min) EXTREMES(greater, max)
#else
#define EXTREMES(kind, T) \
	INLINE v##T lesser_##kind(v##T a, v##T b) { return select_##T(lt_##kind(a, b), a, b); } \
	INLINE v##T greater_##kind(v##T a, v##T b) { return select_##T(lt_##kind(b, a), a, b); }
EXTREMES(f32, f32) EXTREMES(f64, f64) EXTREMES(i32, u32) EXTREMES(u32, u32)
#endif
#define TO_INT(T) \
	INLINE u64 toint1_##T(T a) { return RARELY(!(a < (T)0x1p63 && a > (T)-0x1p63)) ? 1ull << 63 : (u64)(i64)a; } \
	APART vu64 toint_lanes_##T(v##T a) { vu64 r; EACH(l) LANE(u64, r, l) = toint1_##T(LANE(T, a, l)); return r; } \
	INLINE vu64 toint_##T(v##T a) { \
		if (LEVEL == 2) return select_u64(lt_##T(abs_##T(a), splat_##T(0x1p63)), T##_to_i64(a), splat_u64(1ull << 63)); \
		return RARELY(!all(lt_##T(abs_##T(a), splat_##T(0x1p31)))) ? toint_lanes_##T(a) : i32_to_u64(T##_to_i32(a)); \
	}
TO_INT(f32) TO_INT(f64)
INLINE vu64 ramp(u64 first, u64 step) { return (vu64){first + step * IOTA(0), first + step * IOTA(W / 2)}; }
// reduced is a % n, signed or not, in the lanes of m if is_remainder says so.
INLINE vu64 reduced(vu64 a, u64 n) { return select_u64(lt_u64(a, splat_u64(n)), a, sub_u64(a, splat_u64(n))); }
INLINE int is_remainder(vu64 r, u64 n, vbool m) { return n >> 62 == 0 && !any(m & le_u64(splat_u64(n), r)); }
INLINE u32 near_lane(u64 first, u64 step, u64 x) { return step >> 32 || x - first <= (W - 1) * step; }

