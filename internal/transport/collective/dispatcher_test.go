package collective_test

import (
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"testing"

	"github.com/celerity-go/celerity/internal/test/testenv"
	. "github.com/celerity-go/celerity/internal/transport/collective"
	"github.com/celerity-go/celerity/internal/transport/collective/collectivetest"
)

func byFormula(kind Kind, members, perNode, bytes int) Choice {
	return new(Dispatcher).Choose(Problem{Kind: kind, Nodes: packed(members, perNode), Bytes: bytes})
}

func TestASmallAllGatherTakesAtMostHalfTheMessagesOfDirect(t *testing.T) {
	for n := 12; n <= 17; n++ {
		c := byFormula(AllGather, n, n, 16000)
		messages, _ := sends(slices.Concat(collectivetest.Schedule(Problem{Kind: AllGather, Nodes: packed(n, n)}, c.Algorithm)...))
		if 2*messages*c.Segments > n*(n-1) {
			t.Errorf("%d members: %+v takes %d messages a segment", n, c, messages)
		}
	}
}

func TestTheFormulaFollowsSizeAndShape(t *testing.T) {
	linear, twoLevels := []Algorithm{Direct, Ring}, []Algorithm{TwoLevel, TwoLevelRing}
	for _, kind := range []Kind{AllGather, ReduceScatter, AllReduce} {
		for _, c := range []struct {
			members, perNode, bytes int
			want                    []Algorithm
		}{
			{2, 2, 1 << 20, linear},
			{4, 4, 1 << 20, linear},
			{4, 4, 256 << 20, linear},
			{17, 17, 64 << 20, linear},
			{64, 4, 1 << 20, twoLevels},
			{63, 4, 64 << 20, twoLevels},
			{64, 8, 1 << 30, twoLevels},
			{2048, 4, 64 << 20, []Algorithm{TwoLevel}},
			{2048, 8, 1 << 20, []Algorithm{TwoLevel}},
		} {
			if got := byFormula(kind, c.members, c.perNode, c.bytes); !slices.Contains(c.want, got.Algorithm) {
				t.Errorf("%v %+v: got %+v", kind, c, got)
			}
		}
	}
	if got := byFormula(AllReduce, 100, 4, 8); got != (Choice{Doubling, 1}) {
		t.Errorf("the sum of one number: got %+v", got)
	}
}

func TestSmallUnevenBlocksAreNotWorthReorderingForTwoLevels(t *testing.T) {
	for bytes, want := range map[int]Algorithm{40_000: Recursive, 400_000_000: TwoLevel} {
		p := Problem{Kind: AllGather, Nodes: packed(128, 4), Bytes: bytes, Uneven: true}
		if got := new(Dispatcher).Choose(p).Algorithm; got != want && (want != TwoLevel || got != TwoLevelRing) {
			t.Errorf("%d bytes: got %s, want %s", bytes, got, want)
		}
	}
}

func TestAnAllToAllPassesBlocksOnOnlyAmongManyMembersWhoseCopiesAreCheap(t *testing.T) {
	const onCPU, onGPU = 0.5e-6, 6e-6
	for _, c := range []struct {
		members, oneWay, block int
		perCopy                float64
		want                   Algorithm
	}{
		{16, 0, 64, onCPU, Direct},
		{64, 47, 128, onCPU, Direct},
		{64, 0, 1024, onCPU, Direct},
		{1024, 0, 256, onCPU, Recursive},
		{1024, 0, 16384, onCPU, Direct},
		{1024, 0, 256, onGPU, Direct},
	} {
		links := UsualLinks
		links.PerCopy = c.perCopy
		p := Problem{Kind: AllToAll, Nodes: packed(c.members, c.members), Bytes: c.members * c.members * c.block, OneWay: c.oneWay}
		if got := (&Dispatcher{Links: &links}).Choose(p).Algorithm; got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestInOneNodeAMergeFitsTheCacheAndACopyIsNotCut(t *testing.T) {
	for _, n := range []int{2, 3, 4, 8} {
		for bytes := 1 << 20; bytes <= 1<<30; bytes *= 2 {
			for _, kind := range []Kind{ReduceScatter, AllReduce} {
				if slice := bytes / n / byFormula(kind, n, n, bytes).Segments; slice < min(2<<20, bytes/n) || slice > 4<<20 {
					t.Errorf("%v of %d bytes among %d merges slices of %d", kind, bytes, n, slice)
				}
			}
			if c := byFormula(AllGather, n, n, bytes); c.Segments != 1 {
				t.Errorf("all-gather of %d bytes among %d: %+v", bytes, n, c)
			}
		}
	}
}

func TestTheSegmentsOfAChainGrowWithTheRootOfItsBytes(t *testing.T) {
	segments := func(bytes int) int {
		return (&Dispatcher{Forced: Ring}).Choose(Problem{Kind: Broadcast, Nodes: packed(32, 1), Bytes: bytes}).Segments
	}
	if tiny, small, large := segments(8), segments(1<<18), segments(1<<22); tiny != 1 || small < 8 || large < 2*small || large > 8*small {
		t.Errorf("%d, %d and %d segments", tiny, small, large)
	}
}

func TestEveryChoiceOfTheFormulaIsACandidate(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for range 2000 {
		p := Problem{Kind: Kinds[r.IntN(len(Kinds))], Nodes: scattered(r, 1+r.IntN(40)), Bytes: math.MaxInt >> r.IntN(64)}
		if c := new(Dispatcher).Choose(p); !slices.Contains(Candidates(p), c.Algorithm) || c.Segments < 1 || p.Bytes < 1000 && c.Segments > 1 {
			t.Fatalf("%+v: %+v", p, c)
		}
	}
}

// smallModel picks "mpi" for all-gathers of under 32 KiB, and a ring above.
func smallModel() *Model {
	return &Model{Origin: Origin{Machine: "a test", Simulated: true}, Classifiers: []Classifier{{
		Kind: "all-gather", Min: Point{1 << 10, 4, 1}, Max: Point{1 << 20, 8, 1},
		Classes: []Algorithm{"mpi", Ring}, Gamma: 0.5, Vectors: [][]float64{{0, 0, 0}, {1, 0, 0}},
		Boundaries: []Boundary{{Above: 0, Below: 1, Vectors: []int{0, 1}, Weights: []float64{1, -1}}},
	}}}
}

func TestForceGoesBeforeTheModelAndTheModelBeforeTheFormula(t *testing.T) {
	mpi := []Algorithm{"mpi"}
	for name, c := range map[string]struct {
		forced                  Algorithm
		extra                   []Algorithm
		kind                    Kind
		members, perNode, bytes int
		want                    Algorithm
	}{
		"small":                  {"", mpi, AllGather, 8, 8, 30000, "mpi"},
		"large":                  {"", mpi, AllGather, 8, 8, 35000, Ring},
		"larger than trained":    {"", mpi, AllGather, 8, 8, 1 << 40, Ring},
		"smaller than trained":   {"", mpi, AllGather, 8, 8, 0, Recursive},
		"more members":           {"", mpi, AllGather, 9, 9, 2000, Recursive},
		"more nodes":             {"", mpi, AllGather, 8, 1, 2000, Recursive},
		"another kind":           {"", mpi, AllReduce, 8, 8, 2000, Doubling},
		"pick not available":     {"", nil, AllGather, 8, 8, 2000, Recursive},
		"forced":                 {Direct, mpi, AllGather, 8, 8, 2000, Direct},
		"forced extra":           {"mpi", mpi, AllGather, 8, 8, 1 << 20, "mpi"},
		"forced but unavailable": {"nccl", mpi, AllGather, 8, 8, 1 << 20, Ring},
	} {
		d := Dispatcher{Forced: c.forced, Model: smallModel(), Extra: c.extra}
		if got := d.Choose(Problem{Kind: c.kind, Nodes: packed(c.members, c.perNode), Bytes: c.bytes}); got != (Choice{c.want, 1}) {
			t.Errorf("%s: got %+v, want %s", name, got, c.want)
		}
	}
}

func TestNoChoiceRestsOnAFusedOperation(t *testing.T) {
	if !testenv.Long {
		t.Skip("builds the standard library for arm64; set CELERITY_TEST_LONG=1")
	}
	build := exec.Command("go", "build", "-gcflags=-S", ".")
	build.Env = append(os.Environ(), "GOARCH=arm64", "CGO_ENABLED=0")
	listing, err := build.CombinedOutput()
	if err != nil || !regexp.MustCompile(`cost\.go:\d+\)\s+FMUL`).Match(listing) {
		t.Fatalf("no listing (%v): %.2000s", err, listing)
	}
	if found := regexp.MustCompile(`\w+\.go:\d+\)\s+FN?M(ADD|SUB)`).FindAll(listing, 5); found != nil {
		t.Errorf("fused: %q", found)
	}
}

func BenchmarkChooseFor2048Members(b *testing.B) {
	p := Problem{Kind: AllReduce, Nodes: packed(2048, 8), Bytes: 1 << 26}
	for b.Loop() {
		new(Dispatcher).Choose(p)
	}
}
