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

// A cost is counted for one cell, interaction, entry or sample.
type cost struct{ instructions, globalLoads float64 }

// perCell follows a thread from its start to its last 16-byte store. A cell has so many bytes.
func perCell(bytes float64) func(*listing) cost {
	return func(l *listing) (c cost) {
		for i, in := range l.instructions {
			if strings.HasPrefix(in.op, "STG.E.128") {
				ops := l.path(0, i)
				c = costOf(ops, 16*occurrences(ops, "STG.E.128")/bytes)
			}
		}
		return c
	}
}

func costOf(ops []string, units float64) cost {
	return cost{float64(len(ops)) / units, occurrences(ops, "LDG") / units}
}

// per goes once round the loop that has the most of an operation.
func per(op string) func(*listing) cost {
	return func(l *listing) (c cost) {
		most := 0.0
		for i, in := range l.instructions {
			if in.op == "BRA" && l.labels[in.target] < i {
				ops := l.path(l.labels[in.target], i)
				if n := occurrences(ops, op); n > most {
					most, c = n, costOf(ops, n)
				}
			}
		}
		return c
	}
}

// last returns the place of the last operation of some kind before a place, or −1.
func (l *listing) last(op string, before int) int {
	for before--; before >= 0 && !strings.HasPrefix(l.instructions[before].op, op); {
		before--
	}
	return before
}

// perSample goes once round the loop that counts in shared memory. The shortest way would
// neither count nor test the bin, so it is led through both.
func perSample(l *listing) (c cost) {
	counts := l.last("ATOMS", len(l.instructions))
	for end := counts + 1; counts >= 0 && end < len(l.instructions); end++ {
		in := l.instructions[end]
		if start := l.labels[in.target]; in.op == "BRA" && start < counts {
			tests := max(l.last("BRA", l.last("ATOMG.E.CAS", counts)), start) // the branch around the report of a stray
			ops := slices.Concat(l.path(start, tests), l.path(tests, counts)[1:], l.path(counts, end)[1:])
			return costOf(ops, occurrences(ops, "ATOMS"))
		}
	}
	return c
}

func TestGeneratedMachineCodeStaysCloseToHandWritten(t *testing.T) {
	kernels := committedKernels(t)
	for _, c := range []struct {
		dir, kernel, twin, defines string
		tested                     bool // its indices come from data
		measure                    func(*listing) cost
		most                       cost // times that of the twin
	}{
		{"examples/wavesim", "step", "baselines/wavesim.cu", "", false, perCell(4), cost{1.1, 1}},
		{"examples/nbody", "step[float32]", "baselines/nbody.cu", "", false, per("MUFU.RSQ"), cost{1.1, 1}},
		{"examples/nbody", "fastStep[float32]", "baselines/nbody.cu", "FASTMATH", false, per("MUFU.RSQ"), cost{1.1, 1}},
		{"bench/kernels", "push", "kernels/twins/push.cu", "", false, perCell(48), cost{1.15, 1}},
		{"bench/kernels", "csr", "kernels/twins/csr.cu", "", true, per("DMUL"), cost{1.8, 1}},
		{"bench/kernels", "histogram", "kernels/twins/histogram.cu", "", true, perSample, cost{11.5, 4}},
	} {
		t.Run(filepath.Base(c.dir)+"."+c.kernel, func(t *testing.T) {
			t.Parallel()
			all := kernels[c.dir]
			at := slices.IndexFunc(all, func(k *code) bool { return strings.HasSuffix(k.Type, "."+c.kernel) })
			twin, err := os.ReadFile(filepath.Join(repository, "bench", c.twin))
			if at < 0 || err != nil {
				t.Fatalf("the kernel or its twin is missing: %v", err)
			}
			k := all[at]
			usual := k.Variants()[0]
			if c.tested {
				usual = checkedVariants[0].String()
			}
			ours := c.measure(disassemble(t, rtc.Request{Source: k.DeviceSource(), Defines: usual, FastMath: k.FastMath}))
			theirs := c.measure(disassemble(t, rtc.Request{Source: string(twin), Defines: c.defines, FastMath: k.FastMath}))
			t.Logf("generated %+v, hand-written %+v", ours, theirs)
			if ours.instructions == 0 || ours.instructions > c.most.instructions*theirs.instructions || ours.globalLoads > c.most.globalLoads*theirs.globalLoads {
				t.Fail()
			}
		})
	}
}
