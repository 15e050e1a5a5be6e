package gputest

import (
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/device/gpu"
	"github.com/celerity-go/celerity/internal/device/gpu/rtc/rtctest"
)

func withoutDriver(t *testing.T, _ Binding) {
	self, err := os.Executable()
	must(t, err)
	file, err := elf.Open(self)
	must(t, err)
	defer file.Close()
	libraries, err := file.ImportedLibraries()
	must(t, err)
	if all := strings.Join(libraries, " "); strings.Contains(all, "cuda") || strings.Contains(all, "hip") || strings.Contains(all, "nvrtc") {
		t.Errorf("the program is linked to %s", all)
	}
	// The machine may have a real driver, so its GPUs are hidden too.
	if output, code := child(t, "absent", "LD_LIBRARY_PATH=", "CUDA_VISIBLE_DEVICES=", "ROCR_VISIBLE_DEVICES=none"); code != 0 {
		t.Error(output)
	}
}

func hiddenGPUs(t *testing.T, _ Binding) {
	if output, code := child(t, "absent", "CUDA_VISIBLE_DEVICES=", "ROCR_VISIBLE_DEVICES=none"); code != 0 || !strings.Contains(output, "VISIBLE_DEVICES") {
		t.Error(output)
	}
}

// realROCm gets as far with AMD's own runtime as one can without a GPU.
func realROCm(t *testing.T, bind Binding) {
	if bind().Name() != "hip" {
		t.Skip("only for HIP")
	}
	libraries := filepath.Join(got(os.UserCacheDir()), "celerity", "hip-6", "lib")
	if output, code := child(t, "absent", "LD_LIBRARY_PATH="+libraries, "ROCR_VISIBLE_DEVICES=none"); code != 0 || !strings.Contains(output, "ROCm finds none") {
		t.Error(output)
	}
}

func realNVRTC(t *testing.T, bind Binding) {
	if bind().Name() != "cuda" {
		t.Skip("only for CUDA")
	}
	rtctest.NVRTC(t)
	if !strings.Contains(string(got(os.ReadFile("/proc/self/maps"))), "libnvrtc-builtins.so") {
		t.Error("they are not mapped")
	}
}

func absent(t *testing.T, bind Binding) {
	_, err := gpu.Open(bind(), oneDevice)
	fmt.Println(err)
	if !errors.Is(err, device.ErrAbsent) {
		t.Fail()
	}
}

// visibleGPUs learns which GPU a device is from an error that names it.
func visibleGPUs(t *testing.T, bind Binding) {
	t.Setenv("CUDA_VISIBLE_DEVICES", "3,1")
	t.Setenv("ROCR_VISIBLE_DEVICES", "3,1")
	for rank, model := range []string{"Stand-in 3", "Stand-in 1"} {
		mustSay(t, use(bind(), device.Config{LocalRank: rank, LocalRanks: 2}, func(s *session) {
			if n := s.backend.Info().Devices; n != 1 {
				t.Errorf("rank %d has %d devices", rank, n)
			}
			s.alloc(device.Of(0), 1<<40)
		}), model)
	}
}

func memoryPressure(t *testing.T, bind Binding) {
	t.Setenv("STANDIN_MEMORY", "1000000")
	err := use(bind(), device.Config{Devices: 2, LocalRanks: 4}, func(s *session) {
		// More than a stream holds are freed before they have been zeroed.
		for words := 1; words < 400; words++ {
			s.free(s.alloc(device.Of(words%2), words))
		}
		for words := 200_000; words < 200_010; words++ {
			a := s.alloc(device.Of(0), words)
			s.then(launchOp(increment, a, a))
			s.expect(a, func(int) int { return 1 })
			s.free(a)
		}
		s.free(s.alloc(device.Of(0), 10_000))
		s.alloc(device.Of(0), 245_000) // fits only without the spare block
		must(t, s.err)
		s.alloc(device.Of(1), 100_000)
	})
	mustSay(t, err, "400000 bytes", "device 1", "out of memory", "holds 980000")
}

// everyError fails each call that a program makes, one after another. The
// stand-in ends the process if anything is then misused or leaked.
func everyError(t *testing.T, bind Binding) {
	const crash, outOfMemory, unknown = 700, 2, 999
	must(t, relay(bind(), 100)) // fills the cache of modules
	for _, result := range []int{unknown, crash, outOfMemory} {
		stride := 1
		if result != unknown && seeds(1) == 1 {
			stride = 7
		}
		calls, survived := 0, 0
		for n := 1; survived < 5; n += stride {
			t.Setenv("STANDIN_FAIL", fmt.Sprintf("*:%d:%d", n, result))
			switch err := relay(bind(), 100); {
			case err == nil:
				survived++
			case errors.Is(err, errWrong) || errors.Is(err, device.ErrAbsent):
				t.Fatalf("error %d in call %d: %v", result, n, err)
			case survived > 0 && result != outOfMemory: // which may be cured by freeing spare blocks
				t.Fatalf("error %d in a call shortly before call %d went unnoticed", result, n)
			default:
				calls, survived = n, 0
			}
		}
		t.Logf("error %d: %d calls", result, calls)
		if calls < 200 {
			t.Errorf("error %d was noticed only in the first %d calls", result, calls)
		}
	}
}
