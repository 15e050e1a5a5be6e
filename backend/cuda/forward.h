#pragma once
#include <cuda.h>

// celerity_cuda_load returns why the driver cannot be loaded, or NULL if it is.
const char *celerity_cuda_load(void);

// celerity_cuda_start calls the driver's own cuInit.
CUresult celerity_cuda_start(void);
