package cpu

import (
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"

	"go.uber.org/goleak"

	features "golang.org/x/sys/cpu"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/device/devicetest"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/launch"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestTheBackendsConform(t *testing.T) {
	for _, c := range []struct {
		vectorised bool
		threads    int
	}{{false, 1}, {false, 2}, {true, 1}, {true, 5}} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			devicetest.Run(t, func(config device.Config) (device.Backend, error) {
				config.Threads = c.threads
				return start(config, c.vectorised)
			})
		})
	}
}

func open(t testing.TB, threads int) device.Backend {
	b, err := start(device.Config{Threads: threads, LocalRanks: 1}, true)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := b.Close(); err != nil {
			t.Error(err)
		}
	})
	return b
}

// run submits the ops, and returns them in the order in which they finished.
func run(b device.Backend, done []*device.Op, ops ...*device.Op) (_ []*device.Op, polls int, err error) {
	for _, op := range ops {
		err = errors.Join(err, b.Submit(op))
	}
	for state := device.Working; err == nil && len(done) < len(ops); polls++ {
		if state == device.Quiet {
			runtime.Gosched()
		}
		done, state, err = b.Poll(done)
	}
	return done, polls, err
}

func mustRun(t testing.TB, b device.Backend, ops ...*device.Op) (done []*device.Op, polls int) {
	t.Helper()
	done, polls, err := run(b, nil, ops...)
	if err != nil {
		t.Fatal(err)
	}
	return done, polls
}

// launchOf returns a launch of n items of a kernel that has no generated code.
func launchOf[K any](args K, n int, run func(k *K, items launch.Items), views ...access.View) *device.Op {
	k := &launch.Kernel{Struct: launch.Describe[K](), Dims: 1, RunGo: func(bound unsafe.Pointer, items launch.Items) { run((*K)(bound), items) }}
	return &device.Op{Kind: device.KindLaunch, Launch: launch.Launch{Kernel: k, Args: unsafe.Pointer(&args), Views: views, Items: counted(n, 1, 1)}}
}

func viewOf[T any](elements []T) access.View {
	return access.View{Data: unsafe.Pointer(&elements[0]), Axes: [3]access.Axis{{Hi: len(elements), Extent: len(elements), Stride: 1}}}
}

// busy returns a launch whose items take 10 µs each.
func busy(n int) *device.Op {
	return launchOf(struct{}{}, n, func(_ *struct{}, items launch.Items) {
		for start := now(); now()-start < time.Duration(items.Count())*10*time.Microsecond; {
		}
	})
}

func TestPollReturnsDuringALongKernel(t *testing.T) {
	// A loaded machine only makes the items seem longer, and the slices smaller.
	if _, polls := mustRun(t, open(t, 1), busy(2000)); polls < 100 {
		t.Errorf("a kernel of 20 ms was run in %d slices", polls)
	}
}

func TestPollReturnsDuringALongStopOfAChain(t *testing.T) {
	const items = 2000
	runs := make([]int, items)
	l := busy(items).Launch
	spin := l.Kernel.RunGo
	l.Kernel.RunGo = func(bound unsafe.Pointer, some launch.Items) {
		spin(bound, some)
		for i := some.Lo[0]; i < some.Hi[0]; i++ {
			runs[i]++
		}
	}
	chain := &device.Chain{Links: []device.Link{{Launch: l, Skews: [2]device.Skew{{From: -1}, {From: -1}}}}, Stride: 1}
	op := &device.Op{Kind: device.KindSweep, Sweep: device.Sweep{Chain: chain, Tiles: []device.Tile{{{Hi: 1}, {Hi: 1}}}}}
	if _, polls := mustRun(t, open(t, 1), op); polls < 50 || slices.Min(runs) != 1 || slices.Max(runs) != 1 {
		t.Errorf("a stop of 20 ms was run in %d slices, and its items from %d to %d times", polls, slices.Min(runs), slices.Max(runs))
	}
}

func TestAKernelThatWasBriefIsSlicedOnceItIsLong(t *testing.T) {
	b, itemTime := open(t, 1), time.Duration(0)
	op := launchOf(struct{}{}, 200, func(_ *struct{}, items launch.Items) {
		for start := now(); now()-start < time.Duration(items.Count())*itemTime; {
		}
	})
	for range 1000 {
		mustRun(t, b, op)
	}
	itemTime = 10 * time.Microsecond
	for range maxUntimed + 1 {
		mustRun(t, b, op)
	}
	if _, polls := mustRun(t, b, op); polls < 10 {
		t.Errorf("a kernel of 2 ms was run in %d slices", polls)
	}
}

func TestUrgentWorkAndCopiesOvertakeAKernel(t *testing.T) {
	b := open(t, 1)
	long, edge := busy(200), busy(20)
	edge.Urgent = true
	fill := &device.Op{Kind: device.KindFill, Fill: device.Fill{Data: unsafe.Pointer(new(byte)), Pattern: []byte{1}, Count: 1}}
	if done, _ := mustRun(t, b, long, fill, edge); !slices.Equal(done, []*device.Op{edge, fill, long}) {
		t.Errorf("the order was %v, want %p, %p, %p", done, edge, fill, long)
	}
}

func TestAFewLongItemsRunSideBySide(t *testing.T) {
	const threads = 4
	arrived, all := make(chan struct{}, threads), make(chan struct{})
	go func() {
		for range threads {
			<-arrived
		}
		close(all)
	}()
	mustRun(t, open(t, threads), launchOf(struct{}{}, threads, func(*struct{}, launch.Items) {
		arrived <- struct{}{}
		select {
		case <-all:
		case <-time.After(10 * time.Second):
			panic("the other items never started")
		}
	}))
}

func TestACallDoesNotHoldUpPoll(t *testing.T) {
	b, release := open(t, 1), make(chan struct{})
	defer close(release)
	if err := b.Submit(&device.Op{Kind: device.KindCall, Call: func(unsafe.Pointer) error { <-release; return nil }}); err != nil {
		t.Fatal(err)
	}
	kernel := busy(1)
	if done, _ := mustRun(t, b, kernel); done[0] != kernel {
		t.Error("a call finished that is still blocked")
	}
}

type plus struct{}

func (plus) Identity() float32            { return 0 }
func (plus) Combine(a, b float32) float32 { return a + b }

type harmonic struct {
	Sum buffer.Reduction[float32, plus]
}

// harmonicSum is rounded like vector code: once more for each piece it is given.
func harmonicSum(sum []float32, n int, dawdle func()) *device.Op {
	return launchOf(harmonic{}, n, func(k *harmonic, items launch.Items) {
		var piece float32
		for i := items.Lo[0]; i < items.Hi[0]; i++ {
			piece += 1 / float32(i+1)
		}
		k.Sum.Add(piece)
		dawdle()
	}, viewOf(sum))
}

func TestARoundedReductionDoesNotDependOnTiming(t *testing.T) {
	const n = 100_000
	for _, threads := range []int{1, 2, 7} {
		b := open(t, threads)
		var sums []float32
		for _, dawdle := range []func(){func() {}, runtime.Gosched, func() { time.Sleep(time.Microsecond) }} {
			sum := []float32{0}
			op := harmonicSum(sum, n, dawdle)
			for range 3 {
				sum[0] = 0
				mustRun(t, b, op)
				sums = append(sums, sum[0])
			}
		}
		want := math.Log(n) + 0.5772156649
		if len(slices.Compact(slices.Clone(sums))) != 1 || math.Abs(float64(sums[0])-want) > 1e-4 {
			t.Errorf("%d threads: the sums are %v, want %v each time", threads, sums, want)
		}
	}
}

func TestAnArrayReductionTouchesOnlyItsRegion(t *testing.T) {
	// Rows 1, 2, 7 and 8 and columns 11 to 13, of an allocation of 5 by 6 with a gap.
	var states, want [5][6]int
	view := access.View{Data: unsafe.Pointer(&states), Axes: [3]access.Axis{
		{Lo: 1, Hi: 9, Stride: 6, GapAt: 3, Gap: 4},
		{Lo: 11, Hi: 14, Origin: 10, Stride: 1},
	}}
	const n = 1200
	for i := range n {
		want[1+i%4][1+i%3] += i
	}
	type histogram struct{ Bins buffer.Sum[int] }
	mustRun(t, open(t, 4), launchOf(histogram{}, n, func(k *histogram, items launch.Items) {
		for i := items.Lo[0]; i < items.Hi[0]; i++ {
			*(*int)((*access.Accessor)(unsafe.Pointer(k)).At2([]int{1, 2, 7, 8}[i%4], 11+i%3, unsafe.Sizeof(i), true)) += i
		}
		time.Sleep(time.Microsecond)
	}, view))
	if states != want {
		t.Errorf("the states are %v, want %v", states, want)
	}
}

type increment struct{ X buffer.ReadWrite1[int] }

func (k *increment) items(items launch.Items) {
	for i := items.Lo[0]; i < items.Hi[0]; i++ {
		k.X.Set(i, k.X.At(i)+1) // the line that faults
	}
}

func TestAPanicNamesTheUsersLine(t *testing.T) {
	source, err := os.ReadFile("cpu_test.go")
	if err != nil {
		t.Fatal(err)
	}
	before, _, _ := strings.Cut(string(source), "// the line that faults")
	want := fmt.Sprintf("panic at cpu_test.go:%d: ", strings.Count(before, "\n")+1)
	for _, threads := range []int{1, 3} {
		_, _, err := run(open(t, threads), nil, launchOf(increment{}, 1001, (*increment).items, viewOf(make([]int, 1000))))
		if _, ok := errors.AsType[access.OutOfRange](err); !ok || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s…", err, want)
		}
	}
}

func TestASteadyLaunchDoesNotAllocate(t *testing.T) {
	b, done := open(t, 1), make([]*device.Op, 0, 2)
	ops := []*device.Op{launchOf(increment{}, 1000, (*increment).items, viewOf(make([]int, 1000))), harmonicSum([]float32{0}, 1000, func() {})}
	if n := testing.AllocsPerRun(100, func() { _, _, _ = run(b, done, ops...) }); n != 0 {
		t.Errorf("two launches make %v allocations", n)
	}
}

func BenchmarkLaunch(b *testing.B) {
	for _, threads := range []int{1, 2} {
		for _, n := range []int{1, 10_000, 1_000_000} {
			b.Run(fmt.Sprintf("threads=%d/items=%d", threads, n), func(b *testing.B) {
				backend, done := open(b, threads), make([]*device.Op, 0, 1)
				ops := []*device.Op{launchOf(increment{}, n, (*increment).items, viewOf(make([]int, n)))}
				b.ReportAllocs()
				for b.Loop() {
					if _, _, err := run(backend, done, ops...); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func TestLanesAreThoseOfTheProcessorsVectors(t *testing.T) {
	want := 4
	if x := &features.X86; x.HasAVX512F && x.HasAVX512DQ && x.HasAVX512BW && x.HasAVX512VL {
		want = 16
	} else if x.HasAVX2 && x.HasFMA {
		want = 8
	}
	if got := Lanes(); got != want {
		t.Errorf("got %d lanes, want %d", got, want)
	}
}
