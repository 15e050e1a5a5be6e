package geom

// Far is the distance to what a ray does not hit.
const Far = 1e300

// A Ray is a half-line.
type Ray struct {
	From, Dir Vec
	inverse   Vec // of each component of Dir
}

// NewRay returns the ray from a point along a unit direction.
func NewRay(from, dir Vec) Ray {
	return Ray{from, dir, Vec{reciprocal(dir.X), reciprocal(dir.Y), reciprocal(dir.Z)}}
}

// reciprocal stays finite, so that no product with it is NaN.
func reciprocal(x float64) float64 {
	if x*x < 1e-200 {
		return 1e100
	}
	return 1 / x
}

// At returns the point at a distance along the ray.
func (r Ray) At(distance float64) Vec { return r.From.Add(r.Dir.Scale(distance)) }

// A Triangle has the corners A, A+U and A+V. It has no front or back.
type Triangle struct{ A, U, V Vec }

// Area returns the area of one side.
func (t Triangle) Area() float64 { return t.U.Cross(t.V).Len() / 2 }

// Normal returns one of the two unit normals.
func (t Triangle) Normal() Vec { return t.U.Cross(t.V).Unit() }

// NormalAgainst returns the unit normal of the side that a ray along dir hits.
func (t Triangle) NormalAgainst(dir Vec) Vec {
	n := t.Normal()
	if n.Dot(dir) > 0 {
		return n.Scale(-1)
	}
	return n
}

// Overlap is the share of its size by which a triangle is widened for rays, so
// that none slips between two neighbours.
const Overlap = 1e-7

// Distance returns how far a ray travels to the triangle, or Far.
func (t Triangle) Distance(r Ray) float64 {
	// Cramer's rule for From + distance·Dir = A + u·U + v·V.
	offset := r.From.Sub(t.A)
	p, q := r.Dir.Cross(t.V), offset.Cross(t.U)
	scale := reciprocal(t.U.Dot(p))
	u, v, distance := offset.Dot(p)*scale, r.Dir.Dot(q)*scale, t.V.Dot(q)*scale
	if u >= -Overlap && v >= -Overlap && u+v <= 1+Overlap && distance > 0 {
		return distance
	}
	return Far
}

// A Box is aligned with the axes.
type Box struct{ Lo, Hi Vec }

// Meets reports whether a ray is inside the box anywhere before a distance.
func (b Box) Meets(r Ray, before float64) bool {
	s := span{0, before}
	s = s.clip((b.Lo.X-r.From.X)*r.inverse.X, (b.Hi.X-r.From.X)*r.inverse.X)
	s = s.clip((b.Lo.Y-r.From.Y)*r.inverse.Y, (b.Hi.Y-r.From.Y)*r.inverse.Y)
	s = s.clip((b.Lo.Z-r.From.Z)*r.inverse.Z, (b.Hi.Z-r.From.Z)*r.inverse.Z)
	return s.enter <= s.leave
}

// A span is a stretch of a ray.
type span struct{ enter, leave float64 }

// clip keeps the part between two distances, given in either order.
func (s span) clip(a, b float64) span {
	return span{max(s.enter, min(a, b)), min(s.leave, max(a, b))}
}

// A Node is a box around some triangles. A tree of them is stored depth first,
// so a search needs no stack: it goes on to the next node if the ray meets the
// box, and to Skip if not.
type Node struct {
	Box        Box
	First, End int32 // the triangles of a leaf; none for other nodes
	Skip       int32
}

// A Cut is a node of a tree that finds the patch of a point on a wall. Points
// below At on the axis go on to the next node, and the others to Above.
type Cut struct {
	At          float64
	Axis, Above int32
	Patch       int32 // −1 unless this is a leaf
}

// Next returns the node that a point goes to from this one, which has index at.
func (c Cut) Next(at int, p Vec) int {
	if p.On(int(c.Axis)) < c.At {
		return at + 1
	}
	return int(c.Above)
}
