package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/examples/rsim/internal/geom"
	"github.com/celerity-go/celerity/examples/rsim/internal/shapes"
	"github.com/celerity-go/celerity/internal/test/testenv"
)

var shoebox = shapes.Box(0, 0, 0, 6, 4, 3)

func at(x, y, z float64) point { return point{geom.Vec{X: x, Y: y, Z: z}, true} }

func meshFile(t *testing.T, obj string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "room.obj")
	if err := os.WriteFile(path, []byte(obj), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

// inScene runs a program on one rank, and returns what it finds.
func inScene[R any](t *testing.T, o options, program func(*celerity.Queue, *scene) (R, error)) (s *scene, result R) {
	t.Helper()
	if os.Getenv("STANDIN") != "" && !testenv.Full {
		t.Skip("these take minutes on the stand-in, which runs them with CELERITY_TEST_LONG=full")
	}
	s, err := newScene(o, func(float64) {})
	if err != nil {
		t.Fatal(err)
	}
	if err := celerity.Run(t.Context(), func(q *celerity.Queue) (err error) {
		result, err = program(q, s)
		return err
	}, celerity.WithRanks(1)); err != nil {
		t.Fatal(err)
	}
	return s, result
}

func fetchLinks(q *celerity.Queue, s *scene) ([]link, error) {
	links, _ := linkPatches(q, s.room, s.stride())
	return celerity.Fence(q, links).Wait()
}

func hear(q *celerity.Queue, s *scene) ([]float64, error) {
	f, _ := newField(q, s)
	for t := range s.steps {
		f.advance(q, t)
	}
	return f.response(q, s.room, s.source, s.receiver, s.stride())
}

func rt60(t *testing.T, response []float64) float64 {
	t.Helper()
	fit, err := fitDecay(response, 0.001)
	if err != nil {
		t.Fatal(err)
	}
	return fit.rt60()
}

func within(t *testing.T, tolerance float64, what string, got, want float64) {
	t.Helper()
	t.Logf("%s: %.6g against %.6g (%+.2f%%)", what, got, want, 100*(got/want-1))
	if !(math.Abs(got/want-1) <= tolerance) {
		t.Errorf("%s is off by more than %v%%", what, 100*tolerance)
	}
}

func TestFormFactorsOfUnitSquaresMatchTheClosedForms(t *testing.T) {
	for _, patches := range []int{6, 200} {
		o := defaults()
		o.mesh, o.patches = meshFile(t, shapes.Box(0, 0, 0, 1, 1, 1)), patches
		s, links := inScene(t, o, fetchLinks)
		r := s.room
		side := func(patch int) int { return r.Sites[r.Patches[patch].First].Normal.Facing() }
		var between [6][6]float64
		for k, l := range links {
			i, j := k/len(r.Patches), k%len(r.Patches)
			between[side(i)][side(j)] += r.Patches[i].Area * float64(l.Factor)
		}
		worst := 0.0
		for a, row := range between {
			for b, got := range row {
				switch {
				case a == b && got != 0:
					t.Errorf("side %d sees itself", a)
				case a/2 != b/2:
					worst = max(worst, math.Abs(got/0.200044-1))
				case a != b:
					worst = max(worst, math.Abs(got/0.199825-1))
				}
			}
		}
		t.Logf("%d patches: off by at most %.2f%%", len(r.Patches), 100*worst)
		if !(worst <= 0.01) {
			t.Errorf("the form factors between the sides of a cube are %v", between)
		}
	}
}

func TestAClosedRoomThatAbsorbsNothingKeepsItsEnergy(t *testing.T) {
	o := defaults()
	o.mesh = meshFile(t, string(hall)+shapes.Box(1, 1, 0, 3, 2, 1)+shapes.Sides(5, 1, 2, 8, 3, 2)[4])
	o.patches, o.absorption, o.steps, o.source, o.receiver = 200, 0, 2000, at(8, 2, 1), at(2, 7, 1)
	_, response := inScene(t, o, hear)
	within(t, 0.02, "the density of unit energy", response[500], 1.0/(60*3.5-2))
	within(t, 1e-3, "the density 1.5 s later", response[1999], response[500])
}

func TestReverberationTimesMatchTheKnownAnswers(t *testing.T) {
	patches := testenv.Size(400, 400, 1000)
	for _, c := range []struct {
		name, obj string
		want      float64
	}{{"sphere", shapes.Sphere(5, 24), 1.220}, {"shoebox", shoebox, 0.503}} {
		o := defaults()
		o.mesh, o.patches, o.source = meshFile(t, c.obj), patches, at(2, 1.5, 1.2)
		_, response := inScene(t, o, hear)
		within(t, 0.03, c.name, rt60(t, response), c.want)
	}
}

func TestAroundACornerTheResponseMatchesTracedParticles(t *testing.T) {
	o := defaults()
	o.source, o.receiver = at(8.5, 2.5, 1.5), at(2.5, 7.5, 1.2)
	s, got := inScene(t, o, hear)
	wings := []block{{hi: [3]float64{10, 4, 3.5}}, {hi: [3]float64{4, 9, 3.5}}}
	want := traceParticles(wings, [3]float64{8.5, 2.5, 1.5}, [3]float64{2.5, 7.5, 1.2}, o.absorption, 100_000, s.steps)
	within(t, 0.02, "rt60", rt60(t, got), rt60(t, want))
	for _, ms := range [][2]int{{0, 50}, {50, 100}, {100, 200}, {200, 400}} {
		within(t, 0.06, fmt.Sprint("the energy in ms ", ms), sum(got[ms[0]:ms[1]]), sum(want[ms[0]:ms[1]]))
	}
	// The straight line takes 22.8 ms, and the way around the corner 24.9.
	if early := sum(got[:24]); early != 0 {
		t.Errorf("%v arrives through the wall", early)
	}
}

func TestTheDirectSoundFollowsTheInverseSquareLaw(t *testing.T) {
	o := defaults()
	o.patches, o.absorption, o.source, o.receiver = 20, 1, at(1, 2, 2), at(4.43, 2, 2)
	_, response := inScene(t, o, hear)
	// One joule is spread over a shell one step thick.
	within(t, 0.01, "the density after 10 ms", response[10], 3/(4*math.Pi)/(math.Pow(3.6015, 3)-math.Pow(3.2585, 3)))
	if sum(response) != response[10] {
		t.Error("walls that absorb everything reflect something")
	}
}

func TestACubeWithoutALidLeaksTheLidsFormFactor(t *testing.T) {
	o := defaults()
	o.mesh, o.patches = meshFile(t, strings.Join(shapes.Sides(0, 0, 0, 1, 1, 1)[:5], "")), 50
	_, leak := inScene(t, o, func(q *celerity.Queue, s *scene) (float64, error) {
		_, leak := linkPatches(q, s.room, s.stride())
		return leak.Wait()
	})
	within(t, 0.01, "the leak", leak, (0.199825+4*0.200044)/5)
}
