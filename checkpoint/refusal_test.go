package checkpoint_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/celerity/celeritytest"
	"github.com/celerity-go/celerity/checkpoint"
	"github.com/celerity-go/celerity/rangemapper"
)

func spoilLastByte(t *testing.T, path string) {
	data, err := os.ReadFile(path)
	must(t, err)
	data[len(data)-1] ^= 1
	must(t, os.WriteFile(path, data, 0o666))
}

// holding makes buffers with the values of a step, and a function that reads them back.
func holding(q *celerity.Queue, step int) (checkpoint.Buffers, func(state) snapshot) {
	old := snapshotAt(step)
	field, cells, energy := buffer.From2(q, old.Field, 5, 3), buffer.From1(q, old.Cells), buffer.FromValue(q, old.Energy)
	return checkpoint.Buffers{"field": field, "cells": cells, "energy": energy}, func(state state) (s snapshot) {
		s.State = state
		s.Field, _ = celerity.Fence(q, field).Wait()
		s.Cells, _ = celerity.Fence(q, cells).Wait()
		s.Energy, _ = celerity.FenceValue(q, energy).Wait()
		return s
	}
}

func TestARefusedResumeChangesNothingAndAnotherMayFollow(t *testing.T) {
	good, bad := saved(t, 1), saved(t, 2)
	spoilLastByte(t, filepath.Join(bad, "checkpoint-000001", "field.npy")) // the last file
	type result struct {
		Refusals      [2]string
		Kept, Resumed snapshot
	}
	got := celeritytest.Run(t, func(q *celerity.Queue) (r result, err error) {
		buffers, read := holding(q, 9)
		s := snapshotAt(9).State
		if _, err := checkpoint.Resume(q, bad, &s, buffers); err != nil {
			r.Refusals[0] = err.Error()
		}
		if _, err := checkpoint.Resume(q, good, new(struct{ Step int }), buffers); err != nil {
			r.Refusals[1] = err.Error()
		}
		r.Kept = read(s)
		_, err = checkpoint.Resume(q, good, &s, buffers)
		r.Resumed = read(s)
		return r, err
	})
	mustContain(t, got.Refusals[0], "field.npy is damaged: it is altered")
	mustContain(t, got.Refusals[1], "its state does not fit")
	mustEqual(t, got.Kept, snapshotAt(9))
	mustEqual(t, got.Resumed, snapshotAt(1))
}

type increment struct{ X buffer.ReadWrite2[float64] }

func (k *increment) Run(i, j int) { k.X.Set(i, j, k.X.At(i, j)+1) }

func TestARefusedResumeLeavesZerosAndUnwrittenBuffersAsTheyWere(t *testing.T) {
	good, bad := saved(t, 1), saved(t, 2)
	spoilLastByte(t, filepath.Join(bad, "checkpoint-000001", "field.npy"))
	for _, ranks := range []int{1, 3} {
		for _, checked := range []bool{false, true} {
			err := celerity.Run(t.Context(), func(q *celerity.Queue) error {
				cells, energy := buffer.New1[cell](q, 4).Named("cells"), buffer.NewScalar[float32](q)
				// Temporary buffers come to share their templates, and are replayed.
				for turn := range 12 {
					field := buffer.Zeros2[float64](q, 5, 3)
					advance := func(steps int) {
						for range steps {
							celerity.For2(q, field.Bounds(), increment{field.ReadWrite(rangemapper.OneToOne())})
						}
					}
					advance(turn % 2 * 3)
					if _, err := checkpoint.Resume(q, bad, nil, checkpoint.Buffers{"field": field, "cells": cells, "energy": energy}); err == nil {
						t.Error("the damage is not found")
					}
					advance(40)
					if got, err := celerity.Fence(q, field).Wait(); !slices.Equal(got, slices.Repeat([]float64{float64(40 + turn%2*3)}, 15)) {
						t.Errorf("turn %d gives %v, %v", turn, got, err)
					}
					field.Free()
				}
				field, others := buffer.New2[float64](q, 5, 3), buffer.New1[cell](q, 4)
				for _, dir := range []string{bad, good} {
					_, _ = checkpoint.Resume(q, dir, nil, checkpoint.Buffers{"field": field, "cells": others, "energy": energy})
				}
				got, _ := celerity.Fence(q, field).Wait()
				mustEqual(t, got, snapshotAt(1).Field)
				_ = q.Barrier()
				_, err := celerity.Fence(q, cells).Wait()
				return err
			}, celerity.WithRanks(ranks), celerity.WithCheck(checked), celerity.WithBackend("go"))
			mustContain(t, fmt.Sprint(err), `of buffer "cells", which nothing has written`)
		}
	}
}

func TestAStateThatDoesNotFitIsLeftAsItWas(t *testing.T) {
	type rich struct {
		List  []state
		Table map[string]int
		Inner *state
		None  *state
		Last  int8
	}
	dir := t.TempDir()
	must(t, run(t, 1, func(q *celerity.Queue) {
		buffers, _ := holding(q, 1)
		checkpoint.Save(q, dir, map[string]any{
			"List": []state{{7, 7}}, "Table": map[string]int{"new": 7}, "Inner": state{7, 7}, "None": state{7, 7}, "Last": 300,
		}, buffers)
	}))
	initial := func() rich { return rich{[]state{{1, 2}, {3, 4}}, map[string]int{"old": 5}, &state{6, 6}, nil, 8} }
	s := initial()
	shared := s
	must(t, run(t, 1, func(q *celerity.Queue) {
		if checkpoint.Peek(q, dir, &s) == nil {
			t.Error("300 fits an int8")
		}
	}))
	mustEqual(t, s, initial())
	mustEqual(t, shared, initial())
}

// A saboteur is a state that acts when it is decoded, which is after the files have been checked.
type saboteur func()

func (s *saboteur) UnmarshalJSON([]byte) error {
	(*s)()
	return nil
}

func (saboteur) MarshalJSON() ([]byte, error) { return []byte("null"), nil }

func TestACheckpointThatTurnsBadWhileItIsLoadedEndsTheRun(t *testing.T) {
	dir := saved(t, 1)
	spoil := saboteur(func() { spoilLastByte(t, filepath.Join(dir, "checkpoint-000001", "field.npy")) })
	err := run(t, 1, func(q *celerity.Queue) {
		buffers, _ := holding(q, 9)
		_, _ = checkpoint.Resume(q, dir, &spoil, buffers)
	})
	if err == nil {
		t.Fatal("the run goes on with buffers that are half loaded")
	}
	mustContain(t, err.Error(), "refusal_test.go:", "overwritten", "field.npy is damaged")
}
