package mesh

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/celerity-go/celerity/examples/rsim/internal/geom"
)

const (
	tetraVertices = "v 0 0 0\nv 1.5 0 0\nv 0 2 0\nv 0 0 3\n"
	tetraFaces    = "f 1 3 2\nf 1 2 4\nf 2 3 4\nf 3 1 4\n"
	tetra         = tetraVertices + tetraFaces
)

var tetraCorners = [][9]float32{
	{0, 0, 0, 0, 2, 0, 1.5, 0, 0}, {0, 0, 0, 1.5, 0, 0, 0, 0, 3}, {1.5, 0, 0, 0, 2, 0, 0, 0, 3}, {0, 2, 0, 0, 0, 0, 0, 0, 3},
}

func binarySTL(header string, claimed uint32, triangles ...[9]float32) string {
	data := binary.LittleEndian.AppendUint32(fmt.Appendf(nil, "%-80s", header), claimed)
	for _, t := range triangles {
		nan := float32(math.NaN()) // normals are often rubbish
		data, _ = binary.Append(data, binary.LittleEndian, slices.Concat([]float32{nan, 0, 0}, t[:]))
		data = append(data, 0, 0)
	}
	return string(data)
}

func textSTL(triangles ...[9]float32) string {
	text := "solid my room\n"
	for _, t := range triangles {
		text += " facet normal 0 0 0\n  outer loop\n"
		for c := range slices.Chunk(t[:], 3) {
			text += fmt.Sprintf("   vertex %e %e %e\n", c[0], c[1], c[2])
		}
		text += "  endloop\n endfacet\n"
	}
	return text + "endsolid my room\n"
}

func exportedTetrahedra() map[string]string {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(tetra)
	return map[string]string{
		"byte-order mark":       "\uFEFF" + tetra,
		"UTF-16":                utf16,
		"Latin-1 comment":       "# caf\xe9\n" + tetra,
		"CRLF":                  strings.ReplaceAll(tetra, "\n", "\r\n"),
		"CR":                    strings.ReplaceAll(tetra, "\n", "\r"),
		"tabs":                  strings.ReplaceAll(tetra, " ", "\t "),
		"no last newline":       strings.TrimSpace(tetra),
		"decimal commas":        strings.ReplaceAll(tetra, ".", ","),
		"comments":              strings.ReplaceAll(tetra, "\n", " # C:\\models\\\n\n"),
		"path ends in a slash":  "mtllib C:\\models\\\n" + tetra,
		"continued lines":       strings.ReplaceAll(tetra, "f 1 ", "f 1 \\\n "),
		"materials and groups":  "mtllib missing.mtl\no room\n" + tetraVertices + "vt 0 0\nvn 0 0 1\ng a\nusemtl b\ns off\nl 1 2\n" + tetraFaces,
		"weights and colours":   "v -0 0 0 1\nv 15e-1 0 0 1 0 0\nv 0 +2 0\nv 0 0 3.\n" + tetraFaces,
		"v/vt/vn":               tetraVertices + "f 1/1 3/2 2/3\nf 1//1 2//1 4//1\nf 2/1/1 3/1/1 4/1/1\nf 3/ 1/ 4/\n",
		"negative indices":      "v 0 0 0\nv 1.5 0 0\nv 0 2 0\nf -3 -1 -2\nv 0 0 3\nf -4 -3 -1\nf -3 -2 -1\nf -2 1 -1\n",
		"faces first":           tetraFaces + tetraVertices,
		"other winding":         tetraVertices + "f 4 1 3\nf 1 2 3\nf 4 2 1\nf 2 3 4\n",
		"repeated faces":        tetra + tetraFaces + "f 2 3 1\n",
		"degenerate faces":      tetra + "v 3 0 0\nf 1 2\nf 1 1 1\nf 1 2 2\nf 1 2 5\nf 1 2 1 2\n",
		"repeated corners":      tetraVertices + "f 1 3 3 2 1\nf 1 2 4 4\nf 2 3 4\nf 3 1 4\n",
		"text STL":              textSTL(tetraCorners...),
		"text STL in capitals":  strings.ToUpper(textSTL(tetraCorners...)),
		"two solids":            textSTL(tetraCorners[:1]...) + textSTL(tetraCorners[1:]...),
		"binary STL":            binarySTL("made by a program", 4, tetraCorners...),
		"binary STL says solid": binarySTL("solid room", 4, tetraCorners...),
		"padded binary STL":     binarySTL("solid room", 4, tetraCorners...) + strings.Repeat("\x00", 228),
		"degenerate STL facet":  binarySTL("", 5, append(tetraCorners, [9]float32{1, 1, 1, 1, 1, 1})...),
	}
}

func parse(t *testing.T, text string) []geom.Triangle {
	t.Helper()
	triangles, err := Parse([]byte(text), 1)
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return triangles
}

func area(triangles []geom.Triangle) (sum float64) {
	for _, t := range triangles {
		sum += t.Area()
	}
	return sum
}

func TestFilesAsExportersWriteThemGiveTheCleanFilesTriangles(t *testing.T) {
	want := parse(t, tetra)
	// The slanted face follows from de Gua's theorem.
	if exact := 1.5 + 2.25 + 3 + math.Sqrt(1.5*1.5+2.25*2.25+3*3); len(want) != 4 || math.Abs(area(want)-exact) > 1e-12 {
		t.Fatalf("%d triangles of area %v, want 4 of %v", len(want), area(want), exact)
	}
	for name, text := range exportedTetrahedra() {
		if got, err := Parse([]byte(text), 1); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestTheKeywordsOfSTLMayBeSplitOrJoined(t *testing.T) {
	stl, want := textSTL(tetraCorners...), parse(t, tetra)
	for _, change := range [][]string{
		{"end", "end "}, {"end", "END\t"}, {"end", "end_"}, {"end", "end\n"}, {"solid ", "solid"}, {"my room", "end of the loop"},
		{"outer loop", "outerloop", "facet normal", "facetnormal"}, {"\n", " "}, {"endloop\n", "endloop", "endfacet\n", "endfacet"},
	} {
		text := strings.NewReplacer(change...).Replace(stl)
		if got, err := Parse([]byte(text), 1); text == stl || err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %v, %v", change, got, err)
		}
	}
}

func TestABadFileIsRefusedWithThePlaceAndTheCause(t *testing.T) {
	stl, whole := textSTL(tetraCorners...), binarySTL("solid", 4, tetraCorners...)
	for _, c := range []struct{ text, want string }{
		{"", "no face"},
		{"ply\nformat ascii 1.0\n", "OBJ or STL"},
		{"v 0 0 0\nv 0 NaN 0\n", "line 2: the coordinate NaN"},
		{"v 1e999 0 0\n", "line 1: the coordinate +Inf"},
		{"v 1 2 x\n", `line 1: the coordinate "x"`},
		{"v 0 0 0\r\nv 1 2", "line 2: a vertex needs 3"},
		{tetra + "f 1 2", "line 9: the last face has fewer than 3 corners"},
		{tetra + "f 1 2 5\n", "line 9: the face names vertex 5, but the file has only 4"},
		{tetra + "f 1 2 -5\n", "line 9: the face names vertex -5"},
		{tetra + "f 0 1 2\n", `line 9: "0" is not a vertex index`},
		{tetra + "f 1 2 99999999999999999999\n", "not a vertex index"},
		{tetra + "surf 0 1 0 1 1 2 3 4\n", "line 9: free-form"},
		{tetra + "f" + strings.Repeat(" 1 2 3", 1000), "the limit is 2000"},
		{"v 0 0 0\nv 1 1 0\nv 1 0 0\nv 0 1 0\nf 1 2 3 4\n", "line 5: the face crosses itself"},
		{"v 0 0 0\nv 4 3 0\nv 4 0 0\nv 0 1 0\nf 1 2 3 4\n", "line 5: the face crosses itself"},
		{strings.TrimSuffix(stl, "endsolid my room\n"), "line 29: the file ends without"},
		{strings.Replace(stl, "vertex", "vortex", 1), `line 4: "vortex"`},
		{strings.Replace(stl, "endloop", "", 1), `line 8: "endloop" is missing`},
		{strings.TrimSuffix(stl, "solid my room\n"), "cut short"},
		{"solid\n" + strings.Repeat("vertex 0 0 0\n", 2001), "line 2002: the face has too many corners"},
		{"solid\n" + strings.Repeat("end ", 3000), "line 2: it has more than 2001 words"},
		{whole[:len(whole)-1], "claims 4 triangles, but the file's 283 bytes hold 3"},
		{binarySTL("", math.MaxUint32, tetraCorners...), "claims 4294967295 triangles"},
		{binarySTL("", 3, tetraCorners...), "claims 3 triangles"},
		{binarySTL("", 2, tetraCorners[0], [9]float32{float32(math.NaN())}), "triangle 2, at byte 134: the coordinate NaN"},
		{tetra + "\x00" + tetra, "line 9: the text has a NUL byte"},
		{"\x00\x01", "too few"},
	} {
		if _, err := Parse([]byte(c.text), 1); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60q: got %v, want %q", c.text, err, c.want)
		}
	}
}

// face writes a polygon as OBJ, on a plane that is tilted without stretching.
func face(corners [][2]float64) string {
	vertices, indices := "", "f"
	for i, c := range corners {
		vertices += fmt.Sprintf("v %v %v %v\n", 0.6*c[0], c[1], 0.8*c[0])
		indices += fmt.Sprint(" ", i+1)
	}
	return vertices + indices
}

// A triangle outside the polygon, or two that overlap, would add to the area.
func checkTriangulation(t *testing.T, corners [][2]float64) {
	t.Helper()
	shoelace := 0.0
	for i, a := range corners {
		b := corners[(i+1)%len(corners)]
		shoelace += (a[0]*b[1] - a[1]*b[0]) / 2
	}
	for range 2 {
		if got := area(parse(t, face(corners))); math.Abs(got-math.Abs(shoelace)) > 1e-9 {
			t.Fatalf("%v: the triangles cover %v, want %v", corners, got, math.Abs(shoelace))
		}
		slices.Reverse(corners)
	}
}

func TestConcavePolygonsAreCoveredExactly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		n := 4 + random.IntN(30)
		star, skyline := [][2]float64{}, [][2]float64{{float64(n), 0}, {0, 0}}
		for i := range n {
			sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(n))
			radius, height := 0.1+random.Float64(), float64(1+random.IntN(3))
			star = append(star, [2]float64{radius * cos, radius * sin})
			skyline = append(skyline, [2]float64{float64(i), height}, [2]float64{float64(i + 1), height})
		}
		checkTriangulation(t, star)
		checkTriangulation(t, skyline)
	}
}

func TestAPolygonMayHaveAHoleJoinedToItsOutline(t *testing.T) {
	checkTriangulation(t, [][2]float64{{0, 0}, {4, 0}, {4, 4}, {0, 4}, {0, 0}, {1, 1}, {1, 3}, {3, 3}, {3, 1}, {1, 1}})
	checkTriangulation(t, [][2]float64{{0, 0}, {4, 0}, {4, 4}, {0, 4}, {0, 1}, {1, 1}, {1, 3}, {3, 3}, {3, 1}, {1, 1}, {0, 1}})
}

func TestAWarpedFaceThatIsRepeatedFromAnotherCornerCountsOnce(t *testing.T) {
	if got := parse(t, "v 0 0 0\nv 1 0 0\nv 1 1 0.1\nv 0 1 0\nf 1 2 3 4\nf 2 3 4 1\nf 4 3 2 1\n"); len(got) != 2 {
		t.Errorf("got %v, want 2 triangles", got)
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range exportedTetrahedra() {
		f.Add([]byte(text))
	}
	f.Add([]byte(face([][2]float64{{0, 0}, {2, 0}, {2, 1}, {1, 1}, {1, 2}, {0, 2}})))
	f.Fuzz(func(t *testing.T, data []byte) {
		triangles, err := Parse(data, 1)
		if err == nil && len(triangles) == 0 {
			t.Error("neither triangles nor an error")
		}
		for _, triangle := range triangles {
			if !(math.Abs(triangle.Normal().Len()-1) < 1e-6) {
				t.Errorf("%v has no normal", triangle)
			}
		}
	})
}
