#pragma once

#include "block.h"
#include "standin.h"

namespace standin {

// run_grid runs every thread of a launch. Each block finds shared memory poisoned.
void run_grid(const standin_entry *entry, const Shape &shape, const void *params, void *shared, size_t shared_bytes);

} // namespace standin
