//go:build mpi && cgo && unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/celerity-go/celerity/internal/transport/mpitest"
)

const asProgram = "CELERITY_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
	}
	m.Run()
}

// job runs a scenario of the test binary.
func job(ranks int, scenario string, env ...string) mpitest.Job {
	return mpitest.Job{
		Ranks: ranks, Command: []string{os.Args[0], scenario}, Limit: time.Minute,
		Env: append([]string{asProgram + "=1", "CELERITY_BACKEND=cpu"}, env...),
	}
}

// onRank1 gives one rank of a healthy job a setting of its own.
func onRank1(setting string) mpitest.Job {
	j := job(3, "healthy")
	script := `[ "${OMPI_COMM_WORLD_RANK:-$PMI_RANK}" = 1 ] && export ` + setting + `; exec "$@"`
	j.Command = append([]string{"sh", "-c", script, "sh"}, j.Command...)
	return j
}

// crash matches what Go or MPI print when a process dies of a fault.
var crash = regexp.MustCompile(`goroutine \d+|SIGSEGV|Segmentation|[Aa]ssertion`)

// failsOnce checks that the job fails, with exactly one line that matches.
func failsOnce(t *testing.T, j mpitest.Job, message string) {
	t.Helper()
	result := j.Run(t)
	messages := regexp.MustCompile(`(?m)^`+regexp.QuoteMeta(filepath.Base(os.Args[0]))+`: .*`).FindAllString(result.Stderr, -1)
	if result.Code == 0 || result.Stdout != "" || crash.MatchString(result.Stderr) ||
		len(messages) != 1 || !regexp.MustCompile(message).MatchString(messages[0]) {
		t.Errorf("want one message that matches %q, and got %v", message, result)
	}
}

// prints checks that the job succeeds, and how often it prints each line.
func prints(t *testing.T, j mpitest.Job, lines map[string]int) {
	t.Helper()
	result := j.MustRun(t)
	for line, times := range lines {
		if strings.Count(result.Stdout, line) != times {
			t.Errorf("want %q %d times, and got %v", line, times, result)
		}
	}
}

func TestAHealthyJobIsRightAndPrintsNothingElse(t *testing.T) {
	t.Parallel()
	j := job(3, "healthy", "CELERITY_DEVICES=2")
	// This process has set variables for UCX that a user's shell would not have.
	j.Command = append([]string{"env", "-u", "UCX_ERROR_SIGNALS", "-u", "UCX_DEBUG_SIGNO"}, j.Command...)
	if result := j.MustRun(t); result.Stdout != "right on 3 ranks\n" || result.Stderr != "" {
		t.Error(result)
	}
}

func TestEveryFailureGivesOneMessage(t *testing.T) {
	for name, c := range map[string]struct {
		job     mpitest.Job
		message string
	}{
		"a panic in the program":      {job(3, "program-panics"), `rank 1: .*failures.go:\d+: the flux is negative`},
		"an error from the program":   {job(3, "program-fails"), `rank 1: the input has run out`},
		"a panic in a host task":      {job(3, "host-task-panics"), `rank 1: .*onCulprit.*failures.go:\d+: the log is corrupt`},
		"an error from a host task":   {job(3, "host-task-fails"), `rank 1: .*onCulprit.*the disk is full`},
		"a panic in a kernel":         {job(3, "kernel-panics", "CELERITY_BACKEND=go"), `rank 1: .*mirror.*field.go:\d+.*divide by zero`},
		"a fault in generated code":   {job(3, "kernel-panics"), `rank 1: .*mirror.*field.go:\d+.*by zero`},
		"ranks that diverge":          {job(3, "ranks-diverge"), `diverge`},
		"a deserted collective":       {job(3, "collective-deserted"), `rank 1: .*census.*the file is locked`},
		"an absent backend":           {job(3, "healthy", "CELERITY_BACKEND=hip", "HIP_VISIBLE_DEVICES=-1"), `hip`},
		"a misspelt setting":          {job(3, "healthy", "CELERITY_TREADS=2"), `CELERITY_TREADS.*THREADS`},
		"a bad value on one rank":     {onRank1("CELERITY_DEVICES=two"), `rank 1: .*CELERITY_DEVICES`},
		"settings that differ":        {onRank1("CELERITY_BACKEND=go"), `rank 0 has CELERITY_BACKEND=cpu and rank 1 has CELERITY_BACKEND=go`},
		"ranks within a launched job": {job(2, "healthy", "CELERITY_RANKS=2"), `CELERITY_RANKS`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			failsOnce(t, c.job, c.message)
		})
	}
}

func TestABuildWithoutMPIRefusesToBeLaunched(t *testing.T) {
	t.Parallel()
	j := job(3, "healthy")
	j.Command[0] = filepath.Join(t.TempDir(), filepath.Base(os.Args[0]))
	build := exec.CommandContext(t.Context(), "go", "build", "-tags=", "-o", j.Command[0], ".")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	failsOnce(t, j, `built without MPI.*-tags mpi`)
}

func TestAKilledRankEndsTheJob(t *testing.T) {
	t.Parallel()
	if result := job(3, "killed").Run(t); result.Code == 0 {
		t.Error(result)
	}
}

func TestASignalToOneRankStopsAllInGoodOrder(t *testing.T) {
	t.Parallel()
	prints(t, job(3, "interrupted"), map[string]int{"stopped in good order": 3})
}

func TestAHostTaskCanCallMPI(t *testing.T) {
	t.Parallel()
	prints(t, job(3, "collective"), map[string]int{"right on 3 ranks": 1})
}

func TestARunCanFollowOneThatFailed(t *testing.T) {
	t.Parallel()
	prints(t, job(3, "run-twice"), map[string]int{"failed: rank 1: ": 3, "first attempt": 3, "right on 3 ranks": 1})
}

func TestAnMPIProgramCanLendItsCommunicators(t *testing.T) {
	t.Parallel()
	prints(t, job(5, "embedded"), map[string]int{"right on 3 ranks": 2, "right on 2 ranks": 2, "the world still has 5 ranks": 5})
}
