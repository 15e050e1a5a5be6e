//go:build mpi && cgo

package mpi

/*
#cgo nocallback cel_poll
#cgo nocallback cel_post
#include "binding.h"
*/
import "C"

import (
	"errors"
	"sync/atomic"
	"unsafe"

	"github.com/celerity-go/celerity/internal/transport"
)

// A link is one rank's end of the transport.
type link struct {
	c    *C.cel_link
	info transport.Info
	// failure is that of the lowest rank that is known to have failed.
	failure    *transport.Failure
	borrowings atomic.Int64 // see Borrowings

	exchanging int              // messages of Exchange in flight
	scratch    []unsafe.Pointer // their memory, from C
	early      []int            // messages that finished during Exchange
	pulsing    bool             // a pulse is in flight
}

// Open joins the ranks of a communicator, given by its Fortran handle, or of the
// world if that is nil. All of them must call it. It starts MPI if nobody has.
func Open(communicator *int, s Startup) (transport.Transport, error) {
	world, handle := C.int(1), C.int(0)
	if communicator != nil {
		if !Initialized() {
			return nil, errors.New("a communicator was given, but MPI is not initialised")
		}
		world, handle = 0, C.int(*communicator)
	}
	if err := start(s); err != nil {
		return nil, err
	}
	var c *C.cel_link
	if err := check(C.cel_open(world, handle, &c)); err != nil {
		return nil, err
	}
	// The two largest tags are kept for Exchange and Pulse.
	return &link{c: c, info: transport.Info{Rank: int(c.rank), Ranks: int(c.ranks), Node: int(c.node), Tags: int(c.largest_tag) - 1, AnyThread: c.thread_multiple != 0}}, nil
}

// address passes the link to C as a number, which saves cgo's search for Go pointers.
func (l *link) address() C.uintptr_t { return C.uintptr_t(uintptr(unsafe.Pointer(l.c))) }

func (l *link) Info() transport.Info { return l.info }

// Communicator lends nothing if MPI was started for one thread at a
// time, since a host task would call it while the executor does.
func (l *link) Communicator() (handle int, ok bool) {
	if l.c.thread_multiple == 0 {
		return 0, false
	}
	return int(l.c.lent), true
}

// Borrowings returns a counter of a transport from [Open]. Each user of its Communicator adds 1
// at its start, and 1 once it has succeeded. After a failure the communicator is freed only
// if all ranks have the same even count. Otherwise a rank may still be waiting on it, or
// messages be under way that a later communicator in its place would take for its own.
func Borrowings(net transport.Transport) *atomic.Int64 { return &net.(*link).borrowings }

func (l *link) Send(m transport.Message) error    { return l.checkAndPost(m, 1) }
func (l *link) Receive(m transport.Message) error { return l.checkAndPost(m, 0) }

func (l *link) checkAndPost(m transport.Message, sends C.int) error {
	if err := l.info.Check(m); err != nil {
		return err
	}
	return l.post(m, sends)
}

func (l *link) post(m transport.Message, sends C.int) error {
	return check(C.cel_post(l.address(), sends, C.int64_t(m.ID), C.int(m.Peer), C.int(m.Tag), C.uintptr_t(uintptr(m.Data)), C.int(m.Bytes)))
}

func (l *link) Poll(done []int) ([]int, error) {
	if len(l.early) > 0 {
		done, l.early = append(done, l.early...), nil
	}
	done, err := l.progress(done)
	if l.failure != nil {
		return done, l.failure
	}
	return done, err
}

// progress polls MPI once. Its error is MPI's own, never another rank's failure.
func (l *link) progress(done []int) ([]int, error) {
	code := C.cel_poll(l.address())
	for _, id := range unsafe.Slice(l.c.done, l.c.finished) {
		switch id {
		case exchangeID:
			l.exchanging--
		case pulseID:
			l.pulsing = false
		default:
			done = append(done, int(id))
		}
	}
	l.readNotice()
	return done, check(code)
}

// pulseID marks the messages of Pulse.
const pulseID = exchangeID + 1

// Pulse keeps no receive posted, which every poll would have to test.
func (l *link) Pulse(send bool) (heard bool, err error) {
	rank, ranks, tag := l.info.Rank, l.info.Ranks, l.info.Tags+1
	if send && !l.pulsing {
		l.pulsing = true
		if err := l.post(transport.Message{ID: pulseID, Peer: (rank + 1) % ranks, Tag: tag}, 1); err != nil {
			return false, err
		}
	}
	var taken C.int
	err = check(C.cel_take_empty(l.c, C.int((rank+ranks-1)%ranks), C.int(tag), &taken))
	return taken > 0, err
}

func (l *link) readNotice() {
	if l.c.notice_from >= 0 {
		l.blame(int(l.c.notice_from), errors.New(C.GoStringN(&l.c.notice[0], l.c.notice_bytes)))
	}
}

func (l *link) blame(rank int, err error) {
	if l.failure == nil || rank < l.failure.Rank {
		l.failure = &transport.Failure{Rank: rank, Err: err}
	}
}
