package mesh

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/celerity-go/celerity/examples/rsim/internal/geom"
)

// An objFace waits for the end of the file, since it may name later vertices.
type objFace struct {
	line    int
	indices []int // from 0
}

func (s *soup) readOBJ(text string) error {
	var vertices []geom.Vec
	var faces []objFace
	corners := 0
	for line, words := range statements(text) {
		switch words[0] {
		case "v":
			v, err := parseVertex(words[1:])
			if err != nil {
				return atLine(line, err)
			}
			if len(vertices) == maxVertices {
				return fmt.Errorf("the mesh has more than %d vertices, which is the limit", maxVertices)
			}
			vertices = append(vertices, v)
		case "f", "fo":
			if len(words[1:]) > maxCorners {
				return atLine(line, errTooManyCorners)
			}
			indices, err := parseIndices(words[1:], len(vertices))
			if err != nil {
				return atLine(line, err)
			}
			corners += len(indices)
			if len(faces) == maxTriangles || corners > 3*maxTriangles {
				return errTooManyTriangles
			}
			faces = append(faces, objFace{line, indices})
		case "surf":
			return atLine(line, errors.New("free-form surfaces are not supported: export the model as polygons"))
		}
	}
	for i, f := range faces {
		if i == len(faces)-1 && len(f.indices) < 3 {
			return atLine(f.line, errors.New("the last face has fewer than 3 corners: is the file cut short?"))
		}
		if err := s.addOBJFace(f, vertices); err != nil {
			return atLine(f.line, err)
		}
	}
	return nil
}

// parseIndices reads corners of the forms v, v/vt, v//vn and v/vt/vn. A
// negative v counts back from the vertices seen so far.
func parseIndices(words []string, seen int) ([]int, error) {
	indices := make([]int, len(words))
	for i, word := range words {
		first, _, _ := strings.Cut(word, "/")
		n, err := strconv.Atoi(first)
		switch {
		case err != nil || n == 0:
			return nil, fmt.Errorf("%.40q is not a vertex index: they count from 1, or back from -1", word)
		case n < -seen:
			return nil, fmt.Errorf("the face names vertex %d, but only %d come before it", n, seen)
		case n < 0:
			indices[i] = seen + n
		default:
			indices[i] = n - 1
		}
	}
	return indices, nil
}

func (s *soup) addOBJFace(f objFace, vertices []geom.Vec) error {
	corners := make([]geom.Vec, len(f.indices))
	for i, index := range f.indices {
		if index >= len(vertices) {
			return fmt.Errorf("the face names vertex %d, but the file has only %d", index+1, len(vertices))
		}
		corners[i] = vertices[index]
	}
	return s.addPolygon(corners)
}
