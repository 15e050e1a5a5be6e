// Package testenv holds what scripts/test tells the tests. `go test` does not see
// these variables being read, so change them only together with -count=1.
package testenv

import (
	"os"
	"runtime/debug"
	"testing"
)

var (
	// Long asks for long sweeps and huge cases.
	Long = os.Getenv("CELERITY_TEST_LONG") != ""
	// Full asks for those at their largest, which takes hours. It implies Long.
	Full = os.Getenv("CELERITY_TEST_LONG") == "full"
	// NoSkip makes a test fail, not skip, if a tool that it needs is missing.
	NoSkip = os.Getenv("CELERITY_TEST_NO_SKIP") != ""
)

// On a loaded machine cuts would move, and change the messages and the memory that tests count.
// So a test that wants them to must say so.
func init() {
	if os.Getenv("CELERITY_BALANCE") == "" {
		os.Setenv("CELERITY_BALANCE", "off")
	}
}

// Size returns the size of a sweep or a case in this run.
func Size(usual, long, full int) int {
	switch {
	case Full:
		return full
	case Long:
		return long
	}
	return usual
}

// Tags returns the build tags of the test. A program that is built with the same ones
// shares its compiled packages.
func Tags() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "-tags" {
				return setting.Value
			}
		}
	}
	return ""
}

// Missing ends a test that lacks a tool: it skips it, or with NoSkip fails it.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if NoSkip {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}
