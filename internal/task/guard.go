package task

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
)

type panicError struct{ error }

func (e panicError) Unwrap() error { return e.error }

// IsPanic reports whether Guard made an error out of a panic.
func IsPanic(err error) bool {
	_, ok := err.(panicError)
	return ok
}

// Guard calls the user's code, and turns a panic into an error that says where it was.
func Guard(f func() error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			cause, ok := r.(error)
			if !ok {
				cause = fmt.Errorf("%v", r)
			}
			err = panicError{fmt.Errorf("panic at %s: %w", panicSite(), cause)}
		}
	}()
	return f()
}

// panicSite returns the innermost frame of a panic that lies neither in the Go
// runtime nor in the packages that panic on the user's behalf.
func panicSite() string {
	var pcs [32]uintptr
	frames := runtime.CallersFrames(pcs[:runtime.Callers(3, pcs[:])])
	for {
		frame, more := frames.Next()
		name := strings.TrimPrefix(frame.Function, "github.com/celerity-go/celerity/")
		switch pkg, _, _ := strings.Cut(name, "."); pkg {
		case "runtime", "internal/runtime/maps", "internal/access", "internal/watch", "buffer", "grid":
			if more {
				continue
			}
		}
		return fmt.Sprintf("%s:%d", filepath.Base(frame.File), frame.Line)
	}
}
