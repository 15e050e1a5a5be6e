package collective

import (
	"cmp"
	"slices"
)

// A Dispatcher chooses how to carry out collectives. The zero value goes by the
// cost formula. Ranks choose alike if their dispatchers are equal, whatever
// their processors.
type Dispatcher struct {
	Forced Algorithm   // chosen wherever it is available
	Model  *Model      // asked next, if not nil
	Extra  []Algorithm // the candidates without a schedule that are available, such as a vendor's
	Links  *Links      // for the formula; nil stands for UsualLinks
}

// Choose returns how to carry out a problem: by the forced algorithm, else by
// the model's pick, else by the formula's. It passes over a candidate that is
// neither among [Algorithms] nor among d.Extra.
func (d *Dispatcher) Choose(p Problem) Choice {
	s := shapeOf(p.Nodes)
	if c, ok := d.offer(p, s, d.Forced); ok {
		return c
	}
	if classifier := d.Model.classifier(p.Kind); classifier != nil {
		if a, ok := classifier.Predict(Point{p.Bytes, s.members, s.nodes}); ok {
			if slices.Contains(Algorithms, a) {
				a = resolve(p.Kind, a, s)
			}
			if c, ok := d.offer(p, s, a); ok {
				return c
			}
		}
	}
	var best Choice
	var least float64
	for i, a := range candidates(p.Kind, s) {
		if segments, time := d.links().estimate(p, a, s); i == 0 || time < least {
			best, least = Choice{a, segments}, time
		}
	}
	return best
}

// offer returns the choice of a given candidate, if that is available.
func (d *Dispatcher) offer(p Problem, s shape, a Algorithm) (Choice, bool) {
	if !slices.Contains(Algorithms, a) {
		return Choice{a, 1}, slices.Contains(d.Extra, a)
	}
	segments, _ := d.links().estimate(p, resolve(p.Kind, a, s), s)
	return Choice{a, segments}, true
}

func (d *Dispatcher) links() *Links { return cmp.Or(d.Links, &UsualLinks) }
