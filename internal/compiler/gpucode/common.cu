// The macros that choose a variant. Each is 0 unless the launch sets it.
//   TILED    steps are 1, and neighbouring items share their loads
//   ALIGNED  the rows that tiles run along start at multiples of 16 bytes
//   GAPS     a view may have a gap
//   ALIASED  accessors may share memory
//   WIDE     indices and offsets may need 64 bits
//   CHECKED  accesses that are not proved valid are tested
//   QUICK    those tests lie in the parameter, and need only their quick part
#ifndef TILED
#define TILED 0
#endif
#ifndef ALIGNED
#define ALIGNED 0
#endif
#ifndef GAPS
#define GAPS 0
#endif
#ifndef ALIASED
#define ALIASED 0
#endif
#ifndef WIDE
#define WIDE 0
#endif
#ifndef CHECKED
#define CHECKED 0
#endif
#ifndef QUICK
#define QUICK 0
#endif

typedef signed char i8;
typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned u32;
typedef long long i64;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;

// An idx is a Go int that is proved to fit. Its arithmetic is done in calc.
#if WIDE
typedef i64 idx;
typedef u64 calc;
#else
typedef i32 idx;
typedef i32 calc;
#endif

#if ALIASED
#define RESTRICT
#else
#define RESTRICT __restrict__
#endif

#define DEVICE __device__ __forceinline__
#define ENTRY extern "C" __global__ void __launch_bounds__(256)
// Left alone, NVIDIA's assembler saves registers to fit more blocks: it spills those of a
// reduction, and makes the loads of a batch wait for each other.
#define ROOMY_ENTRY extern "C" __global__ void __launch_bounds__(256, 1)
#define EACH(i, n) _Pragma("unroll") for (int i = 0; i < (n); i++)

// The axes of a Header are x, y and z: the kernel's last axis comes first.
struct Header {
	char *scratch;
	u64 *fault, tag;
	idx lanes, blocks;
	idx first[3], step[3], threads[3]; // the tile of thread t starts at first + t·step
	idx lo, last[2];                   // one that starts between these is whole
};

// The base of a View is where the element (origin, 0, 0) would be.
struct View {
	char *base;
	idx origin, first_stride, len[3], second_stride;
};

struct alignas(8) Gaps {
	idx at[3], len[3];
};

DEVICE void fail(const Header &h, u32 site) { atomicCAS(h.fault, 0ull, h.tag + site); }

DEVICE f32 from_bits(u32 x) { return __uint_as_float(x); }
DEVICE f64 from_bits(u64 x) { return __longlong_as_double((i64)x); }
DEVICE u32 to_bits(f32 x) { return __float_as_uint(x); }
DEVICE u64 to_bits(f64 x) { return (u64)__double_as_longlong(x); }

DEVICE u64 ones_count(u64 x) {
	x -= x >> 1 & 0x5555555555555555ull;
	x = (x & 0x3333333333333333ull) + (x >> 2 & 0x3333333333333333ull);
	return ((x + (x >> 4)) & 0x0f0f0f0f0f0f0f0full) * 0x0101010101010101ull >> 56;
}

template <class I> DEVICE I clamp_to(I i, I len) {
	i = i < len - 1 ? i : len - 1;
	return i > 0 ? i : 0;
}

template <class I> DEVICE I wrap_to(I i, I len) {
	if ((i >= 0 && i < len) || len == 0) return i;
	i %= len;
	return i < 0 ? i + len : i;
}

// These two take the index first + d. A tiled launch promises that the n indices
// from first are in [0, len), and that no d reaches further than len from them.
DEVICE idx clamp_near(idx first, int d, int n, idx len) {
	const idx i = first + d;
	if (!TILED) return clamp_to(i, len);
	return d < 0 ? (i > 0 ? i : 0) : d < n ? i : (i < len - 1 ? i : len - 1);
}

DEVICE idx wrap_near(idx first, int d, int n, idx len) {
	const idx i = first + d;
	if (!TILED) return wrap_to(i, len);
	return d < 0 ? (i < 0 ? i + len : i) : d < n ? i : (i < len ? i : i - len);
}

// stored returns the position of an index among those that a view stores.
template <class P> DEVICE idx stored(const P &p, int field, int axis, idx i) {
#if GAPS
	if (i >= p.gaps[field].at[axis]) i -= p.gaps[field].len[axis];
#endif
	return i;
}

// element returns the address of the index i in a row.
template <int SIZE, class B, class P> DEVICE B *element(const P &p, int field, B *base, idx row, int axis, idx i) {
	return base + (i64)(row + (TILED ? i : stored(p, field, axis, i))) * SIZE;
}

// A Run is N scalars that move in as few accesses as their size allows, if they
// are known to lie at a multiple of that size, or of 16 bytes.
template <class T, int N, bool FITS> struct Run {
	static constexpr int BYTES = N * sizeof(T), ALIGN = !FITS ? sizeof(T) : BYTES % 16 == 0 ? 16 : BYTES & -BYTES;
	alignas(ALIGN) T at[N];
};

// Only the most general variant does not count on whole elements being aligned.
template <class T, int N> using Element = Run<T, N, !(WIDE && ALIASED)>;
template <class T, int N> using Row = Run<T, N, ALIGNED>;

template <class P> DEVICE idx row_of(const P &p, int field, idx i) {
	return (stored(p, field, 0, i) - p.view[field].origin) * p.view[field].first_stride;
}

template <class P> DEVICE idx row_of(const P &p, int field, idx i, idx j) {
	return row_of(p, field, i) + stored(p, field, 1, j) * p.view[field].second_stride;
}

DEVICE int thread_in_block() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
DEVICE int threads_in_block() { return blockDim.x * blockDim.y * blockDim.z; }

// stage has a block copy the elements [first, first+n) of a whole buffer, or
// those of them that exist, to shared memory. An element is WORDS Words.
template <class Word, int WORDS> DEVICE void stage(char *to, const char *from, idx first, int n, idx len) {
	for (int w = thread_in_block(); w < n * WORDS; w += threads_in_block()) {
		const idx i = first + w / WORDS;
		if (i >= 0 && i < len) ((Word *)to)[w] = ((const Word *)from)[(i64)first * WORDS + w];
	}
}

// visit_tile runs the tile of the thread (tx, ty, tz). A tile that the range cuts
// runs item by item.
template <class T, class P> DEVICE void visit_tile(T &thread, const P &p, idx tx, idx ty, idx tz) {
	constexpr int R = TILED ? T::ROWS : 1, C = TILED ? T::COLUMNS : 1;
	const Header &h = p.h;
	const bool plane = T::DIMS < 3 || tz < h.threads[2];
	const bool live = tx < h.threads[0] && (T::DIMS < 2 || ty < h.threads[1]) && plane;
	if (R * C == 1 && !live && !(TILED && T::STAGES)) return;
	const idx x = h.first[0] + tx * (TILED ? C : h.step[0]);
	const idx y = h.first[1] + ty * (TILED ? R : h.step[1]);
	const idx z = h.first[2] + tz * (TILED ? 1 : h.step[2]);
	if (R * C == 1 || (x >= h.lo && x <= h.last[0] && (T::DIMS < 2 || y <= h.last[1]) && plane)) {
		thread.template tile<R, C>(p, x, y, z, live);
	} else if (live) {
#pragma unroll 1
		for (int n = 0; n < R * C; n++) {
			const idx c = x + n % C, r = y + n / C;
			if (c >= h.lo && c < h.last[0] + C && r < h.last[1] + R) thread.template tile<1, 1>(p, c, r, z, true);
		}
	}
}

// visit runs one tile a thread.
template <class T, class P> DEVICE void visit(T &thread, const P &p) {
	visit_tile(thread, p, (idx)(blockIdx.x * blockDim.x + threadIdx.x), (idx)(blockIdx.y * blockDim.y + threadIdx.y),
		(idx)(blockIdx.z * blockDim.z + threadIdx.z));
}

// sweep moves a small grid over the whole range, each block in step.
template <class T, class P> DEVICE void sweep(T &thread, const P &p) {
	for (idx z = blockIdx.z * blockDim.z; z < (T::DIMS < 3 ? 1 : p.h.threads[2]); z += gridDim.z * blockDim.z)
		for (idx y = blockIdx.y * blockDim.y; y < (T::DIMS < 2 ? 1 : p.h.threads[1]); y += gridDim.y * blockDim.y)
			for (idx x = blockIdx.x * blockDim.x; x < p.h.threads[0]; x += gridDim.x * blockDim.x)
				visit_tile(thread, p, x + (idx)threadIdx.x, y + (idx)threadIdx.y, z + (idx)threadIdx.z);
}
