// Package job starts and ends a run. It connects the ranks, opens their devices, and
// joins each rank's stream (package submit) to what lies below it:
//
//   - In a real run (live.go), that is a scheduler and an executor.
//   - In a dry run (dry.go), it is one rank's scheduler, whose instructions are dropped.
//   - In a simulated run (simulate.go), it is the simulator.
//
// Each of the three has a submit.Runner of its own, so the stream need not tell them apart.
//
// A job that is embedded in a host program (embedded.go) is any of the three.
//
// The verdict of a run is the one error, or nil, with which it ends on every rank.
package job
