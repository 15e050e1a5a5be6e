//go:build linux && cgo

package main

import (
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/internal/test/testenv"
)

// A site is a desk with mocks of what a cluster's modules provide. Its go command builds
// nothing, but links a C program as cgo would link one with the tags, into the file program.
type site struct{ *desk }

// linkLikeCgo has the backend's hidden cuInit, and the order of flags of a real link.
const linkLikeCgo = `case $1 in build) ;; *) exec "$REAL_GO" "$@" ;; esac
printf '%s\n' "$@" >arguments
echo 'int main(void) { return 0; }' >program.c
case "$*" in *mpi*) libraries=-lmpi; echo '#include <mpi.h>' >>program.c ;; esac
case "$*" in *hip*) echo '#include <hip/hip_runtime_api.h>' >>program.c ;; esac
case "$*" in *cuda*) libraries="$libraries -lcuda -Wl,--as-needed"; cat >>program.c <<END
#include <cuda.h>
__attribute__((visibility("hidden"))) int cuInit(unsigned flags) { CUcontext c; return sizeof cuCtxCreate(&c, 0, 0) == 0; }
END
esac
printf '%s\n' "${CC:-gcc} $CGO_CPPFLAGS -o program program.c $CGO_LDFLAGS $libraries" | xargs env`

func newSite(t *testing.T) site {
	t.Parallel()
	s := site{newDesk(t)}
	goCommand, err := exec.LookPath("go")
	if err != nil {
		t.Skip(err)
	}
	for _, name := range []string{"CC", "CGO_CPPFLAGS", "CGO_CFLAGS", "CGO_LDFLAGS", "GOFLAGS", "CPATH", "LIBRARY_PATH", "CRAYPE_VERSION", "CRAY_ACCEL_TARGET",
		"CRAY_MPICH_ROOTDIR", "CRAY_LD_LIBRARY_PATH", "CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDATOOLKIT_HOME", "NVHPC_ROOT", "ROCM_PATH", "ROCM_HOME", "HIP_PATH"} {
		s.set(name + "=")
	}
	s.set("CGO_ENABLED=1", "REAL_GO="+goCommand, "GOWORK="+s.path("go.work"))
	s.write("go.work", "go 1.26.0\nuse "+checkout()+"\n")
	s.script("bin/go", linkLikeCgo)
	return s
}

func (s site) library(path, soname, source string) {
	s.write(path+".c", source)
	s.run(true, "gcc", "-shared", "-fPIC", "-Wl,-soname,"+soname, "-o", path, path+".c")
}

// mpi installs a library in a folder, and a wrapper that runs a compiler with it.
func (s site) mpi(folder, wrapper, compiler, macros string) {
	s.write(folder+"/include/mpi.h", macros+mockMPI)
	s.library(folder+"/lib/libmpi.so", "libmpi_"+folder+".so", "")
	s.script("bin/"+wrapper, `mpi="$DESK/`+folder+`"
case $1 in -show | --cray-print-opts=all) exec echo gcc "\"-I$mpi/include\"" "\"-L$mpi/lib\"" -L/toolkit/lib64/stubs -lmpi ;; esac
exec `+compiler+` -I"$mpi/include" -L"$mpi/lib" -Wl,--no-as-needed -lmpi "$@"`)
}

func (s site) cuda(folder, lib, major string) {
	parameters := map[bool]string{false: "unsigned, CUdevice", true: "void *, unsigned, CUdevice"}[major == "13"]
	s.write(folder+"/include/cuda.h", "#define CUDA_VERSION "+major+`000
#define CUDAAPI
#include <stddef.h>
typedef void *CUcontext, *CUstream, *CUgraph, *CUgraphNode;
typedef int CUresult, CUdevice, CUdeviceptr, CUmem_advise;
CUresult cuCtxCreate(CUcontext *, `+parameters+");\n")
	s.library(folder+"/"+lib+"/stubs/libcuda.so", "libcuda.so.1", "int cuInit(unsigned flags) { return 34; }")
}

// cray has a transport library for CUDA that leaves it to the program to link the driver.
func (s site) cray(compiler string) {
	s.mpi("cray", "cc", compiler, "#define CRAY_MPICH_VERSION 8\n")
	s.mpi("decoy", "mpicc", "gcc", "")
	s.library("cray/gtl/lib/libmpi_gtl_cuda.so", "libmpi_gtl_cuda.so.0", "int cuInit(unsigned); int start(void) { return cuInit(0); }")
	s.library("cray/gtl/lib/libmpi_gtl_hsa.so", "libmpi_gtl_hsa.so.0", "")
	s.set("CRAYPE_VERSION=2.7.30", "CRAY_MPICH_ROOTDIR="+s.path("cray"))
}

// builds checks what the tool prints, and what the program's dynamic section then names.
func (s site) builds(line string, printed []string, linked ...string) {
	s.Helper()
	s.contains(s.celerity(true, "build "+line), printed...)
	dynamic := s.run(true, "readelf", "-d", "program")
	if s.contains(dynamic, linked...); strings.Contains(dynamic, "stubs") {
		s.Errorf("the program would load the driver's stub:\n%s", dynamic)
	}
}

func TestBuildOnACrayWithNVIDIAsGPUs(t *testing.T) {
	s := newSite(t)
	s.cray("gcc")
	s.cuda("cuda", "lib64", "12")
	s.write("rocm/include/hip/hip_runtime_api.h", "")
	s.set("CRAY_ACCEL_TARGET=nvidia80", "CUDATOOLKIT_HOME="+s.path("cuda"), "ROCM_PATH="+s.path("rocm"), "CC=gcc")
	s.builds("-o heat ./cmd", []string{"go build -tags mpi,cuda -o heat ./cmd", "run with MPICH_GPU_SUPPORT_ENABLED=1"},
		"libmpi_cray.so", "libmpi_gtl_cuda.so.0", "libcuda.so.1", "cuda/lib64:")
	s.equal(s.read("arguments"), "build\n-tags\nmpi,cuda\n-o\nheat\n./cmd\n")
}

func TestBuildOnACrayWithAMDsGPUsAndACompilerThatCgoCannotUse(t *testing.T) {
	s := newSite(t)
	s.cray("gcc -D__NVCOMPILER")
	s.write("rocm/include/hip/hip_runtime_api.h", "")
	s.script("rocm/bin/hipconfig", "")
	s.set("PATH="+s.path("bin")+":"+s.path("rocm/bin")+":"+os.Getenv("PATH"), "CRAY_ACCEL_TARGET=amd_gfx90a",
		"CRAY_MPICH_ROOTDIR=", "PE_MPICH_GTL_DIR_amd_gfx90a=-L"+s.path("cray/gtl/lib"))
	s.builds("", []string{"go build -tags mpi,hip"}, "libmpi_gtl_hsa.so.0", "cray/lib", "rocm/lib")

	s.write("cray/gtl/lib/libmpi_gtl_hsa.so", "for another ROCm")
	s.builds("", []string{"go build -tags mpi,hip", "run without MPICH_GPU_SUPPORT_ENABLED"})
}

func TestBuildOnACrayKeepsToTheReleasesOfTheModules(t *testing.T) {
	s := newSite(t)
	s.cray("gcc")
	s.set("CRAY_LD_LIBRARY_PATH=" + s.path("cray/lib") + "::/toolkit/lib64/stubs")
	s.builds("-tags mpi", nil)
	s.run(true, "ln", "-s", "libmpi.so", "cray/lib/libmpi_cray.so")
	s.run(true, "./program") // only that variable leads to the library
}

func TestBuildOnACrayTakesTheMPIThatHasReplacedCrays(t *testing.T) {
	s := newSite(t)
	s.mpi("openmpi", "mpicc", "gcc", "")
	s.script("bin/cc", "echo 'no mpi.h' >&2; exit 1")
	s.set("CRAYPE_VERSION=2.7.30")
	s.builds("-tags mpi", []string{"bin/mpicc"}, "libmpi_openmpi.so")

	os.Remove(s.path("bin/mpicc"))
	s.contains(s.celerity(false, "build"), "cc cannot build an MPI program: no mpi.h")
}

func TestBuildOnACrayRefusesToLeaveOutTheGPUsThatAModuleAsksFor(t *testing.T) {
	if _, err := exec.LookPath("hipconfig"); err == nil {
		t.Skip("this machine has a ROCm on the PATH")
	}
	s := newSite(t)
	s.cray("gcc")
	s.write("broken/hip/hip_runtime_api.h", "#error this hides any in the usual places")
	s.set("CRAY_ACCEL_TARGET=amd_gfx90a", "CGO_CPPFLAGS=-Ibroken")
	s.contains(s.celerity(false, "build"), "CRAY_ACCEL_TARGET asks for ROCm", "name the others with -tags")
	s.builds("-tags mpi", nil, "libmpi_cray.so")
}

func TestBuildLooksBehindAWrapperThatCCNames(t *testing.T) {
	for wrapper, macro := range map[string]string{"cc": "__NVCOMPILER", "mpiicx": "__INTEL_LLVM_COMPILER"} {
		t.Run(wrapper, func(t *testing.T) {
			s := newSite(t)
			s.mpi("named", wrapper, "gcc -D"+macro, "")
			s.mpi("decoy", "mpicc", "gcc", "")
			s.set("CC="+wrapper, "CRAYPE_VERSION=2.7.30")
			s.builds("-tags mpi", []string{"CC=gcc"}, "named/lib")
		})
	}
}

func TestBuildKeepsClangFromFusingTheArithmeticOfKernels(t *testing.T) {
	if _, err := exec.LookPath("clang"); err != nil {
		testenv.Missing(t, "%v", err)
	}
	s := newSite(t)
	s.mpi("site", "mpicc", "clang -march="+map[string]string{"amd64": "haswell", "arm64": "armv8-a"}[runtime.GOARCH]+" -ffp-contract=fast", "")
	s.write("kernel.c", "#pragma clang fp contract(off)\nfloat kernel(float a, float b) { return a * b + a; }\n")
	s.script("bin/go", `[ $1 != build ] && exec "$REAL_GO" "$@"; mpicc -O2 $CGO_CFLAGS -S kernel.c`)
	s.celerity(true, "build -tags mpi")
	if assembly := s.read("kernel.s"); strings.Contains(assembly, "fmadd") {
		t.Errorf("the product is not rounded:\n%s", assembly)
	}
}

// Here Cray MPICH comes without Cray's environment, as on Alps.
func TestBuildKeepsTheTransportLibraryThatAWrapperKnows(t *testing.T) {
	s := newSite(t)
	s.mpi("uenv", "mpicc", "gcc", "#define CRAY_MPICH_VERSION 8\n")
	s.library("uenv/lib/libmpi_gtl_cuda.so", "libmpi_gtl_cuda.so.0", "")
	s.cuda("view", "lib64", "12")
	s.set("CUDA_HOME=" + s.path("view"))
	s.builds("-tags mpi,cuda", nil, "libmpi_uenv.so", "libmpi_gtl_cuda.so.0")
}

func TestBuildWithOpenMPIAndCUDA13PrintsACommandThatDoesTheSame(t *testing.T) {
	s := newSite(t)
	s.mpi("openmpi", "mpicc", "gcc", "")
	s.cuda("conda/targets/"+map[string]string{"amd64": "x86_64", "arm64": "sbsa"}[runtime.GOARCH]+"-linux", "lib", "13")
	s.set("CUDA_HOME="+s.path("conda"), "CC=nvc", "GOFLAGS=-tags=mine")
	script := s.celerity(true, "build -n -tags=other", "-ldflags", "-s -w")
	s.contains(script, "# with mpi: that of", "backend/cuda/compat", "gcc takes its place", "go build -tags mpi,cuda", "other,mine -ldflags '-s -w'")
	if s.has("program") {
		t.Error("-n has built the program")
	}
	s.run(true, "sh", "-ec", script)
	dynamic := s.run(true, "readelf", "-d", "program")
	if s.contains(dynamic, "libmpi_openmpi.so"); strings.Contains(dynamic, "stubs") {
		t.Errorf("the program would load the driver's stub:\n%s", dynamic)
	}
}

func TestBuildTakesWhatTheUserNames(t *testing.T) {
	s := newSite(t)
	s.mpi("module", "mpicc", "gcc", "")
	s.mpi("own", "mpicc.own", "gcc", "")
	s.cuda("cuda", "lib64", "12")
	s.set("CUDA_HOME="+s.path("cuda"), "CC=mpicc.own")
	s.builds("-tags mpi", []string{"bin/mpicc.own\"' go build -tags mpi"}, "libmpi_own.so")
	s.equal(s.read("arguments"), "build\n-tags\nmpi\n")
}

func TestBuildRefusesWhatIsThereAndDoesNotWork(t *testing.T) {
	s := newSite(t)
	s.script("bin/mpicc", "echo 'no licence' >&2; exit 1")
	s.cuda("old", "lib64", "11")
	s.set("CUDA_HOME=" + s.path("old"))
	s.contains(s.celerity(false, "build"), "mpicc cannot build an MPI program: no licence", "name the others with -tags")
	s.contains(s.celerity(false, "build -tags cuda"), "cannot build with the tag cuda", "older than CUDA 12")
	s.contains(s.celerity(false, "build -tags"), "-tags needs a value", "usage: celerity build")
	s.contains(s.celerity(false, "build -n=maybe"), "neither true nor false")
	s.contains(s.celerity(false, "build -C nowhere"), "nowhere")
	s.set("CGO_ENABLED=0")
	s.contains(s.celerity(false, "build -tags hip"), "need cgo")
	s.contains(s.celerity(true, "build -n"), "# cgo is off", "go build")
	if s.has("arguments") {
		t.Errorf("go has been run with %q", s.read("arguments"))
	}
	s.script("bin/go", `[ $1 != build ] && exec "$REAL_GO" "$@"; echo 'x.go:1: oops' >&2; exit 1`)
	s.contains(s.celerity(false, "build"), "x.go:1: oops", "go build failed")
}

// The real go command, CUDA 13's real headers and the machine's MPI under Cray's name.
func TestBuildLinksARealProgramToCraysTransportLibrary(t *testing.T) {
	if !testenv.Long {
		t.Skip("compiles every package with cgo again; set CELERITY_TEST_LONG=1")
	}
	mpicc, err := exec.LookPath("mpicc")
	if err != nil {
		testenv.Missing(t, "%v", err)
	}
	stubs, err := exec.Command("../../scripts/standin", "cuda13", "printenv", "LIBRARY_PATH").Output()
	if err != nil {
		testenv.Missing(t, "scripts/standin: %v", err)
	}
	toolkit, _, _ := strings.Cut(string(stubs), "/lib/stubs")

	s := newSite(t)
	s.library("cray/gtl/lib/libmpi_gtl_cuda.so", "libmpi_gtl_cuda.so.0", "int cuInit(unsigned); int start(void) { return cuInit(0); }")
	s.script("bin/cc", "exec '"+mpicc+`' -DCRAY_MPICH_VERSION=8 "$@"`)
	s.script("bin/go", `exec "$REAL_GO" "$@"`)
	s.set("CRAYPE_VERSION=2.7.30", "CRAY_ACCEL_TARGET=nvidia90", "CRAY_MPICH_ROOTDIR="+s.path("cray"), "CUDA_HOME="+toolkit)
	s.set("GOFLAGS=" + os.Getenv("GOFLAGS")) // so that the packages without C are those already compiled
	s.builds("-o program "+checkout()+"/examples/wavesim", []string{"backend/cuda/compat", "-tags mpi,cuda"}, "libmpi_gtl_cuda.so.0", "libcuda.so.1")
	if libraries := strings.Fields(s.run(true, "ldd", "program")); slices.ContainsFunc(libraries, func(word string) bool { return strings.Contains(word, "stubs") }) {
		t.Errorf("the program would load the driver's stub: %v", libraries)
	}
}
