// Package stopwatch finds a program's time loop from its barriers, so that any
// program can be timed without its set-up and its output.
//
// The loop runs from the first barrier to the last. But if three quarters of the
// tasks between those two lie between one pair of successive barriers, it is
// that pair. The choice depends only on the task stream, never on the times.
package stopwatch

// Times is a rank's timing in the CELERITY_STATS file. Its names are promised.
type Times struct {
	// Seconds runs from the call of the program until its last task has finished.
	Seconds float64 `json:"seconds"`
	// The rest is absent unless there are tasks between two barriers.
	LoopSeconds  float64 `json:"loop_seconds,omitzero"`
	LoopTasks    int     `json:"loop_tasks,omitzero"`
	LoopBarriers [2]int  `json:"loop_barriers,omitzero"` // counted from 1
}

// A Watch follows one rank's program. It has no clock: its caller says how many
// seconds have passed since the program was called.
type Watch struct {
	tasks       int
	first, last mark
	fullest     span // of successive barriers
}

type mark struct {
	barrier, tasks int
	seconds        float64
}

type span struct{ from, to mark }

func (s span) tasks() int { return s.to.tasks - s.from.tasks }

// Task notes a submit.
func (w *Watch) Task() { w.tasks++ }

// Barrier notes that a barrier has been passed.
func (w *Watch) Barrier(seconds float64) {
	latest := span{w.last, mark{w.last.barrier + 1, w.tasks, seconds}}
	w.last = latest.to
	if w.last.barrier == 1 {
		w.first = w.last
	} else if latest.tasks() > w.fullest.tasks() {
		w.fullest = latest
	}
}

// Times returns the timing of a program that has finished.
func (w *Watch) Times(seconds float64) Times {
	loop := span{w.first, w.last}
	if loop.tasks() == 0 {
		return Times{Seconds: seconds}
	}
	if 4*w.fullest.tasks() >= 3*loop.tasks() {
		loop = w.fullest
	}
	return Times{seconds, loop.to.seconds - loop.from.seconds, loop.tasks(), [2]int{loop.from.barrier, loop.to.barrier}}
}
