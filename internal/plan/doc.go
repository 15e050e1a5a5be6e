// Package plan is the folder that turns a program into work, without doing any. Package task
// derives the task graph, command gives one rank its chunks and messages, with the collectives
// that route finds among them, and instr breaks those into single allocations, copies and
// launches. Package scheduler drives the three generators, and tiling finds the launches that
// a CPU can run tile by tile. Before any of that, footprint checks
// what a kernel touches, and decompose chooses its split. The generators use no clocks, files or goroutines, so every rank
// derives the same messages.
//
// These packages may import base, model, files, device and transport.
package plan
