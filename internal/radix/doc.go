// Package radix is the counting sort that packages scan, sorting and particles share. It is
// written on the public API alone, as a user's library would be.
//
// Each device sorts its own list. The list is cut into blocks, and an item of a kernel walks
// through one block in order: a CPU has a block for each thread, and a GPU thousands. One pass
// of the sort is three steps:
//
//  1. A kernel of the caller's counts the digits of each block, through a [Counter].
//  2. [Tally.Sum] turns the counts into places: digit by digit, and within a digit block by block.
//  3. A kernel of the caller's walks through each block again, and asks a [Placer] where each
//     element goes.
//
// Equal digits keep their order, so the result does not depend on the blocks.
package radix

//go:generate go tool celerity gen
