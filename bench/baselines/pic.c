// The example pic on one rank, with a flat list: SIZE² cells of PER_CELL electrons, for STEPS
// steps. One loop pushes each electron and deposits it, and FFTW finds the potential. The probe
// is the potential at the origin.
#include "job.h"
#include <fftw3.h>
#include <math.h>

typedef struct { double x, y, vx, vy; } electron;
typedef struct { double x, y; } pull;

static long n;
static electron *electrons;
static double *density, *potential;
static pull *field;
static fftw_complex *spectrum;
static fftw_plan forward, inverse;

static inline double wrap(double x) {
	if (x < 0) x += n;
	if (x >= n) x -= n;
	return x;
}

static inline long next(long i) { return i + 1 == n ? 0 : i + 1; }

static inline pull towards(pull a, pull b, double part) { return (pull){a.x + part * (b.x - a.x), a.y + part * (b.y - a.y)}; }

static __attribute__((noinline)) void push(double kick, double drift) {
	memset(density, 0, n * n * sizeof(double));
	for (electron *at = electrons; at < electrons + n * n * PER_CELL; at++) {
		electron e = *at;
		long x = e.x, y = e.y;
		const pull *low = field + y * n, *high = field + next(y) * n;
		const pull a = towards(towards(low[x], low[next(x)], e.x - x), towards(high[x], high[next(x)], e.x - x), e.y - y);
		e.vx += kick * a.x, e.vy += kick * a.y;
		e.x = wrap(e.x + drift * e.vx), e.y = wrap(e.y + drift * e.vy);
		*at = e;
		x = e.x, y = e.y;
		const double right = e.x - x, up = e.y - y;
		double *bottom = density + y * n, *top = density + next(y) * n;
		bottom[x] += (1 - up) * (1 - right), bottom[next(x)] += (1 - up) * right;
		top[x] += up * (1 - right), top[next(x)] += up * right;
	}
}

static void solve(void) {
	fftw_execute(forward);
	for (long i = 0; i < n; i++)
		for (long j = 0, m = 2 * i < n ? i : i - n; j <= n / 2; j++) {
			const double factor = i || j ? -1 / (4 * M_PI * M_PI * (m * m + j * j) * PER_CELL) : 0;
			spectrum[i * (n / 2 + 1) + j][0] *= factor, spectrum[i * (n / 2 + 1) + j][1] *= factor;
		}
	fftw_execute(inverse);
	for (long y = 0; y < n; y++) {
		const double *row = potential + y * n, *below = potential + (y ? y - 1 : n - 1) * n, *above = potential + next(y) * n;
		for (long x = 0; x < n; x++) field[y * n + x] = (pull){(row[next(x)] - row[x ? x - 1 : n - 1]) / 2, (above[x] - below[x]) / 2};
	}
}

int main(int argc, char **argv) {
	const job j = job_start(argc, argv);
	n = j.size;
	const double dt = 0.1, k = 2 * M_PI / n, speed = sqrt(3.0 / 8) / k;
	electrons = zeros(n * n * PER_CELL * sizeof(electron));
	density = zeros(n * n * sizeof(double)), potential = zeros(n * n * sizeof(double)), field = zeros(n * n * sizeof(pull));
	spectrum = zeros(n * (n / 2 + 1) * sizeof(fftw_complex));
	forward = fftw_plan_dft_r2c_2d(n, n, density, spectrum, FFTW_MEASURE);
	inverse = fftw_plan_dft_c2r_2d(n, n, spectrum, potential, FFTW_MEASURE);
	for (long i = 0; i < n * n * PER_CELL; i++) {
		const long row = i / PER_CELL / n, m = i % PER_CELL;
		const double x = i / PER_CELL % n + (m / 2 + 0.5) / ((PER_CELL + 1 - m % 2) / 2);
		electrons[i] = (electron){x + 1e-6 / k * sin(k * x), row + 0.5, (1 - (m + row) % 2 * 2) * speed, 0};
	}
	push(0, 0);
	solve();
	push(-dt / 2, 0);

	const double start = clock_after_barrier();
	for (long s = 0; s < j.steps; s++) {
		push(dt, dt);
		solve();
	}
	return job_end(j, clock_after_barrier() - start, potential[0]);
}
