package modeltest

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/test/testenv"
)

func needStandIn(t *testing.T) {
	if backend := os.Getenv("CELERITY_BACKEND"); os.Getenv("STANDIN") == "" || backend != "cuda" && backend != "hip" {
		t.Skip("needs scripts/standin and its build tag")
	}
}

// runOnGPUs runs two ranks that have two of the stand-in's GPUs each.
func runOnGPUs(t *testing.T, program func(*celerity.Queue) error) error {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	err := celerity.Run(ctx, program, celerity.WithRanks(2), celerity.WithDevices(2))
	if ctx.Err() != nil {
		t.Fatalf("the run hung: %v", err)
	}
	return err
}

// The stand-in ends the process if a failed run misuses it, and its script fails
// if one leaks.
func TestADriverErrorAtAnyPointEndsTheRunOnEveryRank(t *testing.T) {
	needStandIn(t)
	const rows, columns, steps = 12, 9, 3
	want := blended(tabulate(rows, columns, label), 1, steps).values
	program := func(q *celerity.Queue) error {
		got, err := blendSteps(q, rows, columns, 1, make([][]celerity.TaskOption, steps))
		if err == nil && !slices.Equal(got, want) {
			t.Errorf("with STANDIN_FAIL=%s a fence gave a wrong result", os.Getenv("STANDIN_FAIL"))
		}
		return err
	}
	stride := testenv.Size(13, 5, 1)
	const unknown, crash = 999, 700
	for _, result := range []int{unknown, crash} {
		call := 1
		for ; ; call += stride {
			t.Setenv("STANDIN_FAIL", fmt.Sprintf("*:%d:%d", call, result))
			err := runOnGPUs(t, program)
			if err == nil {
				break
			}
			if text := strings.ToLower(err.Error()); !strings.Contains(text, "unknown") && !strings.Contains(text, "illegal") {
				t.Errorf("error %d in call %d became: %v", result, call, err)
			}
		}
		if call < 300 {
			t.Errorf("error %d in call %d went unnoticed", result, call)
		}
	}
}

func TestDataThatDoesNotFitAGPUNamesTheBufferTheBytesAndTheDevice(t *testing.T) {
	needStandIn(t)
	t.Setenv("STANDIN_MEMORY", "1000000")
	err := runOnGPUs(t, func(q *celerity.Queue) error {
		b := buffer.New2[int](q, 1000, 1000)
		celerity.For2(q, b.Bounds(), writeLabels{b.Write(oneToOne)})
		return q.Barrier()
	})
	for _, part := range []string{"buffer", "driver_test.go", "2000000 bytes", "on device", "out of memory"} {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got %v, want an error with %q", err, part)
		}
	}
}
