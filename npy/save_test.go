package npy_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/celerity/celeritytest"
	"github.com/celerity-go/celerity/internal/test/testenv"
	"github.com/celerity-go/celerity/npy"
	"github.com/celerity-go/celerity/rangemapper"
)

func mustHold(t *testing.T, dir string, want ...string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	var names []string
	for _, e := range entries {
		names = append(names, e.Name())
	}
	if err != nil || !slices.Equal(names, want) {
		t.Errorf("the directory holds %v (%v), want %v", names, err, want)
	}
}

func contents(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestSavedFilesHaveNumPysBytesOnAnySplit(t *testing.T) {
	for _, c := range []struct {
		sample string
		make   func(q *celerity.Queue) buffer.Any
	}{
		{"grid", func(q *celerity.Queue) buffer.Any { return buffer.From2(q, gridValues, 7, 5) }},
		{"cube", func(q *celerity.Queue) buffer.Any { return buffer.From3(q, cubeValues, 4, 3, 5) }},
		{"cube", func(q *celerity.Queue) buffer.Any { return buffer.From2(q, cubeRows, 4, 3) }},
		{"bools", func(q *celerity.Queue) buffer.Any { return buffer.From1(q, boolValues) }},
		{"complex", func(q *celerity.Queue) buffer.Any { return buffer.From1(q, complexValues) }},
		{"particles", func(q *celerity.Queue) buffer.Any { return buffer.From1(q, particles) }},
		{"greek", func(q *celerity.Queue) buffer.Any { return buffer.From1(q, []struct{ Ω float32 }{{1.5}, {2.5}}) }},
		{"empty", func(q *celerity.Queue) buffer.Any { return buffer.New2[float32](q, 0, 5) }},
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, "out.npy")
		got := celeritytest.Run(t, func(q *celerity.Queue) ([]byte, error) {
			npy.Save(q, path, c.make(q))
			if err := q.Barrier(); err != nil {
				return nil, err
			}
			return os.ReadFile(path)
		}, splits...)
		if want := contents(t, sample(c.sample)); !bytes.Equal(got, want) {
			t.Errorf("%s:\n got %q\nwant %q", c.sample, got, want)
		}
		mustHold(t, dir, "out.npy")
	}
}

// ramp is a kernel that runs as Go.
type ramp struct {
	Out  buffer.Write2[uint32]
	From int
}

func (k *ramp) Run(i, j int) { k.Out.Set(i, j, uint32(k.From+i*k.Out.Len(1)+j)) }

func TestEachSaveSeesTheBufferAsItWasAtTheSubmit(t *testing.T) {
	for _, size := range [][2]int{{9, 4}, {1, 11}} {
		dir := t.TempDir()
		frame := func(step int) string { return filepath.Join(dir, fmt.Sprint(step)) }
		celeritytest.Run(t, func(q *celerity.Queue) (bool, error) {
			b := buffer.New2[uint32](q, size[0], size[1])
			for step := range 20 {
				celerity.For2(q, b.Bounds(), ramp{b.Write(rangemapper.OneToOne()), 100 * step}, celerity.Split2D())
				npy.Save(q, frame(step), b)
			}
			b.Free()
			return true, nil
		}, celeritytest.Split{Ranks: 3, Devices: 2, Backend: "go"})
		for step := range 20 {
			want, _ := binary.Append(nil, binary.LittleEndian, sequence(size[0]*size[1], func(i int) uint32 { return uint32(100*step + i) }))
			if got := contents(t, frame(step))[128:]; !bytes.Equal(got, want) {
				t.Errorf("%v, step %d: got %v", size, step, got)
			}
		}
	}
}

// stall holds up a buffer until a draft has appeared, and then ends the run.
type stall struct {
	Out buffer.Write1[float32]
	Dir string
	End func(context.Context) error
}

func (s *stall) Run(h *celerity.Host) error {
	for h.Context().Err() == nil {
		if drafts, _ := filepath.Glob(filepath.Join(s.Dir, "*.partial")); len(drafts) > 0 {
			break
		}
		time.Sleep(time.Millisecond)
	}
	return s.End(h.Context())
}

func TestAFailedOrCancelledRunLeavesTheOldFileAndNothingElse(t *testing.T) {
	broken := errors.New("broken")
	for _, want := range []error{broken, context.Canceled} {
		dir := t.TempDir()
		path := filepath.Join(dir, "out.npy")
		if err := os.WriteFile(path, []byte("old"), 0o666); err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		end := func(ctx context.Context) error {
			if want == context.Canceled {
				cancel()
				<-ctx.Done()
			}
			return want
		}
		err := celerity.Run(ctx, func(q *celerity.Queue) error {
			b := buffer.Zeros1[float32](q, 30)
			last := b.Bounds().With(0, 29, 30)
			celerity.HostFor(q, last, stall{b.Write(rangemapper.OneToOne()), dir, end})
			npy.Save(q, path, b)
			return nil
		}, celerity.WithRanks(3))
		cancel()
		if !errors.Is(err, want) || string(contents(t, path)) != "old" {
			t.Errorf("the error is %v, want %v; the file holds %q", err, want, contents(t, path))
		}
		mustHold(t, dir, "out.npy")
	}
}

func saveGrid(t *testing.T, path string) error {
	return celerity.Run(t.Context(), func(q *celerity.Queue) error {
		npy.Save(q, path, buffer.From2(q, gridValues, 7, 5))
		return nil
	}, celerity.WithRanks(2))
}

func TestASaveThatCannotWorkEndsTheRunAndNamesTheCall(t *testing.T) {
	dir := t.TempDir()
	missing := filepath.Join(dir, "missing", "out.npy")
	mustContain(t, fmt.Sprint(saveGrid(t, missing)), "npy.Save at save_test.go:", "cannot write "+missing+": ")
	mustContain(t, fmt.Sprint(saveGrid(t, dir)), "not a regular file")
	mustContain(t, fmt.Sprint(saveGrid(t, "")), "not the name of a file")
	mustContain(t, fmt.Sprint(celerity.Run(t.Context(), func(q *celerity.Queue) error {
		npy.Save(q, filepath.Join(dir, "out.npy"), buffer.Buffer1[int]{})
		return nil
	})), "has not been made")
	mustContain(t, fmt.Sprint(celerity.Run(t.Context(), func(q *celerity.Queue) error {
		npy.Save(q, filepath.Join(dir, "out.npy"), buffer.New1[int](q, 3).Named("unwritten"))
		return nil
	})), "npy.Save at save_test.go:", `"unwritten"`)
	mustHold(t, dir)
}

func TestSavingThroughALinkKeepsTheLinkAndThePermissions(t *testing.T) {
	dir := t.TempDir()
	name := strings.Repeat("n", 250)
	target, link := filepath.Join(dir, name), filepath.Join(dir, "link")
	if err := os.Symlink(name, link); err != nil {
		t.Skip(err)
	}
	if err := errors.Join(saveGrid(t, link), os.Chmod(target, 0o600), saveGrid(t, link)); err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(contents(t, target), contents(t, sample("grid"))) {
		t.Error("the link's target has other bytes")
	}
	if info, err := os.Stat(link); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the file is %v, %v", info, err)
	}
	mustHold(t, dir, "link", name)
}

// checkRamp counts the elements that differ from what ramp writes.
type checkRamp struct {
	In    buffer.Read2[uint32]
	Wrong buffer.Sum[int]
}

func (k *checkRamp) Run(i, j int) {
	if k.In.At(i, j) != uint32(i*k.In.Len(1)+j) {
		k.Wrong.Add(1)
	}
}

func TestNoRankHoldsMuchMoreThanItsShareOfALargeFile(t *testing.T) {
	const ranks, columns = 4, 1 << 10
	rows := testenv.Size(1<<9, 1<<14, 1<<19+1<<16) // 2 MiB, 64 MiB and 2.25 GiB
	path, stats := filepath.Join(t.TempDir(), "large.npy"), filepath.Join(t.TempDir(), "stats.json")
	wrong := celeritytest.Run(t, func(q *celerity.Queue) (int, error) {
		saved := buffer.New2[uint32](q, rows, columns)
		celerity.For2(q, saved.Bounds(), ramp{Out: saved.Overwrite(rangemapper.OneToOne())})
		npy.Save(q, path, saved)
		saved.Free()
		loaded, err := npy.Load2[uint32](q, path)
		if err != nil {
			return 0, err
		}
		wrong := buffer.NewScalar[int](q)
		celerity.For2(q, loaded.Bounds(), checkRamp{loaded.Read(rangemapper.OneToOne()), wrong.Reduce()})
		return celerity.FenceValue(q, wrong).Wait()
	}, celeritytest.Split{Ranks: ranks, Backend: "go", Options: []celerity.Option{celerity.WithStats(stats), celerity.WithCheck(false)}})
	if info, err := os.Stat(path); err != nil || wrong != 0 || info.Size() != 128+4*int64(rows)*columns {
		t.Errorf("%d elements are wrong; the file is %v, %v", wrong, info, err)
	}
	var perRank []struct {
		Peak int `json:"peak_bytes"`
		Sent int `json:"bytes_sent"`
	}
	if err := json.Unmarshal(contents(t, stats), &perRank); err != nil || len(perRank) != ranks {
		t.Fatal(perRank, err)
	}
	for rank, s := range perRank {
		if share := 4 * rows * columns / ranks; s.Peak > 5*share/2 || s.Sent > share/10 {
			t.Errorf("rank %d held %d bytes and sent %d; its share is %d", rank, s.Peak, s.Sent, share)
		}
	}
}
