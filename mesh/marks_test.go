package mesh_test

import (
	"slices"
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/mesh"
)

func TestFacesGetTheValuesOfTheElementsThatLieOnThem(t *testing.T) {
	for _, ranks := range []int{1, 3, 7} {
		must(t, run(t, ranks, func(q *celerity.Queue) error {
			square := buffer.From2(q, []int32{0, 1, 2, 0, 2, 3}, 2, 3)
			rim, err := mesh.BoundaryFaces(q, mesh.Triangle, square, 4)
			q.Fail(err)
			inner, err := mesh.InnerFaces(q, mesh.Triangle, square, 4)
			q.Fail(err)
			// The side from 1 to 2 has no line, though both of its ends have. The side from 2 to 3 has two.
			lines, tags := buffer.From2(q, []int32{3, 2, 1, 0, 0, 2, 2, 3, 1, 3}, 5, 2), buffer.From1(q, []int{5, 6, 7, 8, 9})
			onRim, err := mesh.OnFaces(q, rim, lines, tags)
			q.Fail(err)
			onInner, err := mesh.OnFaces(q, inner, lines, tags)
			q.Fail(err)
			if ends := fence(q, rim.Nodes); !slices.Equal(ends, []int32{0, 1, 3, 0, 1, 2, 2, 3}) {
				t.Errorf("the rim is %v", ends)
			}
			if got := slices.Concat(fence(q, onRim), fence(q, onInner)); !slices.Equal(got, []int{6, 0, 0, 5, 7}) {
				t.Errorf("on %d ranks the faces get %v", ranks, got)
			}
			_, err = mesh.OnFaces(q, rim, square, tags)
			wantError(t, err, "has 3 columns, and the faces have 2 corners")
			_, err = mesh.OnFaces(q, rim, rim.Nodes, tags)
			wantError(t, err, "has 5 values for the 4 rows")
			return nil
		}))
	}
}
