package job

import (
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/machine"
	"github.com/celerity-go/celerity/internal/plan/instr"
	"github.com/celerity-go/celerity/internal/plan/partition"
	"github.com/celerity-go/celerity/internal/plan/scheduler"
)

// scheduling describes one rank to its scheduler. Sendable says that the
// transport takes the addresses of device memory.
func (s *Settings) scheduling(topology *machine.Topology, rank int, info device.Info, sendable bool) scheduler.Config {
	memory := instr.Config{
		Devices: info.Devices, HostAddressable: info.HostAddressable, Sendable: info.HostAddressable || sendable,
		DeviceBytes: s.DeviceBytes, Budget: s.budget(), Check: s.Check, Serial: s.Schedule == "serial",
	}
	if s.Overlap && !memory.Serial {
		memory.OverlapItems = s.OverlapItems
	}
	return scheduler.Config{
		Topology: topology, Rank: rank, Memory: memory, Lookahead: s.Lookahead, Replay: s.Replay, Audit: s.AuditReplay,
		Collectives: s.dispatcher(), Planner: s.planner(info, rank == 0 || s.DryRun > 0),
	}
}

// budget returns the memory that turns of a loop may take to run beside each other.
func (s *Settings) budget() int {
	if s.Schedule == "serial" || s.Without.Has(partition.ModelLevel) {
		return 0
	}
	return s.Budget
}

func (s *Settings) costs() *partition.Costs {
	if s.Machine == nil {
		return nil
	}
	return partition.CostsOf(s.Machine)
}

// planner returns what partitions a rank's collectives.
func (s *Settings) planner(info device.Info, speaks bool) *partition.Planner {
	p := &partition.Planner{Costs: s.costs(), Whole: s.Schedule != "partitioned" || !s.Overlap, Forced: s.Pieces, Without: s.Without}
	if p.Costs == nil {
		p.Costs = partition.Guess(info.HostAddressable)
	}
	if s.Explain != nil && speaks {
		p.Explain = partition.NewPrinter(s.Explain, p.Costs).Print
	}
	return p
}
