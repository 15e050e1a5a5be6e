package testenv

import (
	"os"
	"os/exec"
	"testing"
)

const childVariable = "CELERITY_TEST_CHILD"

// InChild reports whether a test is running in a process of its own. If not, it
// runs it in one. That is for a test that changes the limits of its process,
// under which `go test` could not write its own files.
func InChild(t *testing.T) bool {
	t.Helper()
	if os.Getenv(childVariable) == t.Name() {
		return true
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), childVariable+"="+t.Name())
	if output, err := child.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
	return false
}
