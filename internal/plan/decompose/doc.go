// Package decompose chooses how the ranges of tasks are cut, so that data stays where it is
// from one task to the next, and little of it has to be sent.
//
// # Families
//
// Choosing task by task was rejected: a stencil would get tiles and the sum after it rows, and
// whole buffers would move in each step. So the choice is made for a family: the shapes of
// buffer that tasks tie to each other. A kernel that reads cells of n × n and writes faces of
// n × (n+1) ties those two shapes, and a restriction ties two levels of a multigrid. A family
// has one grid of workers, its home, and one ruler for each axis. Each range is cut where that
// ruler says, so an interior, a border and a coarse level all lie with the data that they use.
//
// A task that cannot follow the home, such as a sweep along whole columns, gets the grid that
// suits it, with the same rulers. So does one with a hint.
//
// # Choosing the home
//
// The [Chooser] observes a stretch of tasks, and plays it through on each grid that the workers
// can form, as one worker in the middle would see it. The cheapest grid wins. That happens
//
//   - when a new family appears, its first stencil, or its first border. The tasks wait meanwhile,
//     since the kernel that fills a buffer comes before the stencil that matters;
//   - in reviews, which come ever more seldom. Data that lies somewhere already is moved only if
//     the loop repays that.
//
// All of it is a function of the tasks, the topology and the least memory of any device, so the
// ranks decide alike.
//
//	form.go      what a task means for the choice
//	family.go    ties between shapes
//	follow.go    the split of a task in a family
//	prefer.go    buffers that do not lie with their family
//	tilt.go      uneven shares, from measured times
//	slabs.go     uneven shares, from a library that dictates its own
//	chooser.go   when to decide
//	decide.go    what to decide
//	script.go    which tasks to judge by
//	estimate.go  what a grid costs
package decompose
