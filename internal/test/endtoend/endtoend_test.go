//go:build mpi && cgo && unix

package main

import (
	"bytes"
	"encoding/binary"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/celerity-go/celerity/internal/test/testenv"
	"github.com/celerity-go/celerity/internal/transport/mpitest"
)

const asProgram = "CELERITY_TEST_AS_PROGRAM"

// self is the test binary, from any directory.
var self string

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
	}
	self, _ = os.Executable()
	m.Run()
}

// job runs a scenario of the test binary.
func job(ranks int, scenario string, env ...string) mpitest.Job {
	return mpitest.Job{
		Ranks: ranks, Command: []string{self, scenario}, Limit: time.Minute,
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

// farewell matches what MPICH's launcher prints when it kills ranks that are inside MPI.
var farewell = regexp.MustCompile(`(?s)\s*=+\n= +BAD TERMINATION.*debugging suggestions\n`)

// failsOnce checks that the job fails, with exactly one line that matches.
func failsOnce(t *testing.T, j mpitest.Job, message string) {
	t.Helper()
	result := failsInTime(t, j, nil)
	messages := regexp.MustCompile(`(?m)^`+regexp.QuoteMeta(filepath.Base(self))+`: (.*)`).FindAllStringSubmatch(result.Stderr, -1)
	if farewell.ReplaceAllString(result.Stdout, "") != "" || crash.MatchString(result.Stderr) || len(messages) != 1 || !regexp.MustCompile(message).MatchString(messages[0][1]) {
		t.Errorf("want one message that matches %q, and got %v", message, result)
	}
}

// failsInTime checks that a job fails. If it notes a mishap, then is called with
// the culprit's process.
//
// A long test also gives the launcher its usual second between SIGTERM and
// SIGKILL, and the job 5 s from the mishap to its end. A short one may share its
// cores with too much else for that.
func failsInTime(t *testing.T, j mpitest.Job, then func(culprit int)) mpitest.Result {
	t.Helper()
	note := filepath.Join(t.TempDir(), "mishap")
	j.Env = append(j.Env, "CELERITY_TEST_MISHAP="+note)
	if testenv.Long || then != nil {
		j.Env = append(j.Env, "OMPI_MCA_odls_base_sigkill_timeout=1")
	}
	if then != nil {
		go func() {
			for ; t.Context().Err() == nil; time.Sleep(5 * time.Millisecond) {
				text, _ := os.ReadFile(note)
				if pid, err := strconv.Atoi(string(text)); err == nil {
					then(pid)
					return
				}
			}
		}()
	}
	result := j.Run(t)
	if result.Code == 0 {
		t.Errorf("the job succeeded: %v", result)
	}
	if info, err := os.Stat(note); err == nil && testenv.Long {
		took := time.Since(info.ModTime())
		t.Logf("ended %.2f s after the mishap", took.Seconds())
		if took > 5*time.Second {
			t.Errorf("that is too late: %v", result)
		}
	}
	return result
}

// withOldFile gives a job a directory that holds an earlier field.npy. The test
// fails unless that is all there is at its end.
func withOldFile(t *testing.T, j mpitest.Job) mpitest.Job {
	j.Dir = t.TempDir()
	path := filepath.Join(j.Dir, "field.npy")
	if err := os.WriteFile(path, []byte("old"), 0o666); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		text, _ := os.ReadFile(path)
		if files, err := os.ReadDir(j.Dir); err != nil || len(files) != 1 || string(text) != "old" {
			t.Errorf("the directory holds %v, and field.npy has %d bytes (%v)", files, len(text), err)
		}
	})
	return j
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
		"a panic in the program":            {job(3, "program-panics"), `rank 1: .*failures.go:\d+: the flux is negative`},
		"an error from the program":         {job(3, "program-fails"), `rank 1: the input has run out`},
		"an error on every rank":            {job(3, "all-fail"), `^the input has run out`},
		"a misuse on every rank":            {job(3, "all-misuse"), `^kernel mirror at field.go:\d+: .* after Free`},
		"a panic in a host task":            {job(3, "host-task-panics"), `rank 1: .*onCulprit.*failures.go:\d+: the log is corrupt`},
		"an error from a host task":         {job(3, "host-task-fails"), `rank 1: .*onCulprit.*the disk is full`},
		"a panic in a kernel":               {job(3, "kernel-panics", "CELERITY_BACKEND=go"), `rank 1: .*mirror.*field.go:\d+.*divide by zero`},
		"a fault in generated code":         {job(3, "kernel-panics"), `rank 1: .*mirror.*field.go:\d+.*by zero`},
		"a rank out of memory":              {job(2, "buffer-too-large"), `rank 1: kernel mark at failures.go:\d+: buffer "huge" needs \d+ bytes in device 0: .*out of memory`},
		"a node out of memory":              {job(3, "healthy", "CELERITY_TEST_NODE_BYTES=12000000"), `out of memory: the node has 12000000 bytes, and the 3 ranks`},
		"a fence too large":                 {job(1, "fence-too-large"), `^fence at saving_unix.go:\d+: .*out of memory`},
		"a goroutine that submits":          {job(3, "submits-elsewhere"), `^(rank \d: )?the queue is used at field.go:\d+ from another goroutine`},
		"a fence in a host task":            {job(3, "fences-in-host-task"), `the queue is used at field.go:\d+ from inside the host task onCulprit`},
		"an error beside an endless kernel": {job(2, "spins-and-fails"), `the input has run out`},
		"one on a rank that is not stuck":   {job(2, "spins-while-another-fails"), `^the input has run out$`},
		"signals beside an endless kernel":  {job(2, "spins-through-signals"), `rank 1: stopped by a second signal`},
		"a deserted collective":             {job(3, "collective-deserted"), `rank 1: .*census.*the file is locked`},
		"an absent backend":                 {job(3, "healthy", "CELERITY_BACKEND=hip", "HIP_VISIBLE_DEVICES=-1"), `hip`},
		"a misspelt setting":                {job(3, "healthy", "CELERITY_TREADS=2"), `^CELERITY_TREADS.*THREADS`},
		"a bad value on one rank":           {onRank1("CELERITY_DEVICES=two"), `rank 1: .*CELERITY_DEVICES`},
		"settings that differ":              {onRank1("CELERITY_BACKEND=go"), `^the ranks. settings differ: rank 0 has CELERITY_BACKEND=cpu and rank 1 has CELERITY_BACKEND=go`},
		"ranks within a launched job":       {job(2, "healthy", "CELERITY_RANKS=2"), `CELERITY_RANKS`},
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
	j.Command[0] = filepath.Join(t.TempDir(), filepath.Base(self))
	build := exec.CommandContext(t.Context(), "go", "build", "-tags=", "-o", j.Command[0], ".")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	failsOnce(t, j, `built without MPI.*-tags mpi`)
}

func TestDivergingRanksAreNamedAndGetNoDataOut(t *testing.T) {
	const site = ` at \w+\.go:\d+`
	for scenario, message := range map[string]string{
		"extra-kernels": `task 7: rank . has a (kernel|new buffer)` + site + `, and rank . has a (kernel|new buffer)` + site + `;`,
		"another-value": `task 7: rank . has a kernel` + site + `, and rank . has a kernel` + site + `, with different`,
		"extra-fence":   `task 7: .*rank 1 has a fence at diverging.go:\d+`,
		"early-return":  `task 7: .*rank 1 has the end of the program`,
	} {
		t.Run(scenario, func(t *testing.T) {
			t.Parallel()
			failsOnce(t, withOldFile(t, job(3, scenario)), `^the ranks diverge at `+message)
		})
	}
}

func TestARankThatCannotWriteEndsTheJobAndLeavesTheOldFile(t *testing.T) {
	t.Parallel()
	failsOnce(t, withOldFile(t, job(2, "cannot-write")), `rank 1: npy.Save at saving_unix.go:\d+: cannot write field.npy: file too large`)
}

func TestASaveIsFinishedBeforeOneRanksErrorEndsTheJob(t *testing.T) {
	t.Parallel()
	j := job(3, "saves-and-fails")
	j.Dir = t.TempDir()
	failsOnce(t, j, `^rank 1: the input has run out$`)
	data, err := os.ReadFile(filepath.Join(j.Dir, "field.npy"))
	if want := bytes.Repeat(binary.LittleEndian.AppendUint64(nil, 5*(cells+1)), cells); err != nil || !bytes.HasSuffix(data, want) {
		t.Errorf("the file, of %d bytes, does not hold the field (%v)", len(data), err)
	}
}

func TestAFaultNamesTheSaveThatItPrevents(t *testing.T) {
	t.Parallel()
	failsOnce(t, withOldFile(t, job(3, "fails-and-saves")), `^rank 1: .*by zero.*; not saved: field.npy$`)
}

func TestARankThatDiesEndsTheJob(t *testing.T) {
	for _, scenario := range []string{"killed", "heap-exhausted"} {
		t.Run(scenario, func(t *testing.T) {
			t.Parallel()
			failsInTime(t, job(2, scenario), nil)
		})
	}
}

func TestAStallMakesEachRankSayWhatItWaitsFor(t *testing.T) {
	t.Parallel()
	result := job(3, "stalled", "CELERITY_STALL=300ms").MustRun(t)
	for rank, awaited := range []string{`ranks \[`, `the chunk \[1,2\) to finish, for host task onCulprit at failures.go:\d+`, `ranks \[`} {
		if !regexp.MustCompile(`rank ` + strconv.Itoa(rank) + ` has waited 300ms for .*` + awaited).MatchString(result.Stderr) {
			t.Errorf("rank %d does not say that it waits for %q: %v", rank, awaited, result)
		}
	}
}

func TestASignalToOneRankStopsAllInGoodOrder(t *testing.T) {
	t.Parallel()
	prints(t, job(3, "interrupted"), map[string]int{"stopped in good order": 3})
}

func TestASignalStopsAllSoonAfterTheStepsTurnDear(t *testing.T) {
	t.Parallel()
	prints(t, job(3, "turns-dear"), map[string]int{"stopped in good order": 3})
}

func TestAFunctionGivenToNotifyGetsALaterFence(t *testing.T) {
	t.Parallel()
	prints(t, job(3, "waits-in-notify"), map[string]int{"right in Notify": 3})
}

func TestOneWarningNamesAStuckRankWithinAProcess(t *testing.T) {
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), self, "stalled")
	cmd.Env = append(os.Environ(), asProgram+"=1", "CELERITY_BACKEND=cpu", "CELERITY_RANKS=4", "CELERITY_STALL=1s")
	output, err := cmd.CombinedOutput()
	if err != nil || bytes.Count(output, []byte("WARN")) != 1 || !bytes.Contains(output, []byte("the job is waiting for rank 1,")) {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestNoWholeCheckpointIsLostFromJobToJob(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	inDir := func(ranks int, scenario string) mpitest.Job {
		j := job(ranks, scenario)
		j.Dir = dir
		return j
	}
	inDir(2, "checkpoints-twice").MustRun(t)
	failsOnce(t, inDir(3, "checkpoints-twice"), `holds the checkpoints of another run`)
	failsOnce(t, inDir(2, "resumes-a-larger-state"), `the program has \["Pairs" "Time"\]`)
	if err := os.Truncate(filepath.Join(dir, "state", "checkpoint-000002", "field.npy"), 1000); err != nil {
		t.Fatal(err)
	}
	failsOnce(t, inDir(3, "resumes-until-stopped"), `^(rank \d: )?stopped after 2 pairs$`)
	for _, kept := range []string{"checkpoint-000001", "checkpoint-000003"} {
		if _, err := os.Stat(filepath.Join(dir, "state", kept, "manifest")); err != nil {
			t.Error(err)
		}
	}
	failsOnce(t, inDir(2, "resumes-until-stopped"), `^(rank \d: )?stopped after 3 pairs$`)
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
