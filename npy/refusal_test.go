package npy_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/npy"
)

func writeFile(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "u.npy")
	if err := os.WriteFile(path, data, 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

// A rank that is given another path stands for one whose file system shows something else.
func TestAFileThatSomeRankCannotLoadIsAnErrorOnAllAndTheRunGoesOn(t *testing.T) {
	values, good := sequence(300, func(i int) float64 { return float64(i) }), filepath.Join(t.TempDir(), "good.npy")
	if err := celerity.Run(t.Context(), func(q *celerity.Queue) error {
		npy.Save(q, good, buffer.From2(q, values, 30, 10))
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	whole, _ := os.ReadFile(good)
	header := fmt.Sprintf("%-117s\n", "{'descr': '|u1', 'fortran_order': False, 'shape': (0, 2305843009213693952), }")
	endless := writeFile(t, []byte("\x93NUMPY\x01\x00\x76\x00"+header))
	for want, paths := range map[string][3]string{
		"on rank 2: no such file":    {good, good, good + ".gone"},
		"on rank 1: the file had 25": {good, writeFile(t, whole[:1000]), good},
		"no such file":               {good + ".gone", good, good},
		"overflows":                  {endless, endless, endless},
	} {
		var causes [3]string
		err := celerity.Run(t.Context(), func(q *celerity.Queue) error {
			path := paths[q.Rank()]
			_, err := npy.Load2[float64](q, path)
			causes[q.Rank()] = strings.TrimPrefix(fmt.Sprint(err), path)
			u, err := npy.Load2[float64](q, good)
			if err != nil {
				return err
			}
			if got, err := celerity.Fence(q, u).Wait(); !slices.Equal(got, values) {
				return fmt.Errorf("the next file gives %v, %v", got, err)
			}
			return nil
		}, celerity.WithRanks(3))
		if err != nil || !strings.Contains(causes[0], want) || len(slices.Compact(slices.Clone(causes[:]))) != 1 {
			t.Errorf("want %q on every rank, and got %q; the run gives %v", want, causes, err)
		}
	}
}

func TestUsingTheBufferOfAFailedLoadEndsTheRun(t *testing.T) {
	err := celerity.Run(t.Context(), func(q *celerity.Queue) error {
		u, _ := npy.Load1[float32](q, sample("missing"))
		_, _ = celerity.Fence(q, u).Wait()
		return nil
	})
	if err == nil || !strings.Contains(err.Error(), "it has no buffer") {
		t.Error(err)
	}
}
