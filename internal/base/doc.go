// Package base is the folder of small parts that know nothing of tasks, buffers or ranks:
// hashes, a queue, slabs, long lists, a clock, call sites, and the wording of panics.
//
// They may import only each other, and the public package grid.
package base
