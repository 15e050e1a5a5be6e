package job

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/internal/device"
)

// withDeviceFiles makes this machine seem to have some files in /dev.
func withDeviceFiles(t *testing.T, names ...string) {
	real := device.Folder
	t.Cleanup(func() { device.Folder = real })
	device.Folder = t.TempDir()
	for _, name := range names {
		if err := os.WriteFile(filepath.Join(device.Folder, name), nil, 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

// builtWith makes this program seem to have one GPU backend, whose driver is missing.
func builtWith(t *testing.T, tag string) {
	for _, name := range gpuBackends {
		real := device.ProviderOf(name)
		t.Cleanup(func() { device.Register(name, real) })
		device.Register(name, device.Provider{Tagged: name == tag, Open: func(device.Config) (device.Backend, error) {
			return nil, fmt.Errorf("%w: the driver is not installed", device.ErrAbsent)
		}})
	}
}

func TestTheCPUStandsInSilentlyOnlyWhereNoGPUWasMeantToRun(t *testing.T) {
	for _, c := range []struct {
		tag, file, granted string
		fails, warns       bool
	}{
		{"cuda", "null", "", false, false},
		{"cuda", "nvidiactl", "", true, false},
		{"hip", "kfd", "", true, false},
		{"cuda", "kfd", "", false, true},
		{"hip", "nvidiactl", "", false, true},
		{"", "nvidiactl", "", false, false},
		{"", "nvidiactl", "0", false, false},
		{"", "nvidiactl", "4", false, true},
		{"", "kfd", "8", false, true},
	} {
		t.Run(c.tag+" with "+c.file+c.granted, func(t *testing.T) {
			t.Setenv("SLURM_GPUS_ON_NODE", c.granted)
			builtWith(t, c.tag)
			withDeviceFiles(t, c.file)
			backend, err := openBest(device.Config{Threads: 1, Wake: func() {}}, gpuBackends)
			if c.fails {
				for _, want := range []string{c.file, "the driver is not installed", "CELERITY_BACKEND=cpu"} {
					if err == nil || !strings.Contains(err.Error(), want) {
						t.Errorf("got %v, want an error that says %q", err, want)
					}
				}
			} else if err != nil || backend.Info().Name != "cpu" || backend.Close() != nil {
				t.Errorf("the CPU does not stand in: %v", err)
			}
			if file := overlookedGPU(); (file != "") != c.warns {
				t.Errorf("it warns of %q", file)
			}
		})
	}
}

func TestOneRankCanKeepAllMessagesInHostMemory(t *testing.T) {
	for want, last := range map[string]gpuAccess{
		"MPI is GPU-aware":       {Node: 2, GPUs: 1, Files: 8},
		"on rank 3, UCX is old":  {Node: 2, Obstacle: "UCX is old", GPUs: 1, Files: 8},
		"rank 3 has 2 GPUs":      {Node: 2, GPUs: 2, Files: 8},
		"ranks 2 and 3 may not ": {Node: 2, GPUs: 1, Files: 7},
	} {
		safe, reason := safeToSendDirectly([]gpuAccess{{0, "", 1, 7}, {0, "", 1, 7}, {2, "", 1, 8}, last})
		if safe != (want == "MPI is GPU-aware") || !strings.Contains(reason, want) {
			t.Errorf("with %+v: got %t and %q, want %q", last, safe, reason, want)
		}
	}
}
