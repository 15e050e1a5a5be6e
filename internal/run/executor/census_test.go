package executor

import (
	"testing"
	"time"

	"github.com/celerity-go/celerity/internal/base/clock"
	"github.com/celerity-go/celerity/internal/transport/agreement"
)

func TestARankIsMorePatientWithKernelsThanWithWhatMayWaitForItsProgram(t *testing.T) {
	const patience = time.Hour
	for _, c := range []struct {
		name      string
		waited    time.Duration
		answered  bool
		hostTasks int
		abandons  bool
	}{
		{"a brief wait", patience / 2, false, 1, false},
		{"another rank's program", 2 * patience, false, 0, true},
		{"a host task", 2 * patience, true, 1, true},
		{"another rank's kernels", 2 * patience, true, 0, false},
		{"another rank's host task", 20 * patience, true, 0, true},
	} {
		e, census := &Executor{background: c.hostTasks}, agreement.NewCensus(1)
		e.waiter.since, census.RollCall.Reached = clock.Now()-c.waited, c.answered
		if e.heed(nudge{census, patience}); census.CalledOff != c.abandons {
			t.Errorf("%s: the census is called off: %t", c.name, census.CalledOff)
		}
	}
}
