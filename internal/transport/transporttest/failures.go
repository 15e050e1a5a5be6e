package transporttest

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/celerity-go/celerity/internal/transport"
)

func ownError(rank int) error { return fmt.Errorf("the disk of rank %d is full", rank) }

// blames checks that err is the failure of a rank.
func (r *rank) blames(err error, culprit int) {
	r.t.Helper()
	f, ok := err.(*transport.Failure)
	if !ok || f.Rank != culprit || f.Err.Error() != ownError(culprit).Error() {
		r.errorf("got %v, want the failure of rank %d", err, culprit)
	}
}

// fail closes with an error of the rank's own, and checks the verdict.
func (r *rank) fail(culprit int) {
	r.t.Helper()
	own := ownError(r.Rank)
	verdict := r.close(own)
	r.blames(verdict, culprit)
	if culprit == r.Rank && !errors.Is(verdict, own) {
		r.errorf("the verdict has lost the rank's own error")
	}
}

// relay closes with a failure that the transport has reported.
func (r *rank) relay(err error, culprit int) {
	r.t.Helper()
	r.blames(err, culprit)
	r.blames(r.close(fmt.Errorf("while running: %w", err)), culprit)
}

func failureDuringExchange(r *rank) {
	culprit := r.Ranks - 1
	if r.Rank == culprit {
		r.fail(culprit)
		return
	}
	_, err := r.net.Exchange([]byte("hello"))
	r.relay(err, culprit)
}

func failureDuringPoll(r *rank) {
	culprit := r.Ranks / 2
	if r.Rank == culprit {
		time.Sleep(10 * time.Millisecond)
		r.fail(culprit)
		return
	}
	r.receive(culprit, 0, 8)
	r.relay(r.pollUntil(0), culprit)
}

func lowestFailure(r *rank) {
	lowest := min(1, r.Ranks-1)
	switch {
	case r.Rank == lowest:
		if r.Rank < r.Ranks-1 && r.awaitFailure() == nil {
			r.errorf("no failure was reported")
		}
		r.fail(lowest)
	case r.Rank > lowest:
		r.fail(lowest)
	default:
		r.blames(r.close(r.awaitFailure()), lowest)
	}
}

func earlyClose(r *rank) {
	culprit := r.Ranks - 1
	if r.Rank == culprit {
		time.Sleep(50 * time.Millisecond)
		r.fail(culprit)
		return
	}
	r.blames(r.close(nil), culprit)
}

// leaveMessages posts messages of which some have no other end. It returns a
// function that checks that their memory is left alone from now on.
func (r *rank) leaveMessages() (watch func()) {
	for _, peer := range r.peers() {
		for n, size := range []int{0, 8, rendezvous, 10 * rendezvous} {
			r.send(peer, n, size)
			r.receive(peer, n, size)
			r.send(peer, 10+n, size)
			r.receive(peer, 20+n, size)
		}
	}
	return func() {
		for _, memory := range r.memory {
			clear(memory)
		}
		time.Sleep(10 * time.Millisecond)
		for _, memory := range r.memory {
			if slices.Max(memory) != 0 {
				r.errorf("a message's memory was written after Close")
			}
		}
	}
}

func closeInFlight(r *rank) {
	defer r.leaveMessages()()
	if r.Rank == 0 {
		r.fail(0)
	} else {
		r.relay(r.awaitFailure(), 0)
	}
}

func cleanCloseInFlight(r *rank) {
	defer r.leaveMessages()()
	r.ok(r.close(nil))
}
