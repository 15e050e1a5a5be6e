package machinefile

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/celerity-go/celerity/internal/model/machine"
)

// The file must never change: every later release has to read it.
func TestAMachineOfVersion1IsRead(t *testing.T) {
	got, err := Load("testdata/version1.toml")
	if err != nil {
		t.Fatal(err)
	}
	want := &machine.Model{
		Name: "every key", Backend: "hip",
		Node: machine.Node{Devices: 8, NICs: 4, GPUAwareMPI: true, NICFollowsData: true, Memory: machine.Bandwidths{{Bytes: 1e9, Bandwidth: 9e12}}},
		Device: machine.Device{
			CapacityBytes: 64e9, Memory: machine.Bandwidths{{Bytes: 8e6, Bandwidth: 3e12}, {Bytes: 32e6, Bandwidth: 1.3e12}},
			NarrowRate: 24e12, WideRate: 12e12, DivisionRate: 0.7e12, ScatteredRate: 150e9, UnhiddenShare: 0.5, UnhiddenMemoryShare: 0.25, ItemsToFill: 28160,
			StartSeconds: 2.5e-6, AllocationSeconds: 100e-6, ClearingBandwidth: 1.1e12, HostBandwidth: 26e9,
		},
		Host: machine.Host{TaskSeconds: 0.5e-6, PlanSeconds: 2e-6, InstructionSeconds: 0.3e-6, LaunchSeconds: 9e-6, Bandwidth: 20e9},
		Local: &machine.Link{
			LatencySeconds: 3e-6, Bandwidth: 200e9, Shared: true, BurstBytes: 65536, PairBandwidth: 50e9,
			MessageSeconds: 1e-6, ByteSeconds: 1e-12, EagerBytes: 4096,
		},
		Network: &machine.Link{
			LatencySeconds: 4e-6, Bandwidth: 25e9, BurstBytes: 32768, PairBandwidth: 23e9,
			MessageSeconds: 1.5e-6, ByteSeconds: 2e-12, EagerBytes: 16384,
		},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
