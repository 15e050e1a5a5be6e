package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/examples/internal/apptest"
)

// A light body circles a heavy one, in units of every size.
func TestAnOrbitInAnyUnitsIsRightOrRefused(t *testing.T) {
	for _, c := range []struct {
		mass, radius float64
		fits         bool
	}{
		{1.3e20, 4.5e12, true}, {1e-12, 1e-6, true},
		{1.3e31, 2.5e20, false}, {1e-20, 1e10, false}, {1e-50, 1, false}, {1e-30, 1e-25, false},
	} {
		speed := math.Sqrt(c.mass / c.radius)
		in := filepath.Join(t.TempDir(), "orbit.csv")
		if err := os.WriteFile(in, fmt.Appendf([]byte(heading), "%g,0,0,0,0,0,0\n0,%g,0,0,0,%g,0\n", c.mass, c.radius, speed), 0o666); err != nil {
			t.Fatal(err)
		}
		args := []string{"-in", in, "-softening", "0", "-steps", "200", "-dt", fmt.Sprint(math.Pi * c.radius / speed / 200)}
		if !c.fits {
			apptest.Job{}.Refuses(t, "use -precision 64", args...)
			args = append(args, "-precision", "64")
		}
		out, _ := apptest.Job{}.Output(t, args...)
		end, err := parseCSV(strings.NewReader(string(out)), 64)
		if err != nil || math.Abs(end.bodies[1].pos.X/c.radius+1) > 1e-3 {
			t.Errorf("half an orbit of %+v ends at %v, %v", c, end.bodies, err)
		}
	}
}

func TestBodiesThatFlyOutOfRangeAreRefused(t *testing.T) {
	apptest.Job{Ranks: 2}.Refuses(t, "at the end, gravity", "-bodies", "2", "-dt", "1e15", "-steps", "2")
}
