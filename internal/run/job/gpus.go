package job

import (
	"errors"
	"fmt"
	"os"

	_ "github.com/celerity-go/celerity/backend/cpu"
	_ "github.com/celerity-go/celerity/backend/cuda"
	_ "github.com/celerity-go/celerity/backend/hip"
	"github.com/celerity-go/celerity/internal/base/digest"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/device/gpu"
	"github.com/celerity-go/celerity/internal/run/settings"
	"github.com/celerity-go/celerity/internal/transport"
)

func openBackend(name string, c device.Config) (device.Backend, error) {
	if name == "auto" {
		return openBest(c, device.ProviderOf("cuda"), device.ProviderOf("hip"))
	}
	return device.ProviderOf(name).Open(c)
}

// openBest opens the first candidate that is present. It falls back to the CPU only if the
// machine has no GPU that the program was built for. One forgotten `module load` would otherwise spend a whole allocation on CPUs.
func openBest(c device.Config, candidates ...device.Provider) (device.Backend, error) {
	var unusable error
	for _, candidate := range candidates {
		backend, err := candidate.Open(c)
		if !errors.Is(err, device.ErrAbsent) {
			return backend, err
		}
		if _, missing := os.Stat(candidate.File); missing == nil {
			unusable = fmt.Errorf("this machine has %s, but %w; set %sBACKEND=cpu to run without one", candidate.File, err, settings.Prefix)
		}
	}
	if unusable != nil {
		return nil, unusable
	}
	return device.ProviderOf("cpu").Open(c)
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
		all, err := exchange(net, gpuAccess{net.Info().Node, net.TakesDevicePointers(info.Name), info.GPUs, digest.String(gpu.DeviceFiles())})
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
	Node  int
	Aware bool   // the rank's MPI says that it takes GPU memory
	GPUs  int    // how many GPUs the rank drives
	Files uint64 // a hash of the GPUs' device files that it may open
}

// safeToSendDirectly reports whether MPI may be given GPU memory, and why. It decides for
// the whole job, since MPI opens one rank's memory from another.
func safeToSendDirectly(ranks []gpuAccess) (safe bool, reason string) {
	firstOnNode := map[int]int{}
	for rank, r := range ranks {
		first, known := firstOnNode[r.Node]
		switch {
		case !r.Aware:
			return false, fmt.Sprintf("the MPI of rank %d is not known to be GPU-aware", rank)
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
