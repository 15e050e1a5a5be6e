package gpu

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/internal/device/gpu/rtc"
	"github.com/celerity-go/celerity/internal/device/gpu/rtc/rtctest"
	"github.com/celerity-go/celerity/internal/model/reduce"
)

func sumEntries() []string {
	return slices.Concat(slices.Compact(slices.Clone(addEntries[1:])), roundEntries[reduce.Window32:])
}

func TestNVRTCMovesSumsSixteenBytesAtATime(t *testing.T) {
	out, err := rtctest.NVRTC(t).Compile(rtc.Request{Source: addSource, Arch: "sm_90"})
	if err != nil {
		t.Fatal(err)
	}
	entries := strings.Split(out.PTX, ".entry ")[1:]
	if len(entries) != len(sumEntries()) {
		t.Fatalf("%d entry points in\n%s", len(entries), out.PTX)
	}
	wide := regexp.MustCompile(`(ld|st)(\.global)?\.(v4\.[buf]32|v2\.[buf]64)`)
	for _, entry := range entries {
		least := 3
		if strings.HasPrefix(entry, "round") { // which loads one window, and stores a float
			least = 2
		}
		if len(wide.FindAllString(entry, -1)) < least || strings.Contains(entry, ".local") || strings.Contains(entry, ".ftz") {
			t.Errorf("want two wide loads and a wide store, in registers and with denormals kept:\n%s", entry)
		}
	}
}

func TestHIPRTCCompilesSums(t *testing.T) {
	out, err := rtctest.HIPRTC(t).Compile(rtc.Request{Source: addSource, Arch: "gfx90a"})
	if err != nil || out.Log != "" {
		t.Fatal(err, out.Log)
	}
	for _, entry := range sumEntries() {
		if !bytes.Contains(out.Image, []byte(entry)) {
			t.Errorf("%s is missing", entry)
		}
	}
}
