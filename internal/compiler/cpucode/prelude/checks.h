// A checker is what the tests of one call have in common. The first stray of a
// launch is noted in record, as in launch.FaultRecord.
typedef struct { i64 *record; const i64 *table; int fields, lane_axis; } checker;

// The byte before the record has these flags: Launch.Shared, and that an index which
// fails its quick test is a stray.
enum { THREADS_SHARE = 1, QUICK_TESTS_SUFFICE = 2 };
#define FLAG(name) (((const char *)record)[-1] & name)

// pinned keeps what only a seldom test needs from being computed ahead, at the start of each row.
INLINE u64 pinned(u64 x, int plain) {
	if (!plain) __asm__ volatile("" : "+r"(x));
	return x;
}

// A span is the quick test of one axis for a vector of items: an index passes if
// it lies less than width above lo. AVX2 compares only signed numbers, so there
// both have their top bits flipped.
typedef struct { vu64 lo, width; } span;
#define FLIP(a) (LEVEL == 1 ? xor_u64(a, splat_u64(1ull << 63)) : a)

INLINE const RuleAxis *axis_of(const checker *c, int field, int axis) { return axes_of(rule_of(c->table, c->fields, field)) + axis; }

OP2_64(greater_i64, u64, (((ri64)a > (ri64)b) & a) | (((ri64)a <= (ri64)b) & b))

// span_of is for the vector whose first item is (i0, i1, i2), and step before the next on the lane axis.
APART void span_of(span *s, const RuleAxis *w, u64 i0, u64 i1, u64 i2, int lane_axis, u64 step) {
	vu64 lo = splat_u64(w->lo), end = splat_u64(w->lo + w->last + 1);
	if (w->slope[0] | w->slope[1] | w->slope[2]) {
		const vu64 low = ramp(w->low + w->slope[0] * i0 + w->slope[1] * i1 + w->slope[2] * i2, w->slope[lane_axis] * step);
		lo = greater_i64(lo, low), end = neg_u64(greater_i64(neg_u64(end), sub_u64(splat_u64(-w->reach - 1), low)));
	}
	*s = (span){FLIP(lo), FLIP(greater_i64(sub_u64(end, lo), splat_u64(0)))};
}

// A slide moves a span with the items. Away from the ends of the chunk's region that
// is a shift, by up to room, of the span that starts at the region's first index.
typedef struct { span first; const RuleAxis *moving; u64 offset, room; } slide;

INLINE void start_slide(slide *to, span *s, const checker *c, int field, int axis, u64 step) {
	*to = (slide){0}, *s = (span){0};
	if (!c->table[field]) return;
	const RuleAxis *w = axis_of(c, field, axis);
	const i64 apart = w->slope[c->lane_axis] * step, room = w->last - w->reach - (W - 1) * apart + 1;
	span_of(s, w, 0, 0, 0, 0, 0);
	if (w->slope[0] | w->slope[1] | w->slope[2])
		*to = (slide){{FLIP(ramp(w->lo, apart)), FLIP(splat_u64(w->reach + 1))}, w, w->low - w->lo, room > 0 ? room : 0};
}

INLINE void move_span(span *s, const slide *by, u64 i0, u64 i1, u64 i2, int lane_axis, u64 step) {
	if (!by->moving) return;
	const u64 shift = by->offset + by->moving->slope[0] * i0 + by->moving->slope[1] * i1 + by->moving->slope[2] * i2;
	if (RARELY(shift >= by->room)) span_of(s, by->moving, i0, i1, i2, lane_axis, step);
	else *s = (span){add_u64(by->first.lo, splat_u64(shift)), by->first.width};
}

// doubtful reports whether any lane of m fails the quick test.
INLINE int doubtful(const span *s, vu64 i, vbool m) {
	const vu64 distance = sub_u64(i, s->lo);
#if LEVEL == 1
	const vu64 active = i32_to_u64(m);
	const ru64 out = (~(ru64)((ri64)s->width.lo > (ri64)distance.lo) & active.lo) | (~(ru64)((ri64)s->width.hi > (ri64)distance.hi) & active.hi);
	return _mm256_movemask_pd((rf64)out);
#else
	return any(m & le_u64(s->width, distance));
#endif
}

// note_stray lets the first thread write the record, and the others wait until it is whole.
APART void note_stray(i64 *record, int site, const i64 *item, const i64 *index) {
	i64 unused = 0;
	if (__atomic_compare_exchange_n(&record[7], &unused, 1, 0, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
		for (int a = 0; a < 3; a++) record[1 + a] = item[a], record[4 + a] = index[a];
		__atomic_store_n(&record[0], (1ll << 31) + site, __ATOMIC_RELEASE);
	}
	while (!__atomic_load_n(&record[0], __ATOMIC_ACQUIRE)) {}
}

// strays reports whether any lane of m touches an element that its item may not.
APART int strays(const checker *c, int site, int field, int dims, const vu64 *indices, vbool m, u64 i0, u64 i1, u64 i2, u64 step) {
	int doubts = 0;
	for (int d = 0; d < dims; d++) {
		span s;
		span_of(&s, axis_of(c, field, d), i0, i1, i2, c->lane_axis, step);
		doubts |= doubtful(&s, indices[d], m);
	}
	if (doubts) ACTIVE(l, m) {
		i64 item[3] = {i0, i1, i2}, index[3] = {0};
		item[c->lane_axis] += l * step;
		for (int d = 0; d < dims; d++) index[d] = LANE(i64, indices[d], l);
		if (!allows(rule_of(c->table, c->fields, field), dims, item, index)) return note_stray(c->record, site, item, index), 1;
	}
	return 0;
}

