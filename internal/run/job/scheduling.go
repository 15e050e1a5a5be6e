package job

import (
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/machine"
	"github.com/celerity-go/celerity/internal/plan/instr"
	"github.com/celerity-go/celerity/internal/plan/partition"
	"github.com/celerity-go/celerity/internal/plan/scheduler"
	"github.com/celerity-go/celerity/internal/run/submit"
)

// planning is a rank's scheduler, and the queue that leads to it.
type planning struct {
	rank      *submit.Rank
	number    int // the rank that is planned for, which in a dry run is not rank.Number
	queue     *scheduler.Queue
	scheduler *scheduler.Scheduler
	graphs    *scheduler.Graphs // nil unless the graphs are recorded
}

func (j *Job) newPlanning(r *submit.Rank, config scheduler.Config, sink scheduler.Sink) *planning {
	if j.Inspect != nil || j.Graphs != "" {
		config.Graphs = new(scheduler.Graphs)
	}
	// Ranks of one process copy their messages themselves. Tests that shuffle
	// those messages get the instructions of a run under MPI.
	config.Memory.HeapSendable = j.Ranks > 0 && j.Test.Shuffle == 0
	return &planning{r, config.Rank, scheduler.NewQueue(), scheduler.New(config, sink), config.Graphs}
}

// Take implements submit.Runner.
func (p *planning) Take(r scheduler.Request) { p.queue.Put(p.rank.Context, r) }

// scheduling describes one rank to its scheduler. Sendable says that the transport takes
// the addresses of device memory, and explains that this rank writes out its plans, if
// the settings ask for them.
func (j *Job) scheduling(topology *machine.Topology, rank int, info device.Info, sendable, explains bool) scheduler.Config {
	memory := instr.Config{
		Devices: info.Devices, HostAddressable: info.HostAddressable, Sendable: info.HostAddressable || sendable,
		DeviceBytes: j.DeviceBytes, Budget: j.budget(), Check: j.Check, Serial: j.Schedule == "serial", Tiling: j.tiles(info),
	}
	if j.Overlap && !memory.Serial {
		memory.OverlapItems = j.Test.OverlapItems
	}
	return scheduler.Config{
		Topology: topology, Rank: rank, Memory: memory, Lookahead: j.Lookahead, Replay: j.Replay, Audit: j.Test.AuditReplay,
		Collectives: j.dispatcher(info), Planner: j.planner(info, explains),
	}
}

// tiles reports whether parts of launches may run ahead of their turn.
func (j *Job) tiles(info device.Info) bool {
	return j.Tiling && info.HostAddressable && !j.Check && j.Schedule != "serial"
}

// budget returns the memory that iterations of a loop may take to run beside each other.
func (j *Job) budget() int {
	if j.Schedule == "serial" || j.Test.Without.Has(partition.ModelLevel) {
		return 0
	}
	return j.Budget
}

// planner returns what partitions a rank's collectives.
func (j *Job) planner(info device.Info, explains bool) *partition.Planner {
	p := &partition.Planner{Costs: j.Costs(), Whole: j.Schedule != "partitioned" || !j.Overlap, Forced: j.Test.Pieces, Without: j.Test.Without}
	if p.Costs == nil {
		p.Costs = partition.Guess(info.HostAddressable)
	}
	if j.Explain != nil && explains {
		p.Explain = partition.NewPrinter(j.Explain, p.Costs).Print
	}
	return p
}
