// Package checks marks the checks that are always on, so that their cost can be
// measured. The benchmark command compiles a program with another version of
// this file. Nothing else can turn them off.
package checks

const (
	// Divergence is the hashing of each task, and the ranks' comparing of the hashes.
	Divergence = true
	// Misuse is every other check of a task, and the noting of its call site.
	Misuse = true
)
