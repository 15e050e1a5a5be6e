// The calls that package mpi makes. MPI's handles and macros differ between
// libraries, so they stay on this side. A function that returns an int returns
// 0 or an error code, unless it says otherwise.
#pragma once
#include <stdint.h>

enum {
	CEL_NO_MEMORY = -1,
	CEL_WRONG_SIZE = -2,
	CEL_BAD_COMMUNICATOR = -3,
	CEL_NO_THREAD = -4,

	CEL_NOTICE_BYTES = 1 << 15,
};

// The support for threads that MPI is started with.
enum { CEL_BEST, CEL_MULTIPLE, CEL_SERIALIZED };

// process.c
int cel_initialized(void); // 0 or 1, also after MPI_Finalize
int cel_finalized(void);   // 0 or 1
int cel_start(int threads);
void cel_stop(void);
int cel_world_size(void);                     // the size
int cel_ucx_loaded(void);                     // 0 or 1
const char *cel_gpu_memory_obstacle(int hip); // a constant, or NULL
const char *cel_explain(int code);            // for the caller to free
void cel_abort(void);

// link.c
// A cel_link is one rank's end. Go reads these fields, and writes none.
typedef struct {
	int rank, ranks, node, largest_tag;
	int thread_multiple;
	int lent; // the Fortran handle of the host tasks' communicator

	// What the last call of cel_poll or cel_stop_listening found.
	int64_t *done;
	int finished;    // IDs in done
	int notice_from; // -1 if no notice came
	int notice_bytes;
	char notice[CEL_NOTICE_BYTES];

	int announcing; // notices that their ranks have not yet taken
	int waiting;    // for cel_count or cel_barrier
	int drained;    // as cel_drain last found

	int64_t extremes[2]; // the largest number that cel_barrier was given, and minus the least
} cel_link;

int cel_open(int world, int handle, cel_link **link);
int cel_post(uintptr_t link, int sends, int64_t id, int peer, int tag, uintptr_t data, int bytes);
int cel_poll(uintptr_t address);
// cel_take_empty receives the messages of no bytes that have come with a tag, and counts them.
int cel_take_empty(cel_link *link, int peer, int tag, int *taken);

// The steps of closing, in order. Those that start something are completed by cel_poll.
int cel_announce(cel_link *link, const char *text, int bytes);
int cel_count(cel_link *link);
int cel_stop_listening(cel_link *link);
int cel_drain(cel_link *link);
int cel_barrier(cel_link *link, int64_t number);
int cel_free(cel_link *link, int lent_too);
