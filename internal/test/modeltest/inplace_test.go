package modeltest

import (
	"slices"
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/celerity/celeritytest"
	"github.com/celerity-go/celerity/grid"
	rm "github.com/celerity-go/celerity/rangemapper"
)

const nodes = 14

// edges are the lengths between all pairs of nodes.
func edges() table {
	return tabulate(nodes, nodes, func(i, j int) int { return min(max(i-j, j-i), 1) * (1 + (37*i+11*j*j)%90) })
}

func TestSweepsFrontsAndPivotsWorkInPlace(t *testing.T) {
	all := grid.Size(nodes, nodes)
	for name, c := range map[string]struct {
		submit func(*celerity.Queue, grid.Box, inPlace)
		rng    grid.Box
		reads  rm.Mapper
		next   func(a table, turn, i, j int) int
	}{
		"red and black": {func(q *celerity.Queue, r grid.Box, f inPlace) { celerity.For2(q, r, sweepColour{f}) }, all.Grow(-1), rm.Star(1),
			func(a table, turn, i, j int) int {
				if (i+j+turn)%2 == 1 {
					return a.at(i, j)
				}
				return (a.at(i-1, j) + a.at(i+1, j) + a.at(i, j-1) + a.at(i, j+1)) / 4
			}},
		"a wavefront": {func(q *celerity.Queue, r grid.Box, f inPlace) { celerity.For2(q, r, advanceFront{f}) }, all.Grow(-1), rm.Neighborhood(1),
			func(a table, turn, i, j int) int {
				if i+j != turn {
					return a.at(i, j)
				}
				return (a.at(i-1, j) + 2*a.at(i, j-1) + a.at(i-1, j-1)) % 1009
			}},
		"shortest paths": {func(q *celerity.Queue, r grid.Box, f inPlace) { celerity.For2(q, r, shortenPaths{f}) }, all, rm.All(),
			func(a table, turn, i, j int) int { return min(a.at(i, j), a.at(i, turn)+a.at(turn, j)) }},
		"an elimination": {func(q *celerity.Queue, r grid.Box, f inPlace) { celerity.For2(q, r, eliminate{f}) }, all, rm.All(),
			func(a table, turn, i, j int) int {
				if min(i, j) <= turn {
					return a.at(i, j)
				}
				return (a.at(i, j) - a.at(i, turn)*a.at(turn, j)) % 1009
			}},
	} {
		t.Run(name, func(t *testing.T) {
			want := edges()
			for turn := range nodes {
				for i := c.rng.Lo(0); i < c.rng.Hi(0); i++ {
					for j := c.rng.Lo(1); j < c.rng.Hi(1); j++ {
						want.values[i*nodes+j] = c.next(want, turn, i, j)
					}
				}
			}
			check(t, want.values, func(q *celerity.Queue) ([]int, error) {
				a := buffer.From2(q, edges().values, nodes, nodes)
				for turn := range nodes {
					c.submit(q, c.rng, inPlace{a.Read(c.reads), a.Write(oneToOne), turn})
				}
				return celerity.Fence(q, a).Wait()
			}, unchecked()...)
		})
	}
}

func TestAnItemSeesItsOwnWritesAndNoOtherItems(t *testing.T) {
	start, lengths := slices.Repeat([]int{1000}, nodes), edges()
	start[0] = 0
	want := start
	for range 2 {
		before := want
		want = sequence(nodes, func(to int) int {
			return slices.Min(sequence(nodes, func(from int) int { return before[from] + lengths.at(to, from) }))
		})
	}
	check(t, want, func(q *celerity.Queue) ([]int, error) {
		d, l := buffer.From1(q, start), buffer.From2(q, lengths.values, nodes, nodes)
		for range 2 {
			celerity.For1(q, d.Bounds(), relaxEdges{l.Read(rm.Axes(rm.Along(0), rm.Whole())), d.Read(rm.All()), d.Write(oneToOne)})
		}
		return celerity.Fence(q, d).Wait()
	}, unchecked()...)
}

func TestAPermutationInPlaceReadsTheValuesFromBefore(t *testing.T) {
	want := sequence(length, func(i int) int { return (77*i + 5) % length })
	check(t, want, func(q *celerity.Queue) ([]int, error) {
		a := counting(q)
		celerity.For1(q, a.Bounds(), gather[int]{buffer.From1(q, want).Read(oneToOne), a.Read(rm.All()), a.Write(oneToOne)})
		return celerity.Fence(q, a).Wait()
	}, unchecked()...)
}

func TestItemsThatShareARegionMayWorkInIt(t *testing.T) {
	paths := edges()
	for via := range nodes {
		for n := range paths.values {
			paths.values[n] = min(paths.values[n], paths.at(n/nodes, via)+paths.at(via, n%nodes))
		}
	}
	check(t, paths.values, func(q *celerity.Queue) ([]int, error) {
		a := buffer.From2(q, edges().values, nodes, nodes)
		for via := range nodes {
			celerity.For2(q, a.Bounds(), shortenRows{a.Read(rm.Axes(rm.Between(via, via+1), rm.Whole())), a.ReadWrite(rm.Slice(1)), via})
		}
		return celerity.Fence(q, a).Wait()
	}, unchecked()...)

	check(t, sequence(length, func(i int) int { return i }), func(q *celerity.Queue) ([]int, error) {
		keys := buffer.From1(q, sequence(length, func(i int) int { return (77*i + 5) % length }))
		for block := 2; block <= length; block *= 2 {
			for apart := block / 2; apart > 0; apart /= 2 {
				celerity.For1(q, keys.Bounds(), orderPairs{keys.ReadWrite(oneToOne), apart, block}, celerity.Multiple(2*apart))
			}
		}
		return celerity.Fence(q, keys).Wait()
	}, unchecked()...)
}

// These two have no generated code, being in a test file.
type (
	addUpRows struct{ Sums buffer.ReadWrite1[int] }
	addLeft   struct {
		In  buffer.Read1[int]
		Out buffer.Write1[int]
	}
)

func (k *addUpRows) Run(i, j int) { k.Sums.Set(i, k.Sums.At(i)+j) }

func (k *addLeft) Run(i int) { k.Out.Set(i, k.In.At(i)+k.In.Clamped(i-1)) }

func TestWithoutGeneratedCodeItemsThatShareARegionRunInOrder(t *testing.T) {
	const n, block = 1 << 17, 1 << 15
	var splits []celeritytest.Split
	for _, ranks := range []int{1, 4} {
		splits = append(splits, celeritytest.Split{Ranks: ranks, Backend: "go", Options: []celerity.Option{celerity.WithCheck(false), celerity.WithThreads(4)}})
	}
	check(t, []int{n * (n - 1) / 2, n * (n - 1) / 2}, func(q *celerity.Queue) ([]int, error) {
		sums := buffer.Zeros1[int](q, 2)
		celerity.For2(q, grid.Size(2, n), addUpRows{sums.ReadWrite(rm.Axes(rm.Along(0)))})
		return celerity.Fence(q, sums).Wait()
	}, splits...)
	check(t, sequence(n, func(i int) int { return i%block + 2 }), func(q *celerity.Queue) ([]int, error) {
		a := buffer.From1(q, slices.Repeat([]int{1}, n))
		celerity.For1(q, a.Bounds(), addLeft{a.Read(rm.All()), a.Write(oneToOne)}, celerity.Multiple(block))
		return celerity.Fence(q, a).Wait()
	}, splits...)
}
