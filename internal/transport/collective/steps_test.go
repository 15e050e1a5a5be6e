package collective_test

import (
	"math/bits"
	"math/rand/v2"
	"reflect"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/celerity-go/celerity/internal/test/testenv"
	. "github.com/celerity-go/celerity/internal/transport/collective"
	"github.com/celerity-go/celerity/internal/transport/collective/collectivetest"
)

// packed fills nodes one after another. The last may be short.
func packed(members, perNode int) []int {
	nodes := make([]int, members)
	for m := range nodes {
		nodes[m] = m / perNode
	}
	return nodes
}

// scattered makes nodes that are uneven, interleaved and oddly numbered.
func scattered(r *rand.Rand, members int) []int {
	nodes, most := make([]int, members), 2+r.IntN(1+members/3)
	for m := range nodes {
		nodes[m] = 40 - 7*r.IntN(1+r.IntN(most))
	}
	return nodes
}

func TestEveryScheduleIsProvedForOneTo65Members(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(2000)) // much garbage and little else
	r, thorough := rand.New(rand.NewPCG(1, 2)), testenv.Size(17, 33, 65)
	for n := 1; n <= 65; n++ {
		layouts := [][]int{packed(n, 2+n%11), scattered(r, n)}
		if n <= thorough {
			layouts = append(layouts, packed(n, n), packed(n, 1), packed(n, 4), packed(n, 9), scattered(r, n), scattered(r, n))
		}
		for _, nodes := range layouts {
			for _, kind := range Kinds {
				roots := []int{r.IntN(n)}
				if kind.Rooted() && n <= thorough {
					roots = append(roots, 0, n-1)
				}
				for _, root := range roots {
					p := Problem{Kind: kind, Nodes: nodes, Root: root}
					for _, a := range Candidates(p) {
						if err := collectivetest.Check(p, collectivetest.Schedule(p, a)); err != nil {
							t.Fatalf("%v by %s, nodes %v, root %d: %v", kind, a, nodes, root, err)
						}
					}
				}
			}
		}
	}
}

func TestEveryAlgorithmRepeatsACandidate(t *testing.T) {
	for _, nodes := range [][]int{{0}, {0, 0}, {0, 1}, packed(5, 5), packed(5, 1), packed(7, 3)} {
		for _, kind := range Kinds {
			p := Problem{Kind: kind, Nodes: nodes, Root: len(nodes) - 1}
			for _, a := range Algorithms {
				same := func(c Algorithm) bool {
					return reflect.DeepEqual(collectivetest.Schedule(p, a), collectivetest.Schedule(p, c))
				}
				if !slices.ContainsFunc(Candidates(p), same) {
					t.Errorf("%v by %s on %v is none of %v", kind, a, nodes, Candidates(p))
				}
			}
		}
	}
}

func sends(steps []Step) (messages, blocks int) {
	for _, s := range steps {
		if s.Op == Send {
			messages, blocks = messages+1, blocks+len(s.Blocks)
		}
	}
	return messages, blocks
}

func TestARecursiveAllGatherIsLogarithmicAndSendsNoBlockMore(t *testing.T) {
	for n := 2; n <= 65; n++ {
		for m, steps := range collectivetest.Schedule(Problem{Kind: AllGather, Nodes: packed(n, n)}, Recursive) {
			if messages, blocks := sends(steps); messages != bits.Len(uint(n-1)) || blocks != n-1 {
				t.Fatalf("member %d of %d sends %d blocks in %d messages", m, n, blocks, messages)
			}
		}
	}
}

func TestMessagesHaveFewRuns(t *testing.T) {
	for _, c := range []struct {
		kind             Kind
		algorithm        Algorithm
		members, perNode int
		most             int
	}{
		{AllGather, Recursive, 32, 4, 1},
		{AllGather, Recursive, 23, 4, 2},
		{AllReduce, Recursive, 16, 16, 1},
		{Scatter, Tree, 23, 4, 1},
		{Gather, Tree, 23, 4, 1},
		{Broadcast, Recursive, 16, 16, 1},
		{AllReduce, TwoLevel, 32, 4, 1},
		{AllReduce, TwoLevelRing, 20, 4, 1},
		{Broadcast, TwoLevel, 20, 4, 1},
	} {
		for _, s := range slices.Concat(collectivetest.Schedule(Problem{Kind: c.kind, Nodes: packed(c.members, c.perNode), Root: 5}, c.algorithm)...) {
			runs := 1
			for i := 1; i < len(s.Blocks); i++ {
				if s.Blocks[i] != s.Blocks[i-1]+1 {
					runs++
				}
			}
			if runs > c.most {
				t.Fatalf("%+v has a message of the blocks %v", c, s.Blocks)
			}
		}
	}
}

// traffic returns the blocks that each member sends to and receives from other nodes.
func traffic(p Problem, a Algorithm) []int {
	blocks := make([]int, len(p.Nodes))
	for m := range blocks {
		for _, s := range Steps(p, a, m) {
			if p.Nodes[s.Peer] != p.Nodes[m] {
				blocks[m] += len(s.Blocks)
			}
		}
	}
	return blocks
}

func TestTwoLevelsLoadTheNICsOfANodeEqually(t *testing.T) {
	for _, a := range []Algorithm{TwoLevel, TwoLevelRing} {
		for _, kind := range Kinds {
			for _, c := range []struct {
				members int
				spread  float64
			}{{8, 1}, {20, 1}, {64, 1}, {255, 1.05}} {
				// A short node's three places do not divide among four members. That
				// shows where little else is moved, and where Bruck's all-to-all takes
				// many blocks for that node through another.
				if c.spread > 1 && (kind == Gather || kind == Scatter || kind == AllToAll && a == TwoLevel) {
					continue
				}
				blocks := traffic(Problem{Kind: kind, Nodes: packed(c.members, 4), Root: 6}, a)
				for node := range slices.Chunk(blocks, 4) {
					if slices.Min(node) == 0 || float64(slices.Max(node)) > c.spread*float64(slices.Min(node)) {
						t.Errorf("%v by %s on %d members: the NICs of a node carry %v blocks", kind, a, c.members, node)
						break
					}
				}
			}
		}
	}
}

func TestTwoLevelsBringEachBlockToANodeOnce(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 20 {
		p := Problem{Kind: AllGather, Nodes: scattered(r, 40)}
		nodes := PointOf(p).Nodes
		for _, a := range []Algorithm{TwoLevel, TwoLevelRing} {
			ends := 0
			for _, blocks := range traffic(p, a) {
				ends += blocks
			}
			if ends != 2*40*(nodes-1) {
				t.Fatalf("%s on %v: %d blocks cross the network, want %d", a, p.Nodes, ends/2, 40*(nodes-1))
			}
		}
	}
}

func BenchmarkStepsOfOneMemberOf2048(b *testing.B) {
	for _, kind := range Kinds {
		p := Problem{Kind: kind, Nodes: packed(2048, 8)}
		for _, a := range Candidates(p) {
			b.Run(kind.String()+"/"+string(a), func(b *testing.B) {
				for b.Loop() {
					Steps(p, a, 1024)
				}
			})
		}
	}
}
