// Package testenv holds what scripts/test tells the tests. `go test` does not see
// these variables being read, so change them only together with -count=1.
package testenv

import (
	"os"
	"testing"
)

var (
	// Long asks for long sweeps and huge cases.
	Long = os.Getenv("CELERITY_TEST_LONG") != ""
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

// Missing ends a test that lacks a tool: it skips it, or with NoSkip fails it.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if NoSkip {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}
