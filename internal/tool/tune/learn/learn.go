// Package learn fits the model of a dispatcher to timings of collectives. The
// runtime does not import it.
package learn

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/celerity-go/celerity/internal/transport/collective"
)

// A Sample holds the times of the candidates for one problem: those that
// [collective.Candidates] lists, and any extra ones by any name. A candidate
// that is left out counts as a wrong pick.
type Sample struct {
	Problem collective.Problem
	Seconds map[collective.Algorithm]float64
}

// A Report says how well the classifier of one kind does.
type Report struct {
	Kind           collective.Kind
	Gamma, Penalty float64 // as the grid search chose them
	CrossValidated Score   // flattering, since the search chose by it
	HeldOut        Score   // at points that neither the search nor the fit saw; empty if there are under five points
	Formula        Score   // of the cost formula, at the same held-out points
}

// A Score judges a dispatcher's picks.
type Score struct {
	Samples int
	Good    int     // picks that are the best, or within 5% of it
	Worst   float64 // the largest ratio of a pick's time to the best; infinite if a pick was not timed
}

// good is the largest ratio to the best time that counts as a good pick.
const good = 1.05

// Share returns the share of good picks, or 0 of no samples.
func (s Score) Share() float64 { return float64(s.Good) / float64(max(1, s.Samples)) }

func (s Score) better(t Score) bool { return s.Good > t.Good || s.Good == t.Good && s.Worst < t.Worst }

// add scores the picks of a real dispatcher, so that its fallbacks count too.
func (s *Score) add(m *collective.Model, timings []timing) {
	for _, t := range timings {
		d := collective.Dispatcher{Model: m, Extra: t.candidates}
		ratio := t.slowdown(d.Choose(t.problem).Algorithm)
		s.Samples++
		s.Worst = max(s.Worst, ratio)
		if ratio <= good {
			s.Good++
		}
	}
}

// Fit returns a model with a classifier for each kind among the samples, and a
// report on each. The same samples give the same model, in any order of points.
//
// A random fifth of a kind's points is held out, with all their samples. Five-fold
// cross-validation on the rest picks gamma and the penalty, and a classifier
// fitted to the rest is scored on the fifth. The one returned has the same gamma
// and penalty, and is fitted to all points.
func Fit(samples []Sample, origin collective.Origin) (*collective.Model, []Report, error) {
	if len(samples) == 0 {
		return nil, nil, errors.New("no timings to train on")
	}
	timings, err := prepare(samples)
	if err != nil {
		return nil, nil, err
	}
	model := &collective.Model{Origin: origin}
	var reports []Report
	for _, kind := range collective.Kinds {
		all := slices.DeleteFunc(slices.Clone(timings), func(t timing) bool { return t.problem.Kind != kind })
		if len(all) == 0 {
			continue
		}
		held := drawLots(all) / 5
		split := slices.IndexFunc(all, func(t timing) bool { return t.draw >= held })
		c, penalty, validated := search(all[split:])
		r := Report{Kind: kind, Gamma: c.Gamma, Penalty: penalty, CrossValidated: validated}
		r.HeldOut.add(modelOf(c), all[:split])
		r.Formula.add(nil, all[:split])
		reports = append(reports, r)
		model.Classifiers = append(model.Classifiers, newFitter(all, c.Gamma).fitAll(penalty))
	}
	return model, reports, nil
}

// A timing is a sample that has been checked.
type timing struct {
	problem    collective.Problem
	point      collective.Point
	seconds    map[collective.Algorithm]float64
	candidates []collective.Algorithm // sorted
	best       collective.Algorithm
	draw       int // the place of its point in a random order
}

// slowdown returns a candidate's time over the best one's.
func (t timing) slowdown(a collective.Algorithm) float64 {
	seconds, ok := t.seconds[a]
	if !ok {
		return math.Inf(1)
	}
	return seconds / t.seconds[t.best]
}

func prepare(samples []Sample) ([]timing, error) {
	timings := make([]timing, len(samples))
	for i, s := range samples {
		t := timing{problem: s.Problem, point: collective.PointOf(s.Problem), seconds: s.Seconds, candidates: slices.Sorted(maps.Keys(s.Seconds))}
		if err := t.check(); err != nil {
			return nil, fmt.Errorf("timing %d (%v of %d bytes among %d members): %w", i, s.Problem.Kind, t.point.Bytes, t.point.Members, err)
		}
		t.best = slices.MinFunc(t.candidates, func(a, b collective.Algorithm) int { return cmp.Compare(s.Seconds[a], s.Seconds[b]) })
		timings[i] = t
	}
	return timings, nil
}

func (t timing) check() error {
	switch {
	case !slices.Contains(collective.Kinds, t.problem.Kind):
		return errors.New("there is no such kind")
	case t.point.Bytes < 1 || t.point.Members < 1:
		return errors.New("it needs at least one byte and one member")
	case len(t.candidates) == 0:
		return errors.New("no candidate was timed")
	case t.candidates[0] == "":
		return errors.New("a candidate has no name")
	}
	for _, a := range t.candidates {
		if s := t.seconds[a]; !(s > 0) || math.IsInf(s, 0) {
			return fmt.Errorf("%s took %v seconds; a time must be finite and above 0", a, s)
		}
	}
	return nil
}

// drawLots sorts timings into a random order of their points, which is the same
// on every run, and returns the number of points. Repeats of a point get the
// same draw, so that none is scored by a classifier that has seen its twin.
func drawLots(timings []timing) int {
	draws := map[collective.Point]int{}
	for _, t := range timings {
		draws[t.point] = 0
	}
	points := slices.SortedFunc(maps.Keys(draws), func(a, b collective.Point) int {
		return cmp.Or(cmp.Compare(a.Members, b.Members), cmp.Compare(a.Nodes, b.Nodes), cmp.Compare(a.Bytes, b.Bytes))
	})
	for i, draw := range rand.New(rand.NewPCG(1, 1)).Perm(len(points)) {
		draws[points[i]] = draw
	}
	for i := range timings {
		timings[i].draw = draws[timings[i].point]
	}
	slices.SortStableFunc(timings, func(a, b timing) int { return a.draw - b.draw })
	return len(points)
}
