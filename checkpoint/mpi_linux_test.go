//go:build mpi

package checkpoint_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/internal/transport/mpitest"
)

func TestProcessesUnderMPISaveOneCheckpoint(t *testing.T) {
	dir := t.TempDir()
	mpitest.Job{Ranks: 3, Command: os.Args[:1], Env: []string{"CELERITY_TEST_SAVE_TO=" + dir, "CELERITY_TEST_SAVES=5"}}.MustRun(t)
	mustEqual(t, names(t, dir), []string{"checkpoint-000005"})
	mustResumeLarge(t, dir, 2)
}

func TestOneProcessThatCannotWriteEndsTheJobAndLeavesNoDraft(t *testing.T) {
	dir := t.TempDir()
	must(t, saveLargeOnce(t, dir))
	result := mpitest.Job{Ranks: 3, Command: os.Args[:1], Env: []string{"CELERITY_TEST_SAVE_TO=" + dir, "CELERITY_TEST_LIMITED_RANK=2"}}.Run(t)
	if result.Code == 0 || strings.Count(result.Stderr, "cannot write") != 1 {
		t.Errorf("the job ended with %d and said %q", result.Code, result.Stderr)
	}
	mustContain(t, result.Stderr, "rank 2", fmt.Sprintf("cannot write %s: file too large", dir))
	mustEqual(t, names(t, dir), []string{"checkpoint-000001"})
	mustResumeLarge(t, dir, 2)
}
