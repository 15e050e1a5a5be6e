//go:build mpi && cgo && unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// alone runs a scenario without a launcher.
func alone(t *testing.T, env string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), self, args...)
	cmd.Env = append(os.Environ(), asProgram+"=1", "CELERITY_BACKEND=cpu", env)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return string(out)
}

func TestHTTPHandlersOnOneRankStepASolverOnAll(t *testing.T) {
	t.Parallel()
	prints(t, job(3, "serves"), map[string]int{" pairs\n": 3, "is not a part of": 2, "right after 6 requests": 1, "followed 6": 2})
}

func TestAThousandOpensAndClosesLeakNothing(t *testing.T) {
	t.Parallel()
	t.Log(alone(t, "CELERITY_DEVICES=2", "reopens"))
	j := job(2, "reopens")
	j.Limit = 5 * time.Minute
	result := j.MustRun(t)
	if t.Log(result.Stdout); strings.Count(result.Stdout, "no leak") != 2 {
		t.Error(result)
	}
}

func TestAnIdleRankIsNoStall(t *testing.T) {
	t.Parallel()
	if out := alone(t, "CELERITY_STALL=1s", "idles", "1500ms"); strings.Count(out, "\n") != 1 {
		t.Errorf("the output is %q", out)
	}
	j := job(3, "idles", "CELERITY_STALL=2s")
	j.Command = append(j.Command, "3s")
	// The ranks that wait for rank 0 say so, since CELERITY_STALL asks for that.
	if result := j.MustRun(t); strings.Contains(result.Stderr, "WARN") || strings.Contains(result.Stderr, "the program to submit") {
		t.Error(result)
	}
}

func TestIdleRanksHearOfAFailureAndMayOpenAgain(t *testing.T) {
	t.Parallel()
	prints(t, job(3, "fails-beside-idlers"), map[string]int{"recognised": 3, "right on 3 ranks": 1})
}

func TestAnEarlyFailureLetsOpenSucceedOnEveryRank(t *testing.T) {
	t.Parallel()
	prints(t, job(3, "fails-at-once"), map[string]int{"right on 3 ranks": 1})
}

func TestAFailedRunLeavesNoCommunicatorBehind(t *testing.T) {
	t.Parallel()
	prints(t, job(2, "fails-again"), map[string]int{"right on 2 ranks": 1})
}

func TestExitClosesARuntimeAndLosesNoSave(t *testing.T) {
	t.Parallel()
	j := job(2, "exits-open")
	j.Dir = t.TempDir()
	j.MustRun(t)
	if info, err := os.Stat(filepath.Join(j.Dir, "field.npy")); err != nil || info.Size() < 8*cells {
		t.Errorf("the file is %v, %v", info, err)
	}
}

func TestOpenKeepsToMPIsRulesForThreads(t *testing.T) {
	t.Parallel()
	prints(t, job(3, "hosts-two"), map[string]int{"the ranks add up to 2": 3})
	prints(t, job(2, "hosts-funneled"), map[string]int{"ask MPI_Init_thread for MPI_THREAD_MULTIPLE": 2})
	prints(t, job(2, "opens-twice", "CELERITY_MPI_THREADS=serialized"), map[string]int{"only one run or open runtime": 2, "right on 2 ranks": 1})
}
