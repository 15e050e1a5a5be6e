package pacing

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAnOlderSendOvertakesThoseThatAreHeld(t *testing.T) {
	var p Pacer
	for id := 10; id < 15; id++ {
		if got, want := p.Ready(1, id), id < 12; got != want {
			t.Errorf("send %d starts at once: %v", id, got)
		}
	}
	if !p.Ready(1, 5) || !p.Ready(2, 20) {
		t.Error("an older send, or one to another peer, was held")
	}
	if got := []int{p.Done(1, 10), p.Done(1, 11), p.Done(1, 5)}; !slices.Equal(got, []int{0, 12, 13}) {
		t.Errorf("started %v", got)
	}
}

// The peer takes only the oldest send that is ready, the least that the graph promises.
func TestTheOldestReadySendIsNeverHeld(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		var p Pacer
		var ready []int
		started := map[int]bool{}
		for coming := r.Perm(30); len(coming)+len(ready) > 0; {
			if len(coming) > 0 && (len(ready) == 0 || r.IntN(3) > 0) {
				id := coming[0] + 1
				coming, ready, started[id] = coming[1:], append(ready, id), p.Ready(0, id)
				continue
			}
			slices.Sort(ready)
			if !started[ready[0]] {
				t.Fatalf("send %d is held", ready[0])
			}
			started[p.Done(0, ready[0])], ready = true, ready[1:]
		}
	}
}
