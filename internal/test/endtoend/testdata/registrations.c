// A mock of the cache in which an RDMA library keeps the memory that it has
// registered. It is preloaded into each rank.
//
// Like the real ones, it notes the pages of every buffer that MPI is given, and
// forgets those that libc is asked to release. A page that it still knows must
// still be in memory. If not, a network card would be using a page that the
// process has lost, and the mock ends the process.
#define _GNU_SOURCE
#include <malloc.h>
#include <mpi.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { most = 1 << 16 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct span {
	uintptr_t from, to;
} known[most];
static int spans;
static long buffers;

static void fail(const char *why) {
	fprintf(stderr, "registrations: %s\n", why);
	_exit(3);
}

static struct span pages_of(const void *data, size_t bytes) {
	const uintptr_t mask = getpagesize() - 1;
	return (struct span){(uintptr_t)data & ~mask, ((uintptr_t)data + bytes + mask) & ~mask};
}

static void add(struct span s) {
	if (spans == most) fail("the table is full");
	if (s.from < s.to) known[spans++] = s;
}

static void cut_out(struct span gone) {
	for (int i = spans - 1; i >= 0; i--) {
		const struct span s = known[i];
		if (s.from >= gone.to || s.to <= gone.from) continue;
		known[i] = known[--spans];
		add((struct span){s.from, gone.from});
		add((struct span){gone.to, s.to});
	}
}

static void verify(void) {
	static unsigned char resident[1 << 18];
	for (int i = 0; i < spans; i++) {
		const size_t bytes = known[i].to - known[i].from;
		if (mincore((void *)known[i].from, bytes, resident) != 0) fail("pages were unmapped without a call of libc");
		for (size_t page = 0; page < bytes / getpagesize(); page++) {
			if (!(resident[page] & 1)) fail("pages were dropped without a call of libc");
		}
	}
}

static void note(const void *data, long count, MPI_Datatype type) {
	int size;
	if (data == MPI_IN_PLACE || count == 0 || PMPI_Type_size(type, &size) != MPI_SUCCESS) return;
	const struct span s = pages_of(data, count * size);
	pthread_mutex_lock(&mutex);
	verify();
	// Registering brings every page into memory.
	for (uintptr_t page = s.from; page < s.to; page += getpagesize()) __atomic_fetch_add((volatile char *)page, 0, __ATOMIC_RELAXED);
	cut_out(s);
	add(s);
	buffers++;
	pthread_mutex_unlock(&mutex);
}

static void forget(const void *data, size_t bytes) {
	pthread_mutex_lock(&mutex);
	cut_out(pages_of(data, bytes));
	pthread_mutex_unlock(&mutex);
}

int munmap(void *data, size_t bytes) {
	forget(data, bytes);
	return syscall(SYS_munmap, data, bytes);
}

int madvise(void *data, size_t bytes, int advice) {
	if (advice == MADV_DONTNEED) forget(data, bytes);
	return syscall(SYS_madvise, data, bytes, advice);
}

// The real caches patch libc's code, and so see what free unmaps. The mock has to assume it.
void __libc_free(void *data);
void free(void *data) {
	if (data) forget(data, malloc_usable_size(data));
	__libc_free(data);
}

static long members(MPI_Comm comm) {
	int n;
	PMPI_Comm_size(comm, &n);
	return n;
}

static long total(const int *counts, MPI_Comm comm) {
	long sum = 0;
	for (int m = 0; m < members(comm); m++) sum += counts[m];
	return sum;
}

int MPI_Isend(const void *data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request *request) {
	note(data, count, type);
	return PMPI_Isend(data, count, type, peer, tag, comm, request);
}

int MPI_Irecv(void *data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request *request) {
	note(data, count, type);
	return PMPI_Irecv(data, count, type, peer, tag, comm, request);
}

int MPI_Iallgather(const void *src, int sent, MPI_Datatype sent_type, void *dst, int count, MPI_Datatype type, MPI_Comm comm, MPI_Request *request) {
	note(dst, count * members(comm), type);
	return PMPI_Iallgather(src, sent, sent_type, dst, count, type, comm, request);
}

int MPI_Iallgatherv(const void *src, int sent, MPI_Datatype sent_type, void *dst, const int *counts, const int *offsets, MPI_Datatype type, MPI_Comm comm, MPI_Request *request) {
	note(dst, total(counts, comm), type);
	return PMPI_Iallgatherv(src, sent, sent_type, dst, counts, offsets, type, comm, request);
}

int MPI_Iallreduce(const void *src, void *dst, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm, MPI_Request *request) {
	note(src, count, type);
	note(dst, count, type);
	return PMPI_Iallreduce(src, dst, count, type, op, comm, request);
}

int MPI_Finalize(void) {
	pthread_mutex_lock(&mutex);
	verify();
	spans = 0;
	pthread_mutex_unlock(&mutex);
	dprintf(1, "registrations: none lost of %ld\n", buffers);
	return PMPI_Finalize();
}
