//go:build cuda

package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/celerity-go/celerity/backend/cuda"
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/device/gpu/streamtest"
	"github.com/celerity-go/celerity/internal/test/testenv"
)

// gpuPairs are the kernels that also have a twin in CUDA, twins/NAME.cu. Their sizes are far
// beyond any GPU's cache.
var gpuPairs = []struct {
	name  string
	size  int
	setUp func(t *trial, n int) sides
}{{"csr", 2_000_000, csrSides}, {"histogram", 128_000_000, histogramSides}, {"push", 8_000_000, pushSides}}

// sides has what submits a step of ours, what submits the twin, and what compares their results.
type sides struct {
	ours   func()
	theirs func(*gpuTwin)
	agree  func() error
}

func csrSides(t *trial, n int) sides {
	ends := make([]int32, n+1)
	for i := range n {
		ends[i+1] = ends[i] + 3 + t.random.Int32N(28)
	}
	count := int(ends[n])
	starts, columns := buffer.From1(t.q, ends), filled(t, count, func(at int) int32 { return t.around(at*n/count, 300, n) })
	values, x := filled(t, count, t.uniform), filled(t, n, t.uniform)
	into := func(y buffer.Buffer1[float64]) csr {
		return csr{starts.Read(whole), columns.Read(whole), values.Read(whole), x.Read(whole), y.Write(own)}
	}
	ours, theirs, agree := results(t, n, zero[float64])
	return sides{func() { celerity.For1(t.q, ours.Bounds(), into(ours)) }, func(twin *gpuTwin) {
		submitTwin(t, twin, theirs, n, (n+255)/256, into(theirs), func(k *csr) []uint64 {
			return addresses(k.Starts.Memory(), k.Columns.Memory(), k.Values.Memory(), k.X.Memory(), k.Y.Memory())
		})
	}, agree}
}

func histogramSides(t *trial, n int) sides {
	type arrays struct {
		Samples buffer.Read1[float32]
		Counts  buffer.ReadWrite1[int64]
	}
	samples := filled(t, n, t.uniform32)
	ours, theirs, agree := results(t, 256, zero[int64])
	return sides{func() {
		celerity.For1(t.q, samples.Bounds(), histogram{samples.Read(own), ours.Accumulate(whole), 256})
	}, func(twin *gpuTwin) {
		const mostBlocks = 1024 // about as many as a large GPU holds at once
		submitTwin(t, twin, theirs, n, min(n/4/256+1, mostBlocks), arrays{samples.Read(whole), theirs.ReadWrite(own)}, func(k *arrays) []uint64 {
			return addresses(k.Samples.Memory(), k.Counts.Memory())
		})
	}, agree}
}

func pushSides(t *trial, n int) sides {
	of := func(b buffer.Buffer1[particle]) push { return push{b.ReadWrite(own), 0.01, vec3{0.02, 0.01, 0.03}} }
	ours, theirs, agree := results(t, n, func(int) particle { return particle{t.vec3(), t.vec3()} })
	return sides{func() { celerity.For1(t.q, ours.Bounds(), of(ours)) }, func(twin *gpuTwin) {
		submitTwin(t, twin, theirs, n, (n+255)/256, of(theirs), func(k *push) []uint64 {
			return append(addresses(k.Particles.Memory()), math.Float64bits(k.Dt), math.Float64bits(k.B.X), math.Float64bits(k.B.Y), math.Float64bits(k.B.Z))
		})
	}, agree}
}

func sequence[T any](n int, element func(int) T) []T {
	all := make([]T, n)
	for i := range all {
		all[i] = element(i)
	}
	return all
}

func filled[T any](t *trial, n int, element func(int) T) buffer.Buffer1[T] {
	return buffer.From1(t.q, sequence(n, element))
}

// results makes a buffer for each side, with the same contents.
func results[T comparable](t *trial, n int, element func(int) T) (ours, theirs buffer.Buffer1[T], agree func() error) {
	start := sequence(n, element)
	ours, theirs = buffer.From1(t.q, start), buffer.From1(t.q, start)
	return ours, theirs, func() error {
		a, _ := celerity.Fence(t.q, ours).Wait() // an error ends the run, so the next fence has it too
		b, err := celerity.Fence(t.q, theirs).Wait()
		if err != nil {
			return err
		}
		for i := range a {
			if a[i] != b[i] {
				return fmt.Errorf("element %d of the twin's result is %v, but ours is %v", i, b[i], a[i])
			}
		}
		return nil
	}
}

func addresses(arrays ...buffer.Memory) []uint64 {
	return sequence(len(arrays), func(i int) uint64 { return uint64(uintptr(arrays[i].Pointer)) })
}

// A gpuTwin runs some steps each time that it is submitted, and notes how long they took.
type gpuTwin struct {
	streamtest.Kernel
	steps int
	took  time.Duration
}

// A twinTask is the library task that runs a twin on some arrays.
type twinTask[A any] struct {
	Arrays A
	launch func(*A, *celerity.Device) error
}

func (t *twinTask[A]) RunDevice(d *celerity.Device) error { return t.launch(&t.Arrays, d) }
func (*twinTask[A]) RunHost(*celerity.Host) error         { return errors.New("a twin in CUDA needs a GPU") }

// submitTwin launches blocks of 256 threads. Their parameter is n, and then some more words.
func submitTwin[A any](t *trial, twin *gpuTwin, result buffer.Any, n, blocks int, arrays A, more func(*A) []uint64) {
	celerity.Library(t.q, result.Bounds(), twinTask[A]{arrays, func(arrays *A, d *celerity.Device) (err error) {
		words := slices.Insert(more(arrays), 0, uint64(n))
		twin.took, err = twin.Time(d.Backend(), d.Stream(), blocks, 256, twin.steps, unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), 8*len(words)))
		return err
	}})
}

// race runs the sides of a pair in turn while more says so, and then compares their results.
// It returns each side's least time for a step.
func race(tb testing.TB, name string, setUp func(*trial) sides, steps int, more func() bool) (ours, theirs time.Duration) {
	if gpus, err := cuda.GPUs(); len(gpus) == 0 {
		testenv.Missing(tb, "there is no GPU: %v", err)
	}
	source, err := sources.ReadFile("twins/" + name + ".cu")
	if err != nil {
		tb.Fatal(err)
	}
	twin := &gpuTwin{Kernel: streamtest.Kernel{Source: string(source)}}
	err = celerity.Run(tb.Context(), func(q *celerity.Queue) error {
		s := setUp(newTrial(q, 1))
		round := func(steps int) (took time.Duration, err error) {
			start := time.Now()
			for range steps {
				s.ours()
			}
			err, took = q.Barrier(), time.Since(start)
			twin.steps = steps
			s.theirs(twin)
			return took, cmp.Or(err, q.Barrier())
		}
		_, err := round(1) // compiles and uploads
		for ours, theirs = math.MaxInt64, math.MaxInt64; err == nil && more(); {
			var took time.Duration
			took, err = round(steps)
			ours, theirs = min(ours, took), min(theirs, twin.took)
		}
		return cmp.Or(err, s.agree())
	}, celerity.WithBackend("cuda"), celerity.WithRanks(1), celerity.WithDevices(1))
	if err != nil {
		tb.Fatal(err)
	}
	return ours / time.Duration(steps), theirs / time.Duration(steps)
}

// smallSize suits the stand-in driver, and is no multiple of a block.
const smallSize = 3004

func TestEveryKernelGivesTheAnswerOfItsTwinInCUDA(t *testing.T) {
	for _, p := range gpuPairs {
		t.Run(p.name, func(t *testing.T) {
			race(t, p.name, func(t *trial) sides { return p.setUp(t, smallSize) }, 1, func() bool { return false })
		})
	}
}

// BenchmarkTwins is for the GPU kit, which reads the microseconds of a step on each side.
func BenchmarkTwins(b *testing.B) {
	for _, p := range gpuPairs {
		b.Run(p.name, func(b *testing.B) {
			size, steps := p.size, 200
			if os.Getenv("STANDIN") != "" {
				size, steps = smallSize, 2
			}
			ours, theirs := race(b, p.name, func(t *trial) sides { return p.setUp(t, size) }, steps, b.Loop)
			b.ReportMetric(1e6*theirs.Seconds(), "cuda-us")
			b.ReportMetric(1e6*ours.Seconds(), "ours-us")
		})
	}
}
