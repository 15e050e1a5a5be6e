package toolchain

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/celerity-go/celerity/internal/tool/process"
)

// crayAccelerator returns the tag of the GPUs that a craype-accel module has chosen, or "".
func crayAccelerator() string {
	switch target := os.Getenv("CRAY_ACCEL_TARGET"); {
	case strings.HasPrefix(target, "nvidia"):
		return "cuda"
	case strings.HasPrefix(target, "amd"):
		return "hip"
	}
	return ""
}

const crayMPICHSource = "#include <mpi.h>\n#ifndef CRAY_MPICH_VERSION\n#error\n#endif\nint main(void) { return 0; }\n"

// completeCrayMPICH adds what Cray's wrapper leaves out, if the MPI is Cray's.
//
// A program loads the site's default release of Cray's libraries, whichever it was built
// with, unless it has the modules' folders. That release may need another toolkit than the
// transport library does.
func (p Prober) completeCrayMPICH(r *Recipe) {
	tags := r.Tags()
	if !slices.Contains(tags, "mpi") || p.try(r.Compiler, crayMPICHSource) != nil {
		return
	}
	if onCray() {
		for _, folder := range filepath.SplitList(os.Getenv("CRAY_LD_LIBRARY_PATH")) {
			r.Compiler = r.Compiler.with(nil, loadFrom(folder))
		}
	}
	if gpus := tags[1:]; len(gpus) > 0 {
		p.addCrayTransport(r, gpus)
	}
}

// addCrayTransport links the library by which Cray MPICH reaches GPU memory. Without it,
// MPI_Init aborts under MPICH_GPU_SUPPORT_ENABLED=1.
//
// Nothing calls that library by name, and the cuda backend turns --as-needed on, so even
// one that the wrapper adds would be dropped. Some builds of it expect the program to
// bring the driver, which the backend otherwise loads only at run time.
func (p Prober) addCrayTransport(r *Recipe, gpuTags []string) {
	var failure error
	for _, tag := range gpuTags {
		t := toolkitOf(tag)
		flags := slices.Concat(transportFolders(), t.usualFolders, []string{"-Wl,--push-state,--no-as-needed"}, t.crayLibraries, []string{"-Wl,--pop-state"})
		linked := r.Compiler.with(nil, flags)
		if failure = p.try(linked, mpiSource, "-lmpi"); failure == nil {
			r.Compiler = linked
			r.Notes = append(r.Notes, "Cray's GPU transport library is linked: run with MPICH_GPU_SUPPORT_ENABLED=1")
			return
		}
	}
	r.Notes = append(r.Notes, "Cray's GPU transport library does not link, so run without MPICH_GPU_SUPPORT_ENABLED, or load a cray-mpich that suits the toolkit:\n"+
		process.Opening(failure.Error(), 2))
}

// transportFolders returns the flags that lead to the library, unless the wrapper has them.
func transportFolders() []string {
	folder := ""
	if root := os.Getenv("CRAY_MPICH_ROOTDIR"); root != "" {
		folder = filepath.Join(root, "gtl", "lib")
	}
	if named, ok := strings.CutPrefix(os.Getenv("PE_MPICH_GTL_DIR_"+os.Getenv("CRAY_ACCEL_TARGET")), "-L"); ok {
		folder = named
	}
	if folder == "" {
		return nil
	}
	return append([]string{"-L" + folder}, loadFrom(folder)...)
}
