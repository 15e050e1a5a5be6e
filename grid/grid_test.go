package grid_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/celerity-go/celerity/grid"
)

type points map[[3]int]bool

func pointsOf(boxes ...grid.Box) points {
	set := points{}
	for _, b := range boxes {
		for n := range b.Count() {
			set[[3]int{b.Lo(0) + n/b.Len(2)/b.Len(1), b.Lo(1) + n/b.Len(2)%b.Len(1), b.Lo(2) + n%b.Len(2)}] = true
		}
	}
	return set
}

func randomBoxes(r *rand.Rand, dims int) []grid.Box {
	boxes := make([]grid.Box, r.IntN(5))
	for i := range boxes {
		boxes[i] = grid.Size(make([]int, dims)...)
		for a := range dims {
			lo := r.IntN(6) - 2
			boxes[i] = boxes[i].With(a, lo, lo+r.IntN(6))
		}
	}
	return boxes
}

func TestRegionsBehaveAsSetsOfPointsAndHaveOneForm(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for round := range 3000 {
		dims := 1 + round%3
		boxesA, boxesB := randomBoxes(r, dims), randomBoxes(r, dims)
		a, b, inA, inB := grid.Union(boxesA...), grid.Union(boxesB...), pointsOf(boxesA...), pointsOf(boxesB...)
		for _, c := range []struct {
			name string
			got  grid.Region
			has  func(a, b bool) bool
		}{
			{"union", a.Union(b), func(a, b bool) bool { return a || b }},
			{"intersection", a.Intersect(b), func(a, b bool) bool { return a && b }},
			{"difference", a.Subtract(b), func(a, b bool) bool { return a && !b }},
		} {
			want := pointsOf(slices.Concat(boxesA, boxesB)...)
			maps.DeleteFunc(want, func(p [3]int, _ bool) bool { return !c.has(inA[p], inB[p]) })
			if !maps.Equal(pointsOf(slices.Collect(c.got.Boxes())...), want) || c.got.Count() != len(want) || c.got.Empty() != (len(want) == 0) {
				t.Fatalf("the %s of %v and %v is %v", c.name, boxesA, boxesB, c.got)
			}
			var singles []grid.Box
			for p := range want {
				single := grid.Size(make([]int, dims)...)
				for axis := range dims {
					single = single.With(axis, p[axis], p[axis]+1)
				}
				singles = append(singles, single)
			}
			if again := grid.Union(singles...); !again.Equal(c.got) {
				t.Fatalf("one set has the two forms %v and %v", c.got, again)
			}
		}
	}
}

func ExampleRegion() {
	field := grid.Size(4, 4)
	rim := field.Region().Subtract(field.Grow(-1).Region())
	fmt.Println(rim.Count(), "points:", rim)
	// Output: 12 points: [0,1)×[0,4) + [1,3)×[0,1) + [1,3)×[3,4) + [3,4)×[0,4)
}
