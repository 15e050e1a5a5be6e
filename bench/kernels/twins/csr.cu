// A thread takes a row. Several threads to a row would read memory in a better order,
// but would add in another one, and so give other bits.
struct Params {
	long long rows;
	const int *starts, *columns;
	const double *values, *x;
	double *y;
};

extern "C" __global__ void __launch_bounds__(256) entry(const Params p) {
	const int row = blockIdx.x * 256 + threadIdx.x;
	if (row >= (int)p.rows) return;
	double sum = 0;
#pragma unroll 4
	for (int at = __ldg(p.starts + row), end = __ldg(p.starts + row + 1); at < end; at++)
		sum += __ldg(p.values + at) * __ldg(p.x + __ldg(p.columns + at));
	p.y[row] = sum;
}
