//go:build unix

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/celerity-go/celerity/examples/internal/apptest"
)

// stopAfterACheckpoint starts an endless run, tells it to stop once it has begun
// a checkpoint, and returns the step that it reached.
func stopAfterACheckpoint(t *testing.T, job apptest.Job, dir string, args ...string) int {
	cmd := job.Command(t, append(args, "-json", "-steps", "1000000000", "-checkpoint", dir, "-checkpoint-every", "100")...)
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for len(arrays(dir)) == 0 {
		select {
		case err := <-ended:
			t.Fatalf("the run ended before its first checkpoint: %v\n%s", err, &stderr)
		case <-time.After(5 * time.Millisecond):
		}
	}
	if err := cmd.Process.Signal(syscall.SIGUSR1); err != nil { // the one that mpirun passes on
		t.Fatal(err)
	}
	var summary struct {
		Steps   int
		Stopped bool
	}
	if err := <-ended; err != nil || json.Unmarshal(stdout.Bytes(), &summary) != nil || !summary.Stopped {
		t.Fatalf("the run did not stop cleanly: %v\nstdout: %s\nstderr: %s", err, &stdout, &stderr)
	}
	return summary.Steps
}

// arrays lists the files of fields under dir, oldest checkpoint first.
func arrays(dir string) (paths []string) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(path, ".npy") {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

func TestARunStoppedOnThreeRanksAndResumedOnTwoEqualsAnUnbrokenOne(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "checkpoints")
	stopped := stopAfterACheckpoint(t, apptest.Cluster(3), dir, "-size", "41", "-periodic", "-dt", "0.5")
	steps := fmt.Sprint(stopped + 25)
	got, summary := apptest.Cluster(2).Output(t, "-resume", "-checkpoint", dir, "-steps", steps)
	if summary["resumed_from"] != float64(stopped) {
		t.Errorf("it stopped after step %d, but resumed from %v", stopped, summary["resumed_from"])
	}
	if want, _ := (apptest.Job{}).Output(t, "-size", "41", "-periodic", "-dt", "0.5", "-steps", steps); !bytes.Equal(got, want) {
		t.Error("the result differs from that of an unbroken run")
	}
}

func TestAPipeAsOutputIsRefusedBeforeTheRun(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	if err := unix.Mkfifo(pipe, 0o666); err != nil {
		t.Fatal(err)
	}
	apptest.Job{Ranks: 2}.Refuses(t, "cannot go to a pipe", "-out", pipe, "-steps", "1000000000")
}

func TestResumingPassesOverACutCheckpoint(t *testing.T) {
	dir, job := t.TempDir(), apptest.Job{Ranks: 2}
	want, _ := job.Output(t, "-size", "20", "-steps", "17", "-checkpoint", dir, "-checkpoint-every", "5")
	files := arrays(dir)
	if err := os.Truncate(files[len(files)-1], 200); err != nil {
		t.Fatal(err)
	}
	got, summary := job.Output(t, "-resume", "-checkpoint", dir, "-steps", "17")
	if summary["resumed_from"] != 15 || !bytes.Equal(got, want) {
		t.Errorf("it resumed from step %v, not 15, or gave another result", summary["resumed_from"])
	}
}

func TestResumingRefusesFlagsThatContradictTheCheckpoint(t *testing.T) {
	dir, job := t.TempDir(), apptest.Job{Ranks: 2}
	job.Refuses(t, "no checkpoint", "-resume", "-checkpoint", dir)
	job.Run(t, "-size", "20", "-steps", "10", "-checkpoint", dir)
	for want, flag := range map[string]string{
		"20×20 grid, not 21×21": "-size=21", "-dt 0.25, not 0.5": "-dt=0.5", "-periodic=false": "-periodic", "beyond -steps 9": "-steps=9",
	} {
		job.Refuses(t, want, "-resume", "-checkpoint", dir, flag)
	}
}

func TestAUsedFolderIsRefusedAtTheStartUnlessItIsToBeReplaced(t *testing.T) {
	dir, job := t.TempDir(), apptest.Cluster(2)
	job.Run(t, "-size", "20", "-steps", "10", "-checkpoint", dir, "-checkpoint-every", "5")
	before := arrays(dir)
	job.Refuses(t, "add -resume", "-size", "20", "-steps", "1000000000", "-checkpoint", dir)
	if after := arrays(dir); len(before) != 4 || !slices.Equal(before, after) {
		t.Errorf("the files were %v, and are %v", before, after)
	}
	job.Run(t, "-size", "8", "-steps", "3", "-checkpoint", dir, "-replace")
	if _, summary := job.Output(t, "-resume", "-checkpoint", dir, "-steps", "4"); summary["resumed_from"] != 3 || len(arrays(dir)) != 4 {
		t.Errorf("it resumed from step %v, and left %v", summary["resumed_from"], arrays(dir))
	}
}

func TestTheTimedLoopLeavesOutTheOutputHoweverShortItIs(t *testing.T) {
	stats := filepath.Join(t.TempDir(), "stats.json")
	cmd := apptest.Job{}.Command(t, "-size", "8", "-steps", "2", "-out", filepath.Join(t.TempDir(), "u.npy"))
	cmd.Env = append(cmd.Environ(), "CELERITY_STATS="+stats)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	var ranks []struct {
		Tasks int `json:"loop_tasks"`
	}
	if text, _ := os.ReadFile(stats); json.Unmarshal(text, &ranks) != nil || ranks[0].Tasks != 2 {
		t.Errorf("the loop is not the two steps: %s", text)
	}
}
