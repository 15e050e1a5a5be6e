//go:build mpi && cgo

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/celerity-go/celerity/internal/test/testenv"
)

var parentLine = regexp.MustCompile(`PPid:\s*(\d+)`)

// launcherOf returns the child of this process that a rank descends from.
func launcherOf(pid int) (int, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	parent, err := strconv.Atoi(string(parentLine.FindSubmatch(status)[1]))
	if err != nil || parent == os.Getpid() {
		return pid, err
	}
	return launcherOf(parent)
}

func TestASignalDuringASaveLeavesTheOldFileAndNoOther(t *testing.T) {
	for name, c := range map[string]struct {
		signal     syscall.Signal
		toLauncher bool
		long       bool
	}{
		"SIGINT to the launcher":  {syscall.SIGINT, true, false},
		"SIGTERM to the launcher": {syscall.SIGTERM, true, true},
		"SIGINT to a rank":        {syscall.SIGINT, false, true},
		"SIGTERM to a rank":       {syscall.SIGTERM, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if c.long && !testenv.Long {
				t.Skip("it is a long test")
			}
			failsInTime(t, withOldFile(t, job(3, "half-saved")), func(pid int) {
				var err error
				if c.toLauncher {
					pid, err = launcherOf(pid)
				}
				if err == nil {
					err = syscall.Kill(pid, c.signal)
				}
				if err != nil {
					t.Error(err)
				}
			})
		})
	}
}

func TestOneWarningNamesARankThatIsStopped(t *testing.T) {
	t.Parallel()
	j, note := job(4, "stopped", "CELERITY_STALL=2s"), filepath.Join(t.TempDir(), "mishap")
	j.Env = append(j.Env, "CELERITY_TEST_MISHAP="+note)
	go func() {
		for ; t.Context().Err() == nil; time.Sleep(5 * time.Millisecond) {
			text, _ := os.ReadFile(note)
			if pid, err := strconv.Atoi(string(text)); err == nil {
				time.Sleep(5 * time.Second)
				_ = syscall.Kill(pid, syscall.SIGCONT) // if it fails, the job does not end
				return
			}
		}
	}()
	result := j.MustRun(t)
	if strings.Count(result.Stderr, "WARN") != 1 || !strings.Contains(result.Stderr, "the job is waiting for rank 1,") {
		t.Error(result)
	}
}
