package transport

import (
	"fmt"
	"strings"
	"unsafe"
)

// MaxBytes is the size of the largest message. Larger transfers are split.
const MaxBytes = 1 << 30

// Info describes one rank's end of a transport.
type Info struct {
	Rank, Ranks int
	// Node is the same number on ranks that share a machine: their lowest rank.
	Node int
	// Tags is the number of tags, from 0, that messages may use: 32,000 or more.
	Tags int
	// Wakes is set if the transport calls the wake function that it was opened
	// with whenever Poll has news. Otherwise nothing moves unless Poll is called.
	Wakes bool
	// AnyThread is set if the goroutine that makes the calls may move between threads.
	AnyThread bool
}

// A Message is a send or a receive. Both ends know its size, which may be 0.
// Peer is another rank. The memory stays valid and in place until Poll has
// returned the ID, or Close has returned.
//
// Messages are matched by peer and tag alone, never by the order of posting:
// no two in flight in one direction between two ranks share a tag.
type Message struct {
	ID        int
	Peer, Tag int
	Data      unsafe.Pointer
	Bytes     int
}

// A Transport connects one rank to the others. One goroutine, locked to its
// thread, opens it and makes every call.
type Transport interface {
	Info() Info
	// TakesDevicePointers reports whether messages may lie in the device memory
	// of a backend, "cuda" or "hip".
	TakesDevicePointers(backend string) bool

	// Exchange returns every rank's value, by rank. It is for start-up: every
	// rank calls it, and it blocks until all have, or one has failed.
	Exchange(mine []byte) ([][]byte, error)

	// Send and Receive post a message, and do not block.
	Send(m Message) error
	Receive(m Message) error
	// Poll makes progress, and appends the IDs of the messages that are done.
	// Once another rank has failed it returns a *Failure.
	Poll(done []int) ([]int, error)

	// Pulse sends a sign of life to the next rank, if send is set, and reports
	// whether any has come from the rank before since the last call. The ranks,
	// of which there must be several, form a ring. Poll moves the pulses.
	Pulse(send bool) (heard bool, err error)

	// Communicator returns the Fortran handle of an MPI communicator over the
	// same ranks, for collective host tasks alone. Without MPI, ok is false.
	Communicator() (handle int, ok bool)

	// Close ends this rank's part. With a non-nil error it first makes every
	// other rank's Poll and Exchange fail. It waits for every rank to close, and
	// returns the same verdict on all: nil, or the *Failure of the lowest rank
	// that closed with an error of its own. An error that is a *Failure is not
	// the rank's own. Afterwards nothing touches the memory of any message.
	Close(err error) error
}

// A Failure is the error that ended a run, as every rank sees it.
type Failure struct {
	Rank int
	// Err is the rank's own error where the ranks share a process or the rank is
	// this one, and otherwise an error with the same text.
	Err error
}

// AnyRank starts the text of an error that is to be reported without a rank.
const AnyRank = "on any rank: "

func (f *Failure) Error() string {
	if text, ok := strings.CutPrefix(f.Err.Error(), AnyRank); ok {
		return text
	}
	return fmt.Sprintf("rank %d: %v", f.Rank, f.Err)
}

func (f *Failure) Unwrap() error { return f.Err }
