package checkpoint_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/checkpoint"
)

func TestAFreshRunRemovesAnotherRunsCheckpointsOnlyIfAsked(t *testing.T) {
	dir := saved(t, 1, 2)
	err := run(t, 2, func(q *celerity.Queue) {
		if err := checkpoint.Unused(q, dir); !errors.Is(err, checkpoint.ErrUsed) {
			t.Errorf("a used directory gives %v", err)
		}
		if err := checkpoint.Unused(q, filepath.Join(dir, "new")); err != nil {
			t.Error(err)
		}
		var s state
		_ = checkpoint.Peek(q, dir, &s) // which is not going on from there
		submitSave(q, dir, 7)
	})
	mustContain(t, fmt.Sprint(err), dir, "checkpoints of another run", "checkpoint.Replace()")
	mustEqual(t, names(t, dir), []string{"checkpoint-000001", "checkpoint-000002"})

	must(t, run(t, 2, func(q *celerity.Queue) { submitSave(q, dir, 7, checkpoint.Replace()) }))
	mustEqual(t, names(t, dir), []string{"checkpoint-000003"})
	must(t, run(t, 2, func(q *celerity.Queue) {
		submitSave(q, dir, 8, checkpoint.Replace())
		submitSave(q, dir+"/../dir/", 9, checkpoint.Replace())
	}))
	mustEqual(t, names(t, dir), []string{"checkpoint-000004", "checkpoint-000005"})
}

// alter changes the last byte of a checkpoint's field, a second after it was written.
func alter(dir string, number int) error {
	path := filepath.Join(dir, fmt.Sprintf("checkpoint-%06d", number), "field.npy")
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	data[len(data)-1]++
	return errors.Join(os.WriteFile(path, data, 0o666), os.Chtimes(path, time.Time{}, time.Now().Add(time.Second)))
}

func TestOnlyWholeCheckpointsCountAsKept(t *testing.T) {
	for name, c := range map[string]struct {
		keep, saved, before, during int
		want                        []int
	}{
		"passed over by Resume":      {keep: 2, saved: 2, before: 2, want: []int{1, 2, 3}},
		"older than the resumed one": {keep: 3, saved: 3, before: 2, want: []int{1, 2, 3, 4}},
		"altered while the run goes": {keep: 2, saved: 2, during: 2, want: []int{1, 2, 3}},
		"older than all that stay":   {keep: 2, saved: 2, before: 1, want: []int{2, 3}},
		"none":                       {keep: 3, saved: 3, want: []int{2, 3, 4}},
	} {
		t.Run(name, func(t *testing.T) {
			dir, keep := t.TempDir(), checkpoint.Keep(c.keep)
			must(t, run(t, 1, func(q *celerity.Queue) {
				for step := range c.saved {
					submitSave(q, dir, step+1, keep)
				}
			}))
			if c.before > 0 {
				must(t, alter(dir, c.before))
			}
			must(t, celerity.Run(t.Context(), func(q *celerity.Queue) error {
				_, err := resume(q, dir)
				if q.Rank() == 0 && c.during > 0 {
					err = errors.Join(err, alter(dir, c.during))
				}
				submitSave(q, dir, 9, keep)
				return err
			}, celerity.WithRanks(2)))
			var want []string
			for _, n := range c.want {
				want = append(want, fmt.Sprintf("checkpoint-%06d", n))
			}
			mustEqual(t, names(t, dir), want)
		})
	}
}
