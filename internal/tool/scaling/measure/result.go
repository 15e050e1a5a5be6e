package measure

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/celerity-go/celerity/internal/model/stopwatch"
)

// Timed says which part of a run is timed.
type Timed string

const (
	// Loop is what package stopwatch finds, or else Whole.
	Loop Timed = "loop"
	// Whole runs from the call of the program until its last task has finished.
	Whole Timed = "run"
	// Printed is the "seconds" of the last JSON line that the program prints.
	Printed Timed = "json"
)

// Check refuses a value that is none of the above.
func (t Timed) Check() error {
	if t != Loop && t != Whole && t != Printed {
		return fmt.Errorf("-time is %q; the valid values are %s, %s and %s", t, Loop, Whole, Printed)
	}
	return nil
}

// rankStats is what a study needs of an entry in the CELERITY_STATS file.
type rankStats struct {
	Tasks   int `json:"tasks"`
	Devices int `json:"devices"`
	Threads int `json:"threads"`
	Cores   int `json:"cores"`
	stopwatch.Times
}

// A result is what one run has measured.
type result struct {
	seconds float64
	tasks   int       // in the loop, if there is one
	part    string    // what was timed, in words
	first   rankStats // of rank 0
}

// read takes the time of the slowest rank from the statistics with that ending.
func (r run) read(ending string, timed Timed) (result, error) {
	var ranks []rankStats
	path := r.path + ending
	// A rank has about 1 KiB of statistics, and is allowed 8.
	if err := readJSON(path, min(1+r.ranks/128, 256), &ranks); err != nil {
		return result{}, err
	}
	if len(ranks) != r.ranks {
		return result{}, fmt.Errorf("%s shows that the program ran on %s, not %d: it sets its own ranks, or `celerity doctor` will find that its MPI is not the launcher's",
			path, plural(len(ranks), "rank"), r.ranks)
	}
	res := result{first: ranks[0], part: "the whole run, without the start of MPI and the devices"}
	res.tasks = cmp.Or(res.first.LoopTasks, res.first.Tasks)
	if timed == Printed {
		var err error
		res.part = "the seconds that the program prints"
		res.seconds, err = printedSeconds(r.path + outEnding)
		return res, err
	}
	loop := timed == Loop && res.first.LoopTasks > 0
	if loop {
		res.part = fmt.Sprintf("the loop between the program's barriers %d and %d", res.first.LoopBarriers[0], res.first.LoopBarriers[1])
	}
	for rank, s := range ranks {
		seconds := s.Seconds
		if loop {
			seconds = s.LoopSeconds
		}
		if seconds <= 0 {
			return result{}, fmt.Errorf("%s has no time for rank %d: the program must do a real run, with the library that this tool came from", path, rank)
		}
		res.seconds = max(res.seconds, seconds)
	}
	return res, nil
}

func printedSeconds(path string) (float64, error) {
	text, err := readEnd(path, 1<<24)
	if err != nil {
		return 0, err
	}
	for _, line := range slices.Backward(strings.Split(text, "\n")) {
		var summary struct {
			Seconds *float64 `json:"seconds"`
		}
		if json.Unmarshal([]byte(line), &summary) != nil || summary.Seconds == nil {
			continue
		}
		if *summary.Seconds <= 0 {
			return 0, fmt.Errorf("%s gives a time of %g seconds", path, *summary.Seconds)
		}
		return *summary.Seconds, nil
	}
	return 0, fmt.Errorf(`%s has no line such as {"seconds": 1.5}, which -time json needs`, path)
}
