package measure

import (
	"strings"
	"testing"
)

func TestOptionsThatConfineARankToItsGPUGetAWarning(t *testing.T) {
	for _, c := range []struct {
		directive, launcher string
		warns               bool
	}{
		{"--time=30", "srun", false},
		{"--gpus-per-node=4 --gpu-bind=none", "srun", false},
		{"--gpus-per-task=1", "srun", true},
		{"--gpus-per-node=4", "srun --gpu-bind=closest", true},
		{"--gpus-per-task=1", "srun --gpu-bind none", false},
		{"--gpus-per-task=1 --gres-flags=allow-task-sharing", "srun", false},
	} {
		p := &Plan{Launcher: strings.Fields(c.launcher)}
		if advice := p.SlurmAdvice([]string{c.directive}); (advice != nil) != c.warns {
			t.Errorf("%+v: got %q", c, advice)
		}
	}
}

func TestARankHasTheGPUsOfAFullNodesRankAtEveryPoint(t *testing.T) {
	t.Setenv("SLURM_GPUS_ON_NODE", "12")
	for _, c := range []struct {
		directive, launcher, set string // a case without a directive runs inside a job
		ranksPerNode             int
		want                     string
	}{
		{"--gpus-per-node=4 --gpu-bind=none", "srun", "", 4, "1"},
		{"--gpus-per-node a100:8", "srun", "", 4, "2"},
		{"--gres=tmpfs:10g,gpu:2080:4", "srun", "", 2, "2"},
		{"--gres=gpu:4", "srun --gpus-per-node=2", "", 1, "2"},
		{"--gres=gpu:2", "srun", "", 4, "1"},
		{"--gres=gpu:4", "srun", "3", 4, "3"},
		{"--gres=gpu:4", "srun", "", 0, ""},
		{"--time=30", "srun", "", 4, ""},
		{"", "srun", "", 4, "3"},
	} {
		p := &Plan{Launcher: strings.Fields(c.launcher), RanksPerNode: c.ranksPerNode}
		if c.set != "" {
			p.Settings = []string{"CELERITY_DEVICES=" + c.set}
		}
		p.ShareGPUs([]string{c.directive}, c.directive != "")
		if got := p.setting("CELERITY_DEVICES"); got != c.want || len(p.Settings) > 1 {
			t.Errorf("%+v: got %q", c, p.Settings)
		}
	}
}
