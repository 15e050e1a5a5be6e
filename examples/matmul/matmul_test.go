package main

import (
	"slices"
	"testing"

	"github.com/celerity-go/celerity/examples/internal/apptest"
)

func TestMain(m *testing.M) { apptest.Main(m, main) }

func TestTheBuiltInFactorsGiveTheKnownProduct(t *testing.T) {
	file, _ := apptest.Cluster(3).Output(t, "-size", "35", "-steps", "2")
	c, shape := apptest.Array[float32](t, file)
	if !slices.Equal(shape, []int{35, 35}) || c[0] != 2 || c[9*35+30] != 20 || c[34*35+34] != 70 {
		t.Errorf("the product, of shape %v, is %v", shape, c)
	}
}

func TestOblongFactorsGiveTheirProductOnEverySplit(t *testing.T) {
	const rows, inner, columns = 2*tile + 13, 29, tile + 37
	a := func(i, l int) float64 { return float64(float32((3*i+l*l)%11-5) / 7) } // so that the order of a sum matters
	b := func(l, j int) float64 { return float64((l*j+j)%7 - 2) }
	file, _ := apptest.SameEverywhere(t, apptest.Splits(), "-a", apptest.Matrix(t, rows, inner, a), "-b", apptest.Matrix(t, inner, columns, b))
	want := make([]float32, rows*columns)
	for at := range want {
		for l := range inner {
			want[at] += float32(a(at/columns, l) * b(l, at%columns))
		}
	}
	if got, shape := apptest.Array[float32](t, file); !slices.Equal(shape, []int{rows, columns}) || !slices.Equal(got, want) {
		t.Errorf("the product, of shape %v, differs from that of plain loops", shape)
	}
}

func TestADryRunPrintsItsSummary(t *testing.T) { apptest.DryRun(t, 3, "-size", "4096") }

func TestFactorsThatDoNotFitAreRefused(t *testing.T) {
	job, oblong := apptest.Job{Ranks: 2}, apptest.Matrix(t, 2, 3, func(i, j int) float64 { return 1 })
	job.Refuses(t, "has 3 columns, but", "-a", oblong, "-b", oblong)
	job.Refuses(t, "both -a and -b", "-a", oblong)
	job.Refuses(t, "-size 0 is not positive", "-size", "0")
}
