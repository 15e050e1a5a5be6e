package cpu

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/celerity-go/celerity/internal/model/launch"
)

func list(indices [][3]int, it launch.Items) [][3]int {
	for i := it.Lo[0]; i < it.Hi[0]; i += it.Step[0] {
		for j := it.Lo[1]; j < it.Hi[1]; j += it.Step[1] {
			for k := it.Lo[2]; k < it.Hi[2]; k += it.Step[2] {
				indices = append(indices, [3]int{i, j, k})
			}
		}
	}
	return indices
}

func TestPartsAndSlicesCoverTheItemsInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var items launch.Items
		for axis, most := range rapid.Permutation([]int{3, 12, 700}).Draw(t, "lengths") {
			items.Lo[axis] = rapid.IntRange(-5, 5).Draw(t, "lo")
			items.Hi[axis] = items.Lo[axis] + rapid.IntRange(1, most).Draw(t, "length")
			items.Step[axis] = rapid.IntRange(1, 3).Draw(t, "step")
		}
		j := job{space: newSpace(items), least: 1}
		j.divide(min(rapid.IntRange(1, 9).Draw(t, "parts"), j.space.count))
		want := rapid.IntRange(1, 3000).Draw(t, "want")
		var got [][3]int
		for i := range j.parts {
			for from, to := j.claimAny(&j.parts[i], want); from < to; from, to = j.claimAny(&j.parts[i], want) {
				for from < to {
					var box launch.Items
					box, from = j.space.box(from, to)
					got = list(got, box)
				}
			}
		}
		if !slices.Equal(got, list(nil, items)) {
			t.Fatalf("got %v", got)
		}
	})
}

func TestSlicesAreWholeRowsOrWholeVectors(t *testing.T) {
	s := newSpace(counted(100, 1000, 1))
	for _, c := range []struct{ from, want, end int }{{0, 2500, 2000}, {0, 200, 192}, {960, 200, 1000}, {99_000, 5000, 100_000}} {
		if end := s.cut(c.from, c.want, s.count); end != c.end {
			t.Errorf("%+v: the slice ends at %d", c, end)
		}
	}
}
