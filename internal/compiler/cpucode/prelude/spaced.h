// A clearing is the box of a buffer in which the items of one group need no test, and meet
// no gap. Data is where the element with the indices 0 would be.
typedef struct { char *data; u64 stride[3], lo[3], width[3]; } clearing;

APART clearing clearing_of(const checker *c, const view *views, int field, int dims, u64 size, u64 i0, u64 i1, u64 i2) {
	view v = views[field];
	from_zero(&v, dims, size);
	clearing r = {v.data};
	for (int d = 0; d < dims; d++) {
		r.stride[d] = size * v.axes[d].stride, r.width[d] = -1;
		if (c->table[field]) {
			span s;
			span_of(&s, axis_of(c, field, d), i0, i1, i2, 0, 0);
			r.lo[d] = FLIP(s.lo).lo[0], r.width[d] = FLIP(s.width).lo[0];
		}
		if (v.axes[d].gap) r.width[d] = 0;
	}
	return r;
}

// within reports whether n indices from i on all lie in a clearing. A huge step could wrap round between the ends.
INLINE int within(u64 lo, u64 width, u64 i, u64 step, int n) {
	return i - lo < width && i + (n - 1) * step - lo < width && (step + (1ull << 32)) >> 33 == 0;
}

// A site describes an access, of so many parts of some bytes each.
typedef struct { int number, field, dims, parts, bytes, stores; } site;

// move_singly moves the elements of the lanes of m, to or from a vector for each part, or reports a
// stray. Index has the first lane's index and the step for each axis.
APART int move_singly(const site *s, const checker *c, const view *views, const u64 *index, vbool m, u64 i0, u64 i1, u64 i2, char *values) {
	const u64 size = s->parts * s->bytes;
	view v = views[s->field];
	from_zero(&v, s->dims, size);
	vu64 indices[3];
	for (int d = 0; d < s->dims; d++) indices[d] = ramp(index[2 * d], index[2 * d + 1]);
	if (c->table[s->field] >> s->number % 64 & 1 && strays(c, s->number, s->field, s->dims, indices, m, i0, i1, i2, 0)) return 1;
	ACTIVE(l, m) {
		char *element = v.data;
		for (int d = 0; d < s->dims; d++) element += size * offset(v.axes[d], 1, LANE(u64, indices[d], l));
		for (int part = 0; part < s->parts; part++) {
			char *there = element + part * s->bytes, *here = values + (part * W + l) * s->bytes;
			char *to = s->stores ? there : here, *from = s->stores ? here : there;
			if (s->bytes == 8) AT(u64, to) = AT(u64, from);
			else AT(u32, to) = AT(u32, from);
		}
	}
	return 0;
}

// look_ahead prefetches what a site will move some turns on, if it keeps its latest pace. The
// hardware follows no stride that crosses pages. All those turns may fall into one set of a
// cache, so they are fewer than its ways.
INLINE void look_ahead(char **latest, char *p, u64 stride, int n) {
	const char *ahead = (char *)((u64)p + 6 * ((u64)p - (u64)*latest));
	*latest = p;
	__builtin_prefetch(ahead), __builtin_prefetch(ahead + n / 2 * stride), __builtin_prefetch(ahead + (n - 1) * stride);
}

// These are take_piece_u64 and give_piece_u64 for the first n lanes, whose addresses stay scalars.
#undef THERE
#define THERE(l) (p + (l) % n * stride)
INLINE ru32 spaced_row(const char *p, u64 stride, int n, int first, int apart) { return (ru32)PIECES; }
INLINE void take_spaced(const char *p, u64 stride, int n, vu64 *to) {
	const ru32 a = spaced_row(p, stride, n, 0, 2), b = spaced_row(p, stride, n, 1, 2);
	const ru32 c = spaced_row(p, stride, n, W / 2, 2), d = spaced_row(p, stride, n, W / 2 + 1, 2);
	to[0] = (vu64){(ru64)lo64(a, b), (ru64)lo64(c, d)}, to[1] = (vu64){(ru64)hi64(a, b), (ru64)hi64(c, d)};
}
INLINE void give_spaced_row(char *p, u64 stride, int n, int first, ru32 a) {
	const union { ru32 all; mpiece pieces[W / 4]; } row = {a};
	UNROLLED for (int k = 0; k < W / 4; k++) if (first + 2 * k < n) AT(piece, THERE(first + 2 * k)) = row.pieces[k];
}
INLINE void give_spaced(char *p, u64 stride, int n, const vu64 *from) {
	const ru32 a = (ru32)from[0].lo, b = (ru32)from[1].lo, c = (ru32)from[0].hi, d = (ru32)from[1].hi;
	give_spaced_row(p, stride, n, 0, lo64(a, b)), give_spaced_row(p, stride, n, 1, hi64(a, b));
	give_spaced_row(p, stride, n, W / 2, lo64(c, d)), give_spaced_row(p, stride, n, W / 2 + 1, hi64(c, d));
}
INLINE vu64 both_halves(vu32 lower, vu32 upper) { return or_u64(u32_to_u64(lower), shl_u64(u32_to_u64(upper), splat_u64(32))); }
