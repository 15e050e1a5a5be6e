// Package mpitest runs programs under a real MPI launcher, for tests.
//
// The launcher is the mpirun on the PATH, or the program that
// CELERITY_TEST_MPIRUN names. Without one a test is skipped, unless
// CELERITY_TEST_NO_SKIP is set: then it fails.
package mpitest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/celerity-go/celerity/internal/test/testenv"
)

// A Job is a program to run on several ranks.
type Job struct {
	Ranks   int
	Command []string      // the program and its arguments
	Env     []string      // NAME=value, on top of this process's environment
	Dir     string        // by default the current one
	Limit   time.Duration // by default two minutes
}

// A Result is how a Job ended.
type Result struct {
	Stdout, Stderr string
	Code           int // the launcher's exit code
}

func (r Result) String() string {
	return fmt.Sprintf("exit code %d\nstdout:\n%s\nstderr:\n%s", r.Code, r.Stdout, r.Stderr)
}

// openMPI lets Open MPI run as root and on too few cores. MPICH needs no telling.
var openMPI = []string{
	"OMPI_ALLOW_RUN_AS_ROOT=1",
	"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
	"OMPI_MCA_rmaps_base_oversubscribe=1",
	"OMPI_MCA_hwloc_base_binding_policy=none",
	"OMPI_MCA_mpi_yield_when_idle=1",
	"OMPI_MCA_odls_base_sigkill_timeout=0", // a failed job would linger for seconds
	"PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe",
	"PRTE_MCA_hwloc_default_binding_policy=none",
}

// Launcher returns the path of mpirun, or skips the test.
func Launcher(t testing.TB) string {
	t.Helper()
	path, err := exec.LookPath(cmp.Or(os.Getenv("CELERITY_TEST_MPIRUN"), "mpirun"))
	if err != nil {
		testenv.Missing(t, "%v", err)
	}
	return path
}

// Run runs the job. It fails the test if the job does not end in time.
func (j Job) Run(t testing.TB) Result {
	t.Helper()
	limit := cmp.Or(j.Limit, 2*time.Minute)
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	defer cancel()
	cmd := exec.CommandContext(ctx, Launcher(t), append([]string{"-n", strconv.Itoa(j.Ranks)}, j.Command...)...)
	// A launcher that is asked to stop takes its ranks along. One that is killed cannot.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second
	// Launchers that start at the same moment race to make their session folder.
	session := []string{"OMPI_MCA_orte_tmpdir_base=" + t.TempDir()}
	cmd.Env, cmd.Dir = slices.Concat(openMPI, session, os.Environ(), j.Env), j.Dir
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	result := Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
	if ctx.Err() != nil {
		t.Fatalf("%v on %d ranks has not ended after %v\n%v", j.Command, j.Ranks, limit, result)
	}
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		t.Fatalf("%v: %v", cmd, err)
	}
	return result
}

// MustRun is Run for a job that has to succeed.
func (j Job) MustRun(t testing.TB) Result {
	t.Helper()
	result := j.Run(t)
	if result.Code != 0 {
		t.Fatalf("%v on %d ranks: %v", j.Command, j.Ranks, result)
	}
	return result
}
