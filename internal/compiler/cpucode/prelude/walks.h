// A site describes an access, of so many parts of some bytes each. Lanes is how many a vector of its group has.
typedef struct { int number, field, dims, parts, bytes, lanes, stores, only_stores; } site;

// A gait is how the elements of a walk move. Up to SINGLY they go one at a time, and only DOUBTED ones need
// a test. The others go as vectors: NEAR ones are in a cache, FAR ones are prefetched, and STREAMED ones pass the caches by.
enum { DOUBTED, SINGLY, NEAR, FAR, STREAMED };

// A walk has, for each axis, the first lane's index and the step to the next lane: in the loop's first turn, and in its second.
// Unless there is a gap, the lanes lie stride apart from start on, and each turn moves them on by pace.
typedef struct { u64 index[2][6], turns, stride, pace; char *start; } walk;

// stays reports whether a group may touch the indices from i to i + across on an axis, as they move on by
// pace in each turn. It is the test of span_of, at the corners. Huge numbers could wrap round between those.
INLINE int stays(const RuleAxis *r, u64 i0, u64 i1, u64 i2, u64 i, u64 across, u64 step, u64 pace, u64 turns) {
	i64 lo = r->lo, end = r->lo + r->last + 1;
	if (r->slope[0] | r->slope[1] | r->slope[2]) {
		const i64 low = r->low + r->slope[0] * i0 + r->slope[1] * i1 + r->slope[2] * i2;
		lo = low > lo ? low : lo, end = low + r->reach + 1 < end ? low + r->reach + 1 : end;
	}
	const u64 width = end > lo ? end - lo : 0, at = i - lo, way = (turns - 1) * pace;
	return ((step + (1u << 30)) | (pace + (1u << 30)) | turns) >> 31 == 0 && at < width && at + across < width && at + way < width && at + across + way < width;
}

// start_walk completes a walk that has its indices and its turns, and returns its gait.
APART int start_walk(walk *w, const site *s, const checker *c, const view *views, vbool m, u64 i0, u64 i1, u64 i2) {
	const u64 size = s->parts * s->bytes, first = __builtin_ctz(bits(m)), last = 31 - __builtin_clz(bits(m));
	const u64 small = 256 << 10, large = 16 << 20; // bytes
	const view *v = views + s->field;
	u64 start = (u64)v->data, stride = 0, whole_pace = 0, gaps = 0, held = 0;
	for (int d = 0; d < s->dims; d++) {
		const u64 i = w->index[0][2 * d], step = w->index[0][2 * d + 1], pace = w->index[1][2 * d] - i;
		const u64 bytes = d == s->dims - 1 ? size : size * v->axes[d].stride;
		if (step != w->index[1][2 * d + 1]) return DOUBTED;
		if (c->table[s->field] && !stays(axis_of(c, s->field, d), i0, i1, i2, i + first * step, (last - first) * step, step, pace, w->turns)) return DOUBTED;
		start += (i - v->axes[d].origin) * bytes, stride += step * bytes, whole_pace += pace * bytes, gaps |= v->axes[d].gap;
		if (d == 0) held = (v->axes[d].hi - v->axes[d].lo) * bytes;
	}
	w->start = (char *)start, w->stride = stride, w->pace = whole_pace;
	const int whole = bits(m) == (1u << s->lanes) - 1;
	if (gaps || (s->parts > 1 && !whole)) return SINGLY;
	// Whole cache lines of a large buffer need not be fetched before they are overwritten.
	const int lines = whole && s->bytes == 8 && stride == size && (start | whole_pace | s->lanes * size) % 64 == 0;
	return LEVEL > 0 && s->only_stores && lines && held >= large ? STREAMED : held > small ? FAR : NEAR;
}

// move_singly moves the elements of one turn, to or from a vector for each part, or reports a stray.
APART int move_singly(const walk *w, int gait, u64 turn, const site *s, const checker *c, const view *views, vbool m, u64 i0, u64 i1, u64 i2, char *values) {
	const u64 size = s->parts * s->bytes, *now = w->index[0], *next = w->index[1];
	view v = views[s->field];
	from_zero(&v, s->dims, size);
	vu64 indices[3];
	for (int d = 0; d < 2 * s->dims; d += 2) indices[d / 2] = ramp(now[d] + turn * (next[d] - now[d]), now[d + 1] + turn * (next[d + 1] - now[d + 1]));
	if (gait == DOUBTED && c->table[s->field] >> s->number % 64 & 1 && strays(c, s->number, s->field, s->dims, indices, m, i0, i1, i2, 0)) return 1;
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

// look_ahead prefetches for a later turn, since the hardware follows no pace that crosses pages.
// After the last turn it expects a walk of the next n lanes.
INLINE void look_ahead(const char *p, u64 stride, u64 pace, u64 turn, u64 turns, int n) {
	enum { AHEAD = 8 };
	const char *ahead = p + (turn + AHEAD < turns ? AHEAD * pace : (AHEAD - turns) * pace + n * stride);
	__builtin_prefetch(ahead), __builtin_prefetch(ahead + n / 2 * stride), __builtin_prefetch(ahead + (n - 1) * stride);
}

#if LEVEL > 0
#define STREAM(p, a) _mm_stream_si128((__m128i *)(p), (__m128i)(a))
#define END_STREAMS _mm_sfence()
#else
#define STREAM(p, a) AT(piece, p) = (a)
#define END_STREAMS
#endif

// These are take_piece_u64 and give_piece_u64 for the first n lanes, whose addresses stay scalars.
#undef THERE
#define THERE(l) (p + (l) % n * stride)
INLINE ru32 spaced_row(const char *p, u64 stride, int n, int first, int apart) { return (ru32)PIECES; }
INLINE void take_spaced(const char *p, u64 stride, int n, vu64 *to) {
	const ru32 a = spaced_row(p, stride, n, 0, 2), b = spaced_row(p, stride, n, 1, 2);
	const ru32 c = spaced_row(p, stride, n, W / 2, 2), d = spaced_row(p, stride, n, W / 2 + 1, 2);
	to[0] = (vu64){(ru64)lo64(a, b), (ru64)lo64(c, d)}, to[1] = (vu64){(ru64)hi64(a, b), (ru64)hi64(c, d)};
}
INLINE void give_spaced_row(char *p, u64 stride, int n, int streamed, int first, int apart, ru32 a) {
	const union { ru32 all; mpiece pieces[W / 4]; } row = {a};
	UNROLLED for (int k = 0; k < W / 4; k++) {
		if (first + k * apart >= n) return;
		if (streamed) STREAM(THERE(first + k * apart), row.pieces[k]);
		else PIECE(k) = row.pieces[k];
	}
}
INLINE void give_spaced(char *p, u64 stride, int n, int streamed, const vu64 *from) {
	const ru32 a = (ru32)from[0].lo, b = (ru32)from[1].lo, c = (ru32)from[0].hi, d = (ru32)from[1].hi;
	give_spaced_row(p, stride, n, streamed, 0, 2, lo64(a, b)), give_spaced_row(p, stride, n, streamed, 1, 2, hi64(a, b));
	give_spaced_row(p, stride, n, streamed, W / 2, 2, lo64(c, d)), give_spaced_row(p, stride, n, streamed, W / 2 + 1, 2, hi64(c, d));
}

// stream_u64 stores the first n lanes, two to a piece. It is called only if they fill cache lines.
INLINE void stream_u64(char *p, int n, vu64 a) {
	give_spaced_row(p, 16, (n + 1) / 2, 1, 0, 1, (ru32)a.lo), give_spaced_row(p, 16, (n + 1) / 2, 1, W / 4, 1, (ru32)a.hi);
}
INLINE vu64 both_halves(vu32 lower, vu32 upper) { return or_u64(u32_to_u64(lower), shl_u64(u32_to_u64(upper), splat_u64(32))); }
