package abi

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/internal/device/gpu/rtc"
)

// perTerm goes once round the loop that multiplies most, and returns the
// instructions for each multiplication.
func (l *listing) perTerm() (instructions float64) {
	most := 0.0
	for i, in := range l.instructions {
		if in.op == "BRA" && l.labels[in.target] < i {
			ops := l.path(l.labels[in.target], i)
			if terms := occurrences(ops, "FMUL"); terms > most {
				most, instructions = terms, float64(len(ops))/terms
			}
		}
	}
	return instructions
}

func TestTheTiledProductIsAsShortAsHandWritten(t *testing.T) {
	all := committedKernels(t)["examples/matmul"]
	at := slices.IndexFunc(all, func(k *code) bool { return strings.HasSuffix(k.Type, ".product") })
	baseline, err := os.ReadFile(filepath.Join(repository, "bench/baselines/matmul.cu"))
	if at < 0 || err != nil {
		t.Fatalf("the kernel or its baseline is missing: %v", err)
	}
	ours := disassemble(t, rtc.Request{Source: all[at].DeviceSource(), Defines: all[at].Variants()[0]}).perTerm()
	theirs := disassemble(t, rtc.Request{Source: string(baseline)}).perTerm()
	t.Logf("instructions for each term: generated %.3f, hand-written %.3f", ours, theirs)
	if ours == 0 || 0.95*ours > theirs {
		t.Fail()
	}
}
