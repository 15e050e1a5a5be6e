package learn

import (
	"math"
	"slices"

	"github.com/celerity-go/celerity/internal/transport/collective"
)

// The grid that cross-validation searches, smoothest first.
var (
	gammas    = []float64{0.5, 2, 8, 32}
	penalties = []float64{1, 10, 100, 1000}
)

const folds = 5

// A fitter fits classifiers of one gamma to subsets of some timings.
type fitter struct {
	blank      collective.Classifier // has the kind, the range and gamma
	timings    []timing
	features   [][]float64
	similarity [][]float64
}

func newFitter(timings []timing, gamma float64) *fitter {
	c := collective.Classifier{Kind: timings[0].problem.Kind.String(), Gamma: gamma, Min: timings[0].point, Max: timings[0].point}
	for _, t := range timings {
		c.Min = collective.Point{Bytes: min(c.Min.Bytes, t.point.Bytes), Members: min(c.Min.Members, t.point.Members), Nodes: min(c.Min.Nodes, t.point.Nodes)}
		c.Max = collective.Point{Bytes: max(c.Max.Bytes, t.point.Bytes), Members: max(c.Max.Members, t.point.Members), Nodes: max(c.Max.Nodes, t.point.Nodes)}
	}
	f := &fitter{blank: c, timings: timings}
	for i, t := range timings {
		f.features = append(f.features, c.Features(t.point))
		f.similarity = append(f.similarity, make([]float64, len(timings)))
		for j := range i + 1 {
			f.similarity[i][j] = c.Similarity(f.features[i], f.features[j])
			f.similarity[j][i] = f.similarity[i][j]
		}
	}
	return f
}

// fit returns the classifier of the timings with the given indices.
func (f *fitter) fit(indices []int, penalty float64) collective.Classifier {
	c := f.blank
	wins := map[collective.Algorithm]int{}
	for _, i := range indices {
		best := f.timings[i].best
		wins[best]++
		if wins[best] == 1 {
			c.Classes = append(c.Classes, best)
		}
	}
	slices.SortStableFunc(c.Classes, func(a, b collective.Algorithm) int { return wins[b] - wins[a] })
	stored := map[int]int{}
	for above := range c.Classes {
		for below := above + 1; below < len(c.Classes); below++ {
			examples := f.examples(indices, c.Classes[above], c.Classes[below], penalty)
			weights, bias := solve(f.similarity, examples)
			b := collective.Boundary{Above: above, Below: below, Bias: bias}
			for i, e := range examples {
				if weights[i] == 0 {
					continue
				}
				if _, ok := stored[e.index]; !ok {
					stored[e.index] = len(c.Vectors)
					c.Vectors = append(c.Vectors, f.features[e.index])
				}
				b.Vectors, b.Weights = append(b.Vectors, stored[e.index]), append(b.Weights, weights[i])
			}
			c.Boundaries = append(c.Boundaries, b)
		}
	}
	return c
}

// examples returns the timings at which one of two candidates is good, on the
// side of the faster. A mistake costs in step with the time that it loses, up to
// twice the margin of good. Plain labels would bend the boundary around noise
// wherever two candidates are almost equal.
func (f *fitter) examples(indices []int, above, below collective.Algorithm, penalty float64) []example {
	var examples []example
	for _, i := range indices {
		a, b := f.timings[i].slowdown(above), f.timings[i].slowdown(below)
		if min(a, b) <= good && a != b {
			loss := min(1, (max(a, b)/min(a, b)-1)/(2*(good-1)))
			examples = append(examples, example{index: i, side: math.Copysign(1, b-a), limit: penalty * loss})
		}
	}
	return examples
}

// search returns the classifier of the timings, with the gamma and the penalty
// that score best in cross-validation, and that score.
func search(timings []timing) (c collective.Classifier, penalty float64, score Score) {
	var best *fitter
	for _, gamma := range gammas {
		f := newFitter(timings, gamma)
		for _, p := range penalties {
			if s := f.crossValidate(p); best == nil || s.better(score) {
				best, penalty, score = f, p, s
			}
		}
	}
	return best.fitAll(penalty), penalty, score
}

func (f *fitter) fitAll(penalty float64) collective.Classifier {
	all := make([]int, len(f.timings))
	for i := range all {
		all[i] = i
	}
	return f.fit(all, penalty)
}

func (f *fitter) crossValidate(penalty float64) Score {
	var score Score
	for fold := range folds {
		var kept []int
		var left []timing
		for i, t := range f.timings {
			if t.draw%folds == fold {
				left = append(left, t)
			} else {
				kept = append(kept, i)
			}
		}
		if len(kept) > 0 && len(left) > 0 {
			score.add(modelOf(f.fit(kept, penalty)), left)
		}
	}
	return score
}

func modelOf(c collective.Classifier) *collective.Model {
	return &collective.Model{Classifiers: []collective.Classifier{c}}
}
