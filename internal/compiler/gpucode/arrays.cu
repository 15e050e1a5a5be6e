// Sums into the elements of an array.

template <class T> DEVICE void add_integer(char *to, T x) {
	if (sizeof(T) == 8) {
		atomicAdd((u64 *)to, (u64)x);
	} else if (sizeof(T) == 4) {
		atomicAdd((u32 *)to, (u32)x);
	} else {
		const int offset = (int)((u64)to & 3);
		const u32 mask = (sizeof(T) == 1 ? 0xffu : 0xffffu) << 8 * offset, amount = (u32)x << 8 * offset;
		u32 *word = (u32 *)(to - offset), guess, seen = 0;
		do {
			guess = seen;
			seen = atomicCAS(word, guess, (guess & ~mask) | ((guess + amount) & mask));
		} while (seen != guess);
	}
}

// Binned is the run of memory that holds the states of an integer sum. Its count is 0 if
// they outnumber a block's bins.
struct Binned {
	char *states;
	i64 count;
};

// Where many items add to few integers, as in a histogram, atomics on global memory would
// queue. So a block first adds to Bins of its own in shared memory. They have 32 bits, since
// NVIDIA's wider atomics there are loops. What does not fit goes straight to the state.
template <class T> struct Bins {
	u32 *shared;
	char *states;
	int count;

	DEVICE void start(u32 *bins, const Binned &binned) {
		shared = bins, states = binned.states, count = (int)binned.count;
#pragma unroll 1
		for (int i = thread_in_block(); i < count; i += threads_in_block()) shared[i] = 0;
		__syncthreads();
	}

	DEVICE void add(char *to, T x) {
		if (count == 0) return add_integer(to, x);
		const u32 low = (u32)x, old = atomicAdd(shared + ((u32)(u64)to - (u32)(u64)states) / (u32)sizeof(T), low);
		const u32 high = (u32)((u64)x >> 32) + (old + low < old);
		if (sizeof(T) == 8 && high != 0) add_integer(to, (u64)high << 32);
	}

	DEVICE void finish() {
		__syncthreads();
		for (int i = thread_in_block(); i < count; i += threads_in_block())
			if (shared[i] != 0) add_integer(states + i * sizeof(T), (T)shared[i]);
	}
};

// add_carry counts that the sum of a place has wrapped around.
static __device__ __noinline__ void add_carry(Window *w, int place, int times) {
	u64 guess, seen = 0;
	bool fits;
	do {
		u64 next = guess = seen;
		fits = carry(next, place, times);
		seen = atomicCAS(&w->carries, guess, next);
	} while (seen != guess);
	if (!fits) atomicOr(&w->slots[0], (u64)SPECIAL);
}

// add_digit adds a tagged digit to slot k, unless that has a higher place.
DEVICE void add_digit(Window *w, int k, u64 tagged) {
	u64 *slot = &w->slots[k], seen = *(volatile u64 *)slot, tag = tagged & TAG;
	while ((seen & TAG) < tag) {
		const u64 old = atomicCAS(slot, seen, tagged);
		if (old == seen) return;
		seen = old;
	}
	if ((seen & TAG) > tag) return;
	// If a higher place takes the slot meanwhile, the digit must come out again.
	// The same may happen to that correction.
	for (u64 amount = tagged - tag;; amount = 0 - amount, tag = seen & TAG) {
		seen = atomicAdd(slot, amount);
		if (wraps(seen, amount)) add_carry(w, place_of(seen, k), wraps(seen, amount));
		if ((seen & TAG) == tag) return;
	}
}

// Float atomics would round in the order of arrival, so a float goes to a Window.
// Its highest digit counts even if it is 0, since it may move the window up.
DEVICE void add_float(char *to, f64 x) {
	const Window term = window_of(x);
	if (x == 0) return;
	EACH(k, 3) if (term.slots[k] > TAG || place_of(term.slots[k], k) == top_of(term)) add_digit((Window *)to, k, term.slots[k]);
}

// The states of a fastmath kernel are plain floats. So that its sums repeat, each
// launch adds to Windows in scratch memory, its cells, and then settles those.
struct Cells {
	char *states;
	i64 at, count; // at counts bytes of scratch memory
};

DEVICE void clear_cells(char *scratch, const Cells &cells) {
	for (i64 i = blockIdx.x * blockDim.x + threadIdx.x; i < cells.count * (i64)(sizeof(Window) / 8); i += gridDim.x * blockDim.x)
		((u64 *)(scratch + cells.at))[i] = 0;
}

template <class T> DEVICE void settle_cells(const char *scratch, const Cells &cells) {
	for (i64 i = blockIdx.x * blockDim.x + threadIdx.x; i < cells.count; i += gridDim.x * blockDim.x) {
		const Window cell = ((const Window *)(scratch + cells.at))[i];
		if (cell.slots[0] | cell.slots[1] | cell.slots[2]) ((T *)cells.states)[i] = (T)((f64)((T *)cells.states)[i] + rounded<f64>(cell));
	}
}
