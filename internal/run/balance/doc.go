// Package balance finds the cuts that keep all devices equally busy, from measured times.
//
// A [Loop] is told of each turn of a time loop. Now and then it sends a census down the stream,
// in which every rank says how long its devices were busy with the tasks since the census before.
// At the next such turn it takes the outcome. So all ranks have the same numbers at the same task,
// and work out the same cuts from them. The program never gets more than two censuses ahead of the
// slowest device, or it would have submitted a short loop whole before anything was known of it.
//
// # What busy means
//
// It is the time on the wall for which a device had work, and not the time that it computed. A
// rank that must share its core is then seen to be slow, as a weak device and dear items are, and
// nothing needs to tell the three apart. The devices of a CPU rank share its threads, and all
// count as busy for as long as the rank is.
//
// # When cuts move
//
// The readings so far suggest cuts, and each further reading is asked what those would have saved
// it. Noise saves nothing in a reading that it was not fitted to. The cuts move once the savings
// that were missed add up to what the move costs, which is the best that can be done without
// knowing how long the loop will last.
//
// The new cuts are then on trial. They are refined from what each earlier reading has shown of
// where the work lies, and taken back if the loop has become slower. A move that fails, or that
// undoes the one before, raises the bar for the next, so cuts do not swing.
//
// Every product of floats is rounded before it is added, so that ranks on any processor agree.
//
//	meter.go    how long the devices are busy
//	loop.go     when to measure
//	policy.go   when to move
//	profile.go  where to cut
package balance
