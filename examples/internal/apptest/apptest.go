// Package apptest runs an example from its tests as a user would: as a process,
// with flags and settings, alone or under mpirun.
//
// The test binary is itself the program, so nothing is built twice, and the
// build tags of the test are those of the program. Tags also choose the jobs:
// mpi adds some under mpirun, and cuda or hip puts them on that backend.
//
//	func TestMain(m *testing.M) { apptest.Main(m, main) }
package apptest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

const asProgram = "CELERITY_TEST_AS_PROGRAM"

// Main runs the tests, or the program if a [Job] started this process.
func Main(m *testing.M, program func()) {
	if os.Getenv(asProgram) != "" {
		program()
		return
	}
	m.Run()
}

// A Job is a way to run the program. The zero Job has one rank with one CPU device.
type Job struct {
	Ranks, Devices int
	Backend        string
	MPI            bool     // the ranks are processes under mpirun
	Env            []string // more settings, as NAME=value
}

func (j Job) String() string {
	name := fmt.Sprintf("%s,ranks=%d,devices=%d", j.backend(), max(j.Ranks, 1), max(j.Devices, 1))
	if j.MPI {
		name += ",mpirun"
	}
	return strings.Join(append([]string{name}, j.Env...), ",")
}

func (j Job) backend() string {
	switch {
	case j.Backend != "":
		return j.Backend
	case built("CGO_ENABLED") == "0":
		return "go"
	}
	return "cpu"
}

// Command returns the job's command, which is ended if it outlasts the test or hangs.
func (j Job) Command(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	env := slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "CELERITY_") && !strings.HasPrefix(v, "CELERITY_TEST_")
	})
	env = append(env, asProgram+"=1", "GORACE=atexit_sleep_ms=0", "CELERITY_BALANCE="+os.Getenv("CELERITY_BALANCE"),
		"CELERITY_BACKEND="+j.backend(), fmt.Sprint("CELERITY_DEVICES=", max(j.Devices, 1)))
	cmd := exec.CommandContext(ctx, self, args...)
	if j.MPI {
		cmd = exec.CommandContext(ctx, "mpirun", append([]string{"-n", strconv.Itoa(max(j.Ranks, 1)), self}, args...)...)
		cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // lets mpirun end its ranks
		env = append(env, "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
			"OMPI_MCA_rmaps_base_oversubscribe=1", "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe",
			"OMPI_MCA_odls_base_sigkill_timeout=0")
	} else if j.Ranks > 1 {
		env = append(env, fmt.Sprint("CELERITY_RANKS=", j.Ranks))
	}
	cmd.Env, cmd.WaitDelay = append(env, j.Env...), 10*time.Second
	return cmd
}

// Try runs the program, and returns what it printed and how it ended.
func (j Job) Try(t *testing.T, args ...string) (stdout, stderr string, err error) {
	t.Helper()
	var out, errOut bytes.Buffer
	cmd := j.Command(t, args...)
	cmd.Stdout, cmd.Stderr = &out, &errOut
	err = cmd.Run()
	return out.String(), errOut.String(), err
}

// A Summary holds the numbers in a program's line of JSON.
type Summary map[string]float64

// Run runs the program with -json. It must succeed, on the job's backend and
// without falling back to kernels in Go, and print only its summary.
func (j Job) Run(t *testing.T, args ...string) Summary {
	t.Helper()
	stdout, stderr, err := j.Try(t, append([]string{"-json"}, args...)...)
	if err != nil || strings.Contains(stderr, "runs as plain Go") {
		t.Fatalf("%v %q: %v\n%s", j, args, err, stderr)
	}
	var fields map[string]any
	if err := json.Unmarshal([]byte(stdout), &fields); err != nil || strings.Count(stdout, "\n") != 1 {
		t.Fatalf("%v %q printed %q, not one line of JSON", j, args, stdout)
	}
	s := Summary{}
	for name, value := range fields {
		if number, ok := value.(float64); ok {
			s[name] = number
		}
	}
	if fields["backend"] != j.backend() || s["devices"] != float64(max(j.Devices, 1)) || j.Ranks > 0 && s["ranks"] != float64(j.Ranks) {
		t.Fatalf("%v ran as %s", j, stdout)
	}
	return s
}

// Refuses checks that the program fails with one message that contains want.
func (j Job) Refuses(t *testing.T, want string, args ...string) {
	t.Helper()
	stdout, stderr, err := j.Try(t, args...)
	if err == nil || stdout != "" || strings.Count(stderr, want) != 1 || strings.Contains(stderr, "goroutine ") {
		t.Errorf("%v %q: want a failure that says %q once, got %v\nstdout: %s\nstderr: %s", j, args, want, err, stdout, stderr)
	}
}
