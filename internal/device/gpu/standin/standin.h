// The stand-in is a GPU driver that runs on the CPU and forgives nothing.
// cuda.cc and hip.cc put the vendors' interfaces on what is declared here.
//
// It has no thread of its own. Enqueued commands run later, inside some call to
// the driver, in an order drawn from a seed. Where a real driver would return an
// error for a misuse, or let it pass, the stand-in ends the process.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

namespace standin {

// Both vendors give these results the same numbers.
enum Result {
	success = 0,
	out_of_memory = 2,
	no_device = 100,
	bad_image = 200,
	peer_unsupported = 217,
	not_found = 500,
	not_ready = 600,
	illegal_address = 700,
	peer_already_enabled = 704,
	launch_failed = 719,
	unknown = 999,
};

// What differs between the vendors, defined by cuda.cc or hip.cc.
struct Vendor {
	unsigned lanes;
	unsigned max_block_z;
	uint64_t max_threads_on_axis;
	std::vector<const char *> visibility_variables; // each filters what the one before leaves
	const char *strict_option;                      // without it the compiler fuses
	const char *macros;                             // that the real compiler defines
};
extern const Vendor vendor;

constexpr int max_devices = 4;
constexpr int host = -1;
constexpr int multiprocessors = 3;
constexpr unsigned max_grid[3] = {0x7fffffff, 0xffff, 0xffff};

// process.cc

struct Settings {
	uint64_t seed;
	size_t memory, max_pitch;
	std::string peers;
	bool gpu_aware;           // the host may touch device memory
	std::vector<int> visible; // the physical number of each ordinal
};
extern Settings settings;
extern std::recursive_mutex lock; // held by every call, and while a command runs

[[noreturn]] __attribute__((format(printf, 1, 2))) void violation(const char *format, ...);
uint64_t draw(uint64_t below);

// call runs the body of a driver function, unless an error is injected instead.
// cleanup runs it even then, as a driver that is reporting an old failure does.
int call(const char *name, const std::function<int()> &body);
int cleanup(const char *name, const std::function<int()> &body);

int initialise();
int check_ordinal(int device);
void make_current(int device); // or none, with host
int current();
std::string model(int device);

bool can_reach(int device, int peer);
int enable_peer(int peer);
bool reaches(int device, int peer);

// Objects are counted by device, to find leaks.
enum Kind { allocations, pinned_allocations, streams, events, modules, communicators, contexts, kinds };
void count(Kind kind, int device, int change);
bool in_use(Kind kind, int device);

// memory.cc

int allocate(void **p, size_t bytes, bool pinned);
int deallocate(void *p, bool pinned);
// owner returns the device, or host, of the one allocation that holds a range.
int owner(const void *p, size_t bytes);
// as_device runs work with the memory that a device may reach made accessible.
void as_device(int device, const std::function<void()> &work);

// streams.cc

struct Stream;
struct Event;
struct Side {
	void *data;
	size_t pitch, height;
	int device; // what the caller says owns it: a device, host, any_device or anywhere
};
constexpr int any_device = -2, anywhere = -3;

int create_stream(Stream **s, bool non_blocking);
int destroy_stream(Stream *s);
int synchronize(Stream *s);
int enqueue(Stream *s, std::function<void()> work);
// enqueue_when holds the stream up until a condition is met.
int enqueue_when(Stream *s, std::function<bool()> met, std::function<void()> work);
void drop_commands(int device);
int create_event(Event **e, bool timed);
int destroy_event(Event *e);
int record(Event *e, Stream *s);
int wait(Stream *s, Event *e);
int query(Event *e);
int elapsed(float *milliseconds, Event *from, Event *to);
int copy(Stream *s, Side dst, Side src, size_t width, size_t rows, size_t planes);
int set(Stream *s, void *p, uint32_t value, size_t size, size_t count);

// modules.cc

struct Module;
struct Function;
struct Shape {
	unsigned grid[3], block[3];
};
int load(Module **m, const void *image);
int unload(Module *m);
int find_function(Function **f, Module *m, const char *name);
// launch takes a list of keys and values, with the vendor's keys for the
// parameters' address, their size and the end.
int launch(Stream *s, Function *f, const Shape &shape, size_t shared_bytes, void **extra, void *const keys[3]);

// compiler.cc

struct Program {
	std::string source, log, image;
	bool compile(int count, const char *const *options);
};

} // namespace standin
