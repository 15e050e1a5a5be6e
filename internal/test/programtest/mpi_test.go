//go:build mpi && (cuda || hip) && cgo && linux

package programtest

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/test/testenv"
	"github.com/celerity-go/celerity/internal/transport/mpitest"
)

// A site is a mock of one node with four GPUs, its MPI and its launcher.
type site struct {
	mpi   string // the macros of testdata/mock.c, and "module" if UCX has that for GPUs
	env   string
	ranks int // by default 4
	// confined gives each rank one GPU and that one's device file, as Slurm's --gpus-per-task does.
	confined bool
}

// An example is a program, and what it writes on the CPU.
type example struct {
	backend string
	command []string
	want    []byte
}

func newExample(t *testing.T, name string, args ...string) example {
	program, backend := build(t, name)
	e := example{backend: backend, command: slices.Concat([]string{program}, args, []string{"-out"})}
	reference := filepath.Join(t.TempDir(), "cpu.npy")
	run(t, []string{"CELERITY_BACKEND=cpu"}, append(slices.Clone(e.command), reference)...)
	var err error
	e.want, err = os.ReadFile(reference)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

// runAt runs the example, and if it succeeds compares its output with the CPU's.
func (e example) runAt(t *testing.T, s site) mpitest.Result {
	dir := t.TempDir()
	mock, out := filepath.Join(dir, "mock.so"), filepath.Join(dir, "out.npy")
	compile := []string{"mpicc", "-shared", "-fPIC", "-o", mock, "testdata/mock.c", "-ldl", map[string]string{"cuda": "-DHIP=0", "hip": "-DHIP=1"}[e.backend]}
	for macro := range strings.FieldsSeq(s.mpi) {
		if macro == "module" {
			compile = append(compile, "-Wl,-soname,libuct_"+map[string]string{"cuda": "cuda", "hip": "rocm"}[e.backend]+".so.0")
		} else {
			compile = append(compile, "-D"+macro)
		}
	}
	run(t, nil, compile...)

	script := `mkdir -p dev && touch dev/nvidiactl dev/kfd dev/nvidia0 dev/nvidia1 dev/nvidia2 dev/nvidia3`
	if s.confined {
		script = `r=${OMPI_COMM_WORLD_RANK:-$PMI_RANK} && mkdir -p $r/dev && cd $r && touch dev/nvidiactl dev/kfd dev/nvidia$r &&
			export CUDA_VISIBLE_DEVICES=0 ROCR_VISIBLE_DEVICES=0`
	}
	result := mpitest.Job{
		Ranks: cmp.Or(s.ranks, 4), Dir: dir,
		Command: slices.Concat([]string{"sh", "-c", script + ` && exec env "$@"`, "sh", "LD_PRELOAD=" + mock}, e.command, []string{out}),
		Env:     append([]string{"CELERITY_LOG=info"}, strings.Fields(s.env)...),
	}.Run(t)
	if got, err := os.ReadFile(out); result.Code == 0 && !bytes.Equal(got, e.want) {
		t.Errorf("the output differs from the CPU's (%v)", err)
	}
	return result
}

// expect checks that a run succeeds and says once why it takes its way, and that the mock agrees.
func (e example) expect(t *testing.T, s site, direct bool, reason string) (log string) {
	result := e.runAt(t, s)
	decision := map[bool]string{true: "messages go straight", false: "messages pass through"}[direct]
	log = result.Stderr
	if result.Code != 0 || strings.Count(log, decision) != 1 || !strings.Contains(log, reason) || strings.Contains(log, "held a message was freed") != direct {
		t.Errorf("want %q once, because of %q, and the mock to agree: %v", decision, reason, result)
	}
	return log
}

const (
	cray     = "CRAY GTL"
	crayOn   = "MPICH_GPU_SUPPORT_ENABLED=1"
	openMPI4 = "OMPI_IS=4 UCX=16 module"
	openMPI5 = "OMPI_IS=5 UCX=16 module"
	aware    = "MPI is GPU-aware"
)

func TestGPUAwareMPI(t *testing.T) {
	wavesim := newExample(t, "wavesim", "-size", "40", "-steps", "9")
	onCUDA := wavesim.backend == "cuda"
	// each runs a case beside the others. Those that are alike for both vendors run on HIP only in the long tests.
	each := func(t *testing.T, name string, forBoth bool, test func(*testing.T)) {
		if forBoth || onCUDA || testenv.Long {
			t.Run(name, func(t *testing.T) { t.Parallel(); test(t) })
		}
	}

	t.Run("GetsGPUMemoryOnlyWhereThatIsSafe", func(t *testing.T) {
		for _, c := range []struct {
			name    string
			forBoth bool
			site
			direct bool
			reason string
		}{
			{"CrayInTiles", true, site{mpi: cray, env: crayOn + " CELERITY_GRID=2x2"}, true, aware},
			{"CrayWithItsSupportOff", false, site{mpi: "CRAY", ranks: 2}, false, "needs " + crayOn},
			{"CrayWithConfinedRanks", false, site{mpi: cray, env: crayOn, ranks: 2, confined: true}, false, "--gpu-bind=none"},
			{"MPICH3", true, site{mpi: "MPICH_IS=3", ranks: 2}, false, "does not report"},
			{"MPICH4", true, site{mpi: "MPICH_IS=4"}, true, aware},
			{"MPICH4WithItsSupportOff", false, site{mpi: "MPICH_IS=4", env: "MPIR_CVAR_ENABLE_GPU=0", ranks: 2}, false, "does not report"},
			{"OpenMPI4", true, site{mpi: openMPI4, env: "UCX_TLS=^cuda_ipc CELERITY_DEVICES=1", ranks: 2}, onCUDA, ""},
			{"OpenMPI4WithoutUCX", false, site{mpi: "OMPI_IS=4", env: "OMPI_MCA_pml=ob1", ranks: 2}, false, ""},
			{"OpenMPI4BesideAnUnusedUCX", true, site{mpi: openMPI4 + " UCX_UNUSED", env: "CELERITY_DEVICES=1", ranks: 2}, false, ""},
			{"OpenMPI5WithoutUCX", false, site{mpi: "OMPI_IS=5", env: "OMPI_MCA_pml=ob1 CELERITY_DEVICES=1", ranks: 2}, true, aware},
			{"OpenMPI5OverAUCXWithoutGPUs", false, site{mpi: "OMPI_IS=5 UCX=16", ranks: 2}, false, "UCX has not loaded"},
			{"OpenMPI5WithThoseSwitchedOff", false, site{mpi: openMPI5, env: "UCX_TLS=self,sm,cuda_ipc,rocm_ipc", ranks: 2}, false, "UCX_TLS"},
			{"TwoDevicesOnOneGPU", true, site{mpi: openMPI5, env: "CELERITY_DEVICES=2 CUDA_VISIBLE_DEVICES=0,1 HIP_VISIBLE_DEVICES=0,1", ranks: 2}, true, aware},
			{"TwoGPUsInARank", false, site{mpi: openMPI5, env: "CELERITY_GRID=2x2", ranks: 2}, false, "has 2 GPUs"},
			{"TwoGPUsInARankForcedOn", true, site{mpi: "OMPI_IS=5 UCX=19 module", env: "CELERITY_GPU_AWARE=on", ranks: 2}, true, "GPU_AWARE=on"},
			{"ForcedOff", false, site{mpi: openMPI5, env: "CELERITY_GPU_AWARE=off CELERITY_DEVICES=1", ranks: 2}, false, "GPU_AWARE=off"},
		} {
			each(t, c.name, c.forBoth, func(t *testing.T) {
				if log := wavesim.expect(t, c.site, c.direct, c.reason); strings.Contains(log, "mock: serialized") {
					t.Errorf("MPI was not asked for MPI_THREAD_MULTIPLE:\n%s", log)
				}
			})
		}
	})

	t.Run("IsAskedForNoMoreThreadsThanItHas", func(t *testing.T) {
		for name, s := range map[string]site{
			"ByItself": {mpi: openMPI5 + " UCX_SERIAL", env: "CELERITY_DEVICES=1", ranks: 2},
			"WhenTold": {mpi: cray, env: crayOn + " CELERITY_DEVICES=1 CELERITY_MPI_THREADS=serialized", ranks: 2},
		} {
			each(t, name, false, func(t *testing.T) {
				if log := wavesim.expect(t, s, true, "host tasks get no communicator"); !strings.Contains(log, "mock: serialized") {
					t.Errorf("MPI was not asked for MPI_THREAD_SERIALIZED:\n%s", log)
				}
			})
		}
	})

	// These show that the mock would notice if the runtime took a wrong decision.
	t.Run("RefusesWhatTheRealOneWould", func(t *testing.T) {
		const forced = " CELERITY_GPU_AWARE=on"
		for refusal, s := range map[string]site{
			"GTL library is not linked":    {mpi: "CRAY", env: crayOn},
			"a message lies in GPU memory": {mpi: "OMPI_IS=4 UCX=16", env: "CELERITY_DEVICES=1" + forced},
			"cuIpcOpenMemHandle":           {mpi: cray, env: crayOn + forced, confined: true},
			"more than one GPU":            {mpi: openMPI5, env: forced},
			"MPI_THREAD_MULTIPLE":          {mpi: openMPI5 + " UCX_SERIAL", env: "CELERITY_MPI_THREADS=multiple"},
		} {
			each(t, refusal, false, func(t *testing.T) {
				s.ranks, s.env = 2, s.env+" STANDIN_LEDGER=" // a rank that is ended leaves its memory behind
				result := wavesim.runAt(t, s)
				if _, said, _ := strings.Cut(result.Stderr, "mock: refused: "); result.Code == 0 || !strings.Contains(said, refusal) {
					t.Error(result)
				}
			})
		}
	})

	each(t, "NeverFallsBackToTheCPUOnANodeWithGPUs", true, func(t *testing.T) {
		result := wavesim.runAt(t, site{mpi: cray, env: "CUDA_VISIBLE_DEVICES= HIP_VISIBLE_DEVICES=", ranks: 2})
		if result.Code == 0 || !strings.Contains(result.Stderr, "CELERITY_BACKEND=cpu") {
			t.Error(result)
		}
	})
}

// nbody's all-gathers go as messages from the GPUs, or through the host to MPI's own.
func TestCollectivesGiveAGPUAwareMPIOnlyWhatItTakes(t *testing.T) {
	if !device.ProviderOf("cuda").Tagged && !testenv.Long {
		t.Skip("HIP differs from CUDA in nothing here; set CELERITY_TEST_LONG=1")
	}
	nbody := newExample(t, "nbody", "-bodies", "96", "-steps", "3")
	for _, algorithm := range []string{"auto", "mpi"} {
		t.Run(algorithm, func(t *testing.T) {
			t.Parallel()
			if result := nbody.runAt(t, site{mpi: openMPI5, env: "CELERITY_COLLECTIVES=" + algorithm}); result.Code != 0 || !strings.Contains(result.Stderr, aware) {
				t.Error(result)
			}
		})
	}
}
