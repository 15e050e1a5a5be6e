package partition

import (
	"slices"
	"testing"

	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/irregular/team"
)

// The mesh is a chain of edges in a scattered order, each of which also leads to node 0.
func TestTheDevicesGetEqualSharesAlthoughAllRowsHaveOneTarget(t *testing.T) {
	const n, devices = 6001, 5
	along := func(i int) int32 { return int32(i * 1237 % n) }
	err := celerity.Run(t.Context(), func(q *celerity.Queue) error {
		return team.Run(q, "test", func(m *team.Member) error {
			cuts := team.Even(m, n)
			lo, hi := cuts.Of(m)
			var rows []int32
			var points [][3]float64
			for i := lo; i < hi; i++ {
				rows, points = append(rows, 0, along(i), (along(i)+1)%n), append(points, [3]float64{float64(i)})
			}
			mesh := Mesh{Sets: []team.Cuts{cuts, cuts}, Links: []Link{{From: 1, To: 0, Rows: team.Rows[int32]{Shape: team.Equal(hi-lo, 3), Items: rows}}}}
			followed := [][]int32{ByCoordinates(m, cuts, points), nil}
			Follow(m, mesh, followed, []bool{true, false})
			for method, parts := range [][][]int32{followed, ByGraph(m, mesh)} {
				counts := make([]int, devices)
				for _, d := range slices.Concat(team.AllLists(m, parts[1])...) {
					counts[d]++
				}
				if m.Number == 0 && slices.Max(counts) > n/devices*11/10 {
					t.Errorf("method %d gives the devices %v edges", method, counts)
				}
			}
			return nil
		})
	}, celerity.WithDryRun(devices))
	if err != nil {
		t.Error(err)
	}
}

func TestTargetsDoNotFollowARowThatNamesThemAll(t *testing.T) {
	const n, devices = 400, 4
	err := celerity.Run(t.Context(), func(q *celerity.Queue) error {
		return team.Run(q, "test", func(m *team.Member) error {
			cuts := team.Even(m, n)
			lo, hi := cuts.Of(m)
			rows := team.Group(hi-lo, func(add func(row, target int32)) {
				for i := range int32(hi - lo) {
					add(i, n-1-int32(lo)-i)
				}
				for target := int32(0); lo == 0 && target < n; target++ {
					add(0, target)
				}
			})
			parts := [][]int32{slices.Repeat([]int32{int32(m.Number)}, hi-lo), nil}
			Follow(m, Mesh{Sets: []team.Cuts{cuts, cuts}, Links: []Link{{From: 0, To: 1, Rows: rows}}}, parts, []bool{true, false})
			if want := int32(devices - 1 - m.Number); parts[1][0] != want {
				t.Errorf("target %d is on device %d, and its own row on %d", lo, parts[1][0], want)
			}
			return nil
		})
	}, celerity.WithDryRun(devices))
	if err != nil {
		t.Error(err)
	}
}

// Each device starts with a strip of a square grid, or with as many elements that have no links.
func TestDiffusionGivesTheWantedLoadsAndKeepsTheCutShort(t *testing.T) {
	const side, devices = 80, 4
	percents := []int{0, 15, 35, 65, 100}
	for _, linked := range []bool{true, false} {
		err := celerity.Run(t.Context(), func(q *celerity.Queue) error {
			return team.Run(q, "test", func(m *team.Member) error {
				cuts := team.Even(m, side*side)
				lo, hi := cuts.Of(m)
				next := func(i int) []int32 {
					return []int32{int32(i/side*side + min(i%side+1, side-1)), int32(min(i/side+1, side-1)*side + i%side)}
				}
				mesh, load := Mesh{Sets: []team.Cuts{cuts}}, Load(1, 0)
				if linked {
					rows := team.Rows[int32]{Shape: team.Equal(hi-lo, 2)}
					for i := lo; i < hi; i++ {
						rows.Items = append(rows.Items, next(i)...)
					}
					mesh.Links, load = []Link{{Rows: rows}}, Load(1, 2)
				}
				own := Diffuse(m, mesh, team.Map(percents, func(p int) int { return load * side * side * p / 100 }))
				parts, counts, cut := slices.Concat(team.AllLists(m, own[0])...), make([]int, devices), 0
				for i, d := range parts {
					counts[d]++
					for _, other := range next(i) {
						if linked && parts[other] != d {
							cut++
						}
					}
				}
				if miss := counts[m.Number] - side*side*(percents[m.Number+1]-percents[m.Number])/100; max(miss, -miss) > 4 || cut > (devices-1)*side*11/10 {
					t.Errorf("with links %t, the devices have %v elements, and %d edges are cut", linked, counts, cut)
				}
				return nil
			})
		}, celerity.WithDryRun(devices))
		if err != nil {
			t.Error(err)
		}
	}
}
