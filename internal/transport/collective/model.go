package collective

import (
	"slices"

	"github.com/celerity-go/celerity/kernel"
)

// A Model is a learned choice among candidates. Do not change one that a
// dispatcher uses.
type Model struct {
	Origin      Origin       `json:"origin"`
	Classifiers []Classifier `json:"classifiers"` // at most one for each kind
}

// An Origin says where a model's timings come from.
type Origin struct {
	Machine   string `json:"machine"`
	Simulated bool   `json:"simulated"`
}

func (o Origin) String() string {
	if o.Simulated {
		return "simulated for " + o.Machine
	}
	return "measured on " + o.Machine
}

// A Point is what a model sees of a problem.
type Point struct {
	Bytes   int `json:"bytes"`
	Members int `json:"members"`
	Nodes   int `json:"nodes"`
}

// PointOf returns what a model sees of a problem.
func PointOf(p Problem) Point {
	s := shapeOf(p.Nodes)
	return Point{p.Bytes, s.members, s.nodes}
}

// A Classifier is the support vector machine of one kind. It has a radial basis
// kernel, and a [Boundary] between each two classes, which vote.
type Classifier struct {
	Kind       string      `json:"kind"` // as Kind.String gives it
	Min        Point       `json:"min"`  // of the points that it was trained on
	Max        Point       `json:"max"`
	Classes    []Algorithm `json:"classes"` // of two with equal votes, the earlier wins
	Gamma      float64     `json:"gamma"`
	Vectors    [][]float64 `json:"vectors"` // the support vectors, as Features gives them
	Boundaries []Boundary  `json:"boundaries"`
}

// A Boundary votes for the class Above where the bias and the weighted
// similarities to its vectors add up to more than 0, and else for Below.
type Boundary struct {
	Above   int       `json:"above"` // an index in Classes
	Below   int       `json:"below"`
	Bias    float64   `json:"bias"`
	Vectors []int     `json:"vectors"` // indices in the classifier's Vectors
	Weights []float64 `json:"weights"` // one for each of them
}

const features = 3

// classifier returns nil if there is none for the kind, or no model.
func (m *Model) classifier(k Kind) *Classifier {
	if m != nil {
		for i := range m.Classifiers {
			if m.Classifiers[i].Kind == k.String() {
				return &m.Classifiers[i]
			}
		}
	}
	return nil
}

// Features returns the logarithms of a point's figures, scaled so that Min has
// zeros and Max has ones.
func (c *Classifier) Features(p Point) []float64 {
	scale := func(x, lo, hi int) float64 {
		if lo == hi {
			return 0
		}
		return kernel.Log(float64(x)/float64(lo)) / kernel.Log(float64(hi)/float64(lo))
	}
	return []float64{
		scale(p.Bytes, c.Min.Bytes, c.Max.Bytes),
		scale(p.Members, c.Min.Members, c.Max.Members),
		scale(p.Nodes, c.Min.Nodes, c.Max.Nodes),
	}
}

// Similarity is the kernel of the machine.
func (c *Classifier) Similarity(a, b []float64) float64 {
	var distance float64
	for i := range a {
		distance += mul(a[i]-b[i], a[i]-b[i])
	}
	return kernel.Exp(mul(-c.Gamma, distance))
}

// Predict returns the class of a point, or false if it lies outside the range
// of the training, where the machine's answer would be arbitrary. More bytes
// than Max count as Max: once bandwidth decides, the order stays as it is.
func (c *Classifier) Predict(p Point) (Algorithm, bool) {
	p.Bytes = min(p.Bytes, c.Max.Bytes)
	if p.Bytes < c.Min.Bytes || p.Members < c.Min.Members || p.Members > c.Max.Members || p.Nodes < c.Min.Nodes || p.Nodes > c.Max.Nodes {
		return "", false
	}
	x := c.Features(p)
	similarity := make([]float64, len(c.Vectors))
	for i, v := range c.Vectors {
		similarity[i] = c.Similarity(x, v)
	}
	votes := make([]int, len(c.Classes))
	for _, b := range c.Boundaries {
		sum := b.Bias
		for i, v := range b.Vectors {
			sum += mul(b.Weights[i], similarity[v])
		}
		if sum > 0 {
			votes[b.Above]++
		} else {
			votes[b.Below]++
		}
	}
	return c.Classes[slices.Index(votes, slices.Max(votes))], true
}
