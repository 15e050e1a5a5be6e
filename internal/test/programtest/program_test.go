//go:build mpi && (cuda || hip) && cgo && linux

package programtest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	_ "github.com/celerity-go/celerity/backend/cuda"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/test/testenv"
	"github.com/celerity-go/celerity/internal/transport/mpitest"
)

func run(t *testing.T, env []string, command ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Env = append(os.Environ(), env...)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", command, err, output)
	}
}

// build returns the example wavesim, and the name of the backend that it has.
func build(t *testing.T) (wavesim, backend string) {
	if os.Getenv("STANDIN") == "" {
		testenv.Missing(t, "needs scripts/standin")
	}
	backend = "cuda"
	if device.ProviderOf("cuda").File == "" {
		backend = "hip"
	}
	wavesim = filepath.Join(t.TempDir(), "wavesim")
	run(t, nil, "go", "build", "-tags", "mpi,"+backend, "-o", wavesim, "../../../examples/wavesim")
	return wavesim, backend
}

func TestASteadyStepIsLittleMoreThanOneCall(t *testing.T) {
	wavesim, _ := build(t)
	calls := func(steps int) (total int) {
		file := filepath.Join(t.TempDir(), "calls.json")
		run(t, []string{"STANDIN_CALLS=" + file, "CELERITY_DEVICES=1"}, wavesim, "-size", "32", "-steps", strconv.Itoa(steps))
		var counts map[string]int
		text, err := os.ReadFile(file)
		err = cmp.Or(err, json.Unmarshal(text, &counts))
		if err != nil {
			t.Fatal(err)
		}
		for function, n := range counts {
			if !strings.HasSuffix(function, "Query") {
				total += n
			}
		}
		return total
	}
	each := float64(calls(5000)-calls(1000)) / 4000
	t.Logf("%.3f calls a step", each)
	if each < 0.9 || each > 1.5 {
		t.Error("want from 1 to 1.5")
	}
}

func TestMPIGetsGPUMemoryOnlyWhereThatIsSafe(t *testing.T) {
	wavesim, backend := build(t)
	dir, vendor := t.TempDir(), map[string]string{"cuda": "-DHIP=0", "hip": "-DHIP=1"}[backend]
	reference := filepath.Join(dir, "cpu.npy")
	command := []string{wavesim, "-size", "40", "-steps", "9", "-out"}
	run(t, []string{"CELERITY_BACKEND=cpu"}, append(command, reference)...)
	want, err := os.ReadFile(reference)
	if err != nil {
		t.Fatal(err)
	}

	const withUCX = " -Wl,-soname,libuct_cuda.so.0"
	for _, c := range []struct {
		name, flags, env string
		direct           bool
	}{
		{"Cray", "-DCRAY", "MPICH_GPU_SUPPORT_ENABLED=1", true},
		{"CrayWithItsSupportOff", "-DCRAY", "MPICH_GPU_SUPPORT_ENABLED=0", false},
		{"MPICH3", "-DMPICH_3", "", false},
		{"OpenMPI4", "-DOPEN_MPI_4" + withUCX, "", backend == "cuda"},
		{"OpenMPI4WithoutUCXForCUDA", "-DOPEN_MPI_4", "", false},
		{"OpenMPI4WithThatSwitchedOff", "-DOPEN_MPI_4" + withUCX, "UCX_TLS=self,sm,tcp", false},
		{"OpenMPI5Serialized", "", "CELERITY_MPI_THREADS=serialized", true},
		{"TwoDevicesOnOneGPU", "", "CELERITY_DEVICES=2 CUDA_VISIBLE_DEVICES=0,1 HIP_VISIBLE_DEVICES=0,1", true},
		{"TwoGPUsInARank", "", "CELERITY_DEVICES=2", false},
		{"ForcedOn", "", "CELERITY_DEVICES=2 CELERITY_GPU_AWARE=on", true},
		{"ForcedOff", "", "CELERITY_GPU_AWARE=off", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			mock, out := filepath.Join(dir, c.name+".so"), filepath.Join(dir, c.name+".npy")
			run(t, nil, append([]string{"mpicc", "-shared", "-fPIC", "-o", mock, "testdata/mock.c", "-ldl", vendor}, strings.Fields(c.flags)...)...)
			log := mpitest.Job{
				Ranks: 2, Command: slices.Concat([]string{"env", "LD_PRELOAD=" + mock}, command, []string{out}),
				Env: append([]string{"STANDIN_GPU_AWARE=1", "CELERITY_BACKEND=" + backend, "CELERITY_DEVICES=1", "CELERITY_LOG=info"}, strings.Fields(c.env)...),
			}.MustRun(t).Stderr

			decision := map[bool]string{true: "messages go straight", false: "messages pass through"}[c.direct]
			if strings.Count(log, decision) != 1 || strings.Contains(log, "held a message was freed") != c.direct {
				t.Errorf("want %q once, and the mock to agree:\n%s", decision, log)
			}
			if strings.Contains(log, "mock: serialized") != strings.Contains(c.env, "serialized") {
				t.Errorf("MPI was asked for the wrong support of threads:\n%s", log)
			}
			if got, err := os.ReadFile(out); !bytes.Equal(got, want) {
				t.Errorf("the field differs from the CPU's (%v)", err)
			}
		})
	}
}
