//go:build mpi && cgo

package mpi

// #include "binding.h"
import "C"

import (
	"errors"
	"math/bits"
	"strings"
	"time"
	"unsafe"

	"github.com/celerity-go/celerity/internal/transport"
)

const (
	// grace is how long the rank that is to blame waits for the others to close.
	grace = 3 * time.Second
	// lastResort is how long any other rank waits for that one to end the job.
	lastResort = 10 * time.Second
)

// A closing is the state of Close.
type closing struct {
	*link
	failedAt time.Time // when the current step first knew of a failure
}

func (l *link) Close(err error) error {
	c := closing{link: l}
	if _, relayed := errors.AsType[*transport.Failure](err); err != nil && (!relayed || l.failure == nil) {
		c.announce(err)
	}
	// A rank joins the count only when all have its notice. So after the count,
	// every rank has the same notices, and comes to the same verdict.
	c.must(C.cel_count(l.c))
	c.await(func() bool { return l.c.waiting == 0 })
	c.must(C.cel_stop_listening(l.c))
	l.readNotice()

	c.failedAt = time.Time{}
	c.await(func() bool {
		c.must(C.cel_drain(l.c))
		return l.c.drained != 0
	})
	// A message that is done here may still need this rank's polling to arrive.
	c.must(C.cel_barrier(l.c, C.int64_t(l.borrowings.Load())))
	c.await(func() bool { return l.c.waiting == 0 })
	l.freeScratch()
	most, least := l.c.extremes[0], -l.c.extremes[1]
	c.must(C.cel_free(l.c, flag(l.failure == nil || most == least && most%2 == 0)))
	if l.failure != nil {
		return l.failure
	}
	return nil
}

// announce tells every rank of this one's error, unless a lower rank has failed.
func (c *closing) announce(err error) {
	c.blame(c.info.Rank, err)
	// Often all ranks fail alike. Letting the low ones speak first saves a notice
	// from every rank to every other.
	start, turn := time.Now(), time.Duration(bits.Len(uint(c.info.Rank)))*2*time.Millisecond
	c.await(func() bool { return time.Since(start) >= turn })
	if c.failure.Rank != c.info.Rank {
		return
	}
	text := err.Error()
	if len(text) > C.CEL_NOTICE_BYTES {
		text = strings.ToValidUTF8(text[:C.CEL_NOTICE_BYTES], "")
	}
	c.must(C.cel_announce(c.c, (*C.char)(unsafe.Pointer(unsafe.StringData(text))), C.int(len(text))))
	c.await(func() bool { return c.c.announcing == 0 })
}

// await polls until the condition holds. It has a time limit only once some rank
// has failed.
func (c *closing) await(condition func() bool) {
	for start := time.Now(); ; pause(start) {
		// After a failure, more errors from MPI are likely and say nothing new.
		if _, err := c.progress(nil); err != nil && c.failure == nil {
			c.giveUp(err)
		}
		if condition() {
			return
		}
		if c.failure == nil {
			continue
		}
		if c.failedAt.IsZero() {
			c.failedAt = time.Now()
		}
		if waited := time.Since(c.failedAt); waited > lastResort || waited > grace && c.failure.Rank == c.info.Rank {
			Abort(c.failure)
		}
	}
}

func (c *closing) must(code C.int) {
	if err := check(code); err != nil {
		c.giveUp(err)
	}
}

// giveUp ends the job when MPI itself can no longer be used to agree on anything.
func (c *closing) giveUp(err error) {
	if c.failure == nil {
		c.blame(c.info.Rank, err)
	}
	Abort(c.failure)
}
