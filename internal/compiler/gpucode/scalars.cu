// Reductions into a scalar.

// from_above returns the value that the lane delta further up holds.
template <class T> DEVICE T from_above(const T &mine, int delta) {
	u32 words[(sizeof(T) + 3) / 4] = {};
	T theirs;
	memcpy(words, &mine, sizeof(T));
	EACH(w, (int)(sizeof(words) / 4)) {
#if defined(__HIP_DEVICE_COMPILE__) || defined(__HIPCC_RTC__)
		words[w] = __shfl_down(words[w], delta);
#else
		words[w] = __shfl_down_sync(0xffffffffu, words[w], delta);
#endif
	}
	memcpy(&theirs, words, sizeof(T));
	return theirs;
}

// fold_block leaves the combination of a block's partial results with thread 0.
template <class T, class P> DEVICE void fold_block(T &mine, const P &p) {
	__shared__ T of_warp[256 / 32];
	const int lanes = (int)p.h.lanes, thread = thread_in_block(), lane = thread & (lanes - 1);
	for (int delta = lanes / 2; delta > 0; delta /= 2) {
		T theirs = from_above(mine, delta);
		if (lane < delta) mine.merge(p, theirs);
	}
	if (lane == 0) of_warp[thread / lanes] = mine;
	__syncthreads();
	if (thread == 0)
		for (int warp = 1; warp * lanes < threads_in_block(); warp++) mine.merge(p, of_warp[warp]);
}

// leave_partial puts a block's result in its own place in scratch memory.
template <class T, class P> DEVICE void leave_partial(T &mine, const P &p) {
	fold_block(mine, p);
	if (thread_in_block() == 0) ((T *)p.h.scratch)[(blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x] = mine;
}

// finish_partials has one block combine what all left, and the old state.
template <class T, class P> DEVICE void finish_partials(const P &p) {
	T mine, old;
	mine.reset();
	for (int b = thread_in_block(); b < (int)p.h.blocks; b += threads_in_block()) mine.merge(p, ((const T *)p.h.scratch)[b]);
	fold_block(mine, p);
	if (thread_in_block() != 0) return;
	old.load(p);
	old.merge(p, mine);
	old.store(p);
}

// An accumulator is LIMBS signed counts of 2^(32i − 1074), then three flags.
enum { LIMBS = 68, HAS_NAN = LIMBS, HAS_PLUS_INF, HAS_MINUS_INF, ACCUMULATOR };

// add_to_limb adds less than 2^33. A limb that grows large passes a little on.
DEVICE void add_to_limb(u64 *accumulator, int i, i64 amount) {
	if (amount == 0) return;
	const i64 old = (i64)atomicAdd(accumulator + i, (u64)amount);
	if ((old > 1ll << 61 || old < -(1ll << 61)) && i + 1 < LIMBS) {
		const i64 carry = old > 0 ? 1024 : -1024;
		atomicAdd(accumulator + i, (u64)-carry << 32);
		atomicAdd(accumulator + i + 1, (u64)carry);
	}
}

static __device__ __noinline__ void spill(u64 *accumulator, f64 x) {
	const u64 bits = to_bits(x);
	int exponent = (int)(bits >> 52) & 0x7ff;
	u64 mantissa = bits & ((1ull << 52) - 1);
	if (exponent == 0x7ff) {
		accumulator[mantissa != 0 ? HAS_NAN : x > 0 ? HAS_PLUS_INF : HAS_MINUS_INF] = 1;
		return;
	}
	if (exponent > 0) mantissa |= 1ull << 52, exponent--;
	const int limb = exponent / 32, shift = exponent % 32;
	const i64 sign = bits >> 63 ? -1 : 1;
	const u64 upper = mantissa >> (32 - shift);
	add_to_limb(accumulator, limb, sign * (i64)(u32)(mantissa << shift));
	add_to_limb(accumulator, limb + 1, sign * (i64)(u32)upper);
	add_to_limb(accumulator, limb + 2, sign * (i64)(upper >> 32));
}

// add_exactly adds x to sum, and returns the rounding error.
DEVICE f64 add_exactly(f64 &sum, f64 x) {
	const f64 old = sum;
	sum = old + x;
	const f64 from_x = sum - old;
	return (old - (sum - from_x)) + (x - from_x);
}

// An ExactSum keeps a thread's sum in three floats, each taking the rounding
// errors of the one before. The rare rest goes to the block's accumulator.
struct ExactSum {
	f64 high, middle, low;
	u64 *shared;

	DEVICE void start(u64 *accumulator) {
		high = middle = low = 0;
		shared = accumulator;
		for (int i = thread_in_block(); i < ACCUMULATOR; i += threads_in_block()) shared[i] = 0;
		__syncthreads();
	}

	DEVICE void add(f64 x) {
		if (fabs(x) < 0x1p960) { // so that the floats cannot overflow
			if ((x = add_exactly(high, x)) == 0) return;
			if ((x = add_exactly(middle, x)) == 0) return;
			if ((x = add_exactly(low, x)) == 0) return;
		}
		spill(shared, x);
	}

	DEVICE void finish(u64 *state, int lanes) {
		const int lane = thread_in_block() & (lanes - 1);
#pragma unroll 1
		for (int delta = lanes / 2; delta > 0; delta /= 2) {
			const f64 a = from_above(high, delta), b = from_above(middle, delta), c = from_above(low, delta);
			if (lane < delta) add(a), add(b), add(c);
		}
		if (lane == 0) spill(shared, high), spill(shared, middle), spill(shared, low);
		__syncthreads();
		for (int i = thread_in_block(); i < ACCUMULATOR; i += threads_in_block()) {
			const i64 count = (i64)shared[i];
			if (i >= LIMBS) {
				if (count != 0) atomicOr(state + i, 1ull);
			} else if (i == LIMBS - 1) {
				add_to_limb(state, i, count);
			} else {
				add_to_limb(state, i, (i64)(u32)count);
				add_to_limb(state, i + 1, count >> 32);
			}
		}
	}
};
