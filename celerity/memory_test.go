package celerity_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/rangemapper"
)

// A record is a large element, so that few items fill much memory.
type record [1 << 10]int32

// engrave adds the position of an item to the ends of its record, and sums those up.
type engrave struct {
	Data  buffer.ReadWrite2[record]
	Cells buffer.Sum[int]
}

func (k *engrave) Run(i, j int) {
	r := k.Data.At(i, j)
	r[0] += int32(i + 1)
	r[len(r)-1] += int32(j + 1)
	k.Data.Set(i, j, r)
	k.Cells.Add(int(r[0])*3 + int(r[len(r)-1]))
}

// engraveGrowing engraves the interior of a field, waits for that, and goes on with ever more of it.
func engraveGrowing(n int, borders ...int) func(*celerity.Queue) error {
	return func(q *celerity.Queue) error {
		u, sum := buffer.Zeros2[record](q, n, n), buffer.NewScalar[int](q)
		want := 0
		for _, border := range borders {
			celerity.For2(q, u.Bounds().Grow(-border), engrave{u.ReadWrite(rangemapper.OneToOne()), sum.Reduce()})
			side := n - 2*border
			want += 4 * side * side * (n + 1) / 2 // every earlier range lies inside this one
			if got, err := celerity.FenceValue(q, sum).Wait(); err != nil {
				return err
			} else if got != want {
				return fmt.Errorf("with a border of %d the sum is %d, not %d", border, got, want)
			}
		}
		return nil
	}
}

func TestAFieldThatFitsItsDeviceCanGrow(t *testing.T) {
	const n, bytes = 24, 24 * 24 * 4096
	for _, c := range []struct{ ranks, devices int }{{1, 1}, {3, 1}, {2, 2}} {
		must(t, asGo(engraveGrowing(n, 3, 2, 1, 0), celerity.WithRanks(c.ranks), celerity.WithDevices(c.devices),
			celerity.WithDeviceMemory(bytes*3/2/c.ranks/c.devices), celerity.WithSanityChecks(func(err error) { t.Error(err) })))
	}
}

func TestAFieldThatFitsItsNodeCanGrow(t *testing.T) {
	const n, bytes = 100, 100 * 100 * 4096
	must(t, asGo(engraveGrowing(n, 1, 0), celerity.WithNodeMemory(bytes*5/4), celerity.WithSanityChecks(func(err error) { t.Error(err) })))
}

func TestRanksThatMakeRoomForAHaloDoNotWaitForEachOther(t *testing.T) {
	must(t, asGo(func(q *celerity.Queue) error {
		u, v := filled(q, "u", 90, 10), filled(q, "v", 90, 10)
		if err := q.Barrier(); err != nil {
			return err
		}
		waveSteps(q, u, v, 2)
		got, err := celerity.Fence(q, u).Wait()
		for _, x := range got {
			if x != 1 { // a flat field stays flat
				return fmt.Errorf("the field has a %v", x)
			}
		}
		return err
	}, celerity.WithRanks(3), celerity.WithDeviceMemory(2*32*10*4)))
}

func TestTheRanksOfANodeShareItsMemory(t *testing.T) {
	const node = 4 << 20
	fields := func(rows int, opts ...celerity.TaskOption) func(*celerity.Queue) error {
		return func(q *celerity.Queue) error {
			u, sum := buffer.Zeros2[record](q, rows, 64), buffer.NewScalar[int](q) // a row is 256 KiB
			celerity.For2(q, u.Bounds(), engrave{u.ReadWrite(rangemapper.OneToOne()), sum.Reduce()}, opts...)
			return nil
		}
	}
	run := func(program func(*celerity.Queue) error) error {
		return asGo(program, celerity.WithRanks(4), celerity.WithNodeMemory(node))
	}
	wantError(t, run(fields(20)), "out of memory: the node has 4194304 bytes, and the 4 ranks")
	must(t, run(fields(12)))
	must(t, run(fields(12, celerity.Place(celerity.NewMesh(4).At(0, 1))))) // one may have more than its share
	wantError(t, run(func(q *celerity.Queue) error { buffer.From1(q, make([]byte, node/3)); return nil }), "out of memory")
}

func TestAFenceCountsAsMemoryForAsLongAsItsResultIsKept(t *testing.T) {
	fences := func(keep bool) error {
		return asGo(func(q *celerity.Queue) error {
			u := buffer.Zeros1[byte](q, 4<<20)
			var kept [][]byte
			for range 6 {
				result, err := celerity.FenceBox(q, u, grid.Size(2<<20)).Wait()
				if err != nil {
					return err
				}
				if keep {
					kept = append(kept, result)
				}
			}
			runtime.KeepAlive(kept)
			return nil
		}, celerity.WithNodeMemory(9<<20))
	}
	must(t, fences(false))
	wantError(t, fences(true), "fence at memory_test.go:", "needs 2097152 bytes: out of memory")
}
