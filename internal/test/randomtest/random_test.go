//go:build cgo && unix && amd64

package randomtest

import (
	"cmp"
	"flag"
	"maps"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/internal/device/abi"
	"github.com/celerity-go/celerity/internal/test/testenv"
)

var (
	first   = flag.Int("first", 0, "the first seed")
	kernels = flag.Int("kernels", 0, "how many seeds to run (by default 12, and more in a long test)")
	targets = flag.String("targets", "", "some of gcc, clang and gpu, with commas (default gcc,clang, or gpu with the tag cuda or hip)")
	every   = flag.Bool("every", false, "try each kernel at every vector width, and in every variant of device code")
	widest  = flag.Bool("widest", false, "try each kernel only at the widest vectors that this CPU has")
	keep    = flag.String("keep", "", "a folder in which to leave the kernels and their generated code")
)

// ways has words from each explanation of how a kernel is compiled for a CPU.
var ways = []string{
	"items run together", "groups run", "loops are exchanged", "the C compiler vectorises", "has become a stride", "one at a time, since", "in strips",
	"share what", "may run singly", "run as one", "divides once",
}

// gpu is the backend that a build tag chooses, if any.
var gpu string

func chosenTargets(t *testing.T) []string {
	switch {
	case *targets != "":
		return strings.Split(*targets, ",")
	case gpu != "":
		return []string{"gpu"}
	}
	if _, err := exec.LookPath("clang"); err != nil && !testenv.NoSkip {
		t.Run("clang", func(t *testing.T) { t.Skip(err) })
		return []string{"gcc"}
	}
	return []string{"gcc", "clang"}
}

func TestRandomKernelsGiveTheBitsOfGo(t *testing.T) {
	const perBatch = 150
	count := cmp.Or(*kernels, testenv.Size(12, 48, 240))
	if gpu != "" { // the stand-in compiles each variant of each kernel
		count = cmp.Or(*kernels, testenv.Size(12, 24, 240))
	}
	targets, passed := chosenTargets(t), map[string]int{}
	for from, end := *first, *first+count; from < end; from += perBatch {
		t.Run("from "+strconv.Itoa(from), func(t *testing.T) {
			b := newBatch(t, from, min(from+perBatch, end))
			for _, way := range ways {
				passed[way] += strings.Count(b.explanation.String(), way)
			}
			b.buildGo()
			for _, compiler := range slices.DeleteFunc(slices.Clone(targets), func(target string) bool { return target == "gpu" }) {
				for _, part := range slices.Sorted(maps.Keys(b.c)) {
					for _, level := range levels(compiler, part) {
						b.buildC(compiler, part, level)
					}
				}
			}
			b.compare(targets, passed)
		})
	}
	for _, target := range targets {
		t.Logf("%d of %d kernels pass on %s", passed[target], count, target)
		if passed[target] != count {
			t.Fail()
		}
	}
	for _, way := range ways {
		t.Logf("%d kernels have %q", passed[way], way)
		if count >= 200 && passed[way] == 0 {
			t.Fail()
		}
	}
	t.Logf("with mappers, %d right trials were proved and %d tested as they ran; %d wrong ones were refused and caught, and %d only caught",
		passed["proved"], passed["tested"], passed["refused"], passed["caught"])
	if t.Failed() && count > 1 {
		t.Log("To see a seed's kernel, run it alone: -first SEED -kernels 1 -every")
	}
}

// levels returns the vector widths at which a compiler builds a part. The two
// compilers take different ones.
func levels(compiler string, part int) []abi.Level {
	all := []abi.Level{abi.Baseline, abi.AVX2, abi.AVX512}[:abi.BestLevel()+1]
	if *every {
		return all
	}
	if *widest {
		return all[len(all)-1:]
	}
	if compiler == "clang" {
		part++
	}
	return all[part%len(all):][:1]
}
