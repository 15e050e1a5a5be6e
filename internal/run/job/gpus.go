package job

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"

	_ "github.com/celerity-go/celerity/backend/cpu"
	_ "github.com/celerity-go/celerity/backend/cuda"
	_ "github.com/celerity-go/celerity/backend/hip"
	"github.com/celerity-go/celerity/internal/base/digest"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/device/gpu"
	"github.com/celerity-go/celerity/internal/run/settings"
	"github.com/celerity-go/celerity/internal/transport"
	"github.com/celerity-go/celerity/internal/transport/launcher"
	"github.com/celerity-go/celerity/internal/transport/mpi"
)

// gpuBackends are those that "auto" tries, in order.
var gpuBackends = []string{"cuda", "hip"}

// claimGPU makes the GPU that this rank is likely to get current, on the thread that is
// about to start MPI. UCX and Cray MPICH choose the network cards near that GPU, and
// other libraries tie their streams to it. Without this every rank would offer GPU 0.
func (j *Job) claimGPU() {
	rank, ranks, known := launcher.PlaceOnNode()
	for _, name := range gpuBackends {
		claim := device.ProviderOf(name).Claim
		if known && claim != nil && (j.Backend == name || j.Backend == "auto") && claim(device.Config{LocalRank: rank, LocalRanks: ranks}) {
			return
		}
	}
}

func (j *Job) openBackend(rank int, c device.Config) (device.Backend, error) {
	if j.Backend != "auto" {
		return device.ProviderOf(j.Backend).Open(c)
	}
	backend, err := openBest(c, gpuBackends)
	if err == nil && rank == 0 && !device.IsGPU(backend.Info().Name) {
		if file := overlookedGPU(); file != "" {
			j.logger(0).Warn("the program runs on the CPU, since it was not built for this machine's GPUs; `celerity build` finds the tags, once the toolkit's module is loaded", "found", file)
		}
	}
	return backend, err
}

// openBest opens the first candidate that is present. It falls back to the CPU only if the
// machine has no GPU that the program was built for. One forgotten `module load` would
// otherwise spend a whole allocation on CPUs.
func openBest(c device.Config, candidates []string) (device.Backend, error) {
	var unusable error
	for _, name := range candidates {
		candidate := device.ProviderOf(name)
		backend, err := candidate.Open(c)
		if !errors.Is(err, device.ErrAbsent) {
			return backend, err
		}
		if file := device.FileOf(name); candidate.Tagged && file != "" {
			unusable = fmt.Errorf("this machine has %s, but %w; set %sBACKEND=cpu to run without one", file, err, settings.Prefix)
		}
	}
	if unusable != nil {
		return nil, unusable
	}
	return device.ProviderOf("cpu").Open(c)
}

// overlookedGPU returns the device file of a GPU that the program lacks the tag for, if it
// seems meant for one: it has the tag for another vendor's, or Slurm has given it GPUs.
// The file may be that of a laptop's graphics, and the job may want only the node, so it is no error.
func overlookedGPU() (file string) {
	granted, _ := strconv.Atoi(os.Getenv("SLURM_GPUS_ON_NODE")) // 0 outside Slurm
	meant := granted > 0
	for _, name := range gpuBackends {
		if device.ProviderOf(name).Tagged {
			meant = true
		} else {
			file = cmp.Or(file, device.FileOf(name))
		}
	}
	if !meant {
		return ""
	}
	return file
}

// routeMessages returns a transport whose TakesDevicePointers gives the job's
// decision, and not just MPI's claim. The result replaces net even after an error.
func (j *Job) routeMessages(net transport.Transport, info device.Info) (transport.Transport, error) {
	if j.Test.HostTouchesDevices {
		return routed{net, true}, nil
	}
	if sharesProcess := net.Info().Wakes; sharesProcess || info.HostAddressable {
		return net, nil
	}
	direct, reason := j.GPUAware == "on", settings.Prefix+"GPU_AWARE="+j.GPUAware
	if j.GPUAware == "auto" {
		all, err := exchange(net, gpuAccess{net.Info().Node, mpi.GPUMemoryObstacle(info.Name), info.GPUs, digest.String(gpu.DeviceFiles())})
		if err != nil {
			return net, err
		}
		direct, reason = safeToSendDirectly(all)
	}
	if net.Info().Rank == 0 && direct {
		j.logger(0).Info("messages go straight from and to GPU memory", "reason", reason)
	} else if net.Info().Rank == 0 {
		j.logger(0).Info("messages pass through host memory", "reason", reason)
	}
	return routed{net, direct}, nil
}

// routed is a transport that is told whether it takes device memory.
type routed struct {
	transport.Transport
	direct bool
}

func (r routed) TakesDevicePointers(string) bool { return r.direct }

// A gpuAccess is what decides whether MPI may be given one rank's GPU memory.
type gpuAccess struct {
	Node     int
	Obstacle string // why the rank's MPI does not take GPU memory, if it does not
	GPUs     int    // how many GPUs the rank drives
	Files    uint64 // a hash of the GPUs' device files that it may open
}

// safeToSendDirectly reports whether MPI may be given GPU memory, and why. It decides for
// the whole job, since MPI opens one rank's memory from another.
func safeToSendDirectly(ranks []gpuAccess) (safe bool, reason string) {
	firstOnNode := map[int]int{}
	for rank, r := range ranks {
		first, known := firstOnNode[r.Node]
		switch {
		case r.Obstacle != "":
			return false, fmt.Sprintf("on rank %d, %s", rank, r.Obstacle)
		case r.GPUs > 1:
			return false, fmt.Sprintf("rank %d has %d GPUs, and many MPIs serve only one in a process", rank, r.GPUs)
		case !known:
			firstOnNode[r.Node] = rank
		case ranks[first].Files != r.Files:
			return false, fmt.Sprintf("ranks %d and %d may not open each other's GPUs; with Slurm, use --gpus-per-node and --gpu-bind=none", first, rank)
		}
	}
	return true, "MPI is GPU-aware"
}
