//go:build unix

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/npy"
	"github.com/celerity-go/celerity/rangemapper"
)

func init() {
	for name, host := range map[string]func() error{
		"serves": serves, "reopens": reopens, "idles": idles, "fails-beside-idlers": failsBesideIdlers, "exits-open": exitsOpen,
		"fails-again": failsAgain, "fails-at-once": failsAtOnce,
	} {
		scenarios[name] = func() { exitWith(host()) }
	}
}

func exitWith(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		celerity.Exit(1)
	}
	celerity.Exit(0)
}

// hosting opens a runtime for a host, and closes it.
func hosting(host func(*celerity.Queue) error, opts ...celerity.Option) error {
	rt, err := celerity.Open(context.Background(), opts...)
	if err != nil {
		return err
	}
	return errors.Join(host(rt.Queue()), rt.Close())
}

type publish[T any] struct {
	To    buffer.Write1[T]
	Value T
}

func (t *publish[T]) Run(*celerity.Host) error {
	t.To.Set(0, t.Value)
	return nil
}

// fromRankZero gives every rank the value that rank 0 passes.
func fromRankZero[T any](q *celerity.Queue, value T) (T, error) {
	b := buffer.New1[T](q, 1)
	defer b.Free()
	celerity.HostOnce(q, publish[T]{b.Overwrite(rangemapper.All()), value})
	shared, err := celerity.Fence(q, b).Wait()
	if err != nil {
		return value, err
	}
	return shared[0], nil
}

type request struct {
	Cell int
	Quit bool
}

// answer takes a pair of steps on every rank, and returns the cell that rank 0 asks for.
func (f *field) answer(r request) (cell []int, quit bool, err error) {
	if r, err = fromRankZero(f.q, r); err != nil || r.Quit {
		return nil, true, err
	}
	f.advance(1)
	cell, err = celerity.FenceBox(f.q, f.cur, grid.Size(1).With(0, r.Cell, r.Cell+1)).Wait()
	return cell, false, err
}

// serves steps a field from the HTTP handlers of rank 0, which the other ranks follow.
func serves() error {
	return hosting(func(q *celerity.Queue) error {
		f, answers := newField(q), 0
		if q.Rank() != 0 {
			for quit := false; !quit; answers++ {
				_, quit, _ = f.answer(request{})
			}
			fmt.Println("followed", answers-1)
			return nil
		}
		var turn sync.Mutex
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			turn.Lock()
			defer turn.Unlock()
			index, _ := strconv.Atoi(r.FormValue("cell"))
			if cell, _, err := f.answer(request{Cell: index}); err != nil {
				fmt.Fprint(w, err)
			} else {
				fmt.Fprint(w, float64(cell[0])/(cells+1), " pairs")
			}
		}))
		var clients sync.WaitGroup
		for _, cell := range []int{0, cells, cells - 1, -1, 7} {
			clients.Go(func() {
				if response, err := http.Get(fmt.Sprint(server.URL, "?cell=", cell)); err == nil {
					text, _ := io.ReadAll(response.Body)
					fmt.Printf("%s\n", text)
				}
			})
		}
		clients.Wait()
		server.Close()
		if cell, _, _ := f.answer(request{Cell: cells / 2}); len(cell) == 1 && cell[0] == 6*(cells+1) {
			fmt.Println("right after 6 requests")
		}
		_, _, err := f.answer(request{Quit: true})
		return err
	})
}

// holdings are what a process might leak.
type holdings struct{ Goroutines, Threads, Files, Mappings, HeapKiB, ResidentKiB int }

func held() (h holdings) {
	for range 3 { // some memory is unmapped by cleanups, which run after a collection
		runtime.GC()
		time.Sleep(10 * time.Millisecond)
	}
	debug.FreeOSMemory()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	files, _ := os.ReadDir("/proc/self/fd")
	threads, _ := os.ReadDir("/proc/self/task")
	mappings, _ := os.ReadFile("/proc/self/maps")
	sizes, _ := os.ReadFile("/proc/self/statm")
	var all, resident int
	fmt.Sscan(string(sizes), &all, &resident)
	return holdings{runtime.NumGoroutine(), len(threads), len(files), bytes.Count(mappings, []byte("\n")), int(memory.HeapAlloc >> 10), resident * os.Getpagesize() >> 10}
}

// reopens opens and closes 1,000 times. Anything that each turn leaks exceeds the slack.
func reopens() error {
	var before holdings
	for turn := -50; turn < 1000; turn++ {
		if turn == 0 {
			before = held()
		}
		if err := hosting(func(q *celerity.Queue) error {
			got, err := celerity.Fence(q, buffer.From1(q, []int{turn})).Wait()
			if err == nil {
				got[0], err = fromRankZero(q, got[0]+q.Rank())
			}
			if err == nil && got[0] != turn {
				err = fmt.Errorf("turn %d gives %d", turn, got)
			}
			return err
		}); err != nil {
			return err
		}
	}
	after := held()
	if after.Goroutines > before.Goroutines+2 || after.Threads > before.Threads+20 || after.Files > before.Files+2 ||
		after.Mappings > before.Mappings+100 || after.HeapKiB > before.HeapKiB+200 || after.ResidentKiB > before.ResidentKiB+4000 {
		return fmt.Errorf("%+v have become %+v", before, after)
	}
	fmt.Printf("no leak: %+v, then %+v\n", before, after)
	return nil
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for a wrong argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// idles rests for the time in its argument, first on all ranks, and then on rank 0 while
// the others wait for its request. It prints the CPU time of each.
func idles() error {
	pause, err := time.ParseDuration(os.Args[2])
	if err != nil {
		return err
	}
	return hosting(func(q *celerity.Queue) error {
		f := newField(q)
		f.advance(1)
		if err := q.Barrier(); err != nil {
			return err
		}
		start := cpuTime()
		time.Sleep(pause)
		idle := cpuTime()
		if q.Rank() == 0 {
			time.Sleep(pause)
		}
		asked := time.Now()
		if _, err := fromRankZero(q, 0); err != nil {
			return err
		}
		fmt.Printf("rank %d took %v of CPU while idle, and %v in a wait of %v\n", q.Rank(), idle-start, cpuTime()-idle, time.Since(asked))
		f.advance(1)
		return f.verify(2)
	})
}

var errLibrary = errors.New("the library's own error")

// failsBesideIdlers fails on rank 0, long before the others come to the same call.
func failsBesideIdlers() error {
	err := hosting(func(q *celerity.Queue) error {
		if q.Rank() != 0 {
			<-q.Context().Done()
			time.Sleep(100 * time.Millisecond)
		}
		q.Fail(errLibrary)
		return nil
	})
	if !errors.Is(err, errLibrary) {
		return fmt.Errorf("the run ends with %v", err)
	}
	fmt.Println("recognised")
	return hosting(healthy)
}

// failsAtOnce fails on one rank as soon as that has opened, which must not make Open fail on the others.
func failsAtOnce() error {
	for turn := range 30 {
		rt, err := celerity.Open(context.Background())
		if err != nil {
			return fmt.Errorf("opening fails in turn %d: %w", turn, err)
		}
		if q := rt.Queue(); q.Rank() == 0 {
			q.Fail(errLibrary)
		}
		if rt.Close() == nil {
			return errors.New("the run has not failed")
		}
	}
	return hosting(healthy)
}

// noteHandle notes the handle of its communicator, which MPI gives out again once it is free.
type noteHandle struct{ seen map[int]bool }

func (t *noteHandle) Run(h *celerity.Host) error {
	handle, _ := h.Communicator()
	t.seen[handle] = true
	return nil
}

// failsAgain opens anew after each of many failures, as a server would.
func failsAgain() error {
	const turns = 20
	handles := map[int]bool{}
	for range turns {
		if err := hosting(func(q *celerity.Queue) error {
			celerity.HostCollective(q, grid.Size(1), noteHandle{handles})
			_ = q.Barrier() // it may hear of another rank's failure
			q.Fail(errLibrary)
			return nil
		}); err == nil {
			return errors.New("the run has not failed")
		}
	}
	if len(handles) > turns/2 {
		return fmt.Errorf("%d runs have had %d communicators", turns, len(handles))
	}
	return hosting(healthy)
}

// exitsOpen never closes its runtime.
func exitsOpen() error {
	rt, err := celerity.Open(context.Background())
	if err != nil {
		return err
	}
	f := newField(rt.Queue())
	f.advance(5)
	npy.Save(f.q, "field.npy", f.cur)
	return nil
}
