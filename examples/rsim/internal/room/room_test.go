package room

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/examples/rsim/internal/geom"
	"github.com/celerity-go/celerity/examples/rsim/internal/mesh"
	"github.com/celerity-go/celerity/examples/rsim/internal/shapes"
)

var (
	shoebox   = shapes.Box(0, 0, 0, 6, 4, 3)
	furnished = shoebox + shapes.Box(3, 1, 0, 5, 3, 1)
	thick     = shoebox + shapes.Box(-0.3, -0.3, -0.3, 6.3, 4.3, 3.3)
	panelled  = shoebox + shapes.Sides(1, 1, 2.5, 5, 3, 2.5)[4]
	divided   = shoebox + shapes.Sides(2, 0, 0, 2, 4, 3)[0]
	roofless  = strings.Join(shapes.Sides(0, 0, 0, 6, 4, 3)[:5], "")
	twoHouses = shoebox + shapes.Box(7, 0, 0, 9, 4, 3)
)

func at(x, y, z float64) geom.Vec { return geom.Vec{X: x, Y: y, Z: z} }

func wallsOf(t *testing.T, obj string) *Walls {
	t.Helper()
	triangles, err := mesh.Parse([]byte(obj), 1)
	if err != nil {
		t.Fatal(err)
	}
	return NewWalls(triangles, func(float64) {})
}

func TestTheTreeFindsWhatTryingEveryTriangleFinds(t *testing.T) {
	w, random := wallsOf(t, shapes.Sphere(5, 8)+furnished), rand.New(rand.NewPCG(3, 4))
	for k := range 2000 {
		dir := geom.OnSphere(k, 2000)
		if k%4 == 0 {
			dir = at(0, 0, -1)
		}
		r, want := geom.NewRay(at(random.NormFloat64(), random.NormFloat64(), random.NormFloat64()).Scale(3), dir), geom.Far
		for _, triangle := range w.Triangles {
			want = min(want, triangle.Distance(r))
		}
		if _, got := w.trace(r, geom.Far); got != want {
			t.Fatalf("%v: got %v, want %v", r, got, want)
		}
	}
}

func TestOnlyPointsInTheAirOfARoomAreEnclosed(t *testing.T) {
	for _, c := range []struct {
		name, obj string
		p         geom.Vec
		want      bool
	}{
		{"the middle", shoebox, at(3, 2, 1.5), true},
		{"just inside a corner", shoebox, at(0.001, 0.001, 0.001), true},
		{"just outside", shoebox, at(-0.001, 2, 1), false},
		{"on the floor", shoebox, at(3, 1, 0), false},
		{"far away", shoebox, at(1e200, 0, 0), false},
		{"between two houses", twoHouses, at(6.5, 2, 1.5), false},
		{"just above a table", furnished, at(4, 2, 1.01), true},
		{"within a table", furnished, at(4, 2, 0.5), false},
		{"between thick walls", thick, at(3, 2, 1.5), true},
		{"in a corner of thick walls", thick, at(0.1, 0.1, 0.1), true},
		{"outside thick walls", thick, at(3, 2, 3.5), false},
		{"just under a panel", panelled, at(3, 2, 2.49), true},
		{"beside a partition", divided, at(2.05, 2, 1.5), true},
		{"under the sky", roofless, at(3, 2, 2), true},
		{"above the walls", roofless, at(3, 2, 3.5), false},
	} {
		if got := wallsOf(t, c.obj).Encloses(c.p); got != c.want {
			t.Errorf("%s: got %v", c.name, got)
		}
	}
}

func TestPatchesCoverJustTheSurfaceThatTouchesTheAir(t *testing.T) {
	for _, c := range []struct {
		name, obj    string
		area, volume float64
	}{
		{"shoebox", shoebox, 108, 72},
		{"a table hides some floor", furnished, 108 + 8, 72 - 4},
		{"a pillar cuts the floor and ceiling", shoebox + shapes.Box(3, 1, -1, 4, 2, 4), 108 - 2 + 12, 72 - 3},
		{"a panel has two sides", panelled, 108 + 16, 72},
		{"a rug lies in the floor", shoebox + shapes.Sides(1, 1, 0, 5, 3, 0)[4], 108, 72},
		{"thick walls", thick, 108, 72},
		{"a partition", divided, 52, 24},
		{"a house on a wide plain", shoebox + shapes.Sides(-6, -6, 0, 12, 12, 0)[4], 108, 72},
		{"a fine sphere", shapes.Sphere(5, 50), 100 * math.Pi, 500 * math.Pi / 3},
	} {
		air := wallsOf(t, c.obj).Explore(at(1, 1.5, 1.2))
		r, err := air.Cut(300)
		if err != nil {
			t.Fatal(err)
		}
		if n := len(r.Patches); n < 297 || n > 303 || math.Abs(r.Area()/c.area-1) > 0.005 {
			t.Errorf("%s: %d patches of %v m², want about 300 of %v", c.name, n, r.Area(), c.area)
		}
		if want := 4 * c.volume / c.area; math.Abs(air.MeanFreePath/want-1) > 0.02 {
			t.Errorf("%s: the mean free path is %v, want %v", c.name, air.MeanFreePath, want)
		}
		for i, p := range r.Patches {
			if size := p.Area * 300 / c.area; size > 2 {
				t.Errorf("%s: patch %d has %.2f times the mean area", c.name, i, size)
			}
		}
	}
}

func TestSoundGetsThroughADoorButNotThroughAWall(t *testing.T) {
	withDoor := shoebox + shapes.Sides(2, 0, 0, 2, 3.2, 3)[0] + shapes.Sides(2, 3.2, 2, 2, 4, 3)[0]
	source, nextDoor := at(1, 1, 1), at(2.1, 0.1, 0.1)
	if !wallsOf(t, withDoor).Explore(source).Reaches(nextDoor) {
		t.Error("the door lets nothing through")
	}
	if wallsOf(t, divided).Explore(source).Reaches(nextDoor) {
		t.Error("the wall lets sound through")
	}
}

func TestTheDefaultPlacesAreClearOfTheWallsAndEachOther(t *testing.T) {
	w := wallsOf(t, shoebox+shapes.Box(2, 0.5, 0, 4, 3.5, 3))
	source, found := w.Middle()
	seat := w.Explore(source).Seat()
	for _, p := range []geom.Vec{source, seat} {
		if fromPillar := math.Abs(p.X-3) - 1; !found || fromPillar < 0.5 || fromPillar > 1.5 || math.Abs(p.Z-1.5) > 1 {
			t.Errorf("%v is not clear of the walls", p)
		}
	}
	if seat.Sub(source).Len() < 1 {
		t.Errorf("%v is next to %v", seat, source)
	}
	if p, found := wallsOf(t, shapes.Sides(0, 0, 0, 1, 1, 1)[0]).Middle(); found {
		t.Errorf("a lone wall encloses %v", p)
	}
}
