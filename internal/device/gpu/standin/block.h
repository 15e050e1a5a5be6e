// What the stand-in and a compiled module share while a block of threads runs.
#pragma once

struct standin_index {
	unsigned x, y, z;
};

struct standin_block {
	const void *params;
	standin_index grid, size, index;
	const standin_index *threads; // the index of each thread
	unsigned count, started;
	bool backwards;    // the last thread starts first
	bool synchronised; // some thread has waited, so the ends of threads matter

	void (*barrier)(unsigned thread);
	unsigned long long (*shuffle)(unsigned thread, unsigned long long value, unsigned from_thread);
	void (*leave)(unsigned thread);
};

// A module exports one of these as standin_entry_NAME for each kernel.
struct standin_entry {
	// run starts threads, one after another, until all have been started.
	void (*run)(standin_block *);
	unsigned long params_size, max_threads;
};
