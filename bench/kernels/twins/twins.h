// The twins are plain loops in their best order, with nothing that keeps a compiler from
// vectorising them. Each does its arithmetic in the order of its kernel.
#include <math.h>
#include <stdint.h>

#define FOR(i, from, to) for (long i = (from); i < (to); i++)
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
