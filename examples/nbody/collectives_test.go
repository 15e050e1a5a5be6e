package main

import (
	"testing"

	"github.com/celerity-go/celerity/examples/internal/apptest"
)

func TestTheBytesDoNotDependOnHowCollectivesTravel(t *testing.T) {
	apptest.SameEverywhere(t, apptest.OtherCollectives(), "-bodies", "300", "-steps", "5")
}

func TestCollectivesSendAtMostHalfTheMessages(t *testing.T) {
	for ranks := 12; ranks <= 17; ranks++ {
		args := []string{"-bodies", "1000", "-steps", "10"}
		on, off := apptest.Job{Ranks: ranks}.Messages(t, args...), apptest.Job{Ranks: ranks, Env: []string{"CELERITY_COLLECTIVES=off"}}.Messages(t, args...)
		t.Logf("%d ranks: %d messages, and %d point to point", ranks, on, off)
		if on == 0 || 2*on > off {
			t.Fail()
		}
	}
}
