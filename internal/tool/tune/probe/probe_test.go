package main

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/internal/files/machinefile"
	"github.com/celerity-go/celerity/internal/run/simulator"
	"github.com/celerity-go/celerity/internal/tool/tune"
	"github.com/celerity-go/celerity/internal/transport/collective"
)

func orderOn(t *testing.T, machine string, ranks, devices int, sizes ...int) *tune.Order {
	m, err := machinefile.Load(machine)
	if err != nil {
		t.Fatal(err)
	}
	return &tune.Order{Machine: m, Ranks: ranks, DevicesPerRank: devices, Sizes: sizes}
}

func TestOneNodeStandsForAllOfASymmetricJob(t *testing.T) {
	for _, order := range []*tune.Order{orderOn(t, "frontier", 32, 1), orderOn(t, "perlmutter", 16, 1)} {
		nodes := make([]int, order.Ranks)
		for rank := range nodes {
			nodes[rank] = rank * order.DevicesPerRank / order.Machine.Node.Devices
		}
		order.Sizes = []int{64 << 10, 8 << 20}
		for _, timing := range problems(order, nodes) {
			for _, a := range collective.Candidates(timing.Problem) {
				if a == collective.Tree {
					continue
				}
				var seconds [2]float64
				for i, folded := range []bool{false, true} {
					request := simulator.Request{Machine: order.Machine, Devices: order.Ranks * order.DevicesPerRank, DevicesPerRank: order.DevicesPerRank, Folded: folded}
					result, err := simulateOne(t.Context(), request, timing.Problem, a)
					if err != nil {
						t.Fatal(err)
					}
					seconds[i] = result.Timed()
				}
				if math.Abs(seconds[1]/seconds[0]-1) > 0.05 {
					t.Errorf("%s: %s of %d bytes, %s: %g s on all nodes, and %g on one", order.Machine.Name, timing.Problem.Kind, timing.Problem.Bytes, a, seconds[0], seconds[1])
				}
			}
		}
	}
}

func TestTwoLevelsLoadAllNICsAlikeAndAFlatRingDoesNot(t *testing.T) {
	timings, err := simulate(t.Context(), orderOn(t, "frontier", 64, 1, 16<<20))
	if err != nil {
		t.Fatal(err)
	}
	for _, timing := range timings {
		if s := timing.NICSpread; s[collective.TwoLevel] > 0.05 || s[collective.TwoLevelRing] > 0.05 || s[collective.Ring] < 1 || timing.Gain() < 1.2 {
			t.Errorf("%s: the NICs stray by %v, and the gain is %g", timing.Problem.Kind, s, timing.Gain())
		}
	}
}

func TestARankWithSeveralGPUsUsesAllTheirNICs(t *testing.T) {
	timings, err := simulate(t.Context(), orderOn(t, "leonardo", 8, 4, 256<<20))
	if err != nil {
		t.Fatal(err)
	}
	for _, timing := range timings {
		if spread := timing.NICSpread[timing.Winner()]; spread > 0.05 {
			t.Errorf("%s, %s: the NICs stray by %g", timing.Problem.Kind, timing.Winner(), spread)
		}
	}
}

func TestMeasuredTimingsGiveAModelThatLoads(t *testing.T) {
	t.Setenv("CELERITY_RANKS", "3")
	timings, err := measure(t.Context(), &tune.Order{Ranks: 3, Repeats: 1, Sizes: []int{8 << 20}})
	if err != nil || len(timings) != len(tune.Kinds) {
		t.Fatal(timings, err)
	}
	dir, printed := t.TempDir(), new(strings.Builder)
	if err := tune.Write(dir, timings, collective.Origin{Machine: "here"}, printed); err != nil {
		t.Fatal(err)
	}
	model, err := collective.ReadModel(filepath.Join(dir, tune.ModelFile))
	if err != nil {
		t.Fatal(err)
	}
	table, _ := os.ReadFile(filepath.Join(dir, tune.TableFile))
	for _, timing := range timings {
		picked := (&collective.Dispatcher{Model: model}).Choose(timing.Problem).Algorithm
		if seconds := timing.Seconds[picked]; seconds == 0 || seconds > 1.05*timing.Seconds[timing.Winner()] {
			t.Errorf("the model picks %s of %v", picked, timing.Seconds)
		}
		if row := timing.Problem.Kind.String() + ",3,1,8388608,ring,"; !strings.Contains(string(table), row) {
			t.Errorf("no %q in\n%s", row, table)
		}
	}
}
