package toolchain

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/celerity-go/celerity/internal/tool/process"
)

// MPIFlags returns those of the #cgo lines in internal/transport/mpi.
func MPIFlags() []string {
	return append(map[string][]string{
		"linux/amd64":  {"-isystem", "/usr/include/x86_64-linux-gnu/mpi"},
		"linux/arm64":  {"-isystem", "/usr/include/aarch64-linux-gnu/mpi"},
		"darwin/arm64": {"-isystem", "/opt/homebrew/include", "-L/opt/homebrew/lib"},
	}[runtime.GOOS+"/"+runtime.GOARCH], "-lmpi")
}

const mpiSource = suitableSource + `#include <mpi.h>
int main(void) { static char text[MPI_MAX_LIBRARY_VERSION_STRING]; int n; MPI_Get_library_version(text, &n); return 0; }
`

// findMPI takes the MPI that the user has named, then that of a wrapper, then the system's.
func (p Prober) findMPI(r *Recipe) Part {
	found := func(c Compiler, text string) Part {
		r.Compiler = c
		return Part{Tag: "mpi", State: Found, Text: text}
	}
	c := r.Compiler
	if mayNameMPI(c) && p.try(c, mpiSource, "-lmpi") == nil {
		// Go's cache does not notice when a bare name comes to mean another MPI.
		if path, err := exec.LookPath(c.Command[0]); err == nil && strings.HasPrefix(c.Command[0], "mpi") {
			c.Command = slices.Concat([]string{path}, c.Command[1:])
		}
		return found(c, "the one that CC and the CGO_ variables lead to")
	}

	names, wrappers := wrapperNames(r.usual), []string(nil)
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			wrappers = append(wrappers, path)
		}
	}
	// The system's own needs no wrapper, and so shares Go's cache with other builds.
	isSystems := !slices.ContainsFunc(wrappers, func(path string) bool { return filepath.Dir(path) != "/usr/bin" })
	if isSystems && p.try(c, mpiSource, MPIFlags()...) == nil {
		return found(c, "the system's")
	}
	part := Part{Tag: "mpi", Text: "no " + names[0] + " on the PATH, and no MPI in the system's folders"}
	for _, wrapper := range wrappers {
		// The system's MPI is no substitute for a Cray's, since it knows nothing of the network.
		if part.State == Broken && !isSystems && filepath.Dir(wrapper) == "/usr/bin" {
			break
		}
		wrapped, err := p.Wrapped(c, wrapper)
		if err == nil {
			return found(wrapped, "that of "+wrapper)
		}
		if part.State != Broken {
			part.State, part.Text = Broken, wrapper+" cannot build an MPI program:\n"+process.Opening(err.Error(), 3)
		}
	}
	return part
}

// wrapperNames returns the wrappers to try, the best first.
func wrapperNames(usual Compiler) []string {
	switch {
	case strings.HasPrefix(filepath.Base(usual.Command[0]), "mpi"):
		return usual.Command[:1]
	case onCray():
		// Cray's mpicc leaves out libraries that MPI needs. But cc has no MPI once the
		// module of another has replaced cray-mpich.
		return []string{"cc", "mpicc"}
	}
	return []string{"mpicc"}
}

// mayNameMPI reports whether a compiler is more than the plain one that many modules set.
func mayNameMPI(c Compiler) bool {
	includes := func(flag string) bool { return strings.HasPrefix(flag, "-I") || strings.HasPrefix(flag, "-isystem") }
	return !slices.Contains([]string{"cc", "gcc", "clang"}, filepath.Base(c.Command[0])) || slices.ContainsFunc(slices.Concat(c.CPPFlags, c.CFlags), includes)
}

// Wrapped returns a compiler that builds with the MPI of a wrapper. That is the wrapper
// itself, unless the compiler behind it is missing, or is one that cgo cannot use. Then it
// is c with the wrapper's flags.
func (p Prober) Wrapped(c Compiler, wrapper string) (Compiler, error) {
	wrapped := c
	wrapped.Command = []string{wrapper}
	failure := p.try(wrapped, mpiSource, "-lmpi")
	if failure == nil {
		return wrapped, nil
	}
	show := "-show"
	if filepath.Base(wrapper) == "cc" {
		show = "--cray-print-opts=all"
	}
	shown, _ := p.run(wrapper, show) // without flags the last try fails
	var cppFlags, ldFlags []string
	for _, flag := range words(shown) {
		switch flag[:min(len(flag), 2)] {
		case "-I":
			cppFlags = append(cppFlags, flag)
		case "-L":
			ldFlags = slices.Concat(ldFlags, []string{flag}, loadFrom(flag[2:]))
		}
	}
	if c = c.with(cppFlags, ldFlags); cppFlags != nil && p.try(c, mpiSource, "-lmpi") == nil {
		return c, nil
	}
	return Compiler{}, failure
}

func onCray() bool { return os.Getenv("CRAYPE_VERSION") != "" }
