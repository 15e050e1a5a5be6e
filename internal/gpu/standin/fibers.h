#pragma once

#include "block.h"
#include "standin.h"

namespace standin {

// run_grid runs every thread of a launch.
void run_grid(const standin_entry *entry, const Shape &shape, const void *params);

} // namespace standin
