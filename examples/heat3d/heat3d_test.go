package main

import (
	"math"
	"slices"
	"testing"

	"github.com/celerity-go/celerity/examples/internal/apptest"
)

func TestMain(m *testing.M) { apptest.Main(m, main) }

func TestTheCubeCoolsAtTheExactRateOnEverySplit(t *testing.T) {
	const n, steps, rate = 13, 20, 0.15
	file, summary := apptest.SameEverywhere(t, apptest.Splits(), "-size", "13", "-steps", "20", "-rate", "0.15")
	got, shape := apptest.Array[float64](t, file)
	if !slices.Equal(shape, []int{n, n, n}) || summary["max_error"] > 1e-14 {
		t.Fatalf("the shape is %v and the summary %v", shape, summary)
	}
	wave := func(i float64) float64 { return math.Sin(math.Pi * i / (n - 1)) }
	amplitude := math.Pow(1-12*rate*wave(0.5)*wave(0.5), steps)
	for i, v := range got {
		if want := amplitude * wave(float64(i/n/n)) * wave(float64(i/n%n)) * wave(float64(i%n)); !(math.Abs(v-want) < 1e-14) {
			t.Fatalf("cell %d is %g, want %g", i, v, want)
		}
	}
}

func TestTheFramesEndWithTheResultAndAreTheSameOnEverySplit(t *testing.T) {
	const dt = 0.125 / 8 / 8
	dir := apptest.Frames[float64](t, []float64{0, 2 * dt, 3 * dt}, "-size", "9", "-steps", "3", "-every", "2")
	t.Run("in VTK and xarray", func(t *testing.T) { apptest.RealReaders(t, dir) })
}

func TestTheMovieOfTheMiddlePlaneIsTheSameOnEverySplit(t *testing.T) {
	args := []string{"-size", "9", "-steps", "2"}
	want, frames := apptest.Job{}.Movie(t, args...)
	if got, _ := apptest.Cluster(3).Movie(t, args...); len(frames) != 3 || frames[0].At(266, 280) == frames[2].At(266, 280) || !slices.Equal(got, want) {
		t.Errorf("there are %d frames, the centre does not cool, or three ranks differ from one", len(frames))
	}
}

func TestRanksMayOutnumberPlanes(t *testing.T) {
	apptest.SameEverywhere(t, []apptest.Job{{Ranks: 5, Devices: 2}}, "-size", "3", "-steps", "3")
	apptest.SameEverywhere(t, []apptest.Job{{Ranks: 5, Devices: 2}}, "-size", "5", "-steps", "3")
}

func TestADryRunPrintsItsSummary(t *testing.T) { apptest.DryRun(t, 10, "-size", "2048") }

func TestBadFlagsAreRefused(t *testing.T) {
	apptest.Job{Ranks: 2}.Refuses(t, "-rate 0.17 is unstable", "-rate", "0.17")
	apptest.Job{Ranks: 2}.Refuses(t, "at least 3", "-size", "2")
}
