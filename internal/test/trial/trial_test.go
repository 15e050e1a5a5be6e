//go:build cuda || hip

package trial

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/launch"
	"github.com/celerity-go/celerity/internal/model/reduce"
	"github.com/celerity-go/celerity/internal/test/testenv"
	"github.com/celerity-go/celerity/kernel"
)

// chunks runs try on seeded chunks, on the GPU as it is and as a tiny one.
func (r *rig[K]) chunks(n, longest int, try func(chunk)) {
	if testenv.Long {
		n *= 5
	}
	for range n {
		r.code.tiny, r.checked = r.IntN(2) == 0, r.IntN(5) == 0
		try(anyChunk(r.Rand, r.kernel.Dims, longest))
	}
}

func TestAStencilOnALineGivesGosBits(t *testing.T) {
	r := newRig[Line](t)
	r.chunks(40, 1500, func(c chunk) {
		r.compare(Line{}, c.Items, allocate(r.Rand, c.around(2), r.Float64), allocate(r.Rand, c.around(0), r.Float64))
	})
}

func TestAStencilOnAPlaneGivesGosBitsInEveryVariant(t *testing.T) {
	r := newRig[Plane](t)
	r.chunks(120, 90, func(c chunk) {
		r.compare(Plane{Flip: r.IntN(2) == 0, Weight: [2]float32{0.3, -7}}, c.Items, allocate(r.Rand, c.around(2), r.Float32),
			allocate(r.Rand, c.around(0), r.Float32), allocate(r.Rand, c.around(0), func() uint8 { return 99 }))
	})
	r.usedEveryVariant()
}

func TestAStencilInSpaceGivesGosBits(t *testing.T) {
	r := newRig[Space](t)
	r.chunks(40, 28, func(c chunk) {
		r.compare(Space{}, c.Items, allocate(r.Rand, c.around(1), r.Int32), allocate(r.Rand, c.around(0), r.Int32))
	})
}

func TestAnItemSeesItsOwnStoreThroughAnAlias(t *testing.T) {
	r := newRig[Reread](t)
	both := allocate(r.Rand, []access.Axis{whole(100)}, r.Int32)
	r.compare(Reread{}, line(100), both, both)
}

func TestATiledProductGivesGosBits(t *testing.T) {
	r := newRig[Product](t)
	r.chunks(30, 130, func(c chunk) {
		inner, own := r.IntN(14), c.around(0)
		r.compare(Product{Inner: inner}, c.Items, allocate(r.Rand, []access.Axis{own[0], whole(inner + 1)}, r.Float32),
			allocate(r.Rand, []access.Axis{whole(inner + 1), own[1]}, r.Float32), allocate(r.Rand, own, r.Float32))
	})
	if !r.code.used[r.code.Variants()[0]] {
		t.Error("no launch was tiled")
	}
}

func TestALoopThroughSharedMemoryGivesGosBits(t *testing.T) {
	r := newRig[Pairs](t)
	r.chunks(12, 600, func(c chunk) {
		all := []access.Axis{whole(1 + r.IntN(900))}
		charges := allocate(r.Rand, all, func() Charge { return Charge{r.Float32(), r.Float32(), r.Float32()} })
		r.compare(Pairs{From: r.IntN(9) - 4, To: r.IntN(1000)}, c.Items,
			charges, allocate(r.Rand, all, r.Float64), allocate(r.Rand, c.around(0), r.Float64), r.identity(3))
	})
	if !r.code.used["TILED=1"] {
		t.Error("no launch was staged")
	}
}

func TestFloatSumsAreExact(t *testing.T) {
	r := newRig[Sums](t)
	for _, draw := range []func() float64{
		r.NormFloat64,
		func() float64 { return math.Ldexp(r.NormFloat64(), r.IntN(240)-140) },
		func() float64 { return math.Ldexp(r.NormFloat64(), r.IntN(2090)-1074) },
		func() float64 { return math.Ldexp(r.NormFloat64(), -1070) },
		func() float64 { return []float64{1, math.MaxFloat64, -math.MaxFloat64}[r.IntN(3)] },
		func() float64 { return []float64{1, math.Inf(-1)}[r.IntN(2)] },
		func() float64 { return []float64{1, math.NaN()}[r.IntN(2)] },
	} {
		r.code.tiny = !r.code.tiny
		n := 3000 + r.IntN(3000)
		all, old := []access.Axis{whole(n)}, r.identity(3)
		// A full limb, cancelled by the next, has to carry.
		limbs := &(*reduce.Accumulator)(old.data()).Limbs
		limbs[33], limbs[34] = 1<<61+1<<40, -(1<<29 + 1<<8)
		r.compare(Sums{}, line(n), allocate(r.Rand, all, func() float32 { return float32(draw()) }), allocate(r.Rand, all, draw), r.identity(2), old)
	}
}

func TestOtherScalarReductionsAddToTheirStates(t *testing.T) {
	r := newRig[Folds](t)
	count, least, where, anyLarge, own := r.identity(1), r.identity(2), r.identity(3), r.identity(4), r.identity(5)
	r.chunks(12, 20, func(c chunk) {
		r.compare(Folds{}, c.Items, allocate(r.Rand, c.around(0), r.Float32), count, least, where, anyLarge, own)
	})
}

func TestArraySumsAddToTheirStatesAsGoDoes(t *testing.T) {
	r := newRig[Deposit](t)
	const n, first = 21 * 200, 37
	bins := []access.Axis{{Lo: first, Hi: first + 7, Extent: 100}}
	// Its sums are about to wrap around, up or down.
	nearlyFull := func() (w reduce.Window) {
		w.Add(0x1p-50)
		for k := range w.Slots {
			w.Slots[k] = w.Slots[k]&31 | []int64{math.MinInt64, math.MaxInt64 &^ 31}[r.IntN(2)]
		}
		return w
	}
	for _, spread := range []int{1, 30, 100} {
		in := allocate(r.Rand, []access.Axis{whole(n)}, func() float64 { return math.Ldexp(r.NormFloat64(), r.IntN(spread)-50) })
		*at[float64](in, 5), *at[float64](in, 6), *at[float64](in, 13) = math.Inf(1), math.Inf(1), math.Inf(-1)
		r.compare(Deposit{First: first}, line(n), in, allocate(r.Rand, bins, r.Int), allocate(r.Rand, bins, func() int8 { return 3 }),
			allocate(r.Rand, append(bins, bins...), nearlyFull), allocate(r.Rand, bins, nearlyFull))
	}
}

func TestIntegerSumsAreRightWhetherOrNotABlockHasBinsForThem(t *testing.T) {
	r := newRig[Scatter](t)
	const n, room = 5000, 1024 // each of the two sums has half of a block's bins
	for _, bins := range []int{1, room, room + 1} {
		for _, draw := range []func() int{func() int { return int(r.Uint64()) }, func() int { return r.IntN(3) - 1 }} {
			r.code.tiny = !r.code.tiny
			axes := []access.Axis{{Lo: 3, Hi: 3 + bins, Extent: 9999}}
			r.compare(Scatter{Bins: uint(bins)}, line(n), allocate(r.Rand, []access.Axis{whole(n)}, draw),
				allocate(r.Rand, axes, r.Int), allocate(r.Rand, axes, func() int16 { return -7 }))
		}
	}
}

// unevenRows returns the arrays of Rows for some items, and the number of links. Row i has i%11.
func unevenRows(r *rig[Rows], items int) (arrays []*array, links int) {
	row := -1
	starts := allocate(r.Rand, []access.Axis{whole(items + 1)}, func() int32 {
		if row >= 0 && row < items {
			links += row % 11
		}
		row++
		return int32(links)
	})
	return []*array{
		allocate(r.Rand, []access.Axis{whole(links)}, func() int32 { return r.Int32N(int32(links)) }), starts,
		allocate(r.Rand, []access.Axis{whole(links), whole(2)}, func() [2]float64 { return [2]float64{r.Float64(), r.Float64()} }),
		allocate(r.Rand, []access.Axis{whole(items)}, r.Float64), r.identity(4),
	}, links
}

func TestLoopsOverUnevenRowsGiveGosBits(t *testing.T) {
	r := newRig[Rows](t)
	for try := range 12 {
		arrays, links := unevenRows(r, 200)
		r.checked = try > 0
		if try%2 == 1 {
			// The quick test knows only the larger box, so a link into the other ends a row's batches.
			hole := links - 40
			arrays[0].region = new(grid.Span(0, hole).Region().Union(grid.Span(hole+1, links).Region()))
			for i := range links {
				if link := at[int32](arrays[0], i); *link == int32(hole) {
					*link = 0
				}
			}
		}
		r.compare(Rows{}, line(180), arrays...)
	}
}

func TestALoopReportsTheFirstOfItsStrays(t *testing.T) {
	const row = 21 // has 10 links
	for name, spoil := range map[string]func(links, starts *array, n int) (stray int){
		"from data": func(links, starts *array, n int) int {
			first := int(*at[int32](starts, row))
			for i := range n {
				*at[int32](links, i) %= int32(first)
			}
			*at[int32](links, first+5), *at[int32](links, first+6) = int32(n), math.MinInt32
			return n
		},
		"past the end": func(_, starts *array, n int) int {
			*at[int32](starts, row+1) = math.MaxInt32
			return n
		},
		"before the start": func(_, starts *array, _ int) int {
			*at[int32](starts, row) = -1
			return -1
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig[Rows](t) // anew, since a fault is the end of a backend
			arrays, links := unevenRows(r, 40)
			want := spoil(arrays[0], arrays[1], links)
			r.checked = true
			_, err := r.onDevice(Rows{}, line(row+1), arrays...)
			if stray, ok := errors.AsType[*access.Stray](err); !ok || stray.Field != 0 || stray.Item[0] != row || stray.Index[0] != want {
				t.Errorf("got %#v, want a stray of item %d at %d", err, row, want)
			}
		})
	}
}

func TestAFaultNamesItsCause(t *testing.T) {
	r := newRig[Divide](t)
	in := allocate(r.Rand, []access.Axis{whole(500)}, func() int32 { return 1 + r.Int32N(9) })
	r.compare(Divide{}, line(500), in, r.identity(1))
	*at[int32](in, 333) = 0
	_, err := r.onDevice(Divide{}, line(500), in, r.identity(1))
	if err == nil || !strings.Contains(err.Error(), "trial.go:") || !strings.Contains(err.Error(), "zero") {
		t.Errorf("got %v", err)
	}
}

func TestEveryItemOfAHugeRangeRunsOnce(t *testing.T) {
	r := newRig[Census](t)
	items := launch.Items{Lo: [3]int{-5, 0, 0}, Hi: [3]int{1 << 40, 1, 1}, Step: [3]int{1 << 28, 1, 1}}
	if testenv.Long {
		items.Step[0] = 255 // more than 2³² items
	}
	got, err := r.onDevice(Census{}, items, r.identity(0), r.identity(1))
	r.must(err)
	n := items.Count()
	want := [2]int{n, n*items.Lo[0] + (n/2*(n-1)+n%2*((n-1)/2))*items.Step[0]}
	if got := [2]int{*at[int](got[0]), *at[int](got[1])}; got != want {
		t.Errorf("got %d, want %d", got, want)
	}
}

func TestElementaryFunctionsGiveGosBits(t *testing.T) {
	t.Run("float32", testElementary[float32])
	t.Run("float64", testElementary[float64])
}

func testElementary[T kernel.Float](t *testing.T) {
	r := newRig[Elementary[T]](t)
	draw := func() T {
		if r.IntN(20) == 0 {
			return T([]float64{0, math.Copysign(0, -1), 1, -1, 3, math.Inf(1), math.Inf(-1)}[r.IntN(7)])
		}
		reach := []int{1, 8, 150, 1074}[r.IntN(4)]
		return T(math.Ldexp(r.NormFloat64(), r.IntN(2*reach)-reach))
	}
	all := []access.Axis{whole(20_000)}
	r.compare(Elementary[T]{}, line(20_000),
		allocate(r.Rand, all, func() [2]T { return [2]T{draw(), draw()} }), allocate(r.Rand, all, func() (zero [16]T) { return zero }))
}
