package stopwatch

import "testing"

func TestTheLoopIsFoundFromTheBarriers(t *testing.T) {
	// Each letter takes a second: t is a task, | a barrier, and . other work.
	for program, want := range map[string]Times{
		"ttt":                {},
		"t|tt":               {},
		"t|.|t":              {},
		"ttttt|tt|t":         {LoopSeconds: 3, LoopTasks: 2, LoopBarriers: [2]int{1, 2}},
		"|t|tttttt|t......|": {LoopSeconds: 7, LoopTasks: 6, LoopBarriers: [2]int{2, 3}},
		"t|t|t|t|t|":         {LoopSeconds: 8, LoopTasks: 4, LoopBarriers: [2]int{1, 5}},
		"|ttttt|tt|":         {LoopSeconds: 9, LoopTasks: 7, LoopBarriers: [2]int{1, 3}},
	} {
		var w Watch
		for i, step := range program {
			switch step {
			case 't':
				w.Task()
			case '|':
				w.Barrier(float64(i))
			}
		}
		want.Seconds = 99
		if w.Times(99) != want {
			t.Errorf("%s: got %+v, want %+v", program, w.Times(99), want)
		}
	}
}
