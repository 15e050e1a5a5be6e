package main

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/celerity-go/celerity/examples/internal/apptest"
)

func TestMain(m *testing.M) { apptest.Main(m, main) }

func TestThePulseGivesTheAnswerOfCelerity(t *testing.T) {
	file, _ := apptest.Cluster(3).Output(t, "-size", "64", "-steps", "39")
	u, shape := apptest.Array[float32](t, file)
	if !slices.Equal(shape, []int{64, 64}) || u[16*64+16] != 0.0720333308 || u[0] != 0.328984797 {
		t.Errorf("the shape is %v, u[16][16] = %.9g and u[0][0] = %.9g", shape, u[16*64+16], u[0])
	}
}

func TestAnOddGridHasTheSameBytesOnEverySplit(t *testing.T) {
	apptest.SameEverywhere(t, apptest.Splits(), "-size", "37", "-steps", "21")
}

func rough(y, x int) float64 { return float64(float32(math.Sin(float64(7*y*y + 3*x + x*y)))) }

// solve is the scheme in plain loops. The conversions keep a compiler from fusing operations.
func solve(rows, columns, steps int, dt float32, periodic bool) []float32 {
	u, prev := make([]float32, rows*columns), make([]float32, rows*columns)
	for i := range u {
		u[i] = float32(rough(i/columns, i%columns))
	}
	at := func(y, x int) float32 {
		if periodic {
			return u[(y+rows)%rows*columns+(x+columns)%columns]
		}
		return u[min(max(y, 0), rows-1)*columns+min(max(x, 0), columns-1)]
	}
	laplacian := func(i int) float32 {
		y, x, m := i/columns, i%columns, u[i]
		return float32(dt*dt*((at(y+1, x)-m)-(m-at(y-1, x)))) + float32(dt*dt*((at(y, x+1)-m)-(m-at(y, x-1))))
	}
	for i := range u {
		prev[i] = u[i] + 0.5*laplacian(i)
	}
	for range steps {
		for i := range u {
			prev[i] = (2*u[i] - prev[i]) + laplacian(i)
		}
		u, prev = prev, u
	}
	return u
}

func TestFieldsOfAnyShapeFollowTheScheme(t *testing.T) {
	few := []apptest.Job{{Ranks: 3, Devices: 2}, {Ranks: 5, Devices: 4, Backend: "go"}}
	for _, c := range []struct {
		rows, columns int
		periodic      bool
		jobs          []apptest.Job
	}{
		{23, 70, true, apptest.Splits()},
		{2, 45, false, append(few, apptest.Cluster(5))},
		{2, 45, true, few}, {45, 3, false, few}, {1, 33, true, few}, {33, 1, true, few}, {1, 1, false, few},
	} {
		t.Run(fmt.Sprintf("%dx%d,periodic=%t", c.rows, c.columns, c.periodic), func(t *testing.T) {
			in := apptest.Matrix(t, c.rows, c.columns, rough)
			file, _ := apptest.SameEverywhere(t, c.jobs, "-in", in, "-dt", "0.6", "-steps", "15", fmt.Sprint("-periodic=", c.periodic))
			u, shape := apptest.Array[float32](t, file)
			if !slices.Equal(shape, []int{c.rows, c.columns}) || !slices.Equal(u, solve(c.rows, c.columns, 15, 0.6, c.periodic)) {
				t.Errorf("the result, of shape %v, differs from that of plain loops", shape)
			}
		})
	}
}

func TestTheMovieMovesAndIsTheSameOnEverySplit(t *testing.T) {
	args := []string{"-size", "301", "-steps", "3", "-dt", "0.7"}
	want, frames := apptest.Job{}.Movie(t, args...)
	if len(frames) != 4 || bytes.Equal(frames[0].Pix, frames[3].Pix) {
		t.Errorf("3 steps gave %d frames, or the first is the last", len(frames))
	}
	if got, _ := apptest.Cluster(3).Movie(t, args...); !bytes.Equal(got, want) {
		t.Error("the movie of three ranks differs from that of one")
	}
}

func TestADryRunPrintsItsSummary(t *testing.T) { apptest.DryRun(t, 20, "-size", "65536") }

func TestHelpIsPrintedOnce(t *testing.T) {
	stdout, stderr, err := apptest.Cluster(3).Try(t, "-h")
	if err != nil || bytes.Count([]byte(stdout), []byte("-checkpoint-every")) != 1 {
		t.Errorf("%v\nstdout: %s\nstderr: %s", err, stdout, stderr)
	}
}

func TestAMistakeGetsOneMessageAndLeavesTheOutputAlone(t *testing.T) {
	out, dir := apptest.File(t, []byte("an older result")), t.TempDir()
	nan := apptest.Matrix(t, 9, 9, func(y, x int) float64 { return math.Sqrt(float64(7 - y)) })
	apptest.Cluster(3).Refuses(t, "not defined: -sise", "-sise", "8")
	for want, args := range map[string][]string{
		`invalid value "big"`:      {"-size", "big"},
		`unexpected argument "64"`: {"64"},
		"-steps -1 is negative":    {"-steps", "-1"},
		"-size 0 is not positive":  {"-size", "0"},
		"-dt 0.71 is unstable":     {"-dt", "0.71"},
		"-dt NaN is not positive":  {"-dt", "NaN"},
		"need -checkpoint":         {"-resume"},
		"exclude each other":       {"-in", nan, "-size", "9"},
		"NaN":                      {"-in", nan},
		"missing.npy":              {"-in", filepath.Join(dir, "missing.npy")},
		"it is a directory":        {"-gif", dir},
		"-gif: cannot write":       {"-gif", filepath.Join(dir, "missing", "wave.gif"), "-steps", "1000000000"},
		"-checkpoint: cannot":      {"-checkpoint", out, "-steps", "1000000000"},
		"-every -1 is negative":    {"-every", "-1"},
		"-every needs a place":     {"-every", "5"},
		"-vtk: cannot write":       {"-vtk", out, "-steps", "1000000000"},
		"both name":                {"-gif", out},
	} {
		apptest.Job{Ranks: 3}.Refuses(t, want, append([]string{"-out", out}, args...)...)
	}
	if got, _ := os.ReadFile(out); string(got) != "an older result" {
		t.Errorf("the output now holds %q", got)
	}
	if files, _ := os.ReadDir(filepath.Dir(out)); len(files) != 1 {
		t.Errorf("the output's folder now holds %v", files)
	}
}
