// Package panics turns a panic in the user's code into an error that says where it was.
package panics

import (
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"
)

const module = "github.com/celerity-go/celerity/"

// messengers are the packages that panic on their callers' behalf.
var messengers = []string{
	"runtime.", "internal/", // Go's own
	module + "internal/model/access.", module + "internal/run/watch.", module + "buffer.", module + "grid.", module + "kernel.", module + "mesh.",
}

// A Finding is what a check panics with to stop the user's code, which has not
// panicked itself.
type Finding struct{ Err error }

// Explain returns the error for a recovered value. The deferred function must
// call it directly, while the frames of the panic are still on the stack.
func Explain(recovered any) error {
	const own = 4 // Callers, line, Explain and the deferred function
	switch value := recovered.(type) {
	case Finding:
		return fmt.Errorf("at %s: %w", line(own), value.Err)
	case error:
		return fmt.Errorf("panic at %s: %w", line(own), value)
	}
	return fmt.Errorf("panic at %s: %v", line(own), recovered)
}

// Line returns the file and line of the user's code that has led to its caller.
func Line() string {
	const own = 3 // Callers, line and Line
	return line(own)
}

func line(own int) string {
	var stack [32]uintptr
	frames := runtime.CallersFrames(stack[:runtime.Callers(own, stack[:])])
	for more := true; more; {
		var f runtime.Frame
		f, more = frames.Next()
		if !slices.ContainsFunc(messengers, func(p string) bool { return strings.HasPrefix(f.Function, p) }) {
			return fmt.Sprintf("%s:%d", path.Base(f.File), f.Line)
		}
	}
	return "an unknown place"
}
