package npy_test

import (
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/npy"
	"github.com/celerity-go/celerity/rangemapper"
)

// ahead is a host task that a save of its buffer has to wait for.
type ahead struct {
	Data buffer.ReadWrite2[float32]
	Do   func(*celerity.Host) error
}

func (a *ahead) Run(h *celerity.Host) error { return a.Do(h) }

// saveBehind submits a host task, and then a save of the grid to each of some files.
func saveBehind(q *celerity.Queue, do func(*celerity.Host) error, dir string, names ...string) {
	b := buffer.New2[float32](q, 7, 5)
	celerity.HostFor(q, b.Bounds(), setGrid{b.Overwrite(rangemapper.OneToOne())})
	celerity.HostFor(q, b.Bounds(), ahead{b.ReadWrite(rangemapper.OneToOne()), do})
	for _, name := range names {
		npy.Save(q, filepath.Join(dir, name), b)
	}
}

type setGrid struct{ Out buffer.Write2[float32] }

func (s *setGrid) Run(h *celerity.Host) error {
	for i := h.Chunk().Lo(0); i < h.Chunk().Hi(0); i++ {
		for j := range 5 {
			s.Out.Set(i, j, float32(5*i+j))
		}
	}
	return nil
}

func dawdle(*celerity.Host) error { time.Sleep(20 * time.Millisecond); return nil }

var errGivenUp = errors.New("the program gives up")

func TestSavesAreFinishedBeforeTheProgramsErrorEndsTheRun(t *testing.T) {
	reference := t.TempDir()
	if err := celerity.Run(t.Context(), func(q *celerity.Queue) error { saveBehind(q, dawdle, reference, "a.npy"); return nil }); err != nil {
		t.Fatal(err)
	}
	want := contents(t, filepath.Join(reference, "a.npy"))
	for name, c := range map[string]struct {
		ranks int
		end   func(q *celerity.Queue) error
	}{
		"alone":         {1, func(*celerity.Queue) error { return errGivenUp }},
		"on every rank": {3, func(*celerity.Queue) error { return errGivenUp }},
		"by a panic":    {3, func(*celerity.Queue) error { panic(errGivenUp) }},
		"on one rank while the others go on": {3, func(q *celerity.Queue) error {
			if q.Rank() == 2 {
				return errGivenUp
			}
			return q.Barrier()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			err := celerity.Run(t.Context(), func(q *celerity.Queue) error {
				saveBehind(q, dawdle, dir, "a.npy", "b.npy")
				return c.end(q)
			}, celerity.WithRanks(c.ranks))
			if !errors.Is(err, errGivenUp) {
				t.Errorf("the error is %v", err)
			}
			mustHold(t, dir, "a.npy", "b.npy")
			if !slices.Equal(contents(t, filepath.Join(dir, "b.npy")), want) {
				t.Error("the file differs from that of a run that succeeds")
			}
		})
	}
}

func TestAnErrorNamesTheSavesThatItHasPrevented(t *testing.T) {
	for name, c := range map[string]struct {
		do         func(*celerity.Host) error
		quitsFirst int // a rank, or -1
		want       string
	}{
		"a task fails": {func(h *celerity.Host) error {
			return map[bool]error{true: errors.New("the flux is negative")}[h.Rank() == 1]
		}, -1, "the flux is negative"},
		"a rank never submits them": {dawdle, 2, errGivenUp.Error()},
		"a task waits for the end":  {func(h *celerity.Host) error { <-h.Context().Done(); return nil }, -1, errGivenUp.Error()},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			err := celerity.Run(t.Context(), func(q *celerity.Queue) error {
				if q.Rank() != c.quitsFirst {
					saveBehind(q, c.do, dir, "a.npy", "b.npy")
				}
				return errGivenUp
			}, celerity.WithRanks(3), celerity.WithStallReport(time.Second), celerity.WithLog(slog.LevelError))
			mustContain(t, fmt.Sprint(err), c.want, "not saved: "+filepath.Join(dir, "a.npy")+", "+filepath.Join(dir, "b.npy"))
			mustHold(t, dir)
		})
	}
}
