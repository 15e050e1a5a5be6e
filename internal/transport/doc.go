// Package transport is the interface between the executor and the network.
//
// Its folder holds the transports: mpi between processes, nearby through a node's shared
// memory, and inproc between ranks in one process. Above them, agreement has the ranks
// decide things together, collective has the algorithms of collective communication,
// and offload hands those to MPI or to nccl instead.
//
// These packages may import base, model, files and device.
package transport
