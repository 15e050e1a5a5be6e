package checkpoint_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/celerity/celeritytest"
	"github.com/celerity-go/celerity/checkpoint"
	"github.com/celerity-go/celerity/rangemapper"
)

const (
	largeLength = 1 << 16
	largeBytes  = 4 * largeLength
)

// TestMain makes the test binary double as a job that saves again and again.
// One of its ranks may limit the size of the files that its process can write.
func TestMain(m *testing.M) {
	dir := os.Getenv("CELERITY_TEST_SAVE_TO")
	if dir == "" {
		os.Exit(m.Run())
	}
	saves, err := strconv.Atoi(os.Getenv("CELERITY_TEST_SAVES"))
	if err != nil {
		saves = math.MaxInt
	}
	celerity.Main(func(q *celerity.Queue) error {
		if os.Getenv("CELERITY_TEST_LIMITED_RANK") == strconv.Itoa(q.Rank()) {
			if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: largeBytes / 2, Max: largeBytes / 2}); err != nil {
				return err
			}
		}
		return saveLarge(q, dir, saves)
	})
}

type fill struct {
	Out  buffer.Write1[int32]
	Step int
}

func (f *fill) Run(h *celerity.Host) error {
	for i := h.Chunk().Lo(0); i < h.Chunk().Hi(0); i++ {
		f.Out.Set(i, int32(i+f.Step))
	}
	return nil
}

// saveLarge keeps only one checkpoint, so any that is pruned too early is missed.
func saveLarge(q *celerity.Queue, dir string, steps int) error {
	b := buffer.New1[int32](q, largeLength)
	for step := 0; step < steps && !q.Stopping(); step++ {
		celerity.HostFor(q, b.Bounds(), fill{b.Overwrite(rangemapper.OneToOne()), step})
		checkpoint.Save(q, dir, step, checkpoint.Buffers{"a": b, "b": b}, checkpoint.Keep(1), checkpoint.Replace())
	}
	return nil
}

func saveLargeOnce(t *testing.T, dir string) error {
	return celerity.Run(t.Context(), func(q *celerity.Queue) error { return saveLarge(q, dir, 1) }, celerity.WithRanks(3))
}

func mustResumeLarge(t *testing.T, dir string, ranks int) {
	t.Helper()
	celeritytest.Run(t, func(q *celerity.Queue) (step int, err error) {
		b := buffer.New1[int32](q, largeLength)
		from, err := checkpoint.Resume(q, dir, &step, checkpoint.Buffers{"a": buffer.New1[int32](q, largeLength), "b": b})
		if err != nil || len(from.Damaged) > 0 {
			return 0, fmt.Errorf("damage %v, error %v", from.Damaged, err)
		}
		values, err := celerity.Fence(q, b).Wait()
		for i, v := range values {
			if v != int32(i+step) {
				return 0, fmt.Errorf("element %d of step %d is %d", i, step, v)
			}
		}
		return step, err
	}, celeritytest.Split{Ranks: ranks, Backend: "go"})
}

func job(t *testing.T, dir string, environment ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, os.Args[0])
	cmd.Env = slices.Concat(os.Environ(), environment, []string{"CELERITY_RANKS=3", "CELERITY_TEST_SAVE_TO=" + dir})
	return cmd
}

func drafts(dir string) []string {
	paths, _ := filepath.Glob(filepath.Join(dir, "*.partial"))
	return paths
}

func TestTheLastGoodCheckpointSurvivesAKill(t *testing.T) {
	dir := t.TempDir()
	must(t, saveLargeOnce(t, dir))
	random := rand.New(rand.NewPCG(1, 2))
	for kills, midway := 0, 0; kills < 5 || midway == 0; kills++ {
		before := drafts(dir)
		cmd := job(t, dir)
		must(t, cmd.Start())
		for start := time.Now(); slices.Equal(drafts(dir), before) && time.Since(start) < time.Minute; {
			time.Sleep(time.Millisecond)
		}
		time.Sleep(time.Duration(random.IntN(40_000)) * time.Microsecond)
		must(t, cmd.Process.Kill())
		if err := cmd.Wait(); !strings.Contains(fmt.Sprint(err), "killed") || kills > 100 {
			t.Fatalf("job %d ended with %v, and %d were killed during a save", kills, err, midway)
		}
		midway += len(drafts(dir))
		mustResumeLarge(t, dir, 2)
	}
	must(t, saveLargeOnce(t, dir))
	mustEqual(t, drafts(dir), nil)
}

func TestTheLastGoodCheckpointSurvivesAFileSizeLimit(t *testing.T) {
	dir := t.TempDir()
	must(t, saveLargeOnce(t, dir))
	output, err := job(t, dir, "CELERITY_TEST_LIMITED_RANK=0").CombinedOutput()
	if err == nil || strings.Count(string(output), "cannot write "+dir+": file too large") != 1 {
		t.Errorf("the job ended with %v and said %q", err, output)
	}
	mustEqual(t, names(t, dir), []string{"checkpoint-000001"})
	mustResumeLarge(t, dir, 2)
}

func TestTheLastGoodCheckpointSurvivesAFullDisk(t *testing.T) {
	dir := t.TempDir()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprint("size=", 7*largeBytes/2)); err != nil {
		t.Skipf("mounting a small file system takes privileges (the test of a size limit needs none): %v", err)
	}
	t.Cleanup(func() { must(t, syscall.Unmount(dir, 0)) }) // fails if a file was left open
	must(t, saveLargeOnce(t, dir))
	mustContain(t, fmt.Sprint(saveLargeOnce(t, dir)), "cannot write "+dir+": no space left")
	mustEqual(t, names(t, dir), []string{"checkpoint-000001"})
	mustResumeLarge(t, dir, 2)
}

func TestTheRanksTogetherReadEachByteOnce(t *testing.T) {
	dir := t.TempDir()
	must(t, saveLargeOnce(t, dir))
	bytesRead := func() (n int) {
		text, _ := os.ReadFile("/proc/self/io")
		if _, err := fmt.Sscanf(string(text), "rchar: %d", &n); err != nil {
			t.Skipf("this kernel does not count reads: %v", err)
		}
		return n
	}
	before := bytesRead()
	mustResumeLarge(t, dir, 5)
	if read := bytesRead() - before; read < 2*largeBytes || read > 2*largeBytes*11/10 {
		t.Errorf("five ranks read %d bytes of %d", read, 2*largeBytes)
	}
}
