package celerity_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/run/submit"
	"github.com/celerity-go/celerity/npy"
	"github.com/celerity-go/celerity/output"
	"github.com/celerity-go/celerity/rangemapper"
)

func open(t *testing.T, opts ...celerity.Option) (*celerity.Runtime, *celerity.Queue) {
	t.Helper()
	rt, err := celerity.Open(t.Context(), append(opts, celerity.WithBackend("go"))...)
	must(t, err)
	t.Cleanup(func() { _ = rt.Close() })
	return rt, rt.Queue()
}

// Each use returns its error, if it has any to return.
var queueUses = map[string]func(*celerity.Queue, buffer.Buffer2[float32]) error{
	"a kernel": func(q *celerity.Queue, u buffer.Buffer2[float32]) error {
		celerity.For2(q, u.Bounds(), fill{Out: u.Write(rangemapper.OneToOne())})
		return q.Barrier()
	},
	"a buffer": func(q *celerity.Queue, _ buffer.Buffer2[float32]) error {
		s := buffer.FromValue(q, 1)
		defer s.Free()
		_, err := celerity.FenceValue(q, s).Wait()
		return err
	},
	"a collective": func(q *celerity.Queue, u buffer.Buffer2[float32]) error {
		celerity.AllGather(q, u)
		_, err := celerity.Fence(q, u).Wait()
		return err
	},
	"a load": func(q *celerity.Queue, _ buffer.Buffer2[float32]) error {
		if _, err := npy.Shape(q, "missing.npy"); !errors.Is(err, os.ErrNotExist) {
			return err
		}
		return nil
	},
	"Stopping": func(q *celerity.Queue, _ buffer.Buffer2[float32]) error {
		q.Flush()
		q.Notify(func() {})
		if q.Stopping() {
			return q.Barrier()
		}
		return nil
	},
}

func TestAnyGoroutineMayUseAnOpenQueueInTurn(t *testing.T) {
	for _, check := range []bool{false, true} {
		rt, q := open(t, celerity.WithDevices(2), celerity.WithCheck(check))
		u, one, other := buffer.Zeros1[uint64](q, 4), buffer.FromValue(q, uint64(1)), filled(q, "other", 4, 4)
		var turn sync.Mutex
		var running sync.WaitGroup
		for name, use := range queueUses {
			for range 10 {
				running.Go(func() {
					turn.Lock()
					defer turn.Unlock()
					raiseTwice(q, u, one)
					if err := use(q, other); err != nil {
						t.Errorf("%s: %v", name, err)
					}
				})
			}
		}
		running.Wait()
		future := celerity.Fence(q, u)
		must(t, rt.Close())
		must(t, rt.Close())
		if got, err := future.Wait(); err != nil || !slices.Equal(got, []uint64{100, 100, 100, 100}) {
			t.Errorf("after Close the future has %v, %v", got, err)
		}
	}
}

// block submits a host task that runs until the run fails or release is called.
func block(q *celerity.Queue) (started <-chan struct{}, release func()) {
	running := make(chan struct{})
	ctx, release := context.WithCancel(q.Context())
	celerity.HostOnce(q, call{func(*celerity.Host) error { close(running); <-ctx.Done(); return nil }})
	return running, release
}

func TestCallsThatOverlapFailAnOpenQueue(t *testing.T) {
	rt, q := open(t)
	block(q)
	var running sync.WaitGroup
	for range 2 {
		running.Go(func() { _ = q.Barrier() })
	}
	running.Wait()
	wantError(t, rt.Close(), "open_test.go:", "while another goroutine is using it")
}

func TestAnOpenQueuesOwnTasksMayNeitherUseNorCloseIt(t *testing.T) {
	for place, inside := range map[string]func(*celerity.Queue, func()){
		"inside the host task call": func(q *celerity.Queue, f func()) {
			celerity.HostOnce(q, call{func(*celerity.Host) error { f(); return nil }})
		},
		"inside a function given to Notify": func(q *celerity.Queue, f func()) { q.Notify(f) },
	} {
		for _, closes := range []bool{false, true} {
			rt, q := open(t)
			inside(q, func() {
				if use := map[bool]func() error{false: q.Barrier, true: rt.Close}[closes]; use() == nil {
					t.Errorf("a call from %s has no error", place)
				}
			})
			_ = q.Barrier()
			wantError(t, rt.Close(), "used at open_test.go:", place)
		}
	}
}

func TestUseAfterAFailureOrCloseIsAnError(t *testing.T) {
	cause := errors.New("the cause")
	for want, end := range map[string]func(*celerity.Runtime){
		"closed":    func(rt *celerity.Runtime) { must(t, rt.Close()) },
		"the cause": func(rt *celerity.Runtime) { rt.Queue().Fail(cause) },
		"host task": func(rt *celerity.Runtime) {
			celerity.HostOnce(rt.Queue(), call{func(*celerity.Host) error { return cause }})
			<-rt.Queue().Context().Done()
		},
	} {
		rt, q := open(t, celerity.WithLog(100))
		u := filled(q, "u", 4, 4)
		end(rt)
		for range 2 {
			var running sync.WaitGroup
			for name, use := range queueUses {
				running.Go(func() {
					if err := use(q, u); err == nil || want != "closed" && !errors.Is(err, cause) {
						t.Errorf("%s gives %v, not %s", name, err, want)
					}
				})
			}
			running.Wait()
			wantError(t, q.Barrier(), want)
			if err := rt.Close(); errors.Is(err, cause) != (want != "closed") {
				t.Errorf("Close gives %v after %s", err, want)
			}
		}
	}
}

func TestCloseTurnsALateCallerAwayWithoutFailing(t *testing.T) {
	for range 50 {
		rt, q := open(t, celerity.WithLog(100))
		u, late := filled(q, "u", 4, 4), make(chan error)
		go func() {
			var err error
			for err == nil {
				err = queueUses["a kernel"](q, u)
			}
			late <- err
		}()
		must(t, rt.Close())
		wantError(t, <-late, "closed")
	}
}

func TestWorkThatIsLeftAloneGetsDone(t *testing.T) {
	rt, q := open(t, celerity.WithDevices(4))
	waveSteps(q, filled(q, "u", 16, 16), filled(q, "v", 16, 16), 3)
	started, release := block(q)
	<-started
	release()
	must(t, rt.Close())
}

func TestOpenRefusesWhatItCannotRun(t *testing.T) {
	_, err := celerity.Open(t.Context(), celerity.WithRanks(2))
	wantError(t, err, "one rank", "use Run")
	_, err = celerity.Open(t.Context(), celerity.WithLookahead("far"))
	wantError(t, err, "CELERITY_LOOKAHEAD")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := celerity.Open(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled context gives %v", err)
	}
}

func TestCancellingTheContextOfOpenIsAsInRun(t *testing.T) {
	for _, listens := range []bool{false, true} {
		ctx, cancel := context.WithCancel(t.Context())
		rt, err := celerity.Open(ctx, celerity.WithBackend("go"))
		must(t, err)
		q := rt.Queue()
		if listens && q.Stopping() {
			t.Error("the run stops unasked")
		}
		cancel()
		if !listens {
			<-q.Context().Done()
		}
		for !q.Stopping() {
		}
		if err := rt.Close(); errors.Is(err, context.Canceled) == listens {
			t.Errorf("a program that calls Stopping: %t; Close gives %v", listens, err)
		}
	}
}

func TestAnOpenRuntimeMayBeADryRun(t *testing.T) {
	rt, q := open(t, celerity.WithDryRun(100))
	if _, err := celerity.Fence(q, filled(q, "u", 1<<20, 1<<20)).Wait(); !errors.Is(err, celerity.ErrDryRun) || q.Ranks() != 100 {
		t.Errorf("%d ranks give %v", q.Ranks(), err)
	}
	must(t, rt.Close())
}

func TestFailWaitsForTheSavesOfAnOpenQueueButNotForLaterOnes(t *testing.T) {
	own, dir := errors.New("its own"), t.TempDir()
	early, late := filepath.Join(dir, "early.npy"), filepath.Join(dir, "late.npy")
	rt, q := open(t, celerity.WithStallReport(time.Hour))
	u, slowDisk := filled(q, "u", 4, 4), make(chan struct{})
	celerity.HostOnce(q, call{func(*celerity.Host) error { <-slowDisk; return nil }}, output.Lane())
	npy.Save(q, early, u)

	// A handler cancels the run, while the time loop goes on.
	go q.Fail(own)
	for !submit.Of(q).Ending() {
		runtime.Gosched()
	}
	npy.Save(q, late, u)
	close(slowDisk)
	err := rt.Close()
	if _, missing := os.Stat(early); missing != nil || !errors.Is(err, own) {
		t.Errorf("the file: %v; the run: %v", missing, err)
	}
	wantError(t, err, "its own; not saved: "+late)
}

func TestNotifyNeedsNoLaterTasks(t *testing.T) {
	for _, devices := range []int{1, 4} {
		rt, q := open(t, celerity.WithDevices(devices))
		waveSteps(q, filled(q, "u", 16, 16), filled(q, "v", 16, 16), 3)
		notified := make(chan struct{}, 1)
		q.Notify(func() { notified <- struct{}{} })
		<-notified

		started, release := block(q)
		q.Notify(func() { notified <- struct{}{} })
		<-started
		select {
		case <-notified:
			t.Error("the function is called while a task is running")
		case <-time.After(50 * time.Millisecond):
			release()
			<-notified
		}
		must(t, rt.Close())
	}
}

func TestAMisuseOfTheQueueNamesTheCallerOfAHelper(t *testing.T) {
	rt, q := open(t)
	u, one := buffer.Zeros1[uint64](q, 4), buffer.FromValue(q, uint64(1))
	line := lineBelow()
	q.Notify(func() { raiseTwice(q, u, one) })
	<-q.Context().Done()
	wantError(t, rt.Close(), "used at "+line+" from inside")
}

func TestAFencesBadBoxIsAnErrorOfThatFenceAlone(t *testing.T) {
	for _, ranks := range []int{1, 3} {
		must(t, asGo(func(q *celerity.Queue) error {
			u := filled(q, "u", 4, 4)
			for _, box := range []grid.Box{grid.Size(5, 4), grid.Size(4), {}, u.Bounds().With(1, -1, 2), grid.Size(1<<62, 1<<62)} {
				line := lineBelow()
				got, err := celerity.FenceBox(q, u, box).Wait()
				if want := fmt.Sprintf(`fence at %s: the box %s is not a part of buffer "u", whose bounds are [0,4)×[0,4)`, line, box); got != nil || fmt.Sprint(err) != want {
					return fmt.Errorf("got %v and %v, want %s", got, err, want)
				}
			}
			if got, err := celerity.FenceBox(q, u, grid.Size(4, 1)).Wait(); !slices.Equal(got, []float32{1, 1, 1, 1}) {
				return fmt.Errorf("the next fence has %v, %v", got, err)
			}
			return nil
		}, celerity.WithRanks(ranks)))
	}
}

func TestABoxThatIsBadOnOneRankOnlyIsADivergence(t *testing.T) {
	wantError(t, asGo(func(q *celerity.Queue) error {
		_, _ = celerity.FenceBox(q, filled(q, "u", 4, 4), grid.Size(4+q.Rank(), 4)).Wait()
		<-q.Context().Done()
		return nil
	}, celerity.WithRanks(2)), "diverge", "a fence at open_test.go:")
}
