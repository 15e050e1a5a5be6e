// A launch that has accesses left to test runs a section of its own, in which each
// thread has one item.

// Taking the address of a plain parameter would copy all of it to each thread.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700 && __CUDACC_VER_MAJOR__ >= 12
#define IN_PLACE __grid_constant__
#else
#define IN_PLACE
#endif

struct Upload {
	char *scratch;
	i64 at, count, words[448];
};

// This runs before a launch whose checks do not fit into its parameter.
ENTRY upload_checks(const Upload p) {
	for (int i = threadIdx.x; i < p.count; i += blockDim.x) ((i64 *)(p.scratch + p.at))[i] = p.words[i];
}

#if WIDE
typedef u64 uidx;
#else
typedef u32 uidx;
#endif

// A Span is the indices that pass a quick test: on each axis, count of them from first.
// Both fit an idx, since those indices lie in the buffer. Where nothing is tested, all pass.
// A QUICK launch has one for each field at a fixed place, where reading it costs nothing.
struct alignas(8) Span {
	idx first[3];
	uidx count[3];
	bool moves; // each item has only a part of it
};

// A Checker tests the accesses of one item.
struct Checker {
	const i64 *table;
	const Span *spans;
	int fields;
	i64 item[3];
};

template <class P> DEVICE Checker checker_of(const P &p, int fields, i64 i0, i64 i1 = 0, i64 i2 = 0) {
#if QUICK
	return {p.checks, p.spans, fields, {i0, i1, i2}};
#else
	return {p.checks_at < 0 ? p.checks : (const i64 *)(p.h.scratch + p.checks_at), nullptr, fields, {i0, i1, i2}};
#endif
}

DEVICE bool unproved(const Checker &c, int field, u32 site) { return c.table[field] >> site % 64 & 1; }

// A Quick is the quick test of one field, narrowed to one item.
template <int DIMS> struct Quick {
	idx first[DIMS];
	uidx count[DIMS];

	DEVICE Quick(const Checker &c, int field) {
		EACH(d, DIMS) first[d] = QUICK ? c.spans[field].first[d] : 0, count[d] = QUICK ? c.spans[field].count[d] : ~(uidx)0;
		if (QUICK ? !c.spans[field].moves : !c.table[field]) return;
		EACH(d, DIMS) {
			const RuleAxis &w = axes_of(rule_of(c.table, c.fields, field))[d];
			first[d] = (idx)w.lo, count[d] = (uidx)w.last + 1;
			if (!(w.slope[0] | w.slope[1] | w.slope[2])) continue;
			const i64 low = w.low + w.slope[0] * c.item[0] + w.slope[1] * c.item[1] + w.slope[2] * c.item[2], high = low + w.reach + 1;
			const i64 lo = low > w.lo ? low : w.lo, hi = high <= w.lo + w.last ? high : w.lo + w.last + 1;
			first[d] = (idx)lo, count[d] = lo < hi ? (uidx)(hi - lo) : 0;
		}
	}

	template <class I> DEVICE bool holds(int d, I i) const {
		return sizeof(I) > sizeof(idx) ? (u64)i - (u64)first[d] < count[d] : (uidx)i - (uidx)first[d] < count[d];
	}

	template <class... I> DEVICE bool passes(I... index) const {
		int d = 0;
		bool all = true;
		((all &= holds(d++, index)), ...);
		return all;
	}

	DEVICE bool passes_any() const {
		bool all = true;
		EACH(d, DIMS) all &= count[d] != 0;
		return all;
	}

	// confine returns an index on an axis if it passes. Otherwise it notes that, and returns one that does.
	template <class I> DEVICE idx confine(bool &passed, int d, I i) const {
		passed &= holds(d, i);
		return holds(d, i) ? (idx)i : first[d];
	}
};

// batches_end returns where the last whole batch of n turns ends in a loop over [from, to).
template <class I> DEVICE I batches_end(I from, I to, int n) { return from < to ? to - (I)(((u64)to - (u64)from) % n) : from; }

DEVICE void leave_stray(u64 *fault, u64 mark, const i64 *item, const i64 *index) {
	if (atomicCAS(fault, 0ull, mark) == 0) EACH(a, 3) fault[1 + a] = item[a], fault[4 + a] = index[a];
}

// strays_exactly leaves a fault if an item may not touch an element. Even as a call
// it costs the kernel some 30 registers, which is why there is a variant without it.
static __device__ __attribute__((noinline)) bool strays_exactly(u64 *fault, u64 mark, const Rule *rule, int dims, i64 i0, i64 i1, i64 i2, i64 x0, i64 x1, i64 x2) {
	const i64 item[3] = {i0, i1, i2}, index[3] = {x0, x1, x2};
	if (allows(rule, dims, item, index)) return false;
	leave_stray(fault, mark, item, index);
	return true;
}

template <int DIMS, class... I> DEVICE bool strays(const Header &h, const Checker &c, const Quick<DIMS> &q, int field, u32 site, I... x) {
	if (q.passes(x...)) return false;
	const i64 index[3] = {x...};
	const u64 mark = h.tag + (1u << 31) + site;
	if (!QUICK) return strays_exactly(h.fault, mark, rule_of(c.table, c.fields, field), DIMS, c.item[0], c.item[1], c.item[2], index[0], index[1], index[2]);
	leave_stray(h.fault, mark, c.item, index);
	return true;
}

// Only the most general variant serves a field with an owner; see access.Check.
#define OWNERS (WIDE && ALIASED)

// source returns the field through which an item must read an element of another.
DEVICE int source(const Checker &c, int field, int dims, i64 x0, i64 x1 = 0, i64 x2 = 0) {
	if (!OWNERS || !c.table[c.fields + field]) return field;
	const int owner = (int)rule_of(c.table, c.fields, field)->owner - 1;
	const i64 index[3] = {x0, x1, x2};
	return owner >= 0 && allows(rule_of(c.table, c.fields, owner), dims, c.item, index) ? owner : field;
}
