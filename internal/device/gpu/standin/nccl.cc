// libnccl and librccl, with non-blocking communicators only.
//
// An ID names a folder. When a member's stream comes to a collective, the member
// leaves a file there with its input, and the stream stands still until all have.
// So it works alike between threads and between processes.

#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <memory>
#include <set>
#include <sstream>

#include "standin.h"

namespace standin::nccl {

enum { system_error = 2, invalid_usage = 5, in_progress = 7 };
enum Kind { all_gather, reduce_scatter, all_reduce, broadcast, reduce };

struct Id {
	char folder[128];
};

struct Config {
	size_t size;
	unsigned magic, version;
	int blocking;
};

struct Comm;

struct Collective {
	Kind kind;
	const char *src;
	char *dst;
	size_t count;
	int type, op, root;
	Comm *comm;
	Stream *stream;
};

struct Comm {
	std::string folder;
	int member, members, device;
	enum { joining, ready, enqueueing, finalising, finalised, failed, gone } state = joining;
	std::vector<Collective> held; // called, and not on their stream yet
	Stream *stream = nullptr;
	long enqueued = 0, finished = 0;

	std::string file(const std::string &name, int of) const { return folder + "/" + name + "." + std::to_string(of); }

	void publish(const std::string &name, const std::string &text) const {
		std::ofstream(file("partial", member), std::ios::binary) << text;
		if (rename(file("partial", member).c_str(), file(name, member).c_str())) violation("NCCL cannot write in %s", folder.c_str());
	}

	bool all_published(const std::string &name) const {
		for (int m = 0; m < members; m++) {
			if (access(file(name, m).c_str(), F_OK)) return false;
		}
		return true;
	}

	std::string read(const std::string &name, int of) const {
		std::ostringstream text;
		text << std::ifstream(file(name, of), std::ios::binary).rdbuf();
		return text.str();
	}
};

thread_local int group_depth;
thread_local std::vector<Collective> grouped;
thread_local const char *last_error = "";

Comm &checked(Comm *c) {
	if (!c || c->state == Comm::gone) violation("use after free of an NCCL communicator");
	if (c->device != current()) violation("wrong context: an NCCL communicator of device %d was used on device %d", c->device, current());
	return *c;
}

size_t size_of(int type) {
	const size_t sizes[] = {1, 1, 4, 4, 8, 8, 0, 4, 8};
	if (size_t(type) >= std::size(sizes) || !sizes[type]) violation("the stand-in does not know NCCL's type %d", type);
	return sizes[type];
}

size_t share_bytes(const Collective &c) { return c.count * size_of(c.type); }

size_t input_bytes(const Collective &c) {
	return c.kind == broadcast && c.root != c.comm->member ? 0 : share_bytes(c) * (c.kind == reduce_scatter ? c.comm->members : 1);
}

size_t output_bytes(const Collective &c) {
	return c.kind == reduce && c.root != c.comm->member ? 0 : share_bytes(c) * (c.kind == all_gather ? c.comm->members : 1);
}

void check_buffers(const Collective &c) {
	size_t in = input_bytes(c), out = output_bytes(c), own = c.comm->member * share_bytes(c);
	for (auto [p, bytes] : {std::pair<const char *, size_t>{c.src, in}, {c.dst, out}}) {
		if (bytes && owner(p, bytes) != c.comm->device) violation("NCCL was given memory that is not on its device %d", c.comm->device);
		if (bytes && reinterpret_cast<uintptr_t>(p) % size_of(c.type)) violation("NCCL was given misaligned memory");
	}
	bool in_place = c.kind == all_gather ? c.src == c.dst + own : c.kind == reduce_scatter ? c.dst == c.src + own : c.src == c.dst;
	if (in && out && !in_place && c.src < c.dst + out && c.dst < c.src + in) violation("the buffers of an NCCL collective overlap, and are not in place");
}

std::string signature(const Collective &c) {
	char text[96];
	snprintf(text, sizeof text, "kind %d, count %zu, type %d, root %d\n", c.kind, c.count, c.type, c.root);
	return text;
}

template <class T> void add(std::string &sum, const std::string &more) {
	for (size_t at = 0; at < sum.size(); at += sizeof(T)) {
		T a, b;
		memcpy(&a, &sum[at], sizeof a);
		memcpy(&b, &more[at], sizeof b);
		a += b;
		memcpy(&sum[at], &a, sizeof a);
	}
}

// Sums go from the last member to the first, which is no order of the runtime's own.
void finish(const Collective &c, const std::string &name) {
	std::string result, mine = signature(c);
	for (int m = c.comm->members - 1; m >= 0; m--) {
		std::string input = c.comm->read(name, m), theirs = input.substr(0, input.find('\n') + 1);
		if (theirs != mine) violation("the members of an NCCL collective disagree: %d has %s and %d has %s", c.comm->member, mine.c_str(), m, theirs.c_str());
		input.erase(0, mine.size());
		if (c.kind == all_gather || c.kind == broadcast || result.empty()) result.insert(0, input);
		else if (c.type == 7) add<float>(result, input);
		else if (c.type == 8) add<double>(result, input);
		else if (size_of(c.type) == 1) add<uint8_t>(result, input);
		else if (size_of(c.type) == 4) add<uint32_t>(result, input);
		else add<uint64_t>(result, input);
	}
	std::copy_n(result.data() + (c.kind == reduce_scatter ? c.comm->member * share_bytes(c) : 0), output_bytes(c), c.dst);
}

void put_on_stream(const Collective &c) {
	Comm *comm = c.comm;
	if (comm->finished < comm->enqueued && comm->stream != c.stream) violation("the collectives of one NCCL communicator are in flight on two streams");
	comm->stream = c.stream;
	long number = comm->enqueued++;
	std::string name = std::to_string(number);
	enqueue(c.stream, [=] {
		if (comm->state == Comm::gone) return;
		check_buffers(c);
		comm->publish(name, signature(c).append(c.src, input_bytes(c)));
	});
	enqueue_when(c.stream, [=] { return comm->state == Comm::gone || comm->all_published(name); }, [=] {
		if (comm->state == Comm::gone) return;
		check_buffers(c);
		finish(c, name);
		unlink(comm->file(std::to_string(number - 1), comm->member).c_str()); // all have read it by now
		comm->finished++;
	});
}

// progress moves a communicator on, but only now and then.
int progress(Comm &c) {
	if (c.state == Comm::joining && c.all_published("hello") && draw(2)) {
		std::set<std::string> gpus;
		for (int m = 0; m < c.members; m++) gpus.insert(c.read("hello", m));
		c.state = int(gpus.size()) == c.members ? Comm::ready : Comm::failed;
	} else if (c.state == Comm::enqueueing && !draw(3)) {
		for (const Collective &held : c.held) put_on_stream(held);
		c.held.clear();
		c.state = Comm::ready;
	} else if (c.state == Comm::finalising && draw(2)) {
		c.state = Comm::finalised;
	}
	if (c.state == Comm::failed) return last_error = "two members have the same GPU", invalid_usage;
	return c.state == Comm::ready || c.state == Comm::finalised ? int(success) : in_progress;
}

int end_group() {
	if (group_depth == 0) violation("an NCCL group was ended that had not begun");
	if (--group_depth > 0 || grouped.empty()) return success;
	Comm &c = *grouped[0].comm;
	c.held.swap(grouped);
	c.state = Comm::enqueueing;
	return progress(c);
}

int submit(const char *name, Collective c) {
	return call(name, [&] {
		if (checked(c.comm).state != Comm::ready) violation("an NCCL communicator was used before ncclCommGetAsyncError reported success");
		if (c.op != 0 || c.root < 0 || c.root >= c.comm->members) violation("an NCCL collective has an unknown operator, or no such root");
		if (!grouped.empty() && grouped[0].comm != c.comm) violation("the stand-in has no groups over several NCCL communicators");
		check_buffers(c);
		grouped.push_back(c);
		group_depth++;
		return end_group();
	});
}

int join(Comm **handle, int members, const Id &id, int member, const Config *config) {
	if (!config || config->magic != 0xcafebeef || config->size < sizeof *config) violation("NCCL's options were not initialised");
	if (config->blocking) violation("an NCCL communicator was made that blocks, and so may never hear of a failure");
	if (member < 0 || member >= members) violation("member %d of an NCCL communicator of %d", member, members);
	Comm *c = *handle = new Comm{std::string(id.folder, strnlen(id.folder, sizeof id.folder)), member, members, current(), Comm::joining, {}};
	if (!access(c->file("hello", member).c_str(), F_OK)) violation("member %d joined an NCCL communicator twice", member);
	count(communicators, c->device, 1);
	const char *node = getenv("NCCL_HOSTID");
	std::error_code ignored;
	std::filesystem::create_directory(c->folder, ignored);
	c->publish("hello", model(c->device) + " of " + (node ? node : ""));
	return in_progress;
}

// The last member to leave removes the folder.
int leave(Comm &c) {
	c.state = Comm::gone;
	count(communicators, c.device, -1);
	c.publish("gone", "");
	std::error_code ignored;
	if (c.all_published("gone")) std::filesystem::remove_all(c.folder, ignored);
	return success;
}

int new_id(Id *id) {
	std::string folder = std::filesystem::temp_directory_path() / "standin-nccl-XXXXXX";
	if (folder.size() >= sizeof id->folder || !mkdtemp(folder.data())) return last_error = "TMPDIR is too long, or cannot be written", system_error;
	*id = {};
	folder.copy(id->folder, folder.size());
	return success;
}

#pragma GCC visibility push(default)
extern "C" {

const char *ncclGetErrorString(int) { return "an error of the stand-in"; }
const char *ncclGetLastError(Comm *) { return last_error; }
int ncclGetUniqueId(Id *id) { return call(__func__, [&] { return new_id(id); }); }

int ncclCommInitRankConfig(Comm **c, int members, Id id, int member, Config *config) {
	return call(__func__, [&] { return join(c, members, id, member, config); });
}

int ncclCommGetAsyncError(Comm *c, int *state) {
	return call(__func__, [&] { return *state = progress(checked(c)), success; });
}

int ncclCommFinalize(Comm *c) {
	return call(__func__, [&] {
		if (checked(c).state != Comm::ready || c->finished < c->enqueued) violation("an NCCL communicator was finalised with work in flight");
		return c->state = Comm::finalising, in_progress;
	});
}

int ncclCommDestroy(Comm *c) {
	return cleanup(__func__, [&] {
		if (checked(c).state != Comm::finalised) violation("an NCCL communicator was destroyed before it was finalised");
		return leave(*c);
	});
}

int ncclCommAbort(Comm *c) { return cleanup(__func__, [&] { return leave(checked(c)); }); }
int ncclGroupStart() { return call(__func__, [] { return group_depth++, success; }); }
int ncclGroupEnd() { return cleanup(__func__, end_group); }

int ncclAllGather(const char *src, char *dst, size_t n, int type, Comm *c, Stream *s) { return submit(__func__, {all_gather, src, dst, n, type, 0, 0, c, s}); }
int ncclBroadcast(const char *src, char *dst, size_t n, int type, int root, Comm *c, Stream *s) { return submit(__func__, {broadcast, src, dst, n, type, 0, root, c, s}); }
int ncclAllReduce(const char *src, char *dst, size_t n, int type, int op, Comm *c, Stream *s) { return submit(__func__, {all_reduce, src, dst, n, type, op, 0, c, s}); }
int ncclReduceScatter(const char *src, char *dst, size_t n, int type, int op, Comm *c, Stream *s) { return submit(__func__, {reduce_scatter, src, dst, n, type, op, 0, c, s}); }
int ncclReduce(const char *src, char *dst, size_t n, int type, int op, int root, Comm *c, Stream *s) { return submit(__func__, {reduce, src, dst, n, type, op, root, c, s}); }

}
#pragma GCC visibility pop

} // namespace standin::nccl
