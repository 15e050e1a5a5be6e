package checkpoint_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/celerity/celeritytest"
	"github.com/celerity-go/celerity/checkpoint"
)

type state struct {
	Step int
	Dt   float64
}

type cell struct {
	Solid bool
	Flow  [2]float32
}

// A snapshot is all that the program under test keeps.
type snapshot struct {
	State  state
	Field  []float64 // 5 × 3
	Cells  []cell
	Energy float32
}

func snapshotAt(step int) snapshot {
	s := snapshot{State: state{step, 0.1 * float64(step)}, Energy: 1 / float32(step)}
	for i := range 15 {
		s.Field = append(s.Field, float64(step)/float64(i+1))
	}
	for i := range 4 {
		s.Cells = append(s.Cells, cell{i == step, [2]float32{float32(i), float32(step)}})
	}
	return s
}

func submitSave(q *celerity.Queue, dir string, step int, options ...checkpoint.Option) {
	s := snapshotAt(step)
	checkpoint.Save(q, dir, &s.State, checkpoint.Buffers{
		"field": buffer.From2(q, s.Field, 5, 3), "cells": buffer.From1(q, s.Cells), "energy": buffer.FromValue(q, s.Energy),
	}, options...)
	s.State.Step = -1 // too late to matter
}

func run(t *testing.T, ranks int, program func(q *celerity.Queue)) error {
	return celerity.Run(t.Context(), func(q *celerity.Queue) error {
		program(q)
		return nil
	}, celerity.WithRanks(ranks))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// saved returns a directory to which three ranks have saved the steps.
func saved(t *testing.T, steps ...int) string {
	dir := filepath.Join(t.TempDir(), "new", "dir")
	must(t, run(t, 3, func(q *celerity.Queue) {
		for _, step := range steps {
			submitSave(q, dir, step)
		}
	}))
	return dir
}

// An outcome is what Resume gave, in a form that can be compared between ranks.
type outcome struct {
	Snapshot              snapshot
	From, Damage, Refusal string
}

func resume(q *celerity.Queue, dir string) (o outcome, err error) {
	field, cells, energy := buffer.New2[float64](q, 5, 3), buffer.New1[cell](q, 4), buffer.NewScalar[float32](q)
	s := &o.Snapshot
	from, err := checkpoint.Resume(q, dir, &s.State, checkpoint.Buffers{"field": field, "cells": cells, "energy": energy})
	if err != nil {
		o.Refusal = err.Error()
		return o, nil
	}
	o.From = filepath.Base(from.Path)
	if len(from.Damaged) > 0 {
		o.Damage = errors.Join(from.Damaged...).Error()
	}
	s.Field, _ = celerity.Fence(q, field).Wait()
	s.Cells, _ = celerity.Fence(q, cells).Wait()
	s.Energy, err = celerity.FenceValue(q, energy).Wait()
	return o, err
}

var twoRanks = celeritytest.Split{Ranks: 2, Backend: "go"}

func resumeOn(t *testing.T, dir string, splits ...celeritytest.Split) outcome {
	t.Helper()
	return celeritytest.Run(t, func(q *celerity.Queue) (outcome, error) { return resume(q, dir) }, splits...)
}

func mustEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func mustContain(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

func names(t *testing.T, dir string) (names []string) {
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names
}

func TestTheNewestCheckpointResumesOnAnySplit(t *testing.T) {
	dir := saved(t, 1, 2, 3)
	mustEqual(t, resumeOn(t, dir), outcome{Snapshot: snapshotAt(3), From: "checkpoint-000003"})
	mustEqual(t, names(t, dir), []string{"checkpoint-000002", "checkpoint-000003"})
}

// The files in testdata/version1 must never change: every later release has to
// open what users have saved.
func TestAVersion1CheckpointResumes(t *testing.T) {
	mustEqual(t, resumeOn(t, "testdata/version1", twoRanks), outcome{Snapshot: snapshotAt(3), From: "checkpoint-000001"})
}

func TestACheckpointHasTheSameBytesOnAnyNumberOfRanks(t *testing.T) {
	dirs := map[int]string{1: t.TempDir(), 7: t.TempDir()}
	for ranks, dir := range dirs {
		must(t, run(t, ranks, func(q *celerity.Queue) { submitSave(q, dir, 3) }))
	}
	for _, name := range []string{"cells.npy", "energy.npy", "field.npy", "manifest"} {
		one, err1 := os.ReadFile(filepath.Join(dirs[1], "checkpoint-000001", name))
		seven, err7 := os.ReadFile(filepath.Join(dirs[7], "checkpoint-000001", name))
		must(t, errors.Join(err1, err7))
		mustEqual(t, seven, one)
	}
}

func TestNoCheckpointIsErrNoneAndTouchesNothing(t *testing.T) {
	for _, dir := range []string{t.TempDir(), filepath.Join(t.TempDir(), "missing")} {
		got := celeritytest.Run(t, func(q *celerity.Queue) (int, error) {
			x := buffer.FromValue(q, 7)
			if _, err := checkpoint.Resume(q, dir, nil, checkpoint.Buffers{"x": x}); !errors.Is(err, checkpoint.ErrNone) {
				return 0, fmt.Errorf("Resume gives %v", err)
			}
			return celerity.FenceValue(q, x).Wait()
		}, twoRanks)
		mustEqual(t, got, 7)
	}
}

func TestPeekGivesTheStateAlsoInADryRun(t *testing.T) {
	dir := saved(t, 1, 2)
	for _, option := range []celerity.Option{celerity.WithRanks(2), celerity.WithDryRun(8)} {
		must(t, celerity.Run(t.Context(), func(q *celerity.Queue) error {
			var s state
			err := checkpoint.Peek(q, dir, &s)
			mustEqual(t, s, snapshotAt(2).State)
			o, _ := resume(q, dir)
			mustEqual(t, o.From, "checkpoint-000002")
			return err
		}, option))
	}
}

func TestAProgramThatDoesNotMatchGetsTheDifference(t *testing.T) {
	dir := saved(t, 1, 2)
	refusal := func(state func() any, change func(*celerity.Queue, checkpoint.Buffers)) string {
		return celeritytest.Run(t, func(q *celerity.Queue) (string, error) {
			b := checkpoint.Buffers{"field": buffer.New2[float64](q, 5, 3), "cells": buffer.New1[cell](q, 4), "energy": buffer.NewScalar[float32](q)}
			change(q, b)
			_, err := checkpoint.Resume(q, dir, state(), b)
			return fmt.Sprint(err), nil
		}, twoRanks)
	}
	right := func() any { return new(state) }
	mustContain(t, refusal(right, func(q *celerity.Queue, b checkpoint.Buffers) { b["field"] = buffer.New2[float64](q, 3, 5) }),
		"checkpoint-000002", `"field"`, "(5, 3)", "(3, 5)")
	mustContain(t, refusal(right, func(q *celerity.Queue, b checkpoint.Buffers) { b["field"] = buffer.New2[int64](q, 5, 3) }),
		`"field"`, "'<f8'", "int64")
	mustContain(t, refusal(right, func(_ *celerity.Queue, b checkpoint.Buffers) { delete(b, "cells") }),
		"holds the buffers cells, energy, field, and the program has energy, field")
	mustContain(t, refusal(func() any { return new(struct{ Step int }) }, func(*celerity.Queue, checkpoint.Buffers) {}),
		"state does not fit", `"Dt"`)
	type grown struct {
		state
		Time float64
	}
	mustContain(t, refusal(func() any { return new(grown) }, func(*celerity.Queue, checkpoint.Buffers) {}), "state does not fit", `"Time"`)
}

func TestASaveThatCouldNotBeResumedEndsTheRun(t *testing.T) {
	dir := t.TempDir()
	failure := func(state any, names []string, options ...checkpoint.Option) string {
		return fmt.Sprint(run(t, 2, func(q *celerity.Queue) {
			b := checkpoint.Buffers{}
			for _, name := range names {
				b[name] = buffer.FromValue(q, 1)
			}
			checkpoint.Save(q, dir, state, b, options...)
		}))
	}
	mustContain(t, failure(struct{ Inner []struct{ step int } }{}, []string{"x"}), "field step", "export it")
	mustContain(t, failure(state{Dt: math.NaN()}, []string{"x"}), "the state", "NaN")
	mustContain(t, failure(nil, []string{"../x"}), `"../x" cannot name a buffer`)
	mustContain(t, failure(nil, []string{"u", "U"}), "only in case")
	mustContain(t, failure(nil, nil), "at least one buffer")
	mustContain(t, failure(nil, []string{"x"}, checkpoint.Keep(0)), "at least 1")
	mustEqual(t, names(t, dir), nil)
}

func TestPruningRemovesOnlyWhatSaveWrote(t *testing.T) {
	dir, archive := saved(t, 1, 2), saved(t, 9)
	foreign := []string{"checkpoint-000001/notes.npy", "checkpoint-000003/field.npy", "checkpoint-1/manifest", "old.partial/x", "u.npy"}
	for _, name := range foreign {
		path := filepath.Join(dir, name)
		must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, nil, 0o666)))
	}
	if err := os.Symlink(filepath.Join(archive, "checkpoint-000001"), filepath.Join(dir, "checkpoint-000004")); err != nil {
		t.Skip(err)
	}
	must(t, run(t, 2, func(q *celerity.Queue) { submitSave(q, dir, 5, checkpoint.Replace()) }))
	mustEqual(t, names(t, dir), []string{"checkpoint-000001", "checkpoint-000003", "checkpoint-000004", "checkpoint-000005", "checkpoint-1", "old.partial", "u.npy"})
	for _, name := range foreign {
		_, err := os.Stat(filepath.Join(dir, name))
		must(t, err)
	}
	mustEqual(t, names(t, filepath.Join(dir, "checkpoint-000001")), []string{"notes.npy"})
	mustEqual(t, resumeOn(t, archive, twoRanks).Snapshot, snapshotAt(9))
}
