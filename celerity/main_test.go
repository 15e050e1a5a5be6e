package celerity_test

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/celerity"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func onGPU() bool {
	backend := os.Getenv("CELERITY_BACKEND")
	return backend == "cuda" || backend == "hip"
}

// asGo runs a program whose kernels, being in test files, have no generated code.
func asGo(program func(*celerity.Queue) error, opts ...celerity.Option) error {
	return celerity.Run(context.Background(), program, append([]celerity.Option{celerity.WithBackend("go")}, opts...)...)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got the error %v, want one with %q", err, part)
		}
	}
}
