// The threads of a block. One fiber runs them one after another. Only when a
// thread waits does it keep that fiber, and another takes over the rest, so a
// kernel that never synchronises is a plain loop.

#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <cstring>

#include "fibers.h"

namespace standin {
namespace {

constexpr size_t stack_bytes = 1 << 20;
constexpr unsigned max_threads = 1024;

// Fibers switch with _longjmp, since swapcontext makes a system call.
struct Fiber {
	jmp_buf resume;
};

// A group is the block or one of its warps.
struct Group {
	unsigned running;
	std::vector<Fiber *> waiting;
};

standin_block block;
const standin_entry *kernel;
jmp_buf scheduler;
Fiber *active;
std::vector<Fiber *> idle, ready;
Group whole, warps[max_threads / 32];

// Lanes alternate between two slots: a fast one may offer its next value before
// a slow one has read the last.
struct {
	unsigned long long offered[2];
	unsigned shuffles;
} lanes[max_threads];

__attribute__((noinline)) void yield() {
	if (!_setjmp(active->resume)) _longjmp(scheduler, 1);
}

void fiber_main() {
	for (;;) {
		idle.push_back(active);
		yield();
		kernel->run(&block);
	}
}

void add_fiber() {
	static size_t made;
	void *stack = mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
	if (stack == MAP_FAILED) violation("cannot allocate a thread's stack");
	ucontext_t context;
	getcontext(&context);
	context.uc_stack = {stack, 0, stack_bytes - made++ % 64 * 1088}; // staggered, to spread over the cache
	makecontext(&context, fiber_main, 0);
	active = new Fiber;
	if (!_setjmp(scheduler)) setcontext(&context);
}

__attribute__((noinline)) void resume(std::vector<Fiber *> &from) {
	active = from.back();
	from.pop_back();
	if (!_setjmp(scheduler)) _longjmp(active->resume, 1);
}

Group &warp_of(unsigned thread) { return warps[thread / vendor.lanes]; }

// Until now each thread ran to its end, so the caller is the only one under way.
void start_counting() {
	block.synchronised = true;
	whole.running = 0;
	for (Group &warp : warps) warp.running = 0;
	for (unsigned i = 0; i < block.count; i++) {
		unsigned thread = block.backwards ? block.count - 1 - i : i;
		lanes[thread].shuffles = 0;
		if (i + 1 >= block.started) whole.running++, warp_of(thread).running++;
	}
}

void release_if_complete(Group &group) {
	if (group.waiting.size() < group.running) return;
	ready.insert(ready.end(), group.waiting.begin(), group.waiting.end());
	group.waiting.clear();
}

void meet(Group &group) {
	group.waiting.push_back(active);
	release_if_complete(group);
	yield();
}

void barrier(unsigned) {
	if (!block.synchronised) start_counting();
	meet(whole);
}

unsigned long long shuffle(unsigned thread, unsigned long long value, unsigned from) {
	if (!block.synchronised) start_counting();
	unsigned round = lanes[thread].shuffles++;
	lanes[thread].offered[round % 2] = value;
	meet(warp_of(thread));
	bool took_part = from < block.count && lanes[from].shuffles > round;
	return took_part ? lanes[from].offered[round % 2] : 0xfbfbfbfbfbfbfbfb;
}

void leave(unsigned thread) {
	for (Group *group : {&whole, &warp_of(thread)}) {
		group->running--;
		release_if_complete(*group);
	}
}

// A warp runs as far ahead of the others as it can.
void run_block() {
	block.started = 0;
	block.synchronised = false;
	while (!ready.empty() || block.started < block.count) {
		if (ready.empty() && idle.empty()) add_fiber();
		resume(ready.empty() ? idle : ready);
	}
	if (block.synchronised && whole.running) violation("the threads of a block wait at different barriers or shuffles");
}

} // namespace

void run_grid(const standin_entry *entry, const Shape &shape, const void *params, void *shared, size_t shared_bytes) {
	standin_index grid = {shape.grid[0], shape.grid[1], shape.grid[2]}, size = {shape.block[0], shape.block[1], shape.block[2]};
	std::vector<standin_index> threads(size.x * size.y * size.z);
	for (unsigned i = 0; i < threads.size(); i++) threads[i] = {i % size.x, i / size.x % size.y, i / size.x / size.y};
	kernel = entry;
	block = {params, grid, size, {}, threads.data(), unsigned(threads.size()), 0, draw(2) == 0, false, barrier, shuffle, leave};

	// The blocks run in either direction from anywhere.
	uint64_t blocks = uint64_t(grid.x) * grid.y * grid.z, at = draw(blocks), stride = draw(2) ? 1 : blocks - 1;
	for (uint64_t i = 0; i < blocks; i++, at = (at + stride) % blocks) {
		block.index = {unsigned(at % grid.x), unsigned(at / grid.x % grid.y), unsigned(at / grid.x / grid.y)};
		memset(shared, 0xfb, shared_bytes);
		run_block();
	}
}

} // namespace standin
