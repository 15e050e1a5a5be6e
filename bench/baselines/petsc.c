// STEPS products of PETSc's MatMult, to set beside bench/sparse. The matrix is that of a stencil on
// a grid of SIZE unknowns a side, in their natural order: five points on a square, or with -DCUBE
// 27 in a cube. Each product takes the result of the last, and the probe is the sum of that.
#include "job.h"
#include <petscmat.h>

#ifdef CUBE
enum { DEPTH = 1, POINTS = 27 };
#else
enum { DEPTH = 0, POINTS = 5 };
#endif

int main(int argc, char **argv) {
	const job j = job_start(argc, argv);
	const PetscInt side = j.size, planes = DEPTH ? side : 1, n = planes * side * side;
	PetscCall(PetscInitializeNoArguments());
	Mat a;
	PetscInt lo, hi;
	PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, n, n, POINTS, NULL, POINTS, NULL, &a));
	PetscCall(MatGetOwnershipRange(a, &lo, &hi));
	for (PetscInt row = lo; row < hi; row++) {
		PetscInt columns[POINTS], count = 0;
		PetscScalar values[POINTS];
		for (int dz = -DEPTH; dz <= DEPTH; dz++)
			for (int dy = -1; dy <= 1; dy++)
				for (int dx = -1; dx <= 1; dx++) {
					const PetscInt z = row / side / side + dz, y = row / side % side + dy, x = row % side + dx;
					if ((DEPTH || !dy || !dx) && z >= 0 && z < planes && y >= 0 && y < side && x >= 0 && x < side)
						columns[count] = (z * side + y) * side + x, values[count++] = 1.0 / POINTS;
				}
		PetscCall(MatSetValues(a, 1, &row, count, columns, values, INSERT_VALUES));
	}
	PetscCall(MatAssemblyBegin(a, MAT_FINAL_ASSEMBLY));
	PetscCall(MatAssemblyEnd(a, MAT_FINAL_ASSEMBLY));
	Vec v[2];
	PetscCall(MatCreateVecs(a, v, v + 1));
	PetscCall(VecSet(v[0], 1));
	PetscCall(MatMult(a, v[0], v[1]));

	const double start = clock_after_barrier();
	for (long s = 0; s < j.steps; s++) PetscCall(MatMult(a, v[s % 2], v[1 - s % 2]));
	const double seconds = clock_after_barrier() - start;
	PetscScalar sum;
	PetscCall(VecSum(v[j.steps % 2], &sum));
	PetscCall(PetscFinalize());
	return job_end(j, seconds, sum);
}
