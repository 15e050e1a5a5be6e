// Batch runs the kernels beside it as Go, and on the backend that its argument
// names. It prints where they differ.
package main

import (
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/rangemapper"
)

// kernels has a function that submits each, by seed.
var kernels = map[int]func(*celerity.Queue, scene, world){}

// A scene is the buffers and the range of one launch.
type scene struct {
	rows, columns int
	items         grid.Box
	stride        celerity.TaskOption
}

// results has the bits of each buffer that a kernel may write.
type results map[string][]uint64

// A trial is one launch.
type trial struct {
	scene
	*rand.Rand
	q     *celerity.Queue
	reads []func(results) error
}

func watch[T any](t *trial, name string, b buffer.Of[T], bits func(T) uint64) {
	t.reads = append(t.reads, func(r results) error {
		values, err := celerity.Fence(t.q, b).Wait()
		for _, v := range values {
			r[name] = append(r[name], bits(v))
		}
		return err
	})
}

func newColumn[T any](t *trial, name string, draw func() T, bits func(T) uint64) column[T] {
	filled := func() buffer.Buffer2[T] {
		data := make([]T, t.rows*t.columns)
		for i := range data {
			data[i] = draw()
		}
		return buffer.From2(t.q, data, t.rows, t.columns)
	}
	in, out := filled(), filled()
	watch(t, name, out, bits)
	return column[T]{in.Read(rangemapper.All()), out.ReadWrite(rangemapper.OneToOne()), [3]T{draw(), draw(), draw()}}
}

func integers[T int | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64](t *trial, name string) column[T] {
	return newColumn(t, name, func() T {
		small := uint64(t.IntN(7) - 3)
		return T([...]uint64{small, small, 1<<(8<<t.IntN(4)-1) + small/2, t.Uint64() >> t.IntN(64), t.Uint64()}[t.IntN(5)])
	}, func(x T) uint64 { return uint64(x) })
}

func (t *trial) float64() float64 {
	awkward := [...]float64{0, math.Copysign(0, -1), 1, -0.5, 2.5, math.Inf(1), math.Inf(-1), math.NaN(), 1e-42, 5e-324, 1 << 31, 1 << 63, 1e300}
	return [...]float64{awkward[t.IntN(len(awkward))], t.NormFloat64(), 300 * t.NormFloat64(), math.Ldexp(t.NormFloat64(), t.IntN(70))}[t.IntN(4)]
}

func (t *trial) world() world {
	total, count, greatest := buffer.NewScalar[float64](t.q), buffer.NewScalar[int32](t.q), buffer.NewScalar[float32](t.q)
	watch(t, "Total", total, float64Bits)
	watch(t, "Count", count, func(n int32) uint64 { return uint64(n) })
	watch(t, "Greatest", greatest, float32Bits)
	return world{
		newColumn(t, "Bool", func() bool { return t.IntN(2) == 0 }, boolBits),
		integers[int](t, "Int"), integers[int8](t, "Int8"), integers[int16](t, "Int16"), integers[int32](t, "Int32"), integers[int64](t, "Int64"),
		integers[uint8](t, "Uint8"), integers[uint16](t, "Uint16"), integers[uint32](t, "Uint32"), integers[uint64](t, "Uint64"),
		newColumn(t, "Float32", func() float32 { return float32(t.float64()) }, float32Bits),
		newColumn(t, "Float64", t.float64, float64Bits),
		newColumn(t, "Complex64", func() complex64 { return complex64(complex(t.float64(), t.float64())) }, complex64Bits),
		newColumn(t, "Complex128", func() complex128 { return complex(t.float64(), t.float64()) }, complex128Bits),
		integers[uint64](t, "Hash"),
		buffer.Sum[float64](total.Reduce()), buffer.Sum[int32](count.Reduce()), buffer.Max[float32](greatest.Reduce()),
	}
}

// launch runs a kernel over whole rows, or over a random box with random strides.
func launch(q *celerity.Queue, seed int, whole bool) (results, error) {
	t := trial{q: q, Rand: rand.New(rand.NewPCG(uint64(seed), boolBits(whole)))}
	t.rows, t.columns = 4+t.IntN(4), 20+t.IntN(60)
	t.items, t.stride = grid.Size(t.rows, t.columns), celerity.Stride(1, 1)
	if !whole {
		t.items, t.stride = t.items.With(1, t.IntN(9), t.columns-t.IntN(9)), celerity.Stride(1+t.IntN(2), 1+t.IntN(3))
	}
	kernels[seed](q, t.scene, t.world())
	r := results{}
	for _, read := range t.reads {
		if err := read(r); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func run(backend string, seed int) (all [2]results, err error) {
	err = celerity.Run(context.Background(), func(q *celerity.Queue) (err error) {
		if all[0], err = launch(q, seed, true); err == nil {
			all[1], err = launch(q, seed, false)
		}
		return err
	}, celerity.WithBackend(backend), celerity.WithDevices(1), celerity.WithThreads(1), celerity.WithRequireGenerated(backend != "go"))
	return all, err
}

func compare(backend string, seed int) error {
	want, err := run("go", seed)
	if err != nil {
		return err
	}
	got, err := run(backend, seed)
	if err != nil {
		return err
	}
	for n := range want {
		for name, values := range want[n] {
			for at, bits := range values {
				if other := got[n][name][at]; other != bits {
					return fmt.Errorf("in launch %d, element %d of %s is %#x, and Go gives %#x", n, at, name, other, bits)
				}
			}
		}
	}
	return nil
}

func main() {
	status := 0
	for _, seed := range slices.Sorted(maps.Keys(kernels)) {
		if err := compare(os.Args[1], seed); err != nil {
			fmt.Printf("seed %d: %v\n", seed, err)
			status = 1
		}
	}
	os.Exit(status)
}
