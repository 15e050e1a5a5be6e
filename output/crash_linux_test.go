package output_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/test/outputtest"
	"github.com/celerity-go/celerity/internal/test/testenv"
	"github.com/celerity-go/celerity/output"
)

// upTo returns the times from 1 to n.
func upTo(n int) (times []float64) {
	for time := range n {
		times = append(times, float64(time+1))
	}
	return times
}

// TestMain makes the test binary double as a job that goes on with a series from the time 1.
func TestMain(m *testing.M) {
	name, dir, isJob := strings.Cut(os.Getenv("CELERITY_TEST_SERIES"), ":")
	if !isJob {
		os.Exit(m.Run())
	}
	celerity.Main(formats[name].program(dir, output.Resume(1), upTo(100_000)[1:]...), celerity.WithRanks(3), celerity.WithBackend("go"))
}

// finished checks that a series has the frames of the first times, and returns their number.
func (f format) finished(t *testing.T, dir string) int {
	t.Helper()
	values := f.read(t, dir)
	for i, v := range values {
		if v != float64((i+1)%period) {
			t.Fatalf("the frames have the values %v", values)
		}
	}
	return len(values)
}

func TestTheFinishedFramesSurviveAKill(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	eachFormat(t, func(t *testing.T, f format, dir string) {
		must(t, f.run(t, 1, dir, fresh, upTo(3)...))
		for range 6 {
			index := func() string { text, _ := os.ReadFile(filepath.Join(dir, f.index)); return string(text) }
			before := index()
			job := exec.CommandContext(t.Context(), os.Args[0])
			job.Env = append(os.Environ(), "CELERITY_TEST_SERIES="+filepath.Base(t.Name())+":"+dir)
			must(t, job.Start())
			for start := time.Now(); index() == before && time.Since(start) < time.Minute; {
				time.Sleep(time.Millisecond)
			}
			time.Sleep(time.Duration(random.IntN(30_000)) * time.Microsecond)
			must(t, job.Process.Kill())
			if err := job.Wait(); !strings.Contains(fmt.Sprint(err), "killed") || f.finished(t, dir) == 0 {
				t.Fatalf("the job ended with %v, or left no frame", err)
			}
		}
		drafts, _ := filepath.Glob(filepath.Join(dir, "*.partial"))
		for _, draft := range drafts {
			must(t, os.Remove(draft))
		}
		must(t, f.run(t, 2, dir, output.Resume(1), 2, 3))
		f.mustHold(t, dir, 1, 2, 3)
	})
}

// A limit on the size of files stands in for a disk that fills up at any byte.
func TestTheFinishedFramesSurviveAFullDisk(t *testing.T) {
	if !testenv.InChild(t) {
		return
	}
	var usual syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	eachFormat(t, func(t *testing.T, f format, dir string) {
		must(t, f.run(t, 1, dir, fresh, 1))
		for _, limit := range []uint64{2000, 4000, 15_001} {
			if limit > 4000 && f.index == "series.pvd" { // it would take hundreds of frames to fill the index
				continue
			}
			before := f.finished(t, dir)
			must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: limit, Max: usual.Max}))
			err := f.run(t, 3, dir, output.Resume(float64(before)), upTo(100)[before:]...)
			must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))
			isDraft := func(name string) bool { return strings.HasSuffix(name, ".partial") }
			if !strings.Contains(fmt.Sprint(err), "file too large") || f.finished(t, dir) < before || slices.ContainsFunc(slices.Collect(maps.Keys(outputtest.Files(t, dir))), isDraft) {
				t.Fatalf("with a limit of %d bytes the run ended with %v, lost a frame or left a draft", limit, err)
			}
		}
		must(t, f.run(t, 2, dir, output.Resume(1), 2, 3))
		f.mustHold(t, dir, 1, 2, 3)
	})
}
