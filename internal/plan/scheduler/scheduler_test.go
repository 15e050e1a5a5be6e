package scheduler_test

import (
	"context"
	"testing"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/instrgraph"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/launch"
	"github.com/celerity-go/celerity/internal/model/machine"
	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/plan/instr"
	"github.com/celerity-go/celerity/internal/plan/scheduler"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/internal/transport"
	"github.com/celerity-go/celerity/rangemapper"
	"github.com/celerity-go/celerity/taskgraph"
)

// messages returns the sends and receives of the first of two ranks with a GPU
// each, which write a buffer of bytes and then read it through a mapper.
func messages(t *testing.T, bounds grid.Box, read rangemapper.Mapper, gpuAware bool) (found []*instr.Instruction) {
	topology, b := machine.Uniform(2, 1), &storage.Buffer{Bounds: bounds, ElemSize: 1}
	chunks, err := split.New(topology, bounds, split.Request{})
	if err != nil {
		t.Fatal(err)
	}
	kernel := func(m rangemapper.Mapper, mode access.Mode) scheduler.Request {
		k := &task.Task{Kind: taskgraph.Kernel, Split: &chunks, Struct: &launch.Struct{}, Accesses: []task.Access{{Buffer: b, Mapper: m, Mode: mode}}}
		k.ResolveRegions()
		return scheduler.Request{Task: k}
	}
	s := scheduler.New(scheduler.Config{Topology: topology, Lookahead: scheduler.Auto, Memory: instr.Config{Devices: 1, Sendable: gpuAware}},
		func(_ context.Context, work []scheduler.Work) error {
			for _, w := range work {
				for _, in := range w.Instructions {
					if in.Kind == instrgraph.Send || in.Kind == instrgraph.Receive {
						found = append(found, in)
					}
				}
			}
			return nil
		})
	err = s.Schedule(context.Background(), scheduler.Request{Task: &task.Task{Kind: taskgraph.Create, Lifetime: task.Lifetime{Buffer: b}}},
		kernel(rangemapper.OneToOne(), access.Overwrite), kernel(read, access.Read), scheduler.Request{Flush: true})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestMessagesUseDeviceMemoryOnlyIfTheTransportTakesIt(t *testing.T) {
	for gpuAware, want := range map[bool]device.Memory{true: device.Of(0), false: device.Pinned} {
		m := messages(t, grid.Size(8, 8), rangemapper.Star(1), gpuAware)
		if len(m) != 2 || m[0].Src.Memory != want || m[1].Dst.Memory != want {
			t.Errorf("GPU-aware %t: %+v", gpuAware, m)
		}
	}
}

func TestAHugeTransferIsCutIntoMessagesThatFollowEachOther(t *testing.T) {
	const half = 5*transport.MaxBytes/2 + 1
	sent, received := 0, 0
	for _, m := range messages(t, grid.Size(2*half), rangemapper.All(), true) {
		switch {
		case m.Bytes > transport.MaxBytes:
			t.Errorf("a message has %d bytes", m.Bytes)
		case m.Kind == instrgraph.Send && m.Src.Offset == sent:
			sent += m.Bytes
		case m.Kind == instrgraph.Receive && m.Dst.Offset == half+received:
			received += m.Bytes
		}
	}
	if sent != half || received != half {
		t.Errorf("sent %d and received %d of %d bytes", sent, received, half)
	}
}
