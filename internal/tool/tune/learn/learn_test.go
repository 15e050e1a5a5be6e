package learn

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/internal/transport/collective"
)

var origin = collective.Origin{Machine: "a test", Simulated: true}

// made returns timings from an invented machine, which the cost formula does not
// describe, and on which four candidates win somewhere.
func made(r *rand.Rand, noise float64, nodes, bytes int) Sample {
	const perNode = 4
	p := collective.Problem{Kind: collective.AllGather, Nodes: make([]int, nodes*perNode), Bytes: bytes}
	for m := range p.Nodes {
		p.Nodes[m] = m / perNode
	}
	n, k, b := float64(len(p.Nodes)), float64(nodes), float64(bytes)
	s := Sample{p, map[collective.Algorithm]float64{
		collective.Direct:       n*40e-6 + b*4e-10,
		collective.Ring:         n*30e-6 + b*3e-10,
		collective.Recursive:    math.Log2(n)*30e-6 + b*4e-10,
		collective.TwoLevel:     (math.Log2(k)+40)*30e-6 + b*1.2e-10,
		collective.TwoLevelRing: (k+40)*30e-6 + b*0.9e-10,
		"vendor":                n*4e-6 + b*1.5e-10,
	}}
	for _, a := range append(collective.Candidates(p), "vendor") {
		s.Seconds[a] *= 1 + noise*r.NormFloat64()
	}
	return s
}

func sweep(noise float64) []Sample {
	r := rand.New(rand.NewPCG(5, 6))
	var samples []Sample
	for nodes := 2; nodes <= 512; nodes *= 2 {
		for bytes := 1 << 16; bytes <= 1<<30; bytes *= 2 {
			samples = append(samples, made(r, noise, nodes, bytes))
		}
	}
	return samples
}

func TestAModelOfNoisyTimingsPicksWellAtPointsThatItNeverSaw(t *testing.T) {
	model, reports, err := Fit(sweep(0.02), origin)
	if err != nil {
		t.Fatal(err)
	}
	data, err := model.Encode()
	if err != nil {
		t.Fatal(err)
	}
	model, err = collective.DecodeModel(data)
	if err != nil {
		t.Fatal(err)
	}
	r := rand.New(rand.NewPCG(7, 8))
	var fresh []Sample
	for range 500 {
		fresh = append(fresh, made(r, 0, int(math.Exp2(1+8*r.Float64())), int(math.Exp2(16+14*r.Float64()))))
	}
	learned, _ := evaluate(model, fresh)
	formula, _ := evaluate(nil, fresh)
	t.Logf("%+v; between the points of the grid: model %+v, formula %+v", reports, learned, formula)
	if len(model.Classifiers[0].Classes) < 4 || formula.Share() > 0.7 {
		t.Errorf("the task is too easy: classes %v, formula %+v", model.Classifiers[0].Classes, formula)
	}
	if learned.Share() < 0.9 {
		t.Errorf("between the points of the grid: %+v", learned)
	}
	if held := reports[0].HeldOut; held.Samples != 27 || held.Share() < 0.9 {
		t.Errorf("held out: %+v", held)
	}
}

// Nothing can be learned here, so a high score would mean that a point or its
// repeat had leaked into the training.
func TestTheHeldOutScoreOfRandomWinnersIsThatOfGuessing(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 10))
	var samples []Sample
	for _, s := range sweep(0)[:60] {
		s.Seconds = map[collective.Algorithm]float64{"a": 2, "b": 2, "c": 2}
		s.Seconds[[]collective.Algorithm{"a", "b", "c"}[r.IntN(3)]] = 1
		samples = append(samples, s, s)
	}
	_, reports, err := Fit(samples, origin)
	if err != nil || reports[0].HeldOut.Samples != 24 || reports[0].HeldOut.Share() > 0.6 {
		t.Errorf("%+v, %v", reports, err)
	}
}

func TestTheOrderOfSamplesDoesNotChangeTheModel(t *testing.T) {
	samples := sweep(0.02)[:30]
	a, _, _ := Fit(samples, origin)
	slices.Reverse(samples)
	if b, _, _ := Fit(samples, origin); a == nil || !reflect.DeepEqual(a, b) {
		t.Error("the models differ")
	}
}

func TestAFewSamplesMakeAModel(t *testing.T) {
	for n := 1; n <= 7; n++ {
		samples := sweep(0)[:n]
		model, _, err := Fit(samples, origin)
		if err == nil {
			_, err = model.Encode()
		}
		if err != nil {
			t.Fatalf("%d samples: %v", n, err)
		}
		if score, _ := evaluate(model, samples[:1]); score.Good != 1 {
			t.Errorf("%d samples: %+v", n, score)
		}
	}
}

func TestBadSamplesAreRefused(t *testing.T) {
	type seconds = map[collective.Algorithm]float64
	p := collective.Problem{Nodes: []int{0, 0}, Bytes: 8}
	for want, samples := range map[string][]Sample{
		"no timings":      nil,
		"no candidate":    {{p, nil}},
		"no name":         {{p, seconds{"": 1}}},
		"ring took 0":     {{p, seconds{"ring": 0}}},
		"ring took NaN":   {{p, seconds{"ring": math.NaN()}}},
		"mpi took +Inf":   {{p, seconds{"mpi": math.Inf(1)}}},
		"at least one":    {{collective.Problem{Nodes: p.Nodes}, seconds{"ring": 1}}},
		"is no such kind": {{collective.Problem{Kind: 99}, seconds{"ring": 1}}},
	} {
		if _, _, err := Fit(samples, origin); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// The Karush-Kuhn-Tucker conditions hold at the optimum of a convex problem and
// nowhere else, so they check the solver without a second one.
func TestTheSolverMeetsTheConditionsOfTheOptimum(t *testing.T) {
	r := rand.New(rand.NewPCG(11, 12))
	for range 30 {
		n := 1 + r.IntN(40)
		x, examples, similarity := make([]float64, n), make([]example, n), make([][]float64, n)
		for i := range x {
			x[i] = r.Float64()
			examples[i] = example{i, math.Copysign(1, math.Sin(9*x[i])+0.4*r.NormFloat64()), 0.1 + 10*r.Float64()}
		}
		for i := range x {
			for _, other := range x {
				similarity[i] = append(similarity[i], math.Exp(-20*(x[i]-other)*(x[i]-other)))
			}
		}
		weights, bias := solve(similarity, examples)
		var total float64
		for i, e := range examples {
			total += weights[i]
			f := bias
			for j, w := range weights {
				f += w * similarity[i][j]
			}
			multiplier, margin := e.side*weights[i], e.side*f
			if multiplier < 0 || multiplier > e.limit || multiplier < e.limit && margin < 1-tolerance || multiplier > 0 && margin > 1+tolerance {
				t.Fatalf("example %d of %d has the multiplier %v of %v, and the margin %v", i, n, multiplier, e.limit, margin)
			}
		}
		if math.Abs(total) > 1e-9 {
			t.Fatalf("the weights add up to %v", total)
		}
	}
}

// evaluate scores a model, or with nil the cost formula.
func evaluate(m *collective.Model, samples []Sample) (Score, error) {
	timings, err := prepare(samples)
	var s Score
	s.add(m, timings)
	return s, err
}
