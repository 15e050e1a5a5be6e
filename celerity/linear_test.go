package celerity_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/test/testenv"
	"github.com/celerity-go/celerity/rangemapper"
)

// A scatter places n boxes that do not touch each other in a plane.
type scatter uint8

const (
	everySecondRow scatter = iota
	everySecondColumn
	singleElements
	chessboard
)

func (s scatter) String() string {
	return [...]string{"every second row", "every second column", "single elements", "a chessboard"}[s]
}

func (s scatter) plane(n int) grid.Box {
	return [...]grid.Box{grid.Size(2*n, 32), grid.Size(32, 2*n), grid.Size(4096, 4096), grid.Size(n/16+1, 32)}[s]
}

func (s scatter) box(n, i int) grid.Box {
	plane := s.plane(n)
	cell := func(i, j int) grid.Box { return plane.With(0, i, i+1).With(1, j, j+1) }
	switch s {
	case everySecondRow:
		return plane.With(0, 2*i, 2*i+1)
	case everySecondColumn:
		return plane.With(1, 2*i, 2*i+1)
	case singleElements:
		place := i * 2_654_435 % (1 << 22)
		return cell(place>>11*2, place%(1<<11)*2)
	}
	return cell(i/16, i%16*2+i/16%2)
}

// fragments is a user's own mapper. It gives a chunk the boxes of a scatter that lie in it or, unless own is set, anywhere.
type fragments struct {
	scatter
	n   int
	own bool
}

var mapperCalls atomic.Int64

func (f fragments) Map(chunk, bounds grid.Box) grid.Region {
	mapperCalls.Add(1)
	boxes := make([]grid.Box, f.n)
	for i := range boxes {
		boxes[i] = f.box(f.n, i)
	}
	if f.own {
		return grid.Union(boxes...).Intersect(chunk.Region())
	}
	return grid.Union(boxes...)
}

// ownBox is a user's own mapper that gives a chunk itself, and differs from task to task.
type ownBox struct{ task int }

func (ownBox) Map(chunk, _ grid.Box) grid.Region {
	mapperCalls.Add(1)
	return chunk.Region()
}

// manyOf holds programs with n tasks, or with a few tasks of n fragments.
func manyOf() map[string]func(q *celerity.Queue, n int) {
	type field = buffer.Buffer2[float32]
	own := rangemapper.OneToOne()
	zeros := func(q *celerity.Queue, b grid.Box) field { return buffer.Zeros2[float32](q, b.Len(0), b.Len(1)) }
	pass := func(q *celerity.Queue, rng grid.Box, to field, write rangemapper.Mapper, from field, read rangemapper.Mapper) {
		celerity.For2(q, rng, shift{In: from.Read(read), Out: to.Write(write)})
	}
	small := grid.Size(8, 8)
	programs := map[string]func(*celerity.Queue, int){
		"buffers": func(q *celerity.Queue, n int) {
			all := []field{zeros(q, small)}
			for i := range n {
				all = append(all, zeros(q, small))
				pass(q, small, all[i+1], own, all[i], rangemapper.Star(1))
			}
			for i := range n {
				pass(q, small, all[i], own, all[n-i/2], own)
			}
			for _, b := range all {
				b.Free()
			}
		},
		"buffers from the program's data": func(q *celerity.Queue, n int) {
			u := zeros(q, small)
			for range n {
				pass(q, small, buffer.From2(q, make([]float32, 64), 8, 8), own, u, own)
			}
		},
		"reads of one thing": func(q *celerity.Queue, n int) {
			one, rows := filled(q, "one", 8, 8), zeros(q, grid.Size(n, 8))
			for i := range n {
				pass(q, rows.Bounds().With(0, i, i+1), rows, own, one, rangemapper.All())
			}
		},
		"sums of rows": func(q *celerity.Queue, n int) {
			rows, sum := filled(q, "rows", n, 8), buffer.FromValue[float32](q, 0)
			for i := range n {
				celerity.For2(q, rows.Bounds().With(0, i, i+1), total{rows.Read(own), sum.Accumulate()})
			}
			celerity.FenceValue(q, sum)
		},
		"lanes": func(q *celerity.Queue, n int) {
			u := filled(q, "u", 8, 8)
			for i := range n {
				celerity.HostFor(q, small, peek{In: u.Read(own)}, celerity.Lane(fmt.Sprint(i)))
			}
		},
	}
	for s := everySecondRow; s <= chessboard; s++ {
		boxByBox := func(q *celerity.Queue, n int, u field, mapper func(i int) rangemapper.Mapper) {
			for i := range n {
				celerity.For2(q, s.box(n, i), fill{Out: u.Write(mapper(i))})
			}
		}
		programs["tasks on "+s.String()] = func(q *celerity.Queue, n int) {
			u := zeros(q, s.plane(n))
			boxByBox(q, n, u, func(int) rangemapper.Mapper { return own })
			boxByBox(q, n, u, func(i int) rangemapper.Mapper { return ownBox{i} })
			pass(q, u.Bounds(), zeros(q, u.Bounds()), own, u, own)
			boxByBox(q, n, u, func(int) rangemapper.Mapper { return own })
			celerity.Fence(q, u)
		}
		programs["a mapper of "+s.String()] = func(q *celerity.Queue, n int) {
			u, v := zeros(q, s.plane(n)), zeros(q, s.plane(n))
			for range 2 {
				pass(q, u.Bounds(), u, own, v, fragments{s, n, false})
				pass(q, u.Bounds(), v, fragments{s, n, true}, u, fragments{s, n, false})
			}
			pass(q, u.Bounds(), u, own, v, rangemapper.All())
		}
	}
	return programs
}

var linearJobs = [][2]int{{1, 1}, {3, 2}}

func planMany(tb testing.TB, program func(*celerity.Queue, int), n int, job [2]int) {
	if err := asGo(func(q *celerity.Queue) error {
		program(q, n)
		return nil
	}, celerity.WithDryRun(job[0]), celerity.WithDevices(job[1])); err != nil {
		tb.Fatal(err)
	}
}

func TestTenTimesTheTasksOrFragmentsTakeAboutTenTimesTheMemoryAndCalls(t *testing.T) {
	n, jobs := testenv.Size(100, 300, 300), linearJobs
	if testing.Short() { // as under the race detector
		jobs = jobs[:1]
	}
	for name, program := range manyOf() {
		for _, job := range jobs {
			var bytes, calls [2]int64
			for i := range bytes {
				var before, after runtime.MemStats
				mapperCalls.Store(0)
				runtime.ReadMemStats(&before)
				planMany(t, program, n+9*n*i, job)
				runtime.ReadMemStats(&after)
				bytes[i], calls[i] = int64(after.TotalAlloc-before.TotalAlloc), mapperCalls.Load()
			}
			if bytes[1] > 15*bytes[0] || calls[1] > 11*calls[0] {
				t.Errorf("%s, on %d ranks: %d bytes, and %d calls of a mapper", name, job[0], bytes, calls)
			}
		}
	}
}

// BenchmarkLinearPlanning should take at most 1.5 times as long for each task or fragment at the larger size.
func BenchmarkLinearPlanning(b *testing.B) {
	programs := manyOf()
	for _, name := range slices.Sorted(maps.Keys(programs)) {
		for _, job := range linearJobs {
			for _, n := range []int{1000, 10_000} {
				b.Run(fmt.Sprintf("%s/ranks=%d/n=%d", name, job[0], n), func(b *testing.B) {
					for b.Loop() {
						planMany(b, programs[name], n, job)
					}
					b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/each")
				})
			}
		}
	}
}

func TestALongHistoryIsPlannedInLittleMemory(t *testing.T) {
	const tasks, mostEach = 20_000, 4 << 10
	var before, during, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	s := statsOf(t, func(q *celerity.Queue) error {
		rows := buffer.New2[float32](q, tasks, 16)
		for i := range tasks {
			row := rangemapper.Axes(rangemapper.Between(i, i+1), rangemapper.Along(1))
			celerity.For2(q, grid.Size(1, 16), fill{Out: rows.Overwrite(row)})
		}
		runtime.GC()
		runtime.ReadMemStats(&during)
		return nil
	}, celerity.WithDryRun(1))[0]
	runtime.ReadMemStats(&after)
	if held, each := int64(during.HeapAlloc-before.HeapAlloc), (after.TotalAlloc-before.TotalAlloc)/tasks; held > 8<<20 || each > mostEach || s.Allocations != 1 {
		t.Errorf("%d bytes are held, and %d allocated for each task: %+v", held, each, s)
	}
}

func TestAChainThatIsPlannedAfreshSeldomAllocates(t *testing.T) {
	const tasks = 1000
	countAllocations(t)
	must(t, asGo(func(q *celerity.Queue) error {
		u, v := buffer.Zeros1[uint64](q, 8), buffer.Zeros1[uint64](q, 8)
		if least := leastAllocations(func() {
			for step := range tasks {
				stirInto(q, u, v, rangemapper.Star(1), step)
				u, v = v, u
			}
		}); least > tasks/4 {
			t.Errorf("%d tasks make %d allocations", tasks, least)
		}
		return nil
	}, celerity.WithDryRun(1), celerity.WithReplay(false)))
}

func TestALoopWithTemporaryBuffersChecksItsMappersOnlyAtFirst(t *testing.T) {
	var calls [2]int64
	for i, steps := range []int{100, 1000} {
		mapperCalls.Store(0)
		planMany(t, func(q *celerity.Queue, n int) {
			for range n {
				temporary := buffer.New2[float32](q, 8, 8)
				celerity.For2(q, temporary.Bounds(), fill{Out: temporary.Write(ownBox{})})
				temporary.Free()
			}
		}, steps, [2]int{2, 1})
		calls[i] = mapperCalls.Load()
	}
	if calls[1] != calls[0] {
		t.Errorf("the mapper is called %d times", calls)
	}
}

func TestTheStatisticsCountTheRuntimesOwnMemory(t *testing.T) {
	path := filepath.Join(t.TempDir(), "stats.json")
	var during runtime.MemStats
	must(t, asGo(func(q *celerity.Queue) error {
		manyOf()["buffers"](q, 100)
		runtime.ReadMemStats(&during)
		return nil
	}, celerity.WithDryRun(2), celerity.WithStats(path)))
	text, err := os.ReadFile(path)
	must(t, err)
	var got []struct {
		Bytes uint64 `json:"runtime_bytes"`
	}
	must(t, json.Unmarshal(text, &got))
	if got[0].Bytes < during.HeapInuse {
		t.Errorf("the heap has had %d bytes: %s", during.HeapInuse, text)
	}
}
