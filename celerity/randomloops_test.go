package celerity_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/test/testenv"
	"github.com/celerity-go/celerity/rangemapper"
)

type stirOnHost struct{ Data buffer.ReadWrite1[uint64] }

func (k *stirOnHost) Run(h *celerity.Host) error {
	for i := h.Chunk().Lo(0); i < h.Chunk().Hi(0); i++ {
		k.Data.Set(i, 3*k.Data.At(i)+1)
	}
	return nil
}

// nestedLoops returns a random program of loops within a loop, whose counts vary, and whose steps
// replace their buffers by new ones. Some steps come only now and then.
func nestedLoops(seed uint64) func(*celerity.Queue) words {
	const n = 24
	return func(q *celerity.Queue) words {
		r, turn := rand.New(rand.NewPCG(seed, 0)), 0
		vectors := []words{buffer.Zeros1[uint64](q, n), buffer.Zeros1[uint64](q, n), buffer.Zeros1[uint64](q, n)}
		scalars := []word{buffer.FromValue[uint64](q, 1), buffer.FromValue[uint64](q, 2)}
		var draw func(depth int) func()
		draw = func(depth int) func() {
			to, s := r.IntN(3), r.IntN(2)
			from, read := (to+1+r.IntN(2))%3, []rangemapper.Mapper{rangemapper.Star(1), rangemapper.Star(3), rangemapper.All()}[r.IntN(3)]
			replace := func(by words) { vectors[to].Free(); vectors[to] = by }
			if depth == 0 || depth == 1 && r.IntN(3) == 0 {
				var body []func()
				for range 1 + r.IntN(4) {
					body = append(body, draw(depth+1))
				}
				least, spread := []int{60, r.IntN(8)}[depth], 1+depth*r.IntN(4)
				return func() {
					for range least + turn*turn%7%spread {
						turn += 1 - depth
						for _, step := range body {
							step()
						}
					}
				}
			}
			step := []func(){
				func() { stirInto(q, vectors[to], vectors[from], read, turn) },
				func() { dotInto(q, scalars[s], vectors[to], vectors[from]) },
				func() { addScaledTo(q, vectors[to], vectors[from], scalars[0], scalars[1]) },
				func() {
					next := buffer.New1[uint64](q, n)
					stirInto(q, next, vectors[to], read, turn)
					replace(next)
				},
				func() {
					replace(buffer.Zeros1[uint64](q, n))
					celerity.For1(q, grid.Span(5, n-3), stir{In: vectors[from].Read(read), Out: vectors[to].Write(rangemapper.OneToOne())})
				},
				func() { replace(buffer.From1(q, slices.Repeat([]uint64{uint64(turn)}, n))) },
				func() { scalars[s].Free(); scalars[s] = buffer.FromValue(q, uint64(turn)) },
				func() {
					celerity.HostFor(q, grid.Size(n), stirOnHost{vectors[to].ReadWrite(rangemapper.OneToOne())}, celerity.Lane(fmt.Sprint(s)))
				},
				func() { celerity.FenceValue(q, scalars[s]) },
				func() { celerity.AllGather(q, vectors[to]) },
			}[r.IntN(10)]
			every := []int{1, 1, 1, 1, 2, 23}[r.IntN(6)]
			return func() {
				if turn%every == 0 {
					step()
				}
			}
		}
		draw(0)()
		draw(0)()
		addScaledTo(q, vectors[0], vectors[1], scalars[0], scalars[1])
		addScaledTo(q, vectors[0], vectors[2], scalars[0], scalars[1])
		return vectors[0]
	}
}

func TestRandomNestedLoopsWithTemporaryBuffersAreReplayedFaithfully(t *testing.T) {
	programs := uint64(testenv.Size(24, 120, 1000))
	if testing.Short() {
		programs = 6
	}
	for seed := range programs {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			expectReplayed(t, 0, nestedLoops(seed), celerity.WithRanks(1+int(seed%3)), celerity.WithDevices(1+int(seed/3%2)), celerity.WithAuditedReplay())
		})
	}
}
