package callsite

import (
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/celerity-go/celerity/internal/base/checks"
)

// A Finder finds sites, and passes over the functions that are marked as helpers. Its
// zero value is ready, and any goroutine may call its methods.
//
// Asking the runtime for the stack takes a microsecond, which is many submits. Following
// the frame pointers takes nanoseconds, but knows nothing of inlining. So the runtime is
// asked once for each trail, which is the return addresses from a call of the Finder up
// to the frame that holds the site. The same trail then always leads to the same site.
type Finder struct {
	trails atomic.Pointer[trails]

	mu      sync.Mutex
	helpers map[string]bool  // by the names of functions
	lines   map[uintptr]Site // numbers the lines of helpers; see Site
}

// A record is what a frame pointer points to. It lies on the stack, so no pointer to
// one may be stored anywhere else.
type record struct {
	caller *record
	resume uintptr // the return address
}

// Caller returns the site skip frames above the function that calls Caller. If that lies
// in a helper, it returns the nearest call further up that does not. Each line that calls
// Caller must always pass the same skip.
//
//go:noinline
func (f *Finder) Caller(skip int) Site {
	if !checks.Misuse {
		return 0
	}
	here := ownRecord()
	if site := f.trails.Load().find(here); site != 0 {
		return site
	}
	return f.learn(here, skip, false)
}

// MarkCaller makes a helper of the function one frame above the one that calls MarkCaller.
//
//go:noinline
func (f *Finder) MarkCaller() {
	if here := ownRecord(); checks.Misuse && f.trails.Load().find(here) == 0 {
		f.learn(here, 1, true)
	}
}

// Beyond is Caller for the innermost function on the stack that inside rejects. It is slow.
func (f *Finder) Beyond(inside func(function string) bool) Site {
	stack := make([]uintptr, 64)
	stack = stack[:runtime.Callers(2, stack)]
	first := 0
	for first+1 < len(stack) && inside(frameAt(stack[first]).Function) {
		first++
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	site, _ := f.passHelpers(stack, first)
	return site
}

// learn does the work of Caller, or with mark that of MarkCaller, for a new trail.
func (f *Finder) learn(here *record, skip int, mark bool) Site {
	const own = 3 // runtime.Callers, learn and the method that calls it
	stack := make([]uintptr, 16)
	for {
		if n := runtime.Callers(own, stack); n < len(stack) {
			stack = stack[:n]
			break
		}
		stack = make([]uintptr, 4*len(stack))
	}
	if skip >= len(stack) {
		return 0
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	site, last := Site(stack[skip]), skip
	if mark {
		f.addHelper(frameAt(stack[skip]).Function)
	} else {
		site, last = f.passHelpers(stack, skip)
	}
	if length := trailLength(here, stack[:last+1]); length > 0 {
		f.trails.Store(f.trails.Load().with(here, length, site))
	}
	return site
}

func (f *Finder) addHelper(function string) {
	if f.helpers == nil {
		f.helpers, f.lines = map[string]bool{}, map[uintptr]Site{}
	}
	if !f.helpers[function] {
		f.helpers[function] = true
		f.trails.Store(nil) // some may end in this function
	}
}

// passHelpers returns the site for stack[first], and the last position in the stack that it depends on.
func (f *Finder) passHelpers(stack []uintptr, first int) (site Site, last int) {
	named := first
	for last = first; last+1 < len(stack) && f.helpers[frameAt(stack[last]).Function]; named = last {
		last++
		if startsUsersCode(frameAt(stack[last]).Function) {
			break
		}
	}
	if named == first {
		return Site(stack[first]), last
	}
	if f.lines[stack[first]] == 0 {
		f.lines[stack[first]] = Site(len(f.lines) + 1)
	}
	return Site(stack[named]) | f.lines[stack[first]]<<addressBits, last
}

// startsUsersCode reports whether a function belongs to Go's runtime or to ours. A helper
// that is the whole program, or a whole goroutine, has no caller that is worth naming.
func startsUsersCode(function string) bool {
	return strings.HasPrefix(function, "runtime.") || strings.HasPrefix(function, "github.com/celerity-go/celerity/celerity.")
}

// trailLength returns how many records, from r on, hold the frames of a stack. The two
// differ in the functions that are inlined, and in the compiler's wrappers, which the
// runtime leaves out. It returns 0 if there are no frame pointers.
func trailLength(r *record, stack []uintptr) int {
	length := 1
	for i, address := range stack {
		frame := frameAt(address)
		for r != nil && runtime.FuncForPC(r.resume-1).Entry() != frame.Entry {
			r, length = r.caller, length+1
		}
		if r == nil {
			return 0
		}
		if inlined := frame.Func == nil; !inlined && i+1 < len(stack) {
			r, length = r.caller, length+1
		}
	}
	return length
}
