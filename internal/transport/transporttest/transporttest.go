// Package transporttest is the conformance suite that every transport passes.
//
// The suite is a list of cases that every rank runs side by side, so that the
// ranks can be goroutines or the processes of an MPI job alike.
package transporttest

import (
	"bytes"
	"errors"
	"runtime"
	"testing"
	"time"

	"github.com/celerity-go/celerity/internal/device/hostmem"
	"github.com/celerity-go/celerity/internal/transport"
)

// A Case is one test. It works on any number of ranks.
type Case struct {
	Name string
	run  func(*rank)
}

// Cases is the suite.
var Cases = []Case{
	{"ExchangeGivesEveryRankEveryValue", exchange},
	{"MessagesMatchByTagInAnyOrder", anyOrder},
	{"AMessageMayArriveBeforeItsReceive", earlyArrival},
	{"ATagMayBeUsedAgain", tagReuse},
	{"LargeMessagesArriveWhole", largeMessages},
	{"BadMessagesAreRefused", badMessages},
	{"AFailureEndsExchange", failureDuringExchange},
	{"AFailureEndsPoll", failureDuringPoll},
	{"TheLowestFailedRankIsTheVerdict", lowestFailure},
	{"ARankThatClosedEarlyLearnsOfAFailure", earlyClose},
	{"CloseCopesWithMessagesInFlight", closeInFlight},
	{"UnmatchedMessagesDoNotStopACleanClose", cleanCloseInFlight},
}

// Run plays one rank's part in the case, on a transport that it opens and closes.
// It reports only through t.Errorf, so any goroutine may call it.
func (c Case) Run(t testing.TB, open func(wake func()) (transport.Transport, error)) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	r := &rank{t: t, woken: make(chan struct{}, 1), inFlight: map[int]bool{}}
	var err error
	r.net, err = open(func() {
		select {
		case r.woken <- struct{}{}:
		default:
		}
	})
	if err != nil {
		t.Errorf("open: %v", err)
		return
	}
	r.Info = r.net.Info()
	c.run(r)
	if !r.closed {
		r.ok(r.close(r.trouble))
	}
	for _, memory := range r.memory {
		r.ok(hostmem.Free(pointer(memory), cap(memory)))
	}
}

const patience = time.Minute

// A rank plays one rank's executor.
type rank struct {
	transport.Info
	t        testing.TB
	net      transport.Transport
	woken    chan struct{}
	posted   int
	inFlight map[int]bool
	memory   [][]byte
	trouble  error // the first unexpected error, which is passed on so that no rank hangs
	closed   bool
}

func (r *rank) errorf(format string, args ...any) {
	r.t.Helper()
	r.t.Errorf("rank %d of %d: "+format, append([]any{r.Rank, r.Ranks}, args...)...)
}

func (r *rank) ok(err error) bool {
	r.t.Helper()
	if err != nil {
		r.errorf("%v", err)
		if r.trouble == nil {
			r.trouble = err
		}
	}
	return err == nil
}

func (r *rank) close(err error) error {
	r.closed = true
	return r.net.Close(err)
}

func (r *rank) peers() (peers []int) {
	for n := 1; n < r.Ranks; n++ {
		peers = append(peers, (r.Rank+n)%r.Ranks)
	}
	return peers
}

// contents is what a message holds. It differs for each sender, receiver and tag.
func contents(from, to, tag, size int) []byte {
	period := make([]byte, 251)
	for i := range period {
		period[i] = byte(i*7 + from*31 + to*17 + tag + tag>>8)
	}
	return bytes.Repeat(period, size/len(period)+1)[:size]
}

// post starts a message in fresh memory, with one byte to spare after it.
func (r *rank) post(post func(transport.Message) error, peer, tag int, initial []byte) []byte {
	r.t.Helper()
	p, err := hostmem.Alloc(len(initial) + 1)
	if !r.ok(err) {
		return nil
	}
	memory := hostmem.Bytes(p, len(initial)+1)
	r.memory = append(r.memory, memory)
	copy(memory, initial)
	r.posted++
	m := transport.Message{ID: r.posted << 20, Peer: peer, Tag: tag, Bytes: len(initial)}
	if m.Bytes > 0 {
		m.Data = p
	}
	r.inFlight[m.ID] = true
	r.ok(post(m))
	return memory
}

func (r *rank) send(peer, tag, size int) {
	r.post(r.net.Send, peer, tag, contents(r.Rank, peer, tag, size))
}

// receive posts a receive, and returns a function that checks what it got.
func (r *rank) receive(peer, tag, size int) (check func()) {
	memory := r.post(r.net.Receive, peer, tag, make([]byte, size))
	return func() {
		if !bytes.Equal(memory, append(contents(peer, r.Rank, tag, size), 0)) {
			r.errorf("the %d bytes with tag %d from rank %d are wrong", size, tag, peer)
		}
	}
}

// pollUntil polls while more than the given number of messages are in flight.
func (r *rank) pollUntil(left int) error {
	deadline := time.After(patience)
	for len(r.inFlight) > left {
		done, err := r.net.Poll([]int{-1})
		if err != nil {
			return err
		}
		if done[0] != -1 {
			return errors.New("what was passed to Poll has been overwritten")
		}
		for _, id := range done[1:] {
			if !r.inFlight[id] {
				r.errorf("Poll returned %d, which is not in flight", id)
			}
			delete(r.inFlight, id)
		}
		if len(done) > 1 {
			continue
		}
		var again <-chan time.Time
		if !r.Wakes {
			again = time.After(50 * time.Microsecond)
		}
		select {
		case <-r.woken:
		case <-again:
		case <-deadline:
			return errors.New("no news for a minute")
		}
	}
	return nil
}

// finish waits for all messages, and then runs the checks.
func (r *rank) finish(checks ...func()) {
	r.t.Helper()
	if r.ok(r.pollUntil(0)) {
		for _, check := range checks {
			check()
		}
	}
}

func (r *rank) awaitFailure() error { return r.pollUntil(-1) }
