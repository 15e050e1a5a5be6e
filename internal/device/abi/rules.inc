// A launch's checks are a table of words: for each field the sites that it must
// test, as in access.Check, and then, if there are any, the place of each field's Rule.

// A RuleAxis is one axis of a Rule. An index i passes the quick test, which is enough
// for it to be allowed, if i - lo is in [0, last], and, unless the slopes are all 0,
// i - low - Σ slope · item is in [0, reach]. The rest is access.Window.
typedef struct {
	i64 lo, last, low, reach, slope[3];
	i64 from, mul, div, below, above, length, periodic, origin, end, unit;
} RuleAxis;

// A Rule has a RuleAxis for each axis of the buffer after it. Unless boxes is -1, the
// exact test is then a list of so many boxes, as in grid.Region, each lo, hi, lo, ...
typedef struct { i64 boxes, star, owner; } Rule;

SHARED const Rule *rule_of(const i64 *table, int fields, int field) { return (const Rule *)(table + table[fields + field]); }
SHARED const RuleAxis *axes_of(const Rule *rule) { return (const RuleAxis *)(rule + 1); }

SHARED i64 floor_div(i64 a, i64 b) { return b == 1 ? a : a < 0 ? -((b - 1 - a) / b) : a / b; }

SHARED int covers(const RuleAxis *w, i64 lo, i64 hi, i64 i) {
	if (i < 0 || i >= w->length) return 0;
	if (w->periodic && (i < lo || i >= hi)) i -= floor_div(i - lo, w->length) * w->length;
	return lo <= i && i < hi;
}

SHARED int in_boxes(const i64 *boxes, i64 count, int dims, const i64 *index) {
	for (i64 first = 0; first < count;) {
		const i64 middle = (first + count) / 2, *box = boxes + 2 * dims * middle;
		int d = 0;
		while (d < dims && box[2 * d] <= index[d] && index[d] < box[2 * d + 1]) d++;
		if (d == dims) return 1;
		if (index[d] < box[2 * d]) count = middle;
		else first = middle + 1;
	}
	return 0;
}

// allows is the exact test.
SHARED int allows(const Rule *rule, int dims, const i64 *item, const i64 *index) {
	const RuleAxis *windows = axes_of(rule);
	if (rule->boxes >= 0) return in_boxes((const i64 *)(windows + dims), rule->boxes, dims, index);
	int arms = 0;
	for (int d = 0; d < dims; d++) {
		const RuleAxis *w = windows + d;
		i64 start = item[w->from];
		if (w->unit > 1) start -= (start - w->origin) % w->unit;
		const i64 stop = start + w->unit < w->end ? start + w->unit : w->end;
		const i64 lo = floor_div(start * w->mul, w->div), hi = -floor_div(-stop * w->mul, w->div);
		if (!covers(w, lo - w->below, hi + w->above, index[d])) return 0;
		arms += rule->star && !covers(w, lo, hi, index[d]);
	}
	return arms <= 1;
}
