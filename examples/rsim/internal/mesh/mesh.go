// Package mesh reads OBJ and STL files as triangles.
//
// The result is canonical: it does not depend on the order of the faces, their
// winding or their first corner, and has no repeated or degenerate triangle.
package mesh

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"unicode/utf8"

	"github.com/celerity-go/celerity/examples/rsim/internal/geom"
)

const (
	maxBytes      = 256 << 20
	maxTriangles  = 2_000_000
	maxVertices   = 4 * maxTriangles
	maxCorners    = 2000 // of one face
	maxCoordinate = 1e12
)

var (
	errTooLarge         = fmt.Errorf("the file is larger than %d MiB, which is the limit", maxBytes>>20)
	errTooManyTriangles = fmt.Errorf("the mesh has more than %d triangles, which is the limit", maxTriangles)
	errTooManyCorners   = fmt.Errorf("the face has too many corners: the limit is %d", maxCorners)
)

// Load reads a file and multiplies its coordinates by scale.
func Load(path string, scale float64) ([]geom.Triangle, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if info, _ := f.Stat(); info != nil && info.Size() > maxBytes {
		return nil, fmt.Errorf("%s: %w", path, errTooLarge)
	}
	data, err := io.ReadAll(io.LimitReader(f, maxBytes+1))
	if err != nil {
		return nil, err
	}
	triangles, err := Parse(data, scale)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return triangles, nil
}

// Parse is Load for the contents of a file, which also tell its format.
func Parse(data []byte, scale float64) ([]geom.Triangle, error) {
	if len(data) > maxBytes {
		return nil, errTooLarge
	}
	var s soup
	if err := s.read(data); err != nil {
		return nil, err
	}
	if len(s.triangles) == 0 {
		return nil, errors.New("no face with an area was found: is this an OBJ or STL file?")
	}
	slices.SortFunc(s.triangles, func(a, b [3]geom.Vec) int { return slices.CompareFunc(a[:], b[:], compare) })
	var triangles []geom.Triangle
	for _, t := range slices.Compact(s.triangles) {
		triangles = append(triangles, geom.Triangle{A: t[0].Scale(scale), U: t[1].Sub(t[0]).Scale(scale), V: t[2].Sub(t[0]).Scale(scale)})
	}
	return triangles, nil
}

// A soup is the triangles read so far.
type soup struct {
	triangles [][3]geom.Vec // each with its corners in order
	credit    int           // how many more corners addPolygon may look at in vain
}

func (s *soup) read(data []byte) error {
	// Size decides first, since the header of a binary STL may start with "solid".
	if fitsBinarySTL(data) {
		return s.readBinarySTL(data)
	}
	text := decode(data)
	if nul := bytes.IndexByte(text, 0); nul >= 0 {
		// The top byte of a binary STL's count is zero.
		if len(data) >= stlHeader && data[stlHeader-1] != 0 && utf8.Valid(text) {
			return atLine(1+bytes.Count(text[:nul], []byte("\n")), errors.New("the text has a NUL byte: the file is damaged"))
		}
		return s.readBinarySTL(data)
	}
	if start := bytes.TrimSpace(text); len(start) >= 5 && bytes.EqualFold(start[:5], []byte("solid")) {
		return s.readTextSTL(string(text))
	}
	return s.readOBJ(string(text))
}

func (s *soup) addTriangle(a, b, c geom.Vec) error {
	t := [3]geom.Vec{a, b, c}
	slices.SortFunc(t[:], compare)
	if collinear(t[0], t[1], t[2]) {
		return nil
	}
	if len(s.triangles) == maxTriangles {
		return errTooManyTriangles
	}
	s.triangles = append(s.triangles, t)
	return nil
}

func collinear(a, b, c geom.Vec) bool {
	u, v := b.Sub(a), c.Sub(a)
	return u.Cross(v).Len() <= 1e-12*(u.Dot(u)+v.Dot(v))+1e-100
}

func compare(a, b geom.Vec) int {
	return cmp.Or(cmp.Compare(a.X, b.X), cmp.Compare(a.Y, b.Y), cmp.Compare(a.Z, b.Z))
}

func vertex(c [3]float64) (geom.Vec, error) {
	for _, x := range c {
		if !(math.Abs(x) <= maxCoordinate) {
			return geom.Vec{}, fmt.Errorf("the coordinate %v is not a number between -%g and %[2]g", x, maxCoordinate)
		}
	}
	return geom.Vec{X: c[0] + 0, Y: c[1] + 0, Z: c[2] + 0}, nil // adding 0 turns −0 into 0
}
