//go:build mpi && cgo

package main

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/celerity-go/celerity/internal/test/testenv"
	"github.com/celerity-go/celerity/internal/transport/mpitest"
)

var noneLost = regexp.MustCompile(`registrations: none lost of [1-9]\d+`)

func TestNoPageThatMPIHasSeenGoesAwayBehindItsBack(t *testing.T) {
	t.Parallel()
	// The mock must be built for the MPI that the launcher belongs to.
	compiler, err := exec.LookPath(filepath.Join(filepath.Dir(mpitest.Launcher(t)), "mpicc"))
	if err != nil {
		testenv.Missing(t, "%v", err)
	}
	mock := filepath.Join(t.TempDir(), "registrations.so")
	build := exec.CommandContext(t.Context(), compiler, "-shared", "-fPIC", "-o", mock, "testdata/registrations.c")
	build.Env = append(build.Environ(), "MPICH_CC=cc") // conda-forge's names a compiler of its own
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for _, collectives := range []string{"auto", "off", "mpi"} {
		t.Run(collectives, func(t *testing.T) {
			// With a setting for MPI's routes, even the smallest messages go through it.
			j := job(3, "churn", "CELERITY_COLLECTIVES="+collectives, "CELERITY_TRACE=trace.json", "I_MPI_FABRICS=shm")
			j.Command, j.Dir = append([]string{"env", "LD_PRELOAD=" + mock}, j.Command...), t.TempDir()
			if result := j.MustRun(t); len(noneLost.FindAllString(result.Stdout, -1)) != j.Ranks {
				t.Error(result)
			}
		})
	}
}
