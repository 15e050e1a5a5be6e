package abi

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/internal/device/gpu/rtc"
	"github.com/celerity-go/celerity/internal/device/gpu/rtc/rtctest"
)

// A listing is the sm_90 machine code of one kernel.
type listing struct {
	instructions []instruction
	labels       map[string]int
}

type instruction struct {
	op, target  string
	conditional bool
}

var (
	labelLine       = regexp.MustCompile(`^([.$]\S+):`)
	instructionLine = regexp.MustCompile(`^\s+/\*[0-9a-f]+\*/\s+(@\S+ )?([A-Z0-9_.]+)( !?U?P\d,)?(?:.*\x60\((\S+)\))?`)
)

func disassemble(t *testing.T, request rtc.Request) *listing {
	request.Arch = "sm_90"
	out, err := rtctest.NVRTC(t).Compile(request)
	if err != nil {
		t.Fatal(err)
	}
	cubin := filepath.Join(t.TempDir(), "kernel.cubin")
	if err := os.WriteFile(cubin, out.Image, 0o600); err != nil {
		t.Fatal(err)
	}
	text, err := exec.Command(rtctest.Tool(t, "nvdisasm"), "-c", cubin).Output()
	if err != nil {
		t.Fatal(err)
	}
	l := &listing{labels: map[string]int{}}
	for line := range strings.Lines(string(text)) {
		if m := labelLine.FindStringSubmatch(line); m != nil {
			l.labels[m[1]] = len(l.instructions)
		} else if m := instructionLine.FindStringSubmatch(line); m != nil {
			l.instructions = append(l.instructions, instruction{op: m[2], target: m[4], conditional: m[1]+m[3] != ""})
		}
	}
	return l
}

// path returns the operations on the shortest way between two instructions that
// calls nothing, which leaves out the slow paths.
func (l *listing) path(from, to int) []string {
	ways := map[int][]string{from: {l.instructions[from].op}}
	for queue := []int{from}; len(queue) > 0; queue = queue[1:] {
		at := queue[0]
		var next []int
		in := l.instructions[at]
		if in.op == "BRA" {
			next = append(next, l.labels[in.target])
		}
		if in.conditional || in.op != "BRA" && in.op != "EXIT" && !strings.HasPrefix(in.op, "CALL") && !strings.HasPrefix(in.op, "RET") {
			next = append(next, at+1)
		}
		for _, n := range next {
			if ways[n] == nil && n < len(l.instructions) {
				ways[n], queue = append(slices.Clip(ways[at]), l.instructions[n].op), append(queue, n)
			}
		}
	}
	return ways[to]
}

func occurrences(ops []string, prefix string) (n float64) {
	for _, op := range ops {
		if strings.HasPrefix(op, prefix) {
			n++
		}
	}
	return n
}

// A cost is counted for one cell or one interaction.
type cost struct{ instructions, globalLoads float64 }

// perCell follows a thread from its start to its last 16-byte store.
func (l *listing) perCell() (c cost) {
	for i, in := range l.instructions {
		if strings.HasPrefix(in.op, "STG.E.128") {
			ops := l.path(0, i)
			cells := 4 * occurrences(ops, "STG.E.128")
			c = cost{float64(len(ops)) / cells, occurrences(ops, "LDG") / cells}
		}
	}
	return c
}

// perInteraction goes once round the loop that takes the most roots.
func (l *listing) perInteraction() (c cost) {
	most := 0.0
	for i, in := range l.instructions {
		if in.op == "BRA" && l.labels[in.target] < i {
			ops := l.path(l.labels[in.target], i)
			if roots := occurrences(ops, "MUFU.RSQ"); roots > most {
				most, c = roots, cost{float64(len(ops)) / roots, occurrences(ops, "LDG") / roots}
			}
		}
	}
	return c
}

func TestGeneratedMachineCodeIsAsShortAsHandWritten(t *testing.T) {
	kernels := committedKernels(t)
	for _, c := range []struct {
		example, kernel, defines string
		measure                  func(*listing) cost
	}{
		{"wavesim", "step", "", (*listing).perCell},
		{"nbody", "step[float32]", "", (*listing).perInteraction},
		{"nbody", "fastStep[float32]", "FASTMATH", (*listing).perInteraction},
	} {
		t.Run(c.example+"."+c.kernel, func(t *testing.T) {
			all := kernels["examples/"+c.example]
			at := slices.IndexFunc(all, func(k *code) bool { return strings.HasSuffix(k.Type, "."+c.kernel) })
			baseline, err := os.ReadFile(filepath.Join(repository, "bench/baselines", c.example+".cu"))
			if at < 0 || err != nil {
				t.Fatalf("the kernel or its baseline is missing: %v", err)
			}
			k := all[at]
			ours := c.measure(disassemble(t, rtc.Request{Source: k.DeviceSource(), Defines: k.Variants()[0], FastMath: k.FastMath}))
			theirs := c.measure(disassemble(t, rtc.Request{Source: string(baseline), Defines: c.defines, FastMath: k.FastMath}))
			t.Logf("generated %+v, hand-written %+v", ours, theirs)
			if ours.instructions == 0 || ours.instructions > 1.1*theirs.instructions || ours.globalLoads > theirs.globalLoads {
				t.Fail()
			}
		})
	}
}
