package mesh

import (
	"errors"
	"slices"

	"github.com/celerity-go/celerity/examples/rsim/internal/geom"
)

// A polygon is a face that may be concave, slightly warped, or have holes that
// are joined to its outline by a doubled edge.
type polygon struct {
	corners []geom.Vec
	normal  geom.Vec // the corners run anticlockwise around it
}

// addPolygon cuts a face into triangles by clipping ears. It changes corners.
func (s *soup) addPolygon(corners []geom.Vec) error {
	// A corner that is no ear costs a look at all others, and a winding face has many
	// such in each round. The credit keeps the time in proportion to the file.
	const spareCredit = 1 << 30
	s.credit += maxCorners * len(corners)
	p := polygon{corners: canonical(corners)}
	for i := 2; i < len(p.corners); i++ {
		p.normal = p.normal.Add(p.corners[i-1].Sub(p.corners[0]).Cross(p.corners[i].Sub(p.corners[0])))
	}
	for i, tried := 0, 0; len(p.corners) >= 3; i++ {
		i %= len(p.corners)
		a, b, c := p.around(i)
		if !collinear(a, b, c) && !p.isEar(a, b, c) {
			s.credit -= len(p.corners)
			if s.credit < -spareCredit {
				return errors.New("the faces are too intricate to cut up in good time: export the model as triangles")
			}
			tried++
			if tried > len(p.corners) {
				return errors.New("the face crosses itself")
			}
			continue
		}
		if err := s.addTriangle(a, b, c); err != nil {
			return err
		}
		p.corners, tried = slices.Delete(p.corners, i, i+1), 0
	}
	return nil
}

// canonical drops repeated corners, and starts the rest at the least one, going
// towards its lesser neighbour. Two copies of a face are then cut alike.
func canonical(corners []geom.Vec) []geom.Vec {
	corners = slices.Compact(corners)
	if n := len(corners); n > 1 && corners[0] == corners[n-1] {
		corners = corners[:n-1]
	}
	if len(corners) < 3 {
		return nil
	}
	least := slices.Index(corners, slices.MinFunc(corners, compare))
	corners = slices.Concat(corners[least:], corners[:least])
	if compare(corners[1], corners[len(corners)-1]) > 0 {
		slices.Reverse(corners[1:])
	}
	return corners
}

func (p *polygon) around(i int) (before, at, after geom.Vec) {
	n := len(p.corners)
	return p.corners[(i+n-1)%n], p.corners[i], p.corners[(i+1)%n]
}

// turn is positive if the path a, b, c bends left.
func (p *polygon) turn(a, b, c geom.Vec) float64 { return b.Sub(a).Cross(c.Sub(a)).Dot(p.normal) }

// isEar reports whether three corners in a row span a triangle inside the polygon.
func (p *polygon) isEar(a, b, c geom.Vec) bool {
	area := p.turn(a, b, c)
	slack := -1e-9 * area // a corner on the triangle's edge counts as inside, however it rounds
	return area > 0 && !slices.ContainsFunc(p.corners, func(q geom.Vec) bool {
		return q != a && q != b && q != c && p.turn(a, b, q) >= slack && p.turn(b, c, q) >= slack && p.turn(c, a, q) >= slack
	})
}
