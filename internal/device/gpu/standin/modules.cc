// Loading images, and checking launches against the documented limits.

#include <dlfcn.h>
#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <map>

#include "fibers.h"

namespace standin {

struct Module {
	void *library;
	size_t shared_bytes; // of all its kernels
	int device;
	bool unloaded;
};

struct Function {
	Module *module;
	const standin_entry *entry;
	std::string name;
};

namespace {

constexpr size_t max_params = 4096;

// Libraries are never closed, and neither are their files: dlopen would take a
// later file with the same number for the same library.
void *library_of(const void *image) {
	static std::map<std::string, void *> libraries;
	auto header = static_cast<const Elf64_Ehdr *>(image);
	if (strncmp(static_cast<const char *>(image), ELFMAG, SELFMAG) || header->e_type != ET_DYN) return nullptr;
	std::string bytes(static_cast<const char *>(image), header->e_shoff + header->e_shnum * header->e_shentsize);
	void *&library = libraries[bytes];
	if (!library) {
		int file = memfd_create("standin-module", MFD_CLOEXEC);
		if (write(file, bytes.data(), bytes.size()) != ssize_t(bytes.size())) violation("cannot store a module");
		library = dlopen(("/proc/self/fd/" + std::to_string(file)).c_str(), RTLD_NOW | RTLD_LOCAL);
	}
	return library;
}

size_t thread_local_bytes(const void *image) {
	auto header = static_cast<const Elf64_Ehdr *>(image);
	auto segments = reinterpret_cast<const Elf64_Phdr *>(static_cast<const char *>(image) + header->e_phoff);
	for (int i = 0; i < header->e_phnum; i++) {
		if (segments[i].p_type == PT_TLS) return segments[i].p_memsz;
	}
	return 0;
}

void check_module(const Module *m, int device) {
	if (m->unloaded) violation("use after free of a module");
	if (m->device != device) violation("wrong context: a module of device %d was used on device %d", m->device, device);
}

void check_shape(const Function &f, const Shape &shape) {
	const unsigned max_block[3] = {1024, 1024, vendor.max_block_z};
	for (int axis = 0; axis < 3; axis++) {
		unsigned grid = shape.grid[axis], block = shape.block[axis];
		if (grid < 1 || grid > max_grid[axis] || block < 1 || block > max_block[axis] || uint64_t(grid) * block > vendor.max_threads_on_axis) {
			violation("%s: %u blocks of %u threads on axis %c are past the limit", f.name.c_str(), grid, block, "xyz"[axis]);
		}
	}
	unsigned long threads = shape.block[0] * shape.block[1] * shape.block[2], limit = std::min(f.entry->max_threads, 1024ul);
	if (threads > limit) violation("%s: a block of %lu threads is past the limit of %lu", f.name.c_str(), threads, limit);
}

std::string parameters(const Function &f, void **extra, void *const keys[3]) {
	const char *data = nullptr;
	size_t size = 0;
	for (; extra && extra[0] != keys[2]; extra += 2) {
		if (extra[0] == keys[0]) data = static_cast<char *>(extra[1]);
		if (extra[0] == keys[1]) size = *static_cast<size_t *>(extra[1]);
	}
	if (!data || size != f.entry->params_size) {
		violation("%s: a parameter block of the wrong size: %zu bytes for a struct of %lu", f.name.c_str(), size, f.entry->params_size);
	}
	if (size > max_params) violation("%s: %zu bytes of parameters are past the limit of %zu", f.name.c_str(), size, max_params);
	return std::string(data, size);
}

} // namespace

int load(Module **m, const void *image) {
	void *library = library_of(image);
	if (!library) return bad_image;
	*m = new Module{library, thread_local_bytes(image), current(), false};
	count(modules, current(), 1);
	return success;
}

int unload(Module *m) {
	check_module(m, current());
	m->unloaded = true;
	count(modules, m->device, -1);
	return success;
}

int find_function(Function **f, Module *m, const char *name) {
	check_module(m, current());
	void *entry = dlsym(m->library, (std::string("standin_entry_") + name).c_str());
	if (!entry || !dlsym(m->library, name)) return not_found; // the second fails without extern "C"
	*f = new Function{m, static_cast<standin_entry *>(entry), name};
	return success;
}

int launch(Stream *s, Function *f, const Shape &shape, size_t shared_bytes, void **extra, void *const keys[3]) {
	check_module(f->module, current());
	check_shape(*f, shape);
	if (shared_bytes) violation("the stand-in has no dynamic shared memory");
	return enqueue(s, [f, shape, params = parameters(*f, extra, keys), device = current()] {
		check_module(f->module, device);
		run_grid(f->entry, shape, params.data(), dlsym(f->module->library, "standin_shared"), f->module->shared_bytes);
	});
}

} // namespace standin
