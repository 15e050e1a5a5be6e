package celerity_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/rangemapper"
)

func TestAFailureOnOneRankEndsEveryRankWithThatError(t *testing.T) {
	cause := errors.New("the cause")
	for name, fail := range map[string]func(q *celerity.Queue, here bool) error{
		"returned": func(_ *celerity.Queue, here bool) error { return map[bool]error{true: cause}[here] },
		"a panic": func(_ *celerity.Queue, here bool) error {
			if here {
				panic(cause)
			}
			return nil
		},
		"in a host task": func(q *celerity.Queue, here bool) error {
			celerity.HostEach(q, call{func(*celerity.Host) error { return map[bool]error{true: cause}[here] }})
			return nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			err := asGo(func(q *celerity.Queue) error {
				u, v := filled(q, "u", 8, 8), filled(q, "v", 8, 8)
				if err := fail(q, q.Rank() == 2); err != nil {
					return err
				}
				for !q.Stopping() {
					waveSteps(q, u, v, 2)
				}
				return q.Barrier()
			}, celerity.WithRanks(4))
			wantError(t, err, "rank 2")
			if !errors.Is(err, cause) {
				t.Error(err)
			}
		})
	}
}

func TestAReportThatCannotBeWrittenFailsBeforeTheProgramRuns(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "file")
	must(t, os.WriteFile(file, nil, 0o666))
	for _, c := range []struct {
		setting string
		option  celerity.Option
	}{
		{"CELERITY_STATS", celerity.WithStats(filepath.Join(dir, "missing", "stats.json"))},
		{"CELERITY_STATS", celerity.WithStats(dir)},
		{"CELERITY_GRAPHS", celerity.WithGraphs(file)},
	} {
		for _, where := range []celerity.Option{celerity.WithRanks(1), celerity.WithRanks(3), celerity.WithDryRun(3)} {
			wantError(t, asGo(func(*celerity.Queue) error { return errors.New("the program has run") }, c.option, where), c.setting, dir)
		}
	}
	stats := filepath.Join(dir, "stats.json")
	wantError(t, asGo(func(*celerity.Queue) error { return errors.New("the cause") }, celerity.WithStats(stats)), "the cause")
	if _, err := os.Stat(stats); err == nil {
		t.Error("a failed run has left a statistics file")
	}
}

func TestAnInspectionThatDoesNotReturnFailsTheRun(t *testing.T) {
	for want, leave := range map[string]func(){"panic at failure_test.go": func() { panic("the cause") }, "exited": runtime.Goexit} {
		wantError(t, asGo(func(*celerity.Queue) error { return nil }, celerity.WithRanks(3), celerity.WithInspection(func(g celerity.Graphs) {
			if g.Rank == 1 {
				leave() // as t.Fatal does
			}
		})), "rank 1", "WithInspection", want)
	}
}

func TestAMistakeThatEveryRankMakesNamesNoRank(t *testing.T) {
	cause := errors.New("the cause")
	if err := asGo(func(*celerity.Queue) error { return cause }, celerity.WithRanks(4)); err != cause {
		t.Errorf("a returned error becomes %q", err)
	}
	for want, err := range map[string]error{
		"buffer ":                asGo(func(q *celerity.Queue) error { buffer.New1[int](q, -1); return nil }, celerity.WithRanks(4)),
		"CELERITY_LOOKAHEAD=far": asGo(func(*celerity.Queue) error { return nil }, celerity.WithRanks(4), celerity.WithLookahead("far")),
		"the ranks diverge":      asGo(func(q *celerity.Queue) error { buffer.FromValue(q, q.Rank()); return nil }, celerity.WithRanks(4)),
		"rank 0: host task call": asGo(func(q *celerity.Queue) error {
			celerity.HostOnce(q, call{func(*celerity.Host) error { return cause }})
			return nil
		}, celerity.WithRanks(4)),
	} {
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("the error %q does not start with %q", err, want)
		}
	}
}

func TestDivergingRanksGetAnErrorThatNamesTheFirstTaskThatDiffers(t *testing.T) {
	same := rangemapper.OneToOne()
	type field = buffer.Buffer2[float32]
	for name, c := range map[string]struct {
		odd  func(q *celerity.Queue, u field, odd bool) (returnEarly bool)
		want []string
	}{
		"a value": {func(q *celerity.Queue, u field, odd bool) bool {
			celerity.For2(q, u.Bounds(), fill{u.Write(same), map[bool]float32{true: 1}[odd]})
			return false
		}, []string{"has a kernel at failure_test.go:", "different buffers, ranges, mappers or values"}},
		"a range": {func(q *celerity.Queue, u field, odd bool) bool {
			celerity.For2(q, u.Bounds().With(0, 0, map[bool]int{true: 5, false: 9}[odd]), fill{Out: u.Write(same)})
			return false
		}, []string{"has a kernel at failure_test.go:"}},
		"initial data": {func(q *celerity.Queue, _ field, odd bool) bool {
			buffer.From1(q, []bool{odd})
			return false
		}, []string{"has a new buffer at failure_test.go:"}},
		"an extra fence": {func(q *celerity.Queue, u field, odd bool) bool {
			if odd {
				if _, err := celerity.Fence(q, u).Wait(); err == nil {
					t.Error("the fence returned data")
				}
			}
			return false
		}, []string{"rank 1 has a fence at failure_test.go:", "has a kernel at kernels_test.go:"}},
		"an early return": {func(_ *celerity.Queue, _ field, odd bool) bool { return odd }, []string{"rank 1 has the end of the program", "has a kernel at kernels_test.go:"}},
	} {
		t.Run(name, func(t *testing.T) {
			err := asGo(func(q *celerity.Queue) error {
				u, v := filled(q, "u", 9, 9), filled(q, "v", 9, 9)
				waveSteps(q, u, v, 50)
				if c.odd(q, u, q.Rank() == 1) {
					return nil
				}
				waveSteps(q, u, v, 5000)
				celerity.HostEach(q, call{func(*celerity.Host) error { t.Error("a later host task ran"); return nil }})
				return nil
			}, celerity.WithRanks(3))
			wantError(t, err, append(c.want, "diverge at task 55:")...)
		})
	}
}

func TestStoppingTurnsTrueAtTheSameCallOnEveryRank(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var steps [3]int
	must(t, celerity.Run(ctx, func(q *celerity.Queue) error {
		u, v := filled(q, "u", 8, 8), filled(q, "v", 8, 8)
		for ; !q.Stopping(); steps[q.Rank()]++ {
			waveSteps(q, u, v, 2)
			if steps[q.Rank()] == 100 && q.Rank() == 1 {
				cancel()
			}
		}
		_, err := celerity.Fence(q, u).Wait()
		return err
	}, celerity.WithBackend("go"), celerity.WithRanks(3)))
	if steps[0] <= 100 || steps[0] != steps[1] || steps[0] != steps[2] {
		t.Errorf("the ranks stopped after %v steps", steps)
	}
}

func TestCancellingAProgramThatDoesNotCallStoppingFailsTheRun(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	err := celerity.Run(ctx, func(q *celerity.Queue) error {
		for cancel(); ; {
			if err := q.Barrier(); err != nil {
				return err
			}
		}
	}, celerity.WithRanks(2))
	if !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestADryRunSchedulesAndExecutesNothing(t *testing.T) {
	err := asGo(func(q *celerity.Queue) error {
		u := filled(q, "u", 1<<20, 1<<20)
		celerity.HostEach(q, call{func(*celerity.Host) error { return errors.New("it ran") }})
		if err := q.Barrier(); err != nil || q.Ranks() != 1000 || !q.DryRun() {
			t.Errorf("%d ranks: %v", q.Ranks(), err)
		}
		_, err := celerity.Fence(q, u).Wait()
		return err
	}, celerity.WithDryRun(1000))
	if !errors.Is(err, celerity.ErrDryRun) {
		t.Error(err)
	}
}
