// Package submit takes the calls of one rank's program, checks them, and turns them
// into the tasks that go down to the scheduler. Package celerity is its typed front.
// Everything here runs on the program's goroutine, unless a comment says otherwise. If
// the stream is lent to a host program, that is whichever has the turn (goroutines.go).
//
// # The way of a kernel
//
// celerity.For2 calls [Kernel], which takes these steps:
//
//  1. It looks for the kernel's template (templates.go). A submit that has none
//     yet is checked in full (checks.go), and gets its split (splits.go).
//  2. It takes a task from the template, and copies the kernel's values into it.
//  3. [Stream] notes the task's hash, which the ranks compare (agreements.go).
//  4. The task passes the window (window.go), where its split becomes final.
//  5. The [Runner] takes it, which in a real run puts it into the scheduler's queue.
//  6. If it ends a turn of a loop, the cuts of later kernels may move (tilter.go).
//
// From step 5 on, nothing changes what the task says. Host tasks, library tasks and
// collectives (tasks.go), fences (fence.go) and buffers (buffers.go) join at step 3.
//
// # Words
//
//   - The stream is the sequence of a program's submits. It is the same on every rank.
//   - The plain values of a kernel are those of its fields that are not accessors.
//   - A template is what the submits of one line of a loop have in common: all but the
//     plain values. It has passed every check, so a steady step repeats none.
//   - The window holds tasks for as long as a decision about one of them is open.
//   - An agreement is one exchange among all ranks, in which they compare their streams.
//     A vote is an agreement that also decides whether to stop.
//   - A shadow is a buffer that a checked run (CELERITY_CHECK) keeps beside one of the
//     program's, to note something about each of its elements.
package submit
