//go:build mpi

package main

import (
	"math"
	"path"
	"testing"
)

// pullOnFirstBody is the acceleration along x of body 0 of baselines/nbody.c.
func pullOnFirstBody(n int) (pull float64) {
	for i := range n {
		f := float64(i)
		dx, dy, dz := math.Sin(f), math.Sin(2.3*f+1)-math.Sin(1), math.Sin(3.7*f+2)-math.Sin(2)
		pull += dx / float64(n) / math.Pow(dx*dx+dy*dy+dz*dz+1e-4, 1.5)
	}
	return pull
}

// stencilOnTwoRanks is the first column after the sweep of the task benchmark.
func stencilOnTwoRanks(most, steps int) float64 {
	task := func(left, mid, right float64, iterations int) float64 {
		x := (left + mid + right) / 3
		for range iterations {
			x = float64(x*0.999999) + 0.001
		}
		return x
	}
	a, b := 0.0, 1.0
	for iterations := most; iterations > 0; iterations /= 2 {
		for range steps * most / iterations {
			a, b = task(a, a, b, iterations), task(a, b, b, iterations)
		}
	}
	return a
}

func TestTheBaselinesDoTheWorkThatTheyAreTimedFor(t *testing.T) {
	for _, name := range []string{"OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "OMPI_MCA_rmaps_base_oversubscribe"} {
		t.Setenv(name, "1")
	}
	shop, err := newWorkshop(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer shop.close()
	for _, c := range []struct {
		program         program
		args            string
		want, tolerance float64
	}{
		{program{path: "bench/baselines/wavesim.c", flags: strict}, "64 39", 0.0720333308, 1e-6},
		{program{path: "bench/baselines/nbody.c", flags: strict}, "64 1", 0.005 * pullOnFirstBody(64), 1e-4},
		{program{path: "bench/baselines/nbody.c", flags: "-ffast-math"}, "64 1", 0.005 * pullOnFirstBody(64), 1e-4},
		{program{path: "bench/baselines/stencil.c", flags: strict}, "4 3", stencilOnTwoRanks(4, 3), 0},
		{program{path: "bench/tasks"}, "-pattern stencil -iterations 4 -tasks 3", stencilOnTwoRanks(4, 3), 0},
		{program{path: "bench/baselines/sum.c", flags: "-DREAL=float"}, "1000001 1", 500000, 5e-3},
		// After two steps each value is 1/4 + 1/2 + 1.
		{program{path: "bench/baselines/feedback.c"}, "8 2", 8 * 1.75, 0},
		{program{path: "bench/sum"}, "-feedback -size 8 -steps 2", 8 * 1.75, 0},
		{program{path: "bench/baselines/deposit.c"}, "6 2", 4 * 6 * 6 * 6, 1e-13},
		{program{path: "bench/deposit"}, "-size 6 -steps 2", 4 * 6 * 6 * 6, 1e-13},
		{program{path: "bench/baselines/scan.c", flags: "-DTERM=long"}, "1003 1", 500, 0},
		// These are what the examples print.
		{program{path: "bench/baselines/fem.c"}, "20 30", 4.84764117586e-05, 1e-9},
		{program{path: "bench/baselines/cg.c"}, "64 20", 1.43286395013, 1e-9},
		{program{path: "bench/baselines/multigrid.c"}, "64 3", 1.242e-2, 1e-3},
	} {
		if err := shop.build(t.Context(), c.program); err != nil {
			t.Fatal(err)
		}
		ranks := 2
		if name := path.Base(c.program.path); name == "cg.c" || name == "multigrid.c" || name == "scan.c" {
			ranks = 1
		}
		got, err := shop.run(t.Context(), ranks, side{program: c.program, args: c.args})
		if err != nil {
			t.Fatal(err)
		}
		if !(math.Abs(got.probe/c.want-1) <= c.tolerance) {
			t.Errorf("%v gives %g, want %g", c.program, got.probe, c.want)
		}
	}
}
