//go:build gc && (amd64 || arm64)

package storage

import (
	"runtime"
	"testing"
)

//go:noinline
func inner() (trail, unwound Trail, site Site) {
	ReadTrail(&trail)
	runtime.Callers(2, unwound[:])
	return trail, unwound, Caller(2)
}

//go:noinline
func submit() (trail, unwound Trail, site Site) { return inner() }

func TestATrailHoldsTheAddressesThatTheRuntimeFinds(t *testing.T) {
	if trail, unwound, _ := submit(); trail != unwound {
		t.Errorf("the frame pointers give %x, and runtime.Callers %x", trail, unwound)
	}
}

func TestATrailTellsOneCallFromAnother(t *testing.T) {
	var trails [2]Trail
	var site Site
	for i := range trails {
		trails[i], _, site = submit()
	}
	elsewhere, _, _ := submit()
	if !trails[0].LeadsAlike(&trails[1], site) || trails[0].LeadsAlike(&elsewhere, site) {
		t.Errorf("%s has the trails %x, and the next call %x", site, trails, elsewhere)
	}
}
