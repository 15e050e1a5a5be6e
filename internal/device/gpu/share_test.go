package gpu

import (
	"slices"
	"testing"

	"github.com/celerity-go/celerity/internal/device"
)

func TestRanksShareOutTheGPUs(t *testing.T) {
	for _, c := range []struct {
		visible, devices int
		want             [][]int // for each rank
	}{
		{4, 0, [][]int{{0, 1, 2, 3}}},
		{4, 2, [][]int{{0, 1}}},
		{8, 0, [][]int{{0, 1, 2, 3}, {4, 5, 6, 7}}},
		{8, 1, [][]int{{0}, {4}}},
		{8, 0, [][]int{{0, 1}, {2, 3}, {5, 6}}},
		{4, 4, [][]int{{0, 0, 1, 1}, {2, 2, 3, 3}}},
		{2, 3, [][]int{{0, 0, 1}}},
		{2, 0, [][]int{{0}, {0}, {0}, {1}, {1}}},
		{1, 2, [][]int{{0, 0}, {0, 0}}},
	} {
		for rank, want := range c.want {
			got := shareOut(c.visible, device.Config{Devices: c.devices, LocalRank: rank, LocalRanks: len(c.want)})
			if !slices.Equal(got, want) {
				t.Errorf("rank %d of %d, with %d GPUs and %d devices, gets %v, want %v", rank, len(c.want), c.visible, c.devices, got, want)
			}
		}
	}
}

func TestRanksThatSeeOtherGPUsAreToldApart(t *testing.T) {
	seen := []string{Visibility()}
	for _, setting := range [][2]string{{"CUDA_VISIBLE_DEVICES", "7"}, {"CUDA_VISIBLE_DEVICES", "6,5"}, {"ROCR_VISIBLE_DEVICES", "9"}} {
		t.Setenv(setting[0], setting[1])
		if slices.Contains(seen, Visibility()) {
			t.Errorf("%s=%s makes no difference", setting[0], setting[1])
		}
		seen = append(seen, Visibility())
	}
}
