package collective_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	. "github.com/celerity-go/celerity/internal/transport/collective"
)

// The file is as `celerity tune` wrote it, and must never change. The picks were
// worked out from its numbers by another program.
func TestATunedModelOfVersion1PicksWhatItAlwaysHas(t *testing.T) {
	m, err := ReadModel("testdata/version1-tuned.json")
	if err != nil {
		t.Fatal(err)
	}
	got := []string{m.Origin.String()}
	for _, c := range m.Classifiers {
		for _, ranks := range []int{4, 16, 64} {
			picks := fmt.Sprintf("%s on %d:", c.Kind, ranks)
			for _, bytes := range []int{1 << 10, 1 << 18, 1 << 22, 1 << 26} {
				pick, _ := c.Predict(Point{Bytes: bytes, Members: ranks, Nodes: (ranks + 7) / 8})
				picks += " " + string(pick)
				if !slices.Contains(Algorithms, pick) {
					t.Errorf("%q is no longer an algorithm", pick)
				}
			}
			got = append(got, picks)
		}
	}
	want := []string{
		"simulated for frontier",
		"all-gather on 4: direct direct direct direct",
		"all-gather on 16: recursive two-level two-level two-level",
		"all-gather on 64: recursive recursive two-level two-level",
		"reduce-scatter on 4: recursive direct direct direct",
		"reduce-scatter on 16: recursive recursive two-level two-level",
		"reduce-scatter on 64: recursive recursive two-level two-level",
		"all-reduce on 4: doubling doubling direct direct",
		"all-reduce on 16: doubling doubling two-level two-level",
		"all-reduce on 64: doubling two-level two-level two-level",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
