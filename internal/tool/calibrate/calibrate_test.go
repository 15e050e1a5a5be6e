package calibrate

import (
	"bytes"
	"context"
	"encoding/json"
	"math"
	"testing"

	"github.com/celerity-go/celerity/internal/device/abi"
	"github.com/celerity-go/celerity/internal/files/machinefile"
	"github.com/celerity-go/celerity/internal/model/launch"
	"github.com/celerity-go/celerity/internal/model/machine"
	"github.com/celerity-go/celerity/internal/test/testenv"
)

func near(t *testing.T, what string, got, want, share float64) {
	t.Helper()
	if !(math.Abs(got-want) <= share*want) {
		t.Errorf("%s: got %.4g, want %.4g", what, got, want)
	}
}

func laptop() *machine.Model {
	return &machine.Model{
		Name: "laptop", Backend: "cpu", Node: machine.Node{Devices: 2},
		Device: machine.Device{
			Memory:     machine.Bandwidths{{Bytes: 1 << 20, Bandwidth: 1e11}, {Bytes: 1 << 22, Bandwidth: 2e10}},
			NarrowRate: 5e10, WideRate: 2e10, DivisionRate: 4e9, ScatteredRate: 7e8, UnhiddenShare: 0.5, ItemsToFill: 16, AllocationSeconds: 5e-6, ClearingBandwidth: 4e9,
		},
		Host:  machine.Host{TaskSeconds: 2e-7, PlanSeconds: 3e-6, LaunchSeconds: 4e-7, Bandwidth: 1e10},
		Local: &machine.Link{LatencySeconds: 2e-5, Bandwidth: 3e7, Shared: true, BurstBytes: 3000, MessageSeconds: 8e-6, ByteSeconds: 2e-9, EagerBytes: 8192},
	}
}

func TestAKernelTakesWhatItsSourceCountsUpTo(t *testing.T) {
	if !hasKernels() {
		t.Skip("the kernels need cgo")
	}
	m := laptop()
	m.Host, m.Node.Memory = machine.Host{Bandwidth: 1}, machine.Bandwidths{{Bytes: 1, Bandwidth: 3e10}}
	const items = 1000
	for _, c := range []struct {
		experiment
		want float64
	}{
		{experiment{Kind: narrow, Ranks: 1, Size: items}, items * rounds * 16 / 5e10},
		{experiment{Kind: wide, Ranks: 1, Size: items}, items * rounds * 16 / 2e10},
		{experiment{Kind: narrow, Ranks: 1, Size: 3}, 16 * rounds * 16 / 5e10},
		{experiment{Kind: mixing, Ranks: 1, Size: items}, items * rounds * (2/4e9 + 0.5*18/5e10)},
		{experiment{Kind: scattering, Ranks: 1, Size: items}, items * 16 * (1/7e8 + 2/2e10 + 1/5e10)},
		// One array is read, and the other read and written.
		{experiment{Kind: streaming, Ranks: 1, Size: 1 << 20}, 1.5 * (1 << 20) / 1e11},
		{experiment{Kind: streaming, Ranks: 1, Size: 1 << 30}, 1.5 * (1 << 30) / 2e10},
		{experiment{Kind: streaming, Ranks: 2, Size: 1 << 30}, 1.5 * (1 << 31) / 3e10},
	} {
		got, err := predict(t.Context(), m, c.experiment)
		if err != nil {
			t.Fatal(err)
		}
		near(t, string(c.Kind), got, c.want, 0.01)
	}
}

// simulated is a Bench whose machine is known.
type simulated struct{ *machine.Model }

func (s simulated) measure(ctx context.Context, o order, _ int, apart bool) (finding, error) {
	f, m := finding{Backend: s.Backend, Devices: s.Node.Devices}, *s.Model
	if apart {
		m.Node.Devices = 1
	}
	for _, e := range o.Experiments {
		seconds, err := predict(ctx, &m, e)
		if err != nil {
			return f, err
		}
		f.Seconds = append(f.Seconds, seconds)
	}
	return f, nil
}

func calibrated(t *testing.T, c Calibration) *machine.Model {
	if !hasKernels() {
		t.Skip("the kernels need cgo")
	}
	c.Progress = func(string) {}
	m, sources, err := c.Run(t.Context(), "found")
	if err == nil {
		_, err = machinefile.Format(m, "", sources)
	}
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func sameLink(t *testing.T, got, want *machine.Link) {
	t.Helper()
	near(t, "latency", got.LatencySeconds, want.LatencySeconds, 0.1)
	near(t, "bandwidth", got.Bandwidth, want.Bandwidth, 0.03)
	near(t, "a message", got.MessageSeconds, want.MessageSeconds, 0.1)
	near(t, "the burst", got.BurstBytes, want.BurstBytes, 0.15)
	if got.Shared != want.Shared {
		t.Errorf("shared is %v", got.Shared)
	}
}

func TestCalibrationFindsTheFiguresOfAKnownMachine(t *testing.T) {
	want := laptop()
	want.Device.UnhiddenMemoryShare = 0.25
	got := calibrated(t, Calibration{Bench: simulated{want}, Devices: 2})
	for what, pair := range map[string][2]float64{
		"narrow": {got.Device.NarrowRate, 5e10}, "wide": {got.Device.WideRate, 2e10}, "divisions": {got.Device.DivisionRate, 4e9},
		"scattered": {got.Device.ScatteredRate, 7e8}, "unhidden": {got.Device.UnhiddenShare, 0.5}, "fill": {got.Device.ItemsToFill, 16},
		"unhidden memory": {got.Device.UnhiddenMemoryShare, 0.25},
		"cache":           {got.Device.Memory.SecondsPerByte(1 << 19), 1 / 1e11}, "memory": {got.Device.Memory.SecondsPerByte(1 << 28), 1 / 2e10},
		"allocation": {got.Device.AllocationSeconds, 5e-6}, "clearing": {got.Device.ClearingBandwidth, 4e9},
		"task": {got.Host.TaskSeconds, 2e-7}, "plan": {got.Host.PlanSeconds, 3e-6}, "launch": {got.Host.LaunchSeconds, 4e-7},
	} {
		near(t, what, pair[0], pair[1], 0.05)
	}
	sameLink(t, got.Local, want.Local)
	near(t, "a byte", got.Local.ByteSeconds, 2e-9, 0.15)
}

func TestCalibrationFindsTheNetworkOfAKnownClusterOfGPUs(t *testing.T) {
	if !testenv.Long {
		t.Skip("a long test")
	}
	want, err := machinefile.Load("cluster-a")
	if err != nil {
		t.Fatal(err)
	}
	got := calibrated(t, Calibration{Bench: simulated{want}, NICs: 1})
	near(t, "narrow", got.Device.NarrowRate, want.Device.NarrowRate, 0.05)
	near(t, "memory", got.Device.Memory.SecondsPerByte(1<<29), 1/1.83e12, 0.05)
	near(t, "the host link", got.Device.HostBandwidth, want.Device.HostBandwidth, 0.1)
	near(t, "the network", got.Network.Bandwidth, want.Network.Bandwidth, 0.05)
}

func TestTheExperimentsRunForReal(t *testing.T) {
	if !hasKernels() {
		t.Skip("the kernels need cgo")
	}
	o := order{InProcess: true, Passes: 1, Threads: 1, Experiments: []experiment{{Kind: planning, Ranks: plannedRanks, Size: 64}, {oneWay, 2, 64, 16, 0}, {bursting, 2, 64, 0, 0}, {pausing, 2, 64, 0, 1}}}
	for _, k := range []kind{streaming, wide, dividing, mixing, blending, scattering, allocating, fetching} {
		o.Experiments = append(o.Experiments, experiment{Kind: k, Ranks: 1, Size: 64})
	}
	text, _ := json.Marshal(o)
	var out bytes.Buffer
	var f finding
	if err := Serve(t.Context(), string(text), &out); err != nil || json.Unmarshal(out.Bytes(), &f) != nil || len(f.Seconds) != len(o.Experiments) {
		t.Fatalf("%v, after %s", err, &out)
	}
	for i, seconds := range f.Seconds {
		if !(seconds > 0) {
			t.Errorf("%v takes %g s", o.Experiments[i], seconds)
		}
	}
}

func hasKernels() bool {
	s := launch.Describe[stream]()
	code, err := abi.Lookup(&s)
	return err != nil || code != nil && code.Vectorised()
}
