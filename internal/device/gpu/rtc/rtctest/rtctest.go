// Package rtctest gives tests the vendors' real compilers and tools, as
// `scripts/standin install` leaves them. None of them needs a GPU.
//
// A test that asks for one that is missing is skipped, or fails if
// CELERITY_TEST_NO_SKIP is set.
package rtctest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/celerity-go/celerity/internal/device/gpu/rtc"
	"github.com/celerity-go/celerity/internal/test/testenv"
)

// NVRTC returns the real NVRTC.
func NVRTC(t testing.TB) *rtc.Compiler {
	t.Helper()
	return load(t, rtc.NVIDIA, "cuda-12/lib/libnvrtc.so.12")
}

// HIPRTC returns the real hipRTC.
func HIPRTC(t testing.TB) *rtc.Compiler {
	t.Helper()
	return load(t, rtc.AMD, "hip-6/lib/libhiprtc.so.6")
}

// Tool returns the path of "ptxas" or "nvdisasm".
func Tool(t testing.TB, name string) string {
	t.Helper()
	path := installed("cuda-12/bin/" + name)
	if _, err := os.Stat(path); err != nil {
		missing(t, err)
	}
	return path
}

func load(t testing.TB, v rtc.Vendor, file string) *rtc.Compiler {
	t.Helper()
	compiler, err := rtc.Load(v, installed(file))
	if err != nil {
		missing(t, err)
	}
	return compiler
}

func installed(file string) string {
	cache, _ := os.UserCacheDir() // without one, the file is reported missing
	return filepath.Join(cache, "celerity", file)
}

func missing(t testing.TB, err error) {
	t.Helper()
	testenv.Missing(t, "%v\nrun `scripts/standin install`", err)
}
