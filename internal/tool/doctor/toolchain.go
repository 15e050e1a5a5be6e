package doctor

import (
	"cmp"
	"embed"
	"encoding/json"
	"errors"
	"go/version"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
)

const oldestGo = "go1.26"

//go:embed probes
var probes embed.FS

// A compiler is the C compiler as cgo calls it.
type compiler struct {
	command, flags, linkFlags []string
}

// goEnv holds the variables of `go env` that decide how C is built.
type goEnv struct {
	GOVERSION, CC                                      string
	CGO_ENABLED, CGO_CPPFLAGS, CGO_CFLAGS, CGO_LDFLAGS string
}

func (e *examination) checkToolchain() {
	env := goEnv{"", cmp.Or(os.Getenv("CC"), "cc"), os.Getenv("CGO_ENABLED"), os.Getenv("CGO_CPPFLAGS"), os.Getenv("CGO_CFLAGS"), os.Getenv("CGO_LDFLAGS")}
	out, err := e.run(nil, "go", "env", "-json")
	if err == nil {
		err = json.Unmarshal([]byte(out), &env)
	}
	switch {
	case !installed("go"):
		e.say(Missing, "Go", "no go on the PATH; programs run without it, but cannot be built", "install Go from https://go.dev/dl")
	case err != nil:
		e.say(Problem, "Go", "go env failed: "+err.Error(), "")
	case version.IsValid(env.GOVERSION) && version.Compare(env.GOVERSION, oldestGo) < 0:
		e.say(Problem, "Go", env.GOVERSION+" is older than "+oldestGo, "go env -w GOTOOLCHAIN="+oldestGo+".0+auto")
	default:
		e.say(Fine, "Go", env.GOVERSION+" on "+platform(), "")
	}
	e.checkCompiler(env)
}

func (e *examination) checkCompiler(env goEnv) {
	const topic, without = "C compiler", "kernels run as plain Go, which is much slower, and there is no MPI and no GPU"
	c := &compiler{words(env.CC), words(env.CGO_CPPFLAGS + " " + env.CGO_CFLAGS), words(env.CGO_LDFLAGS)}
	if len(c.command) == 0 || !installed(c.command[0]) {
		if os.Getenv("CC") != "" {
			e.say(Problem, topic, "CC is "+env.CC+", which is not installed", "unset CC")
		} else {
			e.say(Missing, topic, "no "+env.CC+" on the PATH: "+without, install(compilerPackages))
		}
		return
	}
	if _, err := e.build(c, "hello", "#include <math.h>\n#include <stdlib.h>\nint main(void) { return 0; }\n"); err != nil {
		fix := install(compilerPackages)
		if _, bare := e.build(&compiler{command: c.command}, "hello", "#include <stdlib.h>\nint main(void) { return 0; }\n"); bare == nil {
			fix = "unset CGO_CPPFLAGS CGO_CFLAGS CGO_LDFLAGS"
		}
		e.say(Problem, topic, env.CC+" cannot build a program:\n"+err.Error(), fix)
		return
	}
	e.compiler = c
	out, _ := e.run(nil, append(slices.Clone(c.command), "--version")...)
	name := cmp.Or(opening(out, 1), env.CC)
	switch {
	case env.CGO_ENABLED != "0":
		e.say(Fine, topic, name, "")
	case os.Getenv("CGO_ENABLED") != "":
		e.say(Problem, topic, name+", but cgo is off: "+without, "export CGO_ENABLED=1")
	default:
		e.say(Problem, topic, name+", but cgo is off: "+without, "go env -w CGO_ENABLED=1")
	}
}

func words(line string) []string {
	if split, err := shellquote.Split(line); err == nil {
		return split
	}
	return strings.Fields(line)
}

// build compiles and links a program, and returns its path.
func (e *examination) build(c *compiler, name, source string, flags ...string) (string, error) {
	path := filepath.Join(e.scratch, name)
	if err := os.WriteFile(path+".c", []byte(source), 0o666); err != nil {
		return "", err
	}
	if runtime.GOOS == "linux" {
		flags = append(flags, "-ldl")
	}
	if _, err := e.run(nil, slices.Concat(c.command, c.flags, []string{"-o", path, path + ".c"}, c.linkFlags, flags)...); err != nil {
		return "", errors.New(strings.ReplaceAll(err.Error(), e.scratch+string(filepath.Separator), ""))
	}
	return path, nil
}

func probe(name string) string {
	source, _ := probes.ReadFile("probes/" + name + ".c.txt") // it is embedded
	return string(source)
}

func installed(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

// packages names something in each system's terms.
type packages struct{ module, apt, dnf, brew, other string }

var (
	compilerPackages = packages{"gcc", "gcc libc6-dev", "gcc", "gcc", "install gcc or clang"}
	mpiPackages      = packages{"openmpi", "openmpi-bin libopenmpi-dev", "openmpi-devel && module load mpi", "open-mpi", "install Open MPI or MPICH, with its headers"}
	cudaPackages     = packages{"cuda", "nvidia-cuda-toolkit", "cuda-toolkit", "", "install the CUDA toolkit 12 or 13"}
	hipPackages      = packages{"rocm", "libamdhip64-dev", "rocm-hip-devel", "", "install ROCm 5 or 6"}
)

// install returns the command that gets the packages on this machine.
func install(p packages) string {
	sudo := "sudo "
	if os.Geteuid() == 0 {
		sudo = ""
	}
	switch {
	case os.Getenv("MODULEPATH") != "":
		return "module load " + p.module + "   # `module avail` lists this site's names"
	case installed("apt-get"):
		return sudo + "apt-get install " + p.apt
	case installed("dnf"):
		return sudo + "dnf install " + p.dnf
	case runtime.GOOS == "darwin" && p == compilerPackages:
		return "xcode-select --install"
	case installed("brew") && p.brew != "":
		return "brew install " + p.brew
	}
	return p.other
}
