
// These are for kernels that run one item at a time.

// A kernel on narrow integers is left to the C compiler's vectoriser. Its items are independent.
// In one that walks along rows from data, gcc would count up a pointer for each buffer.
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"
#define VECTORISED
#define WALKING
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define VECTORISED __attribute__((optimize("O2", "no-fast-math", "fp-contract=off", "tree-loop-vectorize", "vect-cost-model=dynamic")))
#define WALKING __attribute__((optimize("O2", "no-fast-math", "fp-contract=off", "no-tree-vectorize", "no-tree-pre", "no-code-hoisting", "no-ivopts")))
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

// holds reports whether a view's memory has all that lies from one address to another. Like from_zero, it has no loop.
#define ENDS(d) if (dims > d) { \
		if (v->axes[d].lo >= v->axes[d].hi) return 0; \
		first += offset(v->axes[d], 1, v->axes[d].lo), last += offset(v->axes[d], 1, v->axes[d].hi - 1); \
	}
INLINE int holds(const view *v, int dims, u64 size, const char *from, const char *to) {
	u64 first = 0, last = 0;
	ENDS(0) ENDS(1) ENDS(2)
	return (u64)v->data + size * first <= (u64)from && (u64)from <= (u64)to && (u64)to <= (u64)v->data + size * last;
}

// These are more plain copies: for a launch in which no span moves with the items, and for one that needs no test.
enum { STILL = TAIL + 1, PROVED };

// A span1 and a slide1 are a span and a slide for one item. The start is kept negated, which saves an instruction.
typedef struct { u64 minus_lo, width; } span1;
typedef struct { const RuleAxis *moving; u64 minus_first, offset, room, width, slope[3]; } slide1;

APART __attribute__((pure)) span1 span1_of(const RuleAxis *w, u64 i0, u64 i1, u64 i2) {
	i64 lo = w->lo, end = w->lo + w->last + 1;
	if (w->slope[0] | w->slope[1] | w->slope[2]) {
		const i64 low = w->low + w->slope[0] * i0 + w->slope[1] * i1 + w->slope[2] * i2;
		lo = low > lo ? low : lo, end = low + w->reach + 1 < end ? low + w->reach + 1 : end;
	}
	return (span1){-lo, end > lo ? end - lo : 0};
}

INLINE slide1 start_slide1(span1 *s, const checker *c, int field, int axis) {
	*s = (span1){0, -1};
	if (!c->table[field]) return (slide1){0};
	const RuleAxis *w = axis_of(c, field, axis);
	const i64 room = w->last - w->reach + 1;
	*s = span1_of(w, 0, 0, 0);
	if (!(w->slope[0] | w->slope[1] | w->slope[2])) return (slide1){0};
	return (slide1){w, -w->lo, w->low - w->lo, room > 0 ? room : 0, w->reach + 1, {w->slope[0], w->slope[1], w->slope[2]}};
}

INLINE void move_span1(span1 *s, const slide1 *by, u64 i0, u64 i1, u64 i2) {
	if (!by->moving) return;
	const u64 shift = by->offset + by->slope[0] * i0 + by->slope[1] * i1 + by->slope[2] * i2;
	*s = RARELY(shift >= by->room) ? span1_of(by->moving, i0, i1, i2) : (span1){by->minus_first - shift, by->width};
}

INLINE int doubtful1(span1 s, u64 i) { return i + s.minus_lo >= s.width; }

// is_stray is pure, so that the C compiler keeps what it has loaded across the call.
APART __attribute__((pure, cold)) int is_stray(const i64 *table, int fields, int field, int dims, u64 i0, u64 i1, u64 i2, u64 x0, u64 x1, u64 x2) {
	const Rule *rule = rule_of(table, fields, field);
	const i64 item[3] = {i0, i1, i2}, index[3] = {x0, x1, x2};
	int doubts = 0;
	for (int d = 0; d < dims; d++) doubts |= doubtful1(span1_of(axes_of(rule) + d, i0, i1, i2), index[d]);
	return doubts && !allows(rule, dims, item, index);
}
APART __attribute__((cold)) int note_stray1(i64 *record, int site, u64 i0, u64 i1, u64 i2, u64 x0, u64 x1, u64 x2) {
	return note_stray(record, site, (const i64[]){i0, i1, i2}, (const i64[]){x0, x1, x2}), -1;
}
// The plain copy runs only if the quick test is enough, so its loops call nothing that returns to them.
#define STRAYS1(site, field, dims, i0, i1, i2, x0, x1, x2) \
	if (plain || is_stray(check.table, check.fields, field, dims, i0, i1, i2, x0, x1, x2)) \
		return note_stray1(check.record, site, i0, i1, i2, x0, x1, x2)

// The terms of an exact sum wait until there are enough for some vectors.
enum { STAGED = 128 };
typedef struct { exact sum; f64 terms[STAGED]; } staged;

INLINE u64 start_staged(staged *s) { return s->sum = (exact){splat_f64(0), splat_f64(0)}, 0; }

APART void add_staged(staged *s, u64 count, char *state) {
	exact sum = s->sum;
	while (count % W) s->terms[count++] = 0;
	for (u64 i = 0; i < count; i += W) sum = accumulate_f64(sum, state, bitcast_f64(whole_u64((const char *)(s->terms + i))));
	s->sum = sum;
}

// stage is given the number of terms that wait, and returns the new number.
INLINE u64 stage(staged *s, u64 count, char *state, f64 term) {
	s->terms[count++] = term;
	return RARELY(count == STAGED) ? add_staged(s, count, state), 0 : count;
}

INLINE void finish_staged(staged *s, u64 count, char *state) { add_staged(s, count, state), finish(s->sum, state); }
