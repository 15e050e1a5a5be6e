// The kick-drift scheme of examples/nbody in C and MPI, in float32 with a
// softening of 0.01. A vector holds one coordinate of WIDTH bodies, and one
// all-gather a step shares the positions. Softening makes a body's pull on
// itself zero, so the inner loop has no test. The probe is the speed of body 0 along x.
#include "job.h"
#include <math.h>
#if defined(__AVX512F__)
#include <immintrin.h>
#define WIDTH 16
#define ROUGH_RSQRT _mm512_rsqrt14_ps
#elif defined(__AVX__)
#include <immintrin.h>
#define WIDTH 8
#define ROUGH_RSQRT _mm256_rsqrt_ps
#else
#define WIDTH 4
#endif

#define DT 0.005f
#define SOFTENING2 (0.01f * 0.01f)

typedef float vec __attribute__((vector_size(4 * WIDTH)));
typedef struct {
	float x, y, z, mass;
} point;
typedef struct {
	vec x, y, z;
} triple;

static inline vec rsqrt(vec r2) {
#if defined(__FAST_MATH__) && defined(ROUGH_RSQRT)
	const vec guess = ROUGH_RSQRT(r2);
	return guess * (1.5f - 0.5f * r2 * guess * guess); // Newton's step
#else
	vec inv;
#pragma omp simd
	for (int l = 0; l < WIDTH; l++) inv[l] = 1 / sqrtf(r2[l]);
	return inv;
#endif
}

// Moves the WIDTH bodies from `first` on.
static void advance(long n, const point *pos, point *next, long first, triple *v) {
	triple p = {0}, a = {0};
	for (int l = 0; l < WIDTH; l++) p.x[l] = pos[first + l].x, p.y[l] = pos[first + l].y, p.z[l] = pos[first + l].z;
	for (const point *o = pos; o < pos + n; o++) {
		const triple d = {o->x - p.x, o->y - p.y, o->z - p.z};
		const vec inv = rsqrt(SOFTENING2 + d.x * d.x + d.y * d.y + d.z * d.z);
		const vec f = (o->mass * inv) * (inv * inv);
		a.x += f * d.x, a.y += f * d.y, a.z += f * d.z;
	}
	v->x += DT * a.x, v->y += DT * a.y, v->z += DT * a.z;
	p.x += DT * v->x, p.y += DT * v->y, p.z += DT * v->z;
	for (int l = 0; l < WIDTH; l++) next[first + l] = (point){p.x[l], p.y[l], p.z[l], pos[first + l].mass};
}

int main(int argc, char **argv) {
	const job j = job_start(argc, argv);
	const long n = j.size, own = n / j.ranks;
	if (n % (WIDTH * j.ranks)) fail("SIZE must be a multiple of the vector width times the ranks");
	point *pos[2] = {zeros(n * sizeof(point)), zeros(n * sizeof(point))};
	triple *vel = zeros(own / WIDTH * sizeof(triple));
	for (long i = 0; i < n; i++) pos[0][i] = (point){sin(i), sin(2.3 * i + 1), sin(3.7 * i + 2), 1.f / n};

	const double start = clock_after_barrier();
	for (long s = 0; s < j.steps; s++) {
		point *next = pos[(s + 1) % 2];
		for (long i = 0; i < own; i += WIDTH) advance(n, pos[s % 2], next, j.rank * own + i, vel + i / WIDTH);
		MPI_Allgather(MPI_IN_PLACE, 0, MPI_FLOAT, next, 4 * own, MPI_FLOAT, MPI_COMM_WORLD);
	}
	return job_end(j, clock_after_barrier() - start, vel->x[0]);
}
