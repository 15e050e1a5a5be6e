// Package rtc compiles device source at run time with NVRTC or hipRTC. The two
// have one interface under different prefixes. It finds them with dlopen, so it
// needs no header to build and no GPU to run.
package rtc

import (
	"fmt"
	"strings"
)

// A Vendor is a maker of GPUs. Its value prefixes its compiler's functions.
type Vendor string

const (
	NVIDIA Vendor = "nvrtc"
	AMD    Vendor = "hiprtc"
)

// A Request is one compilation.
type Request struct {
	Source  string
	Arch    string // such as "sm_90" or "gfx90a"
	Defines string // such as "A=1 B=0"
	// FastMath allows fusing, and approximate division and roots. Without it
	// every operation rounds as Go's does.
	FastMath bool
	Extra    []string // further options
}

// Output is what a compilation gave.
type Output struct {
	Image []byte // a cubin or an AMD code object
	PTX   string // NVIDIA only
	Log   string
}

// Options returns the compiler's command line for a request.
func (v Vendor) Options(r Request) []string {
	options := []string{"--gpu-architecture=" + r.Arch, "-std=c++17"}
	switch {
	case v == NVIDIA && r.FastMath:
		options = append(options, "--use_fast_math")
	case v == NVIDIA:
		options = append(options, "--fmad=false", "--ftz=false", "--prec-div=true", "--prec-sqrt=true")
	case r.FastMath:
		options = append(options, "-O3", "-ffp-contract=fast", "-fno-hip-fp32-correctly-rounded-divide-sqrt", "-fgpu-flush-denormals-to-zero")
	default:
		options = append(options, "-O3", "-ffp-contract=off", "-fhip-fp32-correctly-rounded-divide-sqrt", "-fno-gpu-flush-denormals-to-zero")
	}
	for define := range strings.FieldsSeq(r.Defines) {
		options = append(options, "-D"+define)
	}
	return append(options, r.Extra...)
}

// A Compiler is a loaded NVRTC or hipRTC. It is safe for concurrent use.
type Compiler struct {
	vendor Vendor
	library
}

// Load opens the first of the shared libraries that holds the vendor's compiler.
func Load(v Vendor, names ...string) (*Compiler, error) {
	var reasons []string
	for _, name := range names {
		lib, err := open(v, name)
		if err == nil {
			return &Compiler{v, lib}, nil
		}
		reasons = append(reasons, err.Error())
	}
	return nil, fmt.Errorf("cannot load %s:\n\t%s", v, strings.Join(reasons, "\n\t"))
}

// Compile compiles a request. If the source is wrong, the error holds the log.
func (c *Compiler) Compile(r Request) (Output, error) {
	return c.compile(r.Source, c.vendor.Options(r))
}

// Fingerprint returns text that differs whenever Compile's output could.
func (c *Compiler) Fingerprint(r Request) string {
	return fmt.Sprintf("%s\n%q\n%s", c.identity(), c.vendor.Options(r), r.Source)
}
