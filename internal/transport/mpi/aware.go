package mpi

import _ "embed"

// AwareSource is C that defines int takes_gpu_memory(int hip), by which the
// transport decides whether MPI is GPU-aware.
//
//go:embed aware.h
var AwareSource string
