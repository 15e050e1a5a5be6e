package job

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"

	"github.com/celerity-go/celerity/internal/base/digest"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/device/gpu"
	"github.com/celerity-go/celerity/internal/device/hostmem"
	"github.com/celerity-go/celerity/internal/model/machine"
	"github.com/celerity-go/celerity/internal/plan/instr"
	"github.com/celerity-go/celerity/internal/run/settings"
	"github.com/celerity-go/celerity/internal/transport"
)

func lockThread(f func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	f()
}

// exchange sends a value to all ranks, and returns every rank's value, by rank. All ranks
// must call it.
func exchange[T any](net transport.Transport, mine T) ([]T, error) {
	if net.Info().Ranks == 1 {
		return []T{mine}, nil
	}
	encoded, err := json.Marshal(mine)
	if err != nil {
		return nil, err
	}
	all, err := net.Exchange(encoded)
	values := make([]T, len(all))
	for i := 0; i < len(all) && err == nil; i++ {
		err = json.Unmarshal(all[i], &values[i])
	}
	return values, err
}

// A greeting is what a rank tells the others before it opens its devices.
type greeting struct {
	Settings []string
	Node     int
	// Ranks of a node with equal values share their cores, or their GPUs.
	Cores, GPUs uint64
	Limits      []hostmem.Limit
	Tally       *hostmem.FileName // the shared file in which a node counts its memory; set by the node's first process
}

// A portion is a rank's part of its node.
type portion struct {
	device.Config
	spareCore   bool // the node has a core for each rank
	mostThreads int  // of any rank; survey finds it
	// Survey also finds whether any rank lacks a spare core, and whether any has a limit on its memory.
	crowded, limited bool
	account          *hostmem.Account
	tallyFile        *os.File // if not nil, it must stay open until all ranks have started
}

// share finds out which part of its node is this rank's.
func (j *Job) share(net transport.Transport) (c portion, err error) {
	me, ranks := net.Info().Rank, net.Info().Ranks
	mine := greeting{Settings: j.Shared(), Node: net.Info().Node, Cores: affinity(), Limits: hostmem.Limits()}
	if j.Test.NodeBytes > 0 {
		mine.Limits = []hostmem.Limit{{Bytes: j.Test.NodeBytes}}
	}
	if j.tally == nil && mine.Node == me {
		c.tallyFile, mine.Tally = hostmem.CreateFile()
		if c.tallyFile.Truncate(int64(8*ranks)) != nil {
			mine.Tally = nil
		}
	}
	if j.Backend == "auto" || device.IsGPU(j.Backend) {
		mine.GPUs = digest.String(gpu.Visibility())
	}
	all, err := exchange(net, mine)
	if err != nil {
		return c, err
	}
	onCores, limits := 0, map[int][]hostmem.Limit{}
	for rank, g := range all {
		for i, setting := range g.Settings[:min(len(g.Settings), len(all[0].Settings))] {
			if setting != all[0].Settings[i] {
				return c, fmt.Errorf("the ranks' settings differ: rank 0 has %s and rank %d has %s; the launcher may need telling to pass the variable on, as with mpirun -x",
					all[0].Settings[i], rank, setting)
			}
		}
		if g.Node == mine.Node {
			limits[rank] = g.Limits
		}
		if g.Node == mine.Node && g.Cores == mine.Cores {
			onCores++
		}
		if g.Node == mine.Node && g.GPUs == mine.GPUs {
			c.LocalRanks++
			if rank < me {
				c.LocalRank++
			}
		}
	}
	c.Devices, c.Threads = j.Devices, j.Threads
	if c.Threads == 0 {
		c.Threads = max(min(runtime.NumCPU()/onCores, runtime.GOMAXPROCS(0)/max(j.Ranks, 1)), 1)
	}
	c.spareCore, c.account = onCores <= runtime.NumCPU(), j.tallyOf(all[mine.Node].Tally, ranks).Account(me, limits)
	return c, nil
}

// tallyOf returns the tally in which a node's ranks count their memory.
// A process that cannot share memory with the
// others, as in a container of its own, counts only its own.
func (j *Job) tallyOf(file *hostmem.FileName, ranks int) *hostmem.Tally {
	if j.tally != nil {
		return j.tally
	}
	if file != nil {
		if tally, err := hostmem.SharedTally(file, ranks); err == nil {
			return tally
		}
	}
	return hostmem.NewTally(ranks)
}

// survey tells every rank what devices the others have, and the least capacity of any.
// It completes the rank's portion.
func (j *Job) survey(net transport.Transport, info device.Info, capacity int, own *portion) (_ *machine.Topology, least int, _ error) {
	type report struct {
		machine.Rank
		Backend  string
		Capacity int
		Threads  int
		Crowded  bool
		Limited  bool
	}
	if info.Devices > instr.MaxDevices {
		return nil, 0, fmt.Errorf("a rank can drive at most %d devices, not %d", instr.MaxDevices, info.Devices)
	}
	node := net.Info().Node
	if j.Test.Nodes != nil {
		node = j.Test.Nodes[net.Info().Rank%len(j.Test.Nodes)]
	}
	all, err := exchange(net, report{machine.Rank{Node: node, Devices: info.Devices}, info.Name, capacity, own.Threads, !own.spareCore, j.DeviceBytes > 0 || j.Budget > 0})
	if err != nil {
		return nil, 0, err
	}
	ranks := make([]machine.Rank, len(all))
	for rank, r := range all {
		ranks[rank], capacity, own.mostThreads = r.Rank, min(capacity, r.Capacity), max(own.mostThreads, r.Threads)
		own.crowded, own.limited = own.crowded || r.Crowded, own.limited || r.Limited
		if r.Backend != all[0].Backend {
			return nil, 0, fmt.Errorf("rank 0 found the backend %s and rank %d found %s; give every rank a GPU, or set %sBACKEND", all[0].Backend, rank, r.Backend, settings.Prefix)
		}
	}
	return machine.NewTopology(ranks), capacity, nil
}
