package abi

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unsafe"

	"github.com/celerity-go/celerity/internal/device/gpu/rtc"
	"github.com/celerity-go/celerity/internal/device/gpu/rtc/rtctest"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/launch"
	"github.com/celerity-go/celerity/internal/test/testenv"
)

const repository = "../../.."

// committedKernels returns the code of every kernel in the repository, by folder.
func committedKernels(t *testing.T) map[string][]*code {
	all := map[string][]*code{}
	err := fs.WalkDir(os.DirFS(repository), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (path == "build" || path == ".git") {
			return fs.SkipDir
		}
		if err != nil || entry.Name() != UnitFile {
			return err
		}
		dir := filepath.Dir(path)
		files := os.DirFS(filepath.Join(repository, dir))
		text, err := fs.ReadFile(files, UnitFile)
		var unit Unit
		if err == nil {
			err = json.Unmarshal(text, &unit)
		}
		for i := range unit.Kernels {
			d := &unit.Kernels[i]
			all[dir] = append(all[dir], &code{Descriptor: d, device: lazyDevice(d, files, i)})
		}
		return err
	})
	if err != nil || len(all["examples/wavesim"]) == 0 {
		t.Fatalf("cannot find the generated code: %v", err)
	}
	return all
}

// A batch is one compilation of several kernels, which saves the compilers' start.
type batch struct {
	kernels []*code
	variant variant
	example bool
	rtc.Request
}

func newBatch(kernels []*code, v variant, fastMath bool, arch string) *batch {
	b := &batch{variant: v, Request: rtc.Request{Arch: arch, Defines: v.String(), FastMath: fastMath}}
	for i, c := range kernels {
		if c.FastMath != fastMath || !slices.Contains(c.device().variants, v) {
			continue
		}
		prelude, section, _ := strings.Cut(c.DeviceSource(), SectionMark)
		b.kernels = append(b.kernels, c)
		if len(b.kernels) == 1 {
			b.Source = prelude
		}
		b.Source += fmt.Sprintf("namespace kernel%d {%s%s}\n", i, SectionMark, section)
	}
	return b
}

// paramBytes returns the size of the parameter that Plan passes to a kernel.
func (b *batch) paramBytes(c *code) int {
	args := make([]uint64, 1<<16)
	l := &launch.Launch{Kernel: new(launch.Kernel), Args: unsafe.Pointer(&args[0]), Views: make([]access.View, len(c.Fields))}
	var d launch.Dispatch
	(&planner{deviceCode: c.device(), launch: l, variant: b.variant}).setParams(&d)
	return len(d.Params)
}

// isCompiled reports whether a variant of a folder's n-th kernel is, by vendor 0 or 1. Where
// only every so many kernels are, the two vendors take different ones.
//
// A short run takes the usual variant of some kernels of the examples and the subset, and for
// wavesim all variants up to the first two checked ones. A long run takes the first variant of
// every kernel of the examples, and of other kernels the variants in turn. A full run takes every
// variant of the examples, and of each other kernel the usual one and one more.
func isCompiled(vendor int, dir string, n int, c *code, v variant) bool {
	own, example, subset := c.device().variants, strings.HasPrefix(dir, "examples/"), dir == "internal/test/subset"
	usual := own[0] == v && v&checked == 0
	every := func(kernels int) bool { return n%kernels == vendor*kernels/2 }
	switch {
	case testenv.Full:
		return usual || example || own[n%len(own)] == v
	case dir == "examples/wavesim":
		return v&^quick <= checked
	case !testenv.Long:
		return usual && every(6) && (example || subset)
	case example:
		return own[0] == v
	case !subset && (strings.HasPrefix(dir, "internal/test/") || strings.HasPrefix(dir, "bench/")):
		return every(12) && own[n/12%len(own)] == v
	}
	return every(2) && own[n/2%len(own)] == v
}

// forBatches checks what isCompiled. In a long run the architectures take turns, and a short
// one has only the last.
func forBatches(t *testing.T, vendor int, architectures []string, check func(*testing.T, *batch)) {
	if !testenv.Long {
		architectures = architectures[len(architectures)-1:]
	}
	for dir, kernels := range committedKernels(t) {
		for _, c := range kernels {
			if twin := c.device().checked; twin != nil {
				kernels = append(kernels, &code{Descriptor: c.Descriptor, device: func() *deviceCode { return twin }})
			}
		}
		for turn, v := range slices.Concat(variants, checkedVariants) {
			var chosen []*code
			for n, c := range kernels {
				if isCompiled(vendor, dir, n, c, v) {
					chosen = append(chosen, c)
				}
			}
			arch := architectures[turn%len(architectures)]
			for _, fastMath := range []bool{false, true} {
				if b := newBatch(chosen, v, fastMath, arch); len(b.kernels) > 0 {
					b.example = strings.HasPrefix(dir, "examples/") && v < checked // a kernel that tests its accesses may spill
					t.Run(fmt.Sprintf("%s,%s,%s,fastmath=%v", dir, arch, v, fastMath), func(t *testing.T) {
						t.Parallel()
						check(t, b)
					})
				}
			}
		}
	}
}

var (
	ptxParam = regexp.MustCompile(`^\w+\(\s*\.param \.align (\d+) \.b8 \w+\[(\d+)\]\s*\)`)
	// Without a rounding mode, the assembler would still be free to fuse.
	ptxInexact = regexp.MustCompile(`\s((add|sub|mul)|\w+(\.\w+)*\.(approx|full|ftz)(\.\w+)*)\.f(32|64)\s`)
	ptxFused   = regexp.MustCompile(`\s(fma|mad)(\.\w+)*\.f(32|64)\s`)
	spills     = regexp.MustCompile(`[1-9]\d* bytes spill \w+`)
)

func TestNVRTCCompilesEveryKernelAsTheLaunchExpects(t *testing.T) {
	compiler := rtctest.NVRTC(t)
	forBatches(t, 0, []string{"sm_80", "sm_90"}, func(t *testing.T, b *batch) {
		b.Extra = []string{"--ptxas-options=-v"}
		out, err := compiler.Compile(b.Request)
		if err != nil {
			t.Fatal(err)
		}
		log := out.Log
		for _, c := range b.kernels {
			// A picture is no part of a step. To stay within 32 registers, ptxas chooses to spill a few bytes of one.
			if strings.Contains(c.Type, "/picture.") {
				log = regexp.MustCompile(`properties for `+c.device().Entry+`\n.*`).ReplaceAllString(log, "")
			}
			checkPTX(t, b, c, out.PTX)
		}
		if !strings.Contains(out.Log, "bytes spill stores") || b.example && spills.MatchString(log) {
			t.Errorf("want no spills:\n%s", out.Log)
		}
	})
}

func checkPTX(t *testing.T, b *batch, c *code, ptx string) {
	d, found := c.device(), false
	for _, text := range strings.Split(ptx, ".entry ")[1:] {
		name, _, _ := strings.Cut(text, "(")
		if !slices.Contains([]string{d.Entry, d.clear, d.settle, d.finish}, name) {
			continue
		}
		found = found || name == d.Entry
		if m := ptxParam.FindStringSubmatch(text); m == nil || m[1] != "8" || m[2] != strconv.Itoa(b.paramBytes(c)) {
			t.Errorf("%s takes %q, and the launch passes %d bytes aligned to 8", name, m, b.paramBytes(c))
		}
		if bad := ptxInexact.FindString(text); bad != "" && !c.FastMath {
			t.Errorf("%s is strict, but has%s", name, bad)
		}
		if bad := ptxFused.FindString(text); bad != "" && !c.FastMath && !strings.Contains(d.source, " fma(") {
			t.Errorf("%s is strict, but has%s", name, bad)
		}
	}
	if !found {
		t.Errorf("there is no entry point %s", d.Entry)
	}
}

func TestHIPRTCCompilesEveryKernelAsTheLaunchExpects(t *testing.T) {
	compiler := rtctest.HIPRTC(t)
	forBatches(t, 1, []string{"gfx90a", "gfx942"}, func(t *testing.T, b *batch) {
		out, err := compiler.Compile(b.Request)
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range b.kernels {
			checkCodeObject(t, b, c, out.Image)
		}
	})
}

// checkCodeObject reads the notes of an AMD code object. They are MessagePack with
// sorted keys, so a kernel's start with its arguments, and the first is ours.
func checkCodeObject(t *testing.T, b *batch, c *code, image []byte) {
	entry := c.device().Entry
	notes := bytes.Split(image, []byte("\xa5.args"))[1:]
	i := slices.IndexFunc(notes, func(note []byte) bool {
		_, symbol, _ := bytes.Cut(note, []byte("\xa7.symbol"))
		name, _, _ := bytes.Cut(symbol, []byte(".kd"))
		return bytes.HasSuffix(name, []byte(entry))
	})
	if i < 0 {
		t.Fatalf("there is no entry point %s", entry)
	}
	want := map[string]int{".offset": 0, ".size": b.paramBytes(c), ".kernarg_segment_align": 8}
	if b.example {
		want[".vgpr_spill_count"] = 0
	}
	for key, value := range want {
		if got := numberAfter(notes[i], key); got != value {
			t.Errorf("%s has %s %d, want %d", entry, key, got, value)
		}
	}
}

func numberAfter(note []byte, key string) int {
	switch _, rest, found := bytes.Cut(note, []byte(string([]byte{0xa0 + byte(len(key))})+key)); {
	case found && rest[0] < 0x80:
		return int(rest[0])
	case found && rest[0] == 0xcc:
		return int(rest[1])
	case found && rest[0] == 0xcd:
		return int(binary.BigEndian.Uint16(rest[1:]))
	}
	return -1
}
