package rtc_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/internal/device/gpu/rtc"
	"github.com/celerity-go/celerity/internal/device/gpu/rtc/rtctest"
)

const source = `extern "C" __global__ void k(float *x) { x[0] = x[1] * x[2] + x[OTHER]; x[4] /= x[5]; }`

func TestNVRTCFusesAndApproximatesOnlyWithFastMath(t *testing.T) {
	for _, fast := range []bool{false, true} {
		out, err := rtctest.NVRTC(t).Compile(rtc.Request{Source: source, Arch: "sm_90", Defines: "OTHER=3", FastMath: fast})
		if err != nil {
			t.Fatal(err)
		}
		for _, loose := range []string{"fma.", "div.approx", ".ftz"} {
			if strings.Contains(out.PTX, loose) != fast {
				t.Errorf("fast math %v: wrong about %s in\n%s", fast, loose, out.PTX)
			}
		}
		if !bytes.HasPrefix(out.Image, []byte("\x7fELF")) {
			t.Error("the image is no cubin")
		}
	}
}

func TestHIPRTCAcceptsBothSetsOfOptions(t *testing.T) {
	var images [2][]byte
	for i, fast := range []bool{false, true} {
		out, err := rtctest.HIPRTC(t).Compile(rtc.Request{Source: source, Arch: "gfx90a:sramecc+:xnack-", Defines: "OTHER=3", FastMath: fast})
		if err != nil || out.Log != "" || !bytes.Contains(out.Image, []byte("gfx90a")) {
			t.Fatalf("fast math %v: %v\n%s", fast, err, out.Log)
		}
		images[i] = out.Image
	}
	if bytes.Equal(images[0], images[1]) {
		t.Error("fast math changes nothing")
	}
}

func TestACompileErrorHoldsTheLog(t *testing.T) {
	_, err := rtctest.NVRTC(t).Compile(rtc.Request{Source: source, Arch: "sm_80"})
	if err == nil || !strings.Contains(err.Error(), "OTHER") {
		t.Errorf("got %v, want the undefined name", err)
	}
}

func TestAMissingCompilerIsAnError(t *testing.T) {
	if _, err := rtc.Load(rtc.NVIDIA, "libnone.so.1", "libc.so.6"); err == nil {
		t.Error("loaded a library that holds no compiler")
	}
}
