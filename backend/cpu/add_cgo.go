package cpu

/*
#cgo CFLAGS: -O3 -fopenmp-simd
#cgo noescape celerity_add
#cgo nocallback celerity_add
#include <stdint.h>

// The result may be one of the operands, which only the pragma lets vectorise.
#define ADD(T) \
	_Pragma("omp simd") for (int64_t i = from; i < to; i++) ((T *)dst)[i] = ((const T *)x)[i] + ((const T *)y)[i]; \
	break

#if defined(__x86_64__) && defined(__GLIBC__)
__attribute__((target_clones("avx512f", "avx2", "default")))
#endif
static void celerity_sum(int size, int is_float, void *dst, const void *x, const void *y, int64_t from, int64_t to) {
	switch (is_float ? -size : size) {
	case -4: ADD(float);
	case -8: ADD(double);
	case 1: ADD(uint8_t);
	case 2: ADD(uint16_t);
	case 4: ADD(uint32_t);
	case 8: ADD(uint64_t);
	}
}

static void celerity_add(int size, int is_float, void *dst, const void *x, const void *y, int64_t from, int64_t to) {
	celerity_sum(size, is_float, dst, x, y, from, to);
}
*/
import "C"

import (
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/reduce"
)

// addRange carries out the elements [from, to) of a sum, with vector instructions.
func addRange(a *device.Add, from, to int) {
	var isFloat C.int
	if a.Number >= reduce.Float32 {
		isFloat = 1
	}
	C.celerity_add(C.int(a.Number.Size()), isFloat, a.Dst, a.X, a.Y, C.int64_t(from), C.int64_t(to))
}
