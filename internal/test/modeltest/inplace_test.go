package modeltest

import (
	"slices"
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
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
