package main

import (
	"bytes"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/examples/internal/apptest"
	"github.com/celerity-go/celerity/internal/test/outputtest"
)

func TestMain(m *testing.M) { apptest.Main(m, main) }

// meshFile writes cells of one of Gmsh's types.
func meshFile(t *testing.T, points []vector, kind int, cells [][]int) string {
	text := fmt.Appendf(nil, "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n%d\n", len(points))
	for i, p := range points {
		text = fmt.Appendln(text, i+1, p[0], p[1], p[2])
	}
	text = fmt.Appendf(text, "$EndNodes\n$Elements\n%d\n", len(cells))
	for i, corners := range cells {
		text = fmt.Append(text, i+1, kind, 0)
		for _, n := range corners {
			text = fmt.Append(text, " ", n+1)
		}
		text = append(text, '\n')
	}
	return apptest.File(t, append(text, "$EndElements\n"...))
}

// lattice cuts the unit square or cube into n cells a side, and each of those into one simplex for
// each order of the axes. Half of those are wound the other way.
func lattice(t *testing.T, dims, n int, move func(vector) vector) string {
	var points []vector
	var cells [][]int
	strides, orders, kind := [3]int{1, n + 1, (n + 1) * (n + 1)}, [][]int{{0, 1}, {1, 0}}, 2
	if dims == 3 {
		orders, kind = [][]int{{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}}, 4
	}
	for node := range strides[dims-1] * (n + 1) {
		at := []int{node % (n + 1), node / (n + 1) % (n + 1), node / strides[2]}
		points = append(points, move(vector{float64(at[0]) / float64(n), float64(at[1]) / float64(n), float64(at[2]) / float64(n)}))
		for i := 0; slices.Max(at) < n && i < len(orders); i++ {
			corners := []int{node}
			for j, axis := range orders[i] {
				corners = append(corners, corners[j]+strides[axis])
			}
			cells = append(cells, corners)
		}
	}
	return meshFile(t, points, kind, cells)
}

func square(t *testing.T, n int) string { return lattice(t, 2, n, func(p vector) vector { return p }) }

// ball maps the cube smoothly onto the unit ball.
func ball(t *testing.T, n int) string {
	return lattice(t, 3, n, func(p vector) (q vector) {
		for a := range p {
			x, y, z := 2*p[a]-1, 2*p[(a+1)%3]-1, 2*p[(a+2)%3]-1
			q[a] = x * math.Sqrt(1-y*y/2-z*z/2+y*y*z*z/3)
		}
		return q
	})
}

// The error falls with the square of the cells' size, so two meshes give the limit.
func TestTheIntegralApproachesTheKnownAnswers(t *testing.T) {
	for name, c := range map[string]struct {
		flag, coarse, fine string
		want, tolerance    float64
	}{
		"disk":   {"-rings", "16", "32", math.Pi / 8, 1e-5},
		"square": {"-mesh", square(t, 24), square(t, 48), 0.0351442537, 1e-4},
		"ball":   {"-mesh", ball(t, 10), ball(t, 20), 4 * math.Pi / 45, 3e-3},
	} {
		coarse, fine := apptest.Job{}.Run(t, c.flag, c.coarse), apptest.Job{}.Run(t, c.flag, c.fine)
		if limit := (4*fine["integral"] - coarse["integral"]) / 3; !(math.Abs(limit/c.want-1) < c.tolerance) || fine["residual"] > 1e-10 {
			t.Errorf("the %s gives %v and %v, which tend to %v and not to %v", name, coarse, fine, limit, c.want)
		}
	}
}

func TestTheBitsAreTheSameOnEverySplit(t *testing.T) {
	file, summary := apptest.SameEverywhere(t, append(apptest.Splits(), apptest.Job{Ranks: 7}), "-rings", "12")
	// The exact solution is (1 − r²)/4, and node 0 is the centre.
	if u, _ := apptest.Array[float64](t, file); len(u) != 469 || summary["elements"] != 864 || !(math.Abs(u[0]-0.25) < 1e-3) || u[468] != 0 {
		t.Errorf("u is %v, with %v", u, summary)
	}
	apptest.SameEverywhere(t, []apptest.Job{apptest.Cluster(3)}, "-mesh", ball(t, 6))
	// On this mesh few terms need slots, so that one table serves for gathering and for adding.
	apptest.SameEverywhere(t, []apptest.Job{{Devices: 3}}, "-rings", "90", "-steps", "4", "-tolerance", "0")
}

func TestARunOnThreeRanksThatIsResumedOnTwoEqualsAnUnbrokenOne(t *testing.T) {
	dir, frames := filepath.Join(t.TempDir(), "checkpoints"), t.TempDir()
	want, unbroken := apptest.Job{}.Output(t, "-rings", "12")
	apptest.Cluster(3).Run(t, "-rings", "12", "-steps", "13", "-tolerance", "0", "-checkpoint", dir)
	got, summary := apptest.Cluster(2).Output(t, "-rings", "12", "-checkpoint", dir, "-resume", "-vtk", frames)
	if !bytes.Equal(got, want) || summary["resumed_from"] != 13 || summary["steps"] != unbroken["steps"] || summary["integral"] != unbroken["integral"] {
		t.Errorf("the resumed run has %v, and the unbroken one %v", summary, unbroken)
	}
	if u, _ := apptest.Array[float64](t, want); !slices.Equal(outputtest.VTK(t, frames)[0].Arrays["PointData.u"].Values, u) {
		t.Error("the picture has other values than the result")
	}
	apptest.Job{}.Refuses(t, "add -resume", "-rings", "12", "-checkpoint", dir)
	apptest.Job{}.Refuses(t, `"p" was saved with the shape`, "-rings", "11", "-checkpoint", dir, "-resume")
}

func TestADryRunPrintsItsSummary(t *testing.T) {
	apptest.DryRun(t, 10, "-rings", "30", "-tolerance", "0")
}

func TestAMeshWithoutASolutionIsRefused(t *testing.T) {
	points := []vector{{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {2, 0, 0}}
	for want, path := range map[string]string{
		"of the type quadrangle":                    meshFile(t, points, 3, [][]int{{0, 1, 2, 3}}),
		"has no triangles or tetrahedra":            meshFile(t, points, 1, [][]int{{0, 1}}),
		"triangle 2 of the mesh, counting from 1, ": meshFile(t, points, 2, [][]int{{0, 1, 2}, {0, 1, 4}}),
		"the mesh is closed":                        meshFile(t, points, 2, [][]int{{0, 1, 2}, {0, 1, 3}, {0, 2, 3}, {1, 2, 3}}),
	} {
		apptest.Job{Ranks: 2}.Refuses(t, want, "-mesh", path)
	}
	for _, flags := range []string{"-rings 0", "-tolerance -1", "-checkpoint-every -1"} {
		apptest.Job{}.Refuses(t, flags, strings.Fields(flags)...)
	}
}
