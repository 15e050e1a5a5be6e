package gputest

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"unsafe"

	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/device/gpu"
	"github.com/celerity-go/celerity/internal/model/launch"
)

func mustSay(t *testing.T, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got %v, want an error that says %q", err, phrase)
		}
	}
}

func cooperation(t *testing.T, bind Binding) {
	const words = 5000
	for seed := range seeds(4) {
		t.Setenv("STANDIN_SEED", fmt.Sprint(seed))
		must(t, use(bind(), oneDevice, func(s *session) {
			total := s.alloc(device.Of(0), 1)
			s.then(launchOp(sum, total, s.moved(s.counting(words), device.Of(0))))
			s.expect(total, func(int) int { return words * (words - 1) / 2 })
		}))
	}
}

func steadyLaunch(t *testing.T, bind Binding) {
	must(t, use(bind(), oneDevice, func(s *session) {
		a := s.alloc(device.Of(0), 10)
		ops := []*device.Op{launchOp(increment, a, a), launchOp(increment, a, a), copyOp(s.alloc(device.Pinned, 10), a)}
		step := func() {
			for _, op := range ops {
				s.then(op)
			}
			s.finish()
		}
		for range 10 {
			step()
		}
		if n := testing.AllocsPerRun(100, step); n > 0 {
			t.Errorf("a step makes %v allocations", n)
		}
	}))
}

// extremeCopies spreads numbers out on a device and gathers them again.
func extremeCopies(t *testing.T, bind Binding) {
	limit := 1<<31 - 1
	if onStandIn() {
		limit = 1 << 16
		t.Setenv("STANDIN_MAX_PITCH", fmt.Sprint(limit))
	}
	for _, shape := range []struct{ rows, planes, rowPitch, planePitch int }{
		{2, 1, limit + 5, 2 * (limit + 5)},
		{1, 2, 4, limit/4*4 + 8},
		{2, 2, 8, limit/8*8 + 16},
		{100_000, 1, 12, 1_200_000},
		{2, 70_000, 8, 24},
	} {
		words := shape.rows * shape.planes
		must(t, use(bind(), device.Config{Devices: 2}, func(s *session) {
			sparse := s.alloc(device.Of(0), ((shape.planes-1)*shape.planePitch+(shape.rows-1)*shape.rowPitch)/4+2).side()
			sparse.RowPitch, sparse.PlanePitch = shape.rowPitch, shape.planePitch
			dense := func(a array) device.Side {
				return device.Side{Memory: a.memory, Data: a.data, RowPitch: 4, PlanePitch: 4 * shape.rows}
			}
			back := s.alloc(device.Of(1), words)
			for _, ends := range [][2]device.Side{{sparse, dense(s.counting(words))}, {dense(back), sparse}} {
				s.then(&device.Op{Kind: device.KindCopy, Copy: device.Copy{Dst: ends[0], Src: ends[1], Width: 4, Rows: shape.rows, Planes: shape.planes}})
			}
			s.expect(back, func(i int) int { return i })
		}))
	}
}

func launchOnce(bind Binding, k *launch.Kernel) error {
	return use(bind(), oneDevice, func(s *session) {
		a := s.alloc(device.Of(0), 1)
		s.then(launchOp(k, a, a))
		s.finish()
	})
}

func noCode(t *testing.T, bind Binding) {
	mustSay(t, launchOnce(bind, &launch.Kernel{Struct: launch.Struct{Name: "diffuse"}}), "diffuse", "go generate")
}

func badSource(t *testing.T, bind Binding) {
	mustSay(t, launchOnce(bind, kernelOf("int x = misspelt;", "none")), "cannot compile", "misspelt")
}

// churn runs ranks at once, while other goroutines fight for the threads and the
// collector runs without pause.
func churn(t *testing.T, bind Binding) {
	var stop atomic.Bool
	var noise, ranks sync.WaitGroup
	noise.Go(func() {
		for !stop.Load() {
			var batch sync.WaitGroup
			for i := range 50 {
				batch.Go(func() {
					if i%10 == 0 {
						runtime.LockOSThread() // the thread ends with the goroutine
					}
					runtime.KeepAlive(unsafe.SliceData(make([]*int, 1000+i)))
					runtime.Gosched()
				})
			}
			batch.Wait()
			runtime.GC()
		}
	})
	for range 4 {
		ranks.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			for range seeds(10) {
				if err := relay(yielding{bind()}, 1000); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	ranks.Wait()
	stop.Store(true)
	noise.Wait()
}

// yielding invites the scheduler in between choosing a GPU and using it.
type yielding struct{ gpu.Driver }

func (d yielding) Activate(ordinal int) error {
	defer runtime.Gosched()
	return d.Driver.Activate(ordinal)
}

// tracking remembers which GPU is active.
type tracking struct {
	gpu.Driver
	active int
}

func (d *tracking) Activate(ordinal int) error {
	d.active = ordinal
	return d.Driver.Activate(ordinal)
}

// firstGPUStaysActive looks where MPI would be called.
func firstGPUStaysActive(t *testing.T, bind Binding) {
	d := &tracking{Driver: bind(), active: -1}
	after := func(call string) {
		if d.active != 0 {
			t.Errorf("GPU %d is active after %s", d.active, call)
		}
	}
	must(t, use(d, device.Config{Devices: 2}, func(s *session) {
		after("Open")
		a := s.alloc(device.Of(1), 17<<20) // too large for the pool to keep
		after("Alloc")
		s.then(launchOp(increment, a, array{a.memory, a.data, 1}))
		after("Submit")
		s.finish()
		after("Poll")
		s.free(a)
		after("Free")
	}))
	after("Close")
}
