//go:build mpi

// One rank's communicators and requests.
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#include "binding.h"

#define TRY(call) \
	do { \
		const int error_ = (call); \
		if (error_ != MPI_SUCCESS) return error_; \
	} while (0)

typedef enum { SEND, RECEIVE, CANCELLED, LISTEN, ANNOUNCE, COLLECTIVE } purpose;

typedef struct {
	purpose purpose;
	int bytes;
	int64_t id;
} pending;

typedef struct {
	cel_link shared; // first, so that the two pointers convert
	MPI_Comm data, control, lent;

	// These, and shared.done, have room for capacity. Testsome wants the requests
	// side by side, so the last moves into the place of one that finishes.
	MPI_Request *requests;
	pending *pendings;
	int *indices;
	MPI_Status *statuses;
	int active, capacity;

	int64_t *sent;            // messages, to each rank
	int64_t matched, arrived; // of the messages to this rank: so far, and in all

	char incoming[CEL_NOTICE_BYTES], outgoing[CEL_NOTICE_BYTES];
} state;

#define GROW(array, count) \
	do { \
		void *grown = realloc(array, (count) * sizeof *(array)); \
		if (!grown) return CEL_NO_MEMORY; \
		(array) = grown; \
	} while (0)

// prepare returns the place for a request, which counts once active is raised.
static int prepare(state *s, pending p, MPI_Request **request) {
	if (s->active == s->capacity) {
		const int capacity = 2 * s->capacity + 16;
		GROW(s->requests, capacity);
		GROW(s->pendings, capacity);
		GROW(s->indices, capacity);
		GROW(s->statuses, capacity);
		GROW(s->shared.done, capacity);
		s->capacity = capacity;
	}
	s->pendings[s->active] = p;
	*request = &s->requests[s->active];
	return 0;
}

// START makes a non-blocking call, whose last argument is `request`.
#define START(s, why, call) \
	do { \
		MPI_Request *request; \
		TRY(prepare(s, why, &request)); \
		TRY(call); \
		(s)->active++; \
	} while (0)

static void forget(state *s, int i) {
	s->active--;
	s->requests[i] = s->requests[s->active];
	s->pendings[i] = s->pendings[s->active];
}

static int await_notice(state *s) {
	START(s, (pending){.purpose = LISTEN}, MPI_Irecv(s->incoming, CEL_NOTICE_BYTES, MPI_BYTE, MPI_ANY_SOURCE, 0, s->control, request));
	return 0;
}

static int find_node(state *s) {
	MPI_Comm node;
	TRY(MPI_Comm_split_type(s->control, MPI_COMM_TYPE_SHARED, s->shared.rank, MPI_INFO_NULL, &node));
	s->shared.node = s->shared.rank;
	TRY(MPI_Bcast(&s->shared.node, 1, MPI_INT, 0, node));
	return MPI_Comm_free(&node);
}

static int join(state *s, MPI_Comm parent) {
	cel_link *l = &s->shared;
	TRY(MPI_Comm_dup(parent, &s->lent));
	TRY(MPI_Comm_dup(parent, &s->control));
	TRY(MPI_Comm_set_errhandler(s->control, MPI_ERRORS_RETURN));
	TRY(MPI_Comm_dup(s->control, &s->data));
	TRY(MPI_Comm_rank(s->data, &l->rank));
	TRY(MPI_Comm_size(s->data, &l->ranks));
	TRY(find_node(s));
	l->lent = MPI_Comm_c2f(s->lent);

	int *largest_tag, found, level;
	TRY(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &largest_tag, &found));
	l->largest_tag = found ? *largest_tag : 32767;
	TRY(MPI_Query_thread(&level));
	l->thread_multiple = level == MPI_THREAD_MULTIPLE;

	s->sent = calloc(l->ranks, sizeof *s->sent);
	return s->sent ? await_notice(s) : CEL_NO_MEMORY;
}

int cel_open(int world, int handle, cel_link **link) {
	const MPI_Comm parent = world ? MPI_COMM_WORLD : MPI_Comm_f2c(handle);
	if (!parent || parent == MPI_COMM_NULL) return CEL_BAD_COMMUNICATOR;
	int inter;
	if (MPI_Comm_test_inter(parent, &inter) != MPI_SUCCESS || inter) return CEL_BAD_COMMUNICATOR;
	state *s = calloc(1, sizeof *s);
	if (!s) return CEL_NO_MEMORY;
	*link = &s->shared;
	return join(s, parent);
}

int cel_post(uintptr_t link, int sends, int64_t id, int peer, int tag, uintptr_t data, int bytes) {
	state *s = (state *)link;
	const pending p = {sends ? SEND : RECEIVE, bytes, id};
	if (sends) {
		START(s, p, MPI_Isend((void *)data, bytes, MPI_BYTE, peer, tag, s->data, request));
		s->sent[peer]++;
	} else {
		START(s, p, MPI_Irecv((void *)data, bytes, MPI_BYTE, peer, tag, s->data, request));
	}
	return 0;
}

static int take_notice(state *s, MPI_Status *status) {
	cel_link *l = &s->shared;
	TRY(MPI_Get_count(status, MPI_BYTE, &l->notice_bytes));
	l->notice_from = status->MPI_SOURCE;
	memcpy(l->notice, s->incoming, l->notice_bytes);
	return 0;
}

// finish records that a request is done. Its error is that of the status.
static int finish(state *s, const pending *p, MPI_Status *status, int error) {
	cel_link *l = &s->shared;
	int value;
	switch (p->purpose) {
	case RECEIVE:
		s->matched++;
		TRY(error);
		TRY(MPI_Get_count(status, MPI_BYTE, &value));
		if (value != p->bytes) return CEL_WRONG_SIZE;
		// fall through
	case SEND: l->done[l->finished++] = p->id; break;
	case CANCELLED:
		TRY(MPI_Test_cancelled(status, &value));
		s->matched += !value;
		return 0;
	case LISTEN: TRY(error); return take_notice(s, status);
	case ANNOUNCE: l->announcing--; break;
	case COLLECTIVE: l->waiting = 0; break;
	}
	return error;
}

int cel_poll(uintptr_t address) {
	state *s = (state *)address;
	cel_link *link = &s->shared;
	link->finished = 0;
	link->notice_from = -1;
	if (s->active == 0) return 0;
	int count = 0, result = MPI_Testsome(s->active, s->requests, &count, s->indices, s->statuses);
	// Open MPI looks first and makes progress afterwards. Without a second look, a
	// message would wait for one more slice of a kernel.
	if (result == MPI_SUCCESS && count == 0 && s->active > 1) {
		result = MPI_Testsome(s->active, s->requests, &count, s->indices, s->statuses);
	}
	int kind = MPI_SUCCESS;
	if (result != MPI_SUCCESS && (MPI_Error_class(result, &kind), kind != MPI_ERR_IN_STATUS)) return result;
	if (count <= 0) return result;

	int first_error = 0;
	for (int n = 0; n < count; n++) {
		const int i = s->indices[n];
		const int error = finish(s, &s->pendings[i], &s->statuses[n], kind ? s->statuses[n].MPI_ERROR : 0);
		if (!first_error) first_error = error;
		if (s->requests[i] != MPI_REQUEST_NULL) MPI_Request_free(&s->requests[i]); // it failed
	}
	for (int i = s->active - 1; i >= 0; i--) {
		if (s->requests[i] == MPI_REQUEST_NULL) forget(s, i);
	}
	if (link->notice_from >= 0) TRY(await_notice(s));
	return first_error;
}

int cel_take_empty(cel_link *link, int peer, int tag, int *taken) {
	state *s = (state *)link;
	for (*taken = 0;; ++*taken, s->matched++) {
		MPI_Message message;
		int found;
		TRY(MPI_Improbe(peer, tag, s->data, &found, &message, MPI_STATUS_IGNORE));
		if (!found) return 0;
		TRY(MPI_Mrecv(NULL, 0, MPI_BYTE, &message, MPI_STATUS_IGNORE));
	}
}

// The sends are synchronous, so once announcing is 0 every rank has the notice.
int cel_announce(cel_link *link, const char *text, int bytes) {
	state *s = (state *)link;
	if (bytes > 0) memcpy(s->outgoing, text, bytes);
	for (int peer = 0; peer < link->ranks; peer++) {
		if (peer == link->rank) continue;
		START(s, (pending){.purpose = ANNOUNCE}, MPI_Issend(s->outgoing, bytes, MPI_BYTE, peer, 0, s->control, request));
		link->announcing++;
	}
	return 0;
}

// cel_count learns how many messages were ever sent to this rank. It cannot
// finish before every rank has called it.
int cel_count(cel_link *link) {
	state *s = (state *)link;
	START(s, (pending){.purpose = COLLECTIVE}, MPI_Ireduce_scatter_block(s->sent, &s->arrived, 1, MPI_INT64_T, MPI_SUM, s->control, request));
	link->waiting = 1;
	return 0;
}

// cel_stop_listening cancels every receive. A notice that is on its way has been
// matched by now, and is taken.
int cel_stop_listening(cel_link *link) {
	state *s = (state *)link;
	link->notice_from = -1;
	for (int i = s->active - 1; i >= 0; i--) {
		if (s->pendings[i].purpose == RECEIVE) {
			s->pendings[i].purpose = CANCELLED;
			TRY(MPI_Cancel(&s->requests[i]));
		} else if (s->pendings[i].purpose == LISTEN) {
			MPI_Status status;
			int cancelled;
			TRY(MPI_Cancel(&s->requests[i]));
			TRY(MPI_Wait(&s->requests[i], &status));
			forget(s, i);
			TRY(MPI_Test_cancelled(&status, &cancelled));
			if (!cancelled) TRY(take_notice(s, &status));
		}
	}
	return 0;
}

// cel_drain throws away the messages that have come and that nobody wants.
int cel_drain(cel_link *link) {
	state *s = (state *)link;
	while (s->matched < s->arrived) {
		MPI_Message message;
		MPI_Status status;
		int found, bytes;
		TRY(MPI_Improbe(MPI_ANY_SOURCE, MPI_ANY_TAG, s->data, &found, &message, &status));
		if (!found) break;
		TRY(MPI_Get_count(&status, MPI_BYTE, &bytes));
		void *bin = malloc(bytes + 1);
		if (!bin) return CEL_NO_MEMORY;
		TRY(MPI_Mrecv(bin, bytes, MPI_BYTE, &message, MPI_STATUS_IGNORE));
		free(bin);
		s->matched++;
	}
	link->drained = s->matched == s->arrived && s->active == 0;
	return 0;
}

// cel_barrier also finds the extremes of a number that each rank gives.
int cel_barrier(cel_link *link, int64_t number) {
	state *s = (state *)link;
	link->extremes[0] = number;
	link->extremes[1] = -number;
	START(s, (pending){.purpose = COLLECTIVE}, MPI_Iallreduce(MPI_IN_PLACE, link->extremes, 2, MPI_INT64_T, MPI_MAX, s->control, request));
	link->waiting = 1;
	return 0;
}

int cel_free(cel_link *link, int lent_too) {
	state *s = (state *)link;
	TRY(MPI_Comm_free(&s->data));
	TRY(MPI_Comm_free(&s->control));
	if (lent_too) TRY(MPI_Comm_free(&s->lent));
	free(s->requests);
	free(s->pendings);
	free(s->indices);
	free(s->statuses);
	free(s->sent);
	free(link->done);
	free(s);
	return 0;
}
