package toolchain

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/tool/process"
)

// A toolkit is a vendor's headers and libraries.
type toolkit struct {
	tag, name string
	variables []string // that name its folder
	program   string   // in its bin
	header    string
	source    string // builds if the toolkit will do
	// These are the flags of the backend's #cgo lines.
	usualFlags, usualFolders []string
	crayLibraries            []string
}

var toolkits = []toolkit{{
	tag: "cuda", name: "CUDA", variables: []string{"CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDATOOLKIT_HOME", "NVHPC_ROOT"}, program: "nvcc", header: "cuda.h",
	source:        "#include <cuda.h>\n#if CUDA_VERSION < 12000\n#error the toolkit is older than CUDA 12\n#endif\nint main(void) { return 0; }\n",
	usualFlags:    []string{"-I/usr/local/cuda/include", "-I/opt/cuda/include", "-Wl,--as-needed", "-lcuda"},
	usualFolders:  []string{"-L/usr/local/cuda/lib64/stubs", "-L/opt/cuda/lib64/stubs"},
	crayLibraries: []string{"-lmpi_gtl_cuda", "-lcuda"},
}, {
	tag: "hip", name: "ROCm", variables: []string{"ROCM_PATH", "ROCM_HOME", "HIP_PATH"}, program: "hipconfig", header: "hip/hip_runtime_api.h",
	source:        "#define __HIP_PLATFORM_AMD__\n#include <hip/hip_runtime_api.h>\nint main(void) { return 0; }\n",
	usualFlags:    []string{"-I/opt/rocm/include"},
	crayLibraries: []string{"-lmpi_gtl_hsa"},
}}

func toolkitOf(tag string) toolkit {
	return toolkits[slices.IndexFunc(toolkits, func(t toolkit) bool { return t.tag == tag })]
}

// oldSignature does not build with CUDA 13's headers, unless the folder compat of the
// backend comes before them.
const oldSignature = "#include <cuda.h>\nint main(void) { CUcontext c; return sizeof cuCtxCreate(&c, 0, 0) == 0; }\n"

// findToolkit prefers the toolkit that a module has named to one in the usual places.
func (p Prober) findToolkit(r *Recipe, t toolkit) Part {
	part := Part{Tag: t.tag, Text: "where the compiler looks"}
	if runtime.GOOS != "linux" {
		part.Text = "the GPU backends need Linux"
		return part
	}
	c, flags := r.Compiler, slices.Concat(t.usualFolders, t.usualFlags)
	root, hint := t.root()
	if root != "" {
		part.Text, part.Libraries = "in "+root, librariesIn(root)
		// The path that is linked in lets the program find the run-time compiler without the module.
		ldFlags := loadFrom(part.Libraries)
		if stubs := filepath.Join(part.Libraries, "stubs"); exists(stubs) {
			ldFlags = append(ldFlags, "-L"+stubs)
		}
		c = c.with([]string{"-I" + filepath.Join(root, "include")}, ldFlags)
	}

	err := p.try(c, t.source, flags...)
	switch file := device.FileOf(t.tag); {
	case err == nil:
		part.State, part.Text, r.Compiler = Found, t.name+" "+part.Text, c
		r.cuda13Header = r.cuda13Header || t.tag == "cuda" && p.try(c, oldSignature, flags...) != nil
	case root != "":
		part.State, part.Text = Broken, fmt.Sprintf("%s in %s does not work:\n%s", t.name, root, process.Opening(err.Error(), 3))
	case hint != "":
		part.State, part.Text = Broken, fmt.Sprintf("%s is set, but its folder has no include/%s", hint, t.header)
	case crayAccelerator() == t.tag:
		part.State, part.Text = Broken, fmt.Sprintf("CRAY_ACCEL_TARGET asks for %s, which was not found: load its module, or set %s", t.name, t.variables[0])
	case file != "":
		part.Text = fmt.Sprintf("this machine has %s, but no toolkit to use it: load %s's module, or set %s", file, t.name, t.variables[0])
	default:
		part.Text = fmt.Sprintf("no %s was found: load its module, or set %s", t.name, t.variables[0])
	}
	return part
}

// root returns the folder that holds the include folder of a toolkit outside the system's
// own places, or "". If a variable leads to none, hint is its name.
func (t toolkit) root() (root, hint string) {
	var candidates []string
	for _, variable := range t.variables {
		if folder := os.Getenv(variable); folder != "" {
			candidates = append(candidates, folder)
			if hint == "" {
				hint = variable
			}
		}
	}
	if path, err := exec.LookPath(t.program); err == nil {
		if real, err := filepath.EvalSymlinks(path); err == nil {
			candidates = append(candidates, filepath.Dir(filepath.Dir(real)))
		}
	}
	// Conda keeps CUDA in a folder for the processor, and NVIDIA's HPC SDK beside its compilers.
	target := map[string]string{"amd64": "x86_64", "arm64": "sbsa"}[runtime.GOARCH] + "-linux"
	for _, folder := range candidates {
		for _, below := range []string{"", "targets/" + target, "cuda"} {
			root, err := filepath.Abs(filepath.Join(folder, below))
			if err == nil && root != "/usr" && exists(filepath.Join(root, "include", t.header)) {
				return root, ""
			}
		}
	}
	return "", hint
}

func librariesIn(root string) string {
	// ROCm has both folders, and keeps its runtime in lib.
	if lib64 := filepath.Join(root, "lib64"); exists(filepath.Join(lib64, "stubs")) {
		return lib64
	}
	return filepath.Join(root, "lib")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
