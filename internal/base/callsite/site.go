// Package callsite finds the place in a user's program from which the library was called,
// for error messages.
package callsite

import (
	"fmt"
	"path/filepath"
	"runtime"

	"github.com/celerity-go/celerity/internal/base/checks"
)

// A Site is a call in the user's program. It is cheap to take, and is turned
// into a file and a line only for a message.
type Site uintptr

// Caller returns the site skip frames above the function that calls Caller.
func Caller(skip int) Site {
	var pc [1]uintptr
	if checks.Misuse {
		runtime.Callers(skip+2, pc[:])
	}
	return Site(pc[0])
}

// String formats the site as "file.go:12".
func (s Site) String() string {
	frame, _ := runtime.CallersFrames([]uintptr{uintptr(s)}).Next()
	if frame.File == "" {
		return "an unknown place"
	}
	return fmt.Sprintf("%s:%d", filepath.Base(frame.File), frame.Line)
}
