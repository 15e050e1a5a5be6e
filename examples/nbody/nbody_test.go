package main

import (
	"bytes"
	"fmt"
	"math"
	"testing"

	"github.com/celerity-go/celerity/examples/internal/apptest"
)

func TestMain(m *testing.M) { apptest.Main(m, main) }

const planets = "testdata/outer-planets.csv"

func mustParse(t *testing.T, file []byte) []body {
	t.Helper()
	table, err := parseCSV(bytes.NewReader(file), 64)
	if err != nil {
		t.Fatal(err)
	}
	return table.bodies
}

func distance(a, b vector[float64]) float64 { return math.Sqrt(square(a.X-b.X, a.Y-b.Y, a.Z-b.Z)) }

func TestTheOuterPlanetsGiveThePublishedEnergies(t *testing.T) {
	s := apptest.Cluster(3).Run(t, "-in", planets, "-precision", "64", "-integrator", "euler", "-softening", "0", "-dt", "0.01", "-steps", "1000")
	if got := fmt.Sprintf("%.9f %.9f", s["energy_start"], s["energy_end"]); got != "-0.169075164 -0.169087605" {
		t.Errorf("the energies are %s", got)
	}
}

func TestAClusterHasTheSameBytesOnEverySplit(t *testing.T) {
	apptest.SameEverywhere(t, apptest.Splits(), "-bodies", "149", "-steps", "5")
}

func TestRanksMayOutnumberBodies(t *testing.T) {
	jobs := []apptest.Job{{Ranks: 5, Devices: 4}, {Ranks: 3, Devices: 2, Backend: "go"}}
	apptest.SameEverywhere(t, append(jobs, apptest.Cluster(5)), "-bodies", "3", "-steps", "5", "-precision", "64", "-softening", "0")
	apptest.SameEverywhere(t, jobs, "-bodies", "1", "-steps", "2")
}

func TestLeapfrogFollowsACircularOrbitToSecondOrder(t *testing.T) {
	// Unit masses at a distance of 2 circle with speed 1/2, so a quarter turn takes π.
	in := apptest.File(t, []byte("mass,x,y,z,vx,vy,vz\n1,1,0,0,0,0.5,0\n1,-1,0,0,0,-0.5,0\n"))
	miss := func(steps int) float64 {
		file, _ := apptest.Job{Ranks: 2}.Output(t, "-in", in, "-precision", "64", "-softening", "0",
			"-steps", fmt.Sprint(steps), "-dt", fmt.Sprint(math.Pi/float64(steps)))
		b := mustParse(t, file)[0]
		return distance(b.pos, vector[float64]{0, 1, 0}) + distance(b.vel, vector[float64]{-0.5, 0, 0})
	}
	if coarse, fine := miss(50), miss(100); fine > 1e-3 || math.Abs(coarse/fine-4) > 0.05 {
		t.Errorf("it misses by %g in 50 steps and %g in 100, not by a quarter as much", coarse, fine)
	}
}

func TestFastMathStaysCloseToStrict(t *testing.T) {
	for precision, tolerance := range map[string]float64{"32": 1e-4, "64": 1e-10} {
		args := []string{"-bodies", "100", "-steps", "10", "-softening", "0", "-precision", precision}
		strict, _ := apptest.Job{}.Output(t, args...)
		fast, _ := apptest.Cluster(2).Output(t, append(args, "-fastmath")...)
		want := mustParse(t, strict)
		for i, b := range mustParse(t, fast) {
			if miss := distance(b.vel, want[i].vel); !(miss < tolerance) {
				t.Fatalf("with %s bits, body %d's velocity is off by %g", precision, i, miss)
			}
		}
	}
}

func TestARunContinuedFromItsOutputEqualsAnUnbrokenOne(t *testing.T) {
	for _, precision := range []string{"32", "64"} {
		run := func(args ...string) []byte {
			file, _ := apptest.Job{}.Output(t, append(args, "-integrator", "euler", "-precision", precision)...)
			return file
		}
		half := apptest.File(t, run("-bodies", "50", "-steps", "3"))
		if !bytes.Equal(run("-in", half, "-steps", "3"), run("-bodies", "50", "-steps", "6")) {
			t.Errorf("with %s bits, the results differ", precision)
		}
	}
}

func TestThePlummerSphereIsInVirialEquilibrium(t *testing.T) {
	bodies := plummer(3000)
	var kinetic, potential float64
	for i, b := range bodies {
		kinetic += b.mass * square(b.vel.X, b.vel.Y, b.vel.Z) / 2
		for _, other := range bodies[:i] {
			potential -= b.mass * other.mass / distance(b.pos, other.pos)
		}
	}
	if math.Abs(kinetic-0.25) > 0.02 || math.Abs(potential+0.5) > 0.03 {
		t.Errorf("the kinetic energy is %.3f and the potential %.3f, not 1/4 and −1/2", kinetic, potential)
	}
}

func TestTheMovieMovesAndIsTheSameOnEverySplit(t *testing.T) {
	args := []string{"-in", planets, "-steps", "4", "-dt", "0.2"}
	want, frames := apptest.Job{}.Movie(t, args...)
	if len(frames) != 5 || bytes.Equal(frames[0].Pix, frames[4].Pix) {
		t.Errorf("4 steps gave %d frames, or the first is the last", len(frames))
	}
	if got, _ := (apptest.Job{Ranks: 3}).Movie(t, args...); !bytes.Equal(got, want) {
		t.Error("the movie of three ranks differs from that of one")
	}
}

func TestADryRunPrintsItsSummary(t *testing.T) { apptest.DryRun(t, 5, "-bodies", "4096") }

func TestAMistakeGetsOneMessage(t *testing.T) {
	twins := apptest.File(t, []byte("mass,x,y,z,vx,vy,vz\n1,1,0,0,0,0,0\n1,1,0,0,0,1,0\n"))
	cut := apptest.File(t, []byte("mass,x,y,z,vx,vy,vz\n1,1,0,0,0,0,0\n1,2,0"))
	apptest.Cluster(3).Refuses(t, "line 3 has 3 fields", "-in", cut)
	for want, args := range map[string][]string{
		"-bodies 0 is not":   {"-bodies", "0"},
		"-precision 16":      {"-precision", "16"},
		`-integrator "rk4"`:  {"-integrator", "rk4"},
		"-softening -1":      {"-softening", "-1"},
		"-dt +Inf":           {"-dt", "Inf"},
		"exclude each other": {"-bodies", "5", "-in", planets},
		"missing.csv":        {"-in", "missing.csv"},
		"in one place":       {"-in", twins, "-softening", "0"},
		"a smaller -dt":      {"-in", planets, "-dt", "1e38", "-steps", "3"},
	} {
		apptest.Job{Ranks: 3}.Refuses(t, want, args...)
	}
}
