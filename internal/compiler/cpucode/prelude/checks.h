// A checker is what the tests of one call have in common. The first stray of a
// launch is noted in record, as in launch.FaultRecord.
typedef struct { i64 *record; const i64 *table; int fields, lane_axis; } checker;

// A quick is the quick test of a RuleAxis, in a form that can stay in registers.
typedef struct { u64 lo, last, low, reach, slope[3], moves; } quick_test;

INLINE quick_test quick_of(const checker *c, int field, int axis) {
	if (!c->table[field]) return (quick_test){0};
	const RuleAxis *w = axes_of(rule_of(c->table, c->fields, field)) + axis;
	return (quick_test){w->lo, w->last, w->low, w->reach, {w->slope[0], w->slope[1], w->slope[2]}, w->slope[0] | w->slope[1] | w->slope[2]};
}

// beyond has the sign bit set in the lanes where i - lo is not in [0, last].
INLINE vu64 beyond(vu64 i, vu64 lo, u64 last) {
	vu64 distance = sub_u64(i, lo);
	return or_u64(distance, sub_u64(splat_u64(last), distance));
}

// doubts has the sign bit set in the lanes that fail the quick test. The first lane's
// item is (i0, i1, i2), and step apart from the next on the lane axis.
INLINE vu64 doubts(const quick_test *q, vu64 i, u64 i0, u64 i1, u64 i2, int lane_axis, u64 step) {
	vu64 found = beyond(i, splat_u64(q->lo), q->last);
	if (!q->moves) return found;
	return or_u64(found, beyond(i, ramp(q->low + q->slope[0] * i0 + q->slope[1] * i1 + q->slope[2] * i2, q->slope[lane_axis] * step), q->reach));
}

INLINE vbool signs(vu64 a) { return lt_i32(upper_halves(a), splat_u32(0)); }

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
	vu64 found = splat_u64(0);
	for (int d = 0; d < dims; d++) {
		const quick_test q = quick_of(c, field, d);
		found = or_u64(found, doubts(&q, indices[d], i0, i1, i2, c->lane_axis, step));
	}
	ACTIVE(l, m & signs(found)) {
		i64 item[3] = {i0, i1, i2}, index[3] = {0};
		item[c->lane_axis] += l * step;
		for (int d = 0; d < dims; d++) index[d] = LANE(i64, indices[d], l);
		if (!allows(rule_of(c->table, c->fields, field), dims, item, index)) return note_stray(c->record, site, item, index), 1;
	}
	return 0;
}

