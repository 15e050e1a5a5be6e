// Device memory is mapped without permissions, so that any touch raises a
// signal. While a command runs, the handler opens what its device may reach.
// Addresses are never reused, which makes every use after free show.

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <map>

#include "standin.h"

namespace standin {
namespace {

constexpr size_t arena_bytes = size_t(4) << 40, max_pinned = size_t(16) << 30, alignment = 256;
constexpr unsigned char poison = 0xfb; // huge as any integer or float

// An allocation lies at the end of its pages, before one that is never opened.
struct Allocation {
	char *pages, *data;
	size_t page_bytes, bytes;
	int device;
	bool pinned, freed;

	void protect(int permissions) const { mprotect(pages, page_bytes, permissions); }
};

char *arena;
size_t arena_used, used[max_devices];
std::map<const char *, Allocation> ledger; // by first page

// The command that is running. Its thread holds the lock.
std::atomic<pthread_t> runner;
int running_device;
Allocation *opened[1024];
size_t opened_count;

struct sigaction previous_segv, previous_ill;

Allocation *around(const void *p) {
	auto next = ledger.upper_bound(static_cast<const char *>(p));
	if (next == ledger.begin()) return nullptr;
	Allocation &a = std::prev(next)->second;
	return p < a.pages + a.page_bytes ? &a : nullptr;
}

void close_opened() {
	while (opened_count) opened[--opened_count]->protect(PROT_NONE);
}

void open_for_device(void *address) {
	Allocation *a = around(address);
	if (!a) violation("device %d touched %p, which is out of bounds of every allocation", running_device, address);
	if (a->freed) violation("use after free: device %d touched %p", running_device, address);
	if (!reaches(running_device, a->device)) violation("device %d touched memory of device %d, but peer access was not enabled", running_device, a->device);
	if (opened_count == std::size(opened)) close_opened();
	opened[opened_count++] = a;
	a->protect(PROT_READ | PROT_WRITE);
}

void on_signal(int number, siginfo_t *info, void *context) {
	char *address = static_cast<char *>(info->si_addr);
	if (pthread_equal(runner, pthread_self())) {
		if (number == SIGILL) violation("a kernel made a misaligned access");
		return open_for_device(address);
	}
	if (number == SIGSEGV && address >= arena && address < arena + arena_bytes) {
		std::lock_guard guard(lock);
		Allocation *a = around(address);
		violation(a && a->freed ? "use after free: the host touched %p" : "the host touched device memory at %p", address);
	}
	const struct sigaction &previous = number == SIGSEGV ? previous_segv : previous_ill;
	if (previous.sa_flags & SA_SIGINFO) return previous.sa_sigaction(number, info, context);
	sigaction(number, &previous, nullptr); // the instruction faults again
}

char *map_closed(void *at, size_t bytes) {
	void *p = mmap(at, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (at ? MAP_FIXED : 0), -1, 0);
	if (p == MAP_FAILED) violation("cannot reserve %zu bytes of address space", bytes);
	return static_cast<char *>(p);
}

void set_up() {
	arena = map_closed(nullptr, arena_bytes);
	struct sigaction action = {};
	action.sa_sigaction = on_signal;
	action.sa_flags = SA_SIGINFO | SA_ONSTACK; // Go insists on its signal stack
	sigfillset(&action.sa_mask);
	sigaction(SIGSEGV, &action, &previous_segv);
	sigaction(SIGILL, &action, &previous_ill);
}

size_t round_up(size_t n, size_t unit) { return (n + unit - 1) / unit * unit; }

bool intact(const char *from, const char *to) {
	return std::all_of(from, to, [](unsigned char c) { return c == poison; });
}

} // namespace

int allocate(void **p, size_t bytes, bool pinned) {
	int device = current();
	if (bytes == 0) violation("an allocation of 0 bytes");
	if (pinned ? bytes > max_pinned : bytes > settings.memory || used[device] + bytes > settings.memory) return out_of_memory;
	if (!arena) set_up();

	size_t page = sysconf(_SC_PAGESIZE), page_bytes = round_up(bytes, page);
	if (arena_used + page_bytes + page > arena_bytes) violation("the stand-in has run out of addresses");
	char *pages = arena + arena_used + page;
	arena_used += page + page_bytes;
	Allocation &a = ledger[pages] = {pages, pages + page_bytes - round_up(bytes, alignment), page_bytes, bytes, device, pinned, false};
	a.protect(PROT_READ | PROT_WRITE);
	memset(pages, poison, page_bytes);
	if (!pinned) {
		if (!settings.gpu_aware) a.protect(PROT_NONE);
		used[device] += bytes;
	}
	count(pinned ? pinned_allocations : allocations, device, 1);
	*p = a.data;
	return success;
}

// A real driver waits for the device here. That would hide a use after free.
int deallocate(void *p, bool pinned) {
	Allocation *a = around(p);
	if (!a || a->data != p || a->pinned != pinned) violation("%p is not an allocation of this kind", p);
	if (a->freed) violation("use after free: %p was freed twice", p);
	if (a->device != current()) violation("wrong context: memory of device %d was freed on device %d", a->device, current());
	a->protect(PROT_READ);
	if (!intact(a->pages, a->data) || !intact(a->data + a->bytes, a->pages + a->page_bytes)) {
		violation("something wrote out of bounds of the %zu bytes at %p", a->bytes, p);
	}
	map_closed(a->pages, a->page_bytes);
	a->freed = true;
	if (!pinned) used[a->device] -= a->bytes;
	count(pinned ? pinned_allocations : allocations, a->device, -1);
	return success;
}

int owner(const void *p, size_t bytes) {
	Allocation *a = around(p);
	if (!a) violation("%p is pageable memory, with which a real driver would block", p);
	if (a->freed) violation("use after free of %p", p);
	const char *start = static_cast<const char *>(p);
	if (start < a->data || start + bytes > a->data + a->bytes) violation("%zu bytes at %p are out of bounds of the %zu at %p", bytes, p, a->bytes, a->data);
	return a->pinned ? host : a->device;
}

void as_device(int device, const std::function<void()> &work) {
	running_device = device;
	runner = pthread_self();
	work();
	runner = pthread_t();
	close_opened();
}

} // namespace standin
