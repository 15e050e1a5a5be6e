//go:build gc && (amd64 || arm64)

package callsite

import (
	"runtime"
	"testing"
)

//go:noinline
func inner() (frames, unwound Frames, site Site) {
	ReadFrames(&frames)
	runtime.Callers(2, unwound[:])
	return frames, unwound, Caller(2)
}

//go:noinline
func submit() (frames, unwound Frames, site Site) { return inner() }

func TestATrailHoldsTheAddressesThatTheRuntimeFinds(t *testing.T) {
	if frames, unwound, _ := submit(); frames != unwound {
		t.Errorf("the frame pointers give %x, and runtime.Callers %x", frames, unwound)
	}
}

func TestATrailTellsOneCallFromAnother(t *testing.T) {
	var stacks [2]Frames
	var site Site
	for i := range stacks {
		stacks[i], _, site = submit()
	}
	elsewhere, _, _ := submit()
	if !stacks[0].LeadsAlike(&stacks[1], site) || stacks[0].LeadsAlike(&elsewhere, site) {
		t.Errorf("%s has the stacks %x, and the next call %x", site, stacks, elsewhere)
	}
}
