package room

import (
	"slices"

	"github.com/celerity-go/celerity/examples/rsim/internal/geom"
)

// A survey counts the lookouts that see a point. A building has thousands, of which
// a few are in the point's room, and the same few walls hide all the others. Points
// come in runs from one room, so the survey tries first what has just succeeded.
// That changes no answer.
type survey struct {
	order    []geom.Vec // the lookouts, with those first that have lately seen a point
	blockers []int      // triangles, with those first that have lately hidden a lookout
}

const mostBlockers = 24

// seenBy reports whether so many lookouts see a point. Those behind a site do not
// count; with no normal, all do.
func (a *Air) seenBy(count int, s geom.Site) bool {
	order := a.survey.order
	for i, l := range order {
		if (s.Normal == geom.Vec{} || l.Sub(s.At).Dot(s.Normal) > 0) && a.sees(s.At, l) {
			toFront(order, i)
			count--
			if count == 0 {
				return true
			}
		}
	}
	return false
}

// sees is Sees, with the latest blockers tried before the tree.
func (a *Air) sees(from, to geom.Vec) bool {
	if from == to {
		return true
	}
	line, blockers := to.Sub(from), a.survey.blockers
	ray, length := geom.NewRay(from, line.Unit()), line.Len()
	if i := slices.IndexFunc(blockers, func(t int) bool { return a.Triangles[t].Distance(ray) < length }); i >= 0 {
		toFront(blockers, i)
		return false
	}
	hit, _ := a.trace(ray, length)
	if hit >= 0 {
		a.survey.blockers = slices.Insert(blockers[:min(len(blockers), mostBlockers-1)], 0, hit)
	}
	return hit < 0
}

func toFront[T any](list []T, i int) {
	item := list[i]
	copy(list[1:], list[:i])
	list[0] = item
}
