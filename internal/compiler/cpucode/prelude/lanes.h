
// take and give move one lane at a time, between a vector and p + at. An idle lane is
// pointed at a spare place, so that there is no branch. In a copy that is not hot, the
// same is done by a function, which keeps the code short.
#define OF(v, l) ((l) < W / 2 ? (v).lo[(l) % (W / 2)] : (v).hi[(l) % (W / 2)])
#define OF_u32(v, l) (v)[l]
#define OF_u64 OF
#define SPARING(spare) if (!full) at = select_u64(m, at, splat_u64((u64)(spare) - (u64)p))
#define THERE(l) ((char *)((u64)p + OF(at, l)))
static const char nothing[16];

#define TWO_AT(M, l) AT(M, THERE(l)), AT(M, THERE(l + 1))
#if LEVEL == 2
#define HALF_AT(M, l) TWO_AT(M, l), TWO_AT(M, l + 2), TWO_AT(M, l + 4), TWO_AT(M, l + 6)
#elif LEVEL == 1
#define HALF_AT(M, l) TWO_AT(M, l), TWO_AT(M, l + 2)
#else
#define HALF_AT TWO_AT
#endif
#define ALL_u32(M) (vu32){HALF_AT(M, 0), HALF_AT(M, W / 2)}
#define ALL_u64(M) bitcast_u64((vf64){{HALF_AT(f64, 0)}, {HALF_AT(f64, W / 2)}})

// halved loads for indices like j/2. load_far and store_far are for a stride that is not the number's size.
#define BY_LANES(M, T, close_load, close_store) \
	INLINE v##T take_here_##M(const char *p, vu64 at, vbool m, int full) { SPARING(nothing); return ALL_##T(M); } \
	APART v##T take_apart_##M(const char *p, vu64 at, vbool m) { return take_here_##M(p, at, m, 0); } \
	INLINE v##T take_##M(const char *p, vu64 at, vbool m, int full, int hot) { return hot ? take_here_##M(p, at, m, full) : take_apart_##M(p, at, m); } \
	INLINE void give_##M(char *p, vu64 at, vbool m, int full, int hot, v##T a) { \
		if (!hot) return scatter_##M(p, at, m, a); \
		char spare[8]; \
		SPARING(spare); \
		UNROLLED EACH(l) AT(M, THERE(l)) = OF_##T(a, l); \
	} \
	INLINE v##T load_far_##M(const char *p, u64 stride, vbool m, int full, int hot) { \
		if (!hot) return load_##M(p, stride, m, full); \
		close_load \
		return take_here_##M(p, ramp(0, stride), m, full); \
	} \
	INLINE void store_far_##M(char *p, u64 stride, vbool m, int full, int hot, v##T a) { \
		if (!hot) return store_##M(p, stride, m, full, a); \
		close_store \
		give_##M(p, ramp(0, stride), m, full, 1, a); \
	} \
	INLINE v##T halved_##M(const char *p, u64 stride, u64 phase) { \
		const vu64 even = shr_u64(ramp(0, 1), splat_u64(1)), odd = shr_u64(ramp(1, 1), splat_u64(1)); \
		return phase & 1 ? take_here_##M(p, mul_u64(odd, splat_u64(stride)), ALL, 1) : take_here_##M(p, mul_u64(even, splat_u64(stride)), ALL, 1); \
	}
#define WORDS(T) BY_LANES(T, T, if (__builtin_constant_p(stride)) { IF_CLOSE(T, return pick_##T(p, k, m)) }, if (__builtin_constant_p(stride)) { IF_CLOSE(T, return place_##T(p, k, m, a)) })
BY_LANES(i8, u32, , ) BY_LANES(u8, u32, , ) BY_LANES(i16, u32, , ) BY_LANES(u16, u32, , ) WORDS(u32) WORDS(u64)

// A piece is 16 bytes of one lane's element. A register is filled with the pieces of several
// lanes, from first on and so far apart, and then the registers are transposed piece by piece.
typedef u32 mpiece __attribute__((vector_size(16), may_alias, aligned(1)));
#define PIECE(k) AT(piece, THERE(first + k * apart))
#if LEVEL == 2
#define TWO_PIECES(k) _mm256_inserti128_si256(_mm256_castsi128_si256((__m128i)PIECE(k)), (__m128i)PIECE((k + 1)), 1)
#define PIECES JOIN(TWO_PIECES(0), TWO_PIECES(2))
#elif LEVEL == 1
#define PIECES JOIN(PIECE(0), PIECE(1))
#else
#define PIECES PIECE(0)
#endif
INLINE ru32 take_row(const char *p, vu64 at, int first, int apart) { return (ru32)PIECES; }
INLINE void give_row(char *p, vu64 at, int first, int apart, ru32 a) {
	const union { ru32 all; mpiece pieces[W / 4]; } row = {a};
	UNROLLED for (int k = 0; k < W / 4; k++) PIECE(k) = row.pieces[k];
}
#if LEVEL > 0
#define WEAVE(name, n, i) INLINE ru32 name##n(ru32 a, ru32 b) { return (ru32)X(unpack##name##_epi##n)(I(a), I(b)); }
#else
#define WEAVE(name, n, i) INLINE ru32 name##n(ru32 a, ru32 b) { return n == 32 ? (ru32){a[i], b[i], a[i + 1], b[i + 1]} : (ru32){a[i], a[i + 1], b[i], b[i + 1]}; }
#endif
WEAVE(lo, 32, 0) WEAVE(hi, 32, 2) WEAVE(lo, 64, 0) WEAVE(hi, 64, 2)
INLINE void transpose(ru32 *to, ru32 a, ru32 b, ru32 c, ru32 d) {
	to[0] = lo64(lo32(a, b), lo32(c, d)), to[1] = hi64(lo32(a, b), lo32(c, d));
	to[2] = lo64(hi32(a, b), hi32(c, d)), to[3] = hi64(hi32(a, b), hi32(c, d));
}

INLINE void take_piece_u32(const char *p, vu64 at, vu32 *to) {
	transpose(to, take_row(p, at, 0, 4), take_row(p, at, 1, 4), take_row(p, at, 2, 4), take_row(p, at, 3, 4));
}
INLINE void give_piece_u32(char *p, vu64 at, const vu32 *from) {
	ru32 rows[4];
	transpose(rows, from[0], from[1], from[2], from[3]);
	UNROLLED for (int first = 0; first < 4; first++) give_row(p, at, first, 4, rows[first]);
}
INLINE void take_piece_u64(const char *p, vu64 at, vu64 *to) {
	const ru32 a = take_row(p, at, 0, 2), b = take_row(p, at, 1, 2), c = take_row(p, at, W / 2, 2), d = take_row(p, at, W / 2 + 1, 2);
	to[0] = (vu64){(ru64)lo64(a, b), (ru64)lo64(c, d)}, to[1] = (vu64){(ru64)hi64(a, b), (ru64)hi64(c, d)};
}
INLINE void give_piece_u64(char *p, vu64 at, const vu64 *from) {
	const ru32 a = (ru32)from[0].lo, b = (ru32)from[1].lo, c = (ru32)from[0].hi, d = (ru32)from[1].hi;
	give_row(p, at, 0, 2, lo64(a, b)), give_row(p, at, 1, 2, hi64(a, b));
	give_row(p, at, W / 2, 2, lo64(c, d)), give_row(p, at, W / 2 + 1, 2, hi64(c, d));
}
#define BY_PIECES(verb, T, room, spare) \
	APART void verb##_piece_apart_##T(char *p, vu64 at, v##T *parts) { verb##_piece_##T(p, at, parts); } \
	INLINE void verb##_pieces_##T(char *p, vu64 at, vbool m, int full, int hot, v##T *parts) { \
		room; \
		SPARING(spare); \
		if (hot) verb##_piece_##T(p, at, parts); \
		else verb##_piece_apart_##T(p, at, parts); \
	}
BY_PIECES(take, u32, , nothing) BY_PIECES(give, u32, char spare[16], spare)
BY_PIECES(take, u64, , nothing) BY_PIECES(give, u64, char spare[16], spare)

// store_first stores the first lanes of a vector, in the last one of a row. With AVX2 a store under
// a mask is slow, and delays the next row's loads from the lanes that it leaves out.
INLINE void store_words(char *p, u64 words, ru32 a) {
	const union { ru32 all; mpiece pieces[W / 4]; } row = {a};
	mpiece rest = row.pieces[0];
	if (words >= 4) AT(piece, p) = rest, rest = row.pieces[W / 4 - 1], p += 16, words -= 4;
	if (words >= 4) AT(piece, p) = rest;
	if (words & 2) AT(u32, p) = rest[0], AT(u32, p + 4) = rest[1], rest[0] = rest[2], p += 8;
	if (words & 1) AT(u32, p) = rest[0];
}
INLINE void store_first_u32(char *p, u64 lanes, vu32 a) { store_words(p, lanes, a); }
INLINE void store_first_u64(char *p, u64 lanes, vu64 a) {
	if (lanes > W / 2) AT(ru32, p) = (ru32)a.lo, store_words(p + 4 * W, 2 * lanes - W, (ru32)a.hi);
	else store_words(p, 2 * lanes, (ru32)a.lo);
}
