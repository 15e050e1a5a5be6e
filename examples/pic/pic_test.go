package main

import (
	"bytes"
	"math"
	"path/filepath"
	"testing"

	"github.com/celerity-go/celerity/examples/internal/apptest"
	"github.com/celerity-go/celerity/internal/test/outputtest"
)

func TestMain(m *testing.M) { apptest.Main(m, main) }

func TestTheWaveGrowsAsTheorySaysAndNothingIsLost(t *testing.T) {
	for _, perCell := range []string{"4", "3"} {
		s := apptest.Job{}.Run(t, "-cells", "25", "-per-cell", perCell, "-dt", "0.3", "-steps", "180")
		if math.Abs(s["growth_rate"]*math.Sqrt(8)-1) > 0.03 || s["particles_end"] != s["particles_start"] || s["particles_end"] < 1875 ||
			math.Abs(s["energy_start"]-0.5) > 1e-6 || math.Abs(s["energy_end"]-0.5) > 0.01 {
			t.Errorf("with %s electrons in a cell, the summary is %v", perCell, s)
		}
	}
}

var small = []string{"-cells", "10", "-per-cell", "2", "-dt", "1"}

func TestEverySplitGivesTheSameBits(t *testing.T) {
	apptest.SameEverywhere(t, apptest.Splits(), append(small, "-steps", "12")...)
}

func TestAResumedRunGivesTheSameBits(t *testing.T) {
	want, whole := apptest.Job{}.Output(t, append(small, "-steps", "50")...)
	dir := t.TempDir()
	apptest.Job{Ranks: 3}.Run(t, append(small, "-steps", "22", "-checkpoint", dir, "-checkpoint-every", "10")...)
	apptest.Job{}.Refuses(t, "was made with -cells 10", "-cells", "12", "-checkpoint", dir, "-resume")
	apptest.Job{}.Refuses(t, "add -resume", "-checkpoint", dir)
	got, resumed := apptest.Job{Ranks: 5}.Output(t, "-steps", "50", "-checkpoint", dir, "-resume")
	if !bytes.Equal(got, want) || resumed["growth_rate"] != whole["growth_rate"] || whole["growth_rate"] == 0 || resumed["energy_end"] != whole["energy_end"] {
		t.Errorf("the resumed run, %v, differs from the whole one, %v", resumed, whole)
	}
}

func TestAPlasmaInOneHalfStaysCalmAndResumesWithTheSameBitsUnderAnyCuts(t *testing.T) {
	half := []string{"-half", "-cells", "12", "-per-cell", "2", "-dt", "0.5"}
	want, whole := apptest.Job{}.Output(t, append(half, "-steps", "24")...)
	if whole["particles_end"] != 144 || math.Abs(whole["energy_start"]-0.5) > 1e-6 || math.Abs(whole["energy_end"]-0.5) > 0.01 {
		t.Errorf("the summary is %v", whole)
	}
	t.Setenv("CELERITY_TEST_CUTS", "1")
	dir := t.TempDir()
	apptest.Job{Ranks: 3}.Run(t, append(half, "-steps", "14", "-checkpoint", dir)...)
	if got, resumed := (apptest.Job{Ranks: 2}).Output(t, "-steps", "24", "-checkpoint", dir, "-resume"); !bytes.Equal(got, want) {
		t.Errorf("the resumed run, %v, differs from the whole one, %v", resumed, whole)
	}
}

func TestFramesHaveEveryElectron(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "frames")
	_, pictures := apptest.Job{Ranks: 2}.Movie(t, append(small, "-steps", "4", "-every", "2", "-vtk", dir)...)
	frames := outputtest.VTK(t, dir)
	if len(pictures) != 3 || len(frames) != 3 || len(frames[2].Arrays["PointData.VX"].Values) != 200 {
		t.Errorf("got %d pictures and %d frames, want 3 of each, with 200 electrons", len(pictures), len(frames))
	}
}

func TestADryRunSchedulesEveryStep(t *testing.T) { apptest.DryRun(t, 20, "-cells", "256") }

func TestBadFlagsAreRefused(t *testing.T) {
	for want, args := range map[string][]string{
		"at least 4": {"-cells", "3"}, "not positive": {"-per-cell", "0"}, "at most 1": {"-dt", "2"},
		"too many": {"-cells", "2000000000"}, "need -checkpoint": {"-resume"},
	} {
		apptest.Job{}.Refuses(t, want, args...)
	}
}
