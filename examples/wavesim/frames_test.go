package main

import (
	"maps"
	"path/filepath"
	"testing"

	"github.com/celerity-go/celerity/examples/internal/apptest"
	"github.com/celerity-go/celerity/internal/test/outputtest"
)

func TestTheFramesEndWithTheResultAndAreTheSameOnEverySplit(t *testing.T) {
	dir := apptest.Frames[float32](t, []float64{0, 2.5, 5, 6}, "-in", apptest.Matrix(t, 23, 70, rough), "-dt", "0.5", "-steps", "12", "-every", "5")
	t.Run("in VTK and xarray", func(t *testing.T) { apptest.RealReaders(t, dir) })
}

func TestFramesGoOnFromAnOlderCheckpointAndAreNeverLostToAFreshRun(t *testing.T) {
	unbroken, dir, checkpoints, job := t.TempDir(), t.TempDir(), t.TempDir(), apptest.Job{Ranks: 2}
	into := func(dir string, args ...string) []string {
		return append(append(apptest.FrameFlags(dir), "-gif", filepath.Join(dir, "u.gif"), "-size", "20", "-every", "4"), args...)
	}
	same := func(after string) {
		if !maps.Equal(outputtest.Files(t, dir), outputtest.Files(t, unbroken)) {
			t.Errorf("after %s the files are not those of an unbroken run", after)
		}
	}
	job.Run(t, into(unbroken, "-steps", "10")...)
	job.Run(t, "-size", "20", "-steps", "6", "-checkpoint", checkpoints)
	job.Run(t, into(dir, "-steps", "17")...)
	job.Run(t, into(dir, "-steps", "10", "-resume", "-checkpoint", checkpoints)...)
	same("resuming")
	job.Refuses(t, "or -replace to remove it", into(dir, "-steps", "1000000000")...)
	job.Refuses(t, "-netcdf "+dir, "-netcdf", filepath.Join(dir, "u.nc"))
	same("a refusal")
	job.Run(t, into(dir, "-steps", "13", "-replace")...)
	job.Run(t, into(dir, "-steps", "10", "-replace")...)
	same("replacing")
	job.Run(t, "-gif", filepath.Join(dir, "u.gif"), "-size", "20", "-every", "4", "-steps", "10")
	same("making the animation again")
}
