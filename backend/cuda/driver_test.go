//go:build cuda && cgo && linux

package cuda

import (
	"testing"

	"github.com/celerity-go/celerity/internal/device/gpu"
	"github.com/celerity-go/celerity/internal/device/gpu/gputest"
)

func bind() gpu.Driver { return new(driver) }

func TestBackend(t *testing.T)      { gputest.Run(t, bind) }
func BenchmarkBackend(b *testing.B) { gputest.Benchmark(b, bind) }

func TestGPUsAreTheCardsThatARunGets(t *testing.T) {
	gpus, err := GPUs()
	gputest.CheckList(t, bind, gpus, err)
}
