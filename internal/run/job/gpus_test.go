package job

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/internal/device"
)

func TestTheCPUStandsInOnlyWhereThereIsNoGPU(t *testing.T) {
	absent := func(device.Config) (device.Backend, error) {
		return nil, fmt.Errorf("%w: the driver is not installed", device.ErrAbsent)
	}
	config, present := device.Config{Threads: 1, Wake: func() {}}, t.TempDir()
	backend, err := openBest(config, device.Provider{Open: absent, File: ""}, device.Provider{Open: absent, File: filepath.Join(present, "missing")})
	if err != nil || backend.Info().Name != "cpu" || backend.Close() != nil {
		t.Errorf("without a GPU: %v", err)
	}
	_, err = openBest(config, device.Provider{Open: absent, File: present}, device.Provider{Open: absent, File: ""})
	for _, want := range []string{present, "the driver is not installed", "CELERITY_BACKEND=cpu"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with a GPU: got %v, want an error that says %q", err, want)
		}
	}
}

func TestOneRankCanKeepAllMessagesInHostMemory(t *testing.T) {
	for want, last := range map[string]gpuAccess{
		"MPI is GPU-aware":       {Node: 2, Aware: true, GPUs: 1, Files: 8},
		"rank 3 is not known":    {Node: 2, GPUs: 1, Files: 8},
		"rank 3 has 2 GPUs":      {Node: 2, Aware: true, GPUs: 2, Files: 8},
		"ranks 2 and 3 may not ": {Node: 2, Aware: true, GPUs: 1, Files: 7},
	} {
		safe, reason := safeToSendDirectly([]gpuAccess{{0, true, 1, 7}, {0, true, 1, 7}, {2, true, 1, 8}, last})
		if safe != (want == "MPI is GPU-aware") || !strings.Contains(reason, want) {
			t.Errorf("with %+v: got %t and %q, want %q", last, safe, reason, want)
		}
	}
}
