// Package callsite finds the place in a user's program from which the library was called,
// for error messages.
package callsite

import (
	"fmt"
	"path/filepath"
	"runtime"
)

// A Site is a call in the user's program. It is cheap to take, and is turned
// into a file and a line only for a message.
//
// Its low bits are the call's return address. If the call went through helpers, the
// bits above addressBits number the line of the innermost one. So the many tasks that one
// call of a library submits are still told apart, although messages name the same line.
type Site uint64

const addressBits = 48

// String formats the site as "file.go:12".
func (s Site) String() string {
	frame := frameAt(uintptr(s & (1<<addressBits - 1)))
	if frame.File == "" {
		return "an unknown place"
	}
	return fmt.Sprintf("%s:%d", filepath.Base(frame.File), frame.Line)
}

// frameAt describes one of the addresses that runtime.Callers gives.
func frameAt(address uintptr) runtime.Frame {
	frame, _ := runtime.CallersFrames([]uintptr{address}).Next()
	return frame
}
