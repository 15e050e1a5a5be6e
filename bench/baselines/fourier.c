// FFTW's transform of SIZE complex doubles along each of AXES axes, there and back, STEPS
// times over, to set beside bench/fourier. Its plans are measured. On several ranks the
// spectrum stays transposed, so that a transform has one transposition, as ours has. The
// inverse is not scaled, and so goes to a third array. The probe is the spectrum's first mode.
#include "job.h"

#include <fftw3-mpi.h>

static fftw_plan plan(job j, fftw_complex *from, fftw_complex *to, int sign) {
	if (j.ranks == 1) return fftw_plan_dft(AXES, (int[]){j.size, j.size, j.size}, from, to, sign, FFTW_MEASURE);
	const unsigned transposed = sign == FFTW_FORWARD ? FFTW_MPI_TRANSPOSED_OUT : FFTW_MPI_TRANSPOSED_IN;
	return fftw_mpi_plan_dft(AXES, (ptrdiff_t[]){j.size, j.size, j.size}, from, to, MPI_COMM_WORLD, sign, FFTW_MEASURE | transposed);
}

int main(int argc, char **argv) {
	const job j = job_start(argc, argv);
	if (j.size % j.ranks) fail("the ranks must divide SIZE");
	fftw_mpi_init();
	ptrdiff_t slices, first;
	const long room = fftw_mpi_local_size(AXES, (ptrdiff_t[]){j.size, j.size, j.size}, MPI_COMM_WORLD, &slices, &first);
	fftw_complex *field = zeros(room * sizeof *field), *spectrum = zeros(room * sizeof *field), *back = zeros(room * sizeof *field);
	const fftw_plan forward = plan(j, field, spectrum, FFTW_FORWARD), inverse = plan(j, spectrum, back, FFTW_BACKWARD);

	const long slice = AXES == 2 ? j.size : j.size * j.size;
	for (long i = 0, place = first * slice; i < slices * slice; i++, place++) field[i][0] = place & 15, field[i][1] = place >> 2 & 7;
	const double start = clock_after_barrier();
	for (long s = 0; s < j.steps; s++) fftw_execute(forward), fftw_execute(inverse);
	return job_end(j, clock_after_barrier() - start, spectrum[0][0]);
}
