package callsite

import (
	"fmt"
	"runtime"
	"sync"
	"testing"
)

// A queue stands for the runtime's front.
type queue struct{ sites Finder }

func (q *queue) helper()      { q.sites.MarkCaller() }
func (q *queue) submit() Site { return q.sites.Caller(1) }

func inlined(q *queue) Site { return q.submit() }

//go:noinline
func library(q *queue) Site {
	q.helper()
	return q.submit()
}

func recursive[T any](q *queue, depth int) Site {
	q.helper()
	if depth == 0 {
		return library(q)
	}
	return recursive[T](q, depth-1)
}

func twoLines(q *queue) (a, b Site) {
	q.helper()
	a = q.submit()
	b = q.submit()
	return a, b
}

type solver struct{ *queue }

func (s solver) step() Site {
	s.helper()
	return s.submit()
}

func line() string {
	_, _, n, _ := runtime.Caller(1)
	return fmt.Sprint("finder_test.go:", n)
}

func TestASiteIsTheNearestCallOutsideTheHelpers(t *testing.T) {
	q := new(queue)
	var wrapped interface{ step() Site } = &solver{q}
	bound := solver{q}.step
	want := func(got Site, line string) {
		t.Helper()
		if got.String() != line {
			t.Errorf("the site is %s, not %s", got, line)
		}
	}
	var running sync.WaitGroup
	for range 3 {
		running.Go(func() {
			for depth := range 300 { // the stack and the table both grow
				want(q.submit(), line())
				want(library(q), line())
				want(library(q), line())
				want(recursive[int](q, depth%100), line())
				want(recursive[int](q, depth%100), line())
				want(wrapped.step(), line())
				want(wrapped.step(), line())
				want(bound(), line())
				want(bound(), line())
			}
		})
	}
	running.Wait()
	if first, second := inlined(q), inlined(q); first.String() != second.String() {
		t.Errorf("a function that is no helper has the sites %s and %s", first, second)
	}
}

func TestTheLinesOfAHelperHaveDifferentSitesWithOneName(t *testing.T) {
	if a, b := twoLines(new(queue)); a == b || a.String() != b.String() {
		t.Errorf("the sites are %x at %s, and %x at %s", uint64(a), a, uint64(b), b)
	}
}

func TestAHelperThatIsAWholeGoroutineIsNamedItself(t *testing.T) {
	q, done := new(queue), make(chan [2]string)
	go func() {
		q.helper()
		done <- [2]string{q.submit().String(), line()}
	}()
	if got := <-done; got[0] != got[1] {
		t.Errorf("the site is %s, not %s", got[0], got[1])
	}
}

func TestAKnownTrailAllocatesNothing(t *testing.T) {
	if ownRecord() == nil {
		t.Skip("Go keeps no frame pointers here")
	}
	q := new(queue)
	if n := testing.AllocsPerRun(1000, func() { recursive[int](q, 5) }); n != 0 {
		t.Errorf("a call makes %v allocations", n)
	}
}

func BenchmarkAHelperAndItsSite(b *testing.B) {
	q := new(queue)
	for b.Loop() {
		library(q)
	}
}
