package record

import (
	"encoding/binary"
	"math"
	"sync"
	"time"

	"github.com/celerity-go/celerity/internal/base/clock"
	"github.com/celerity-go/celerity/internal/transport"
)

// A Clock is a rank's source of time.
type Clock struct {
	Now func() time.Duration
	// Zero is when Now was 0, on a clock that all ranks of the node share.
	Zero time.Duration
}

// ProcessClock returns the clock by which the runtime times events.
var ProcessClock = sync.OnceValue(func() Clock {
	c, tightest := Clock{Now: clock.Now}, time.Duration(math.MaxInt64)
	for range 8 {
		before, wall, after := clock.Now(), time.Now().UnixNano(), clock.Now()
		if after-before < tightest {
			tightest, c.Zero = after-before, time.Duration(wall)-(before+after)/2
		}
	}
	return c
})

// A fix says that at a time of this rank's, rank 0's clock was so much ahead.
type fix struct{ at, ahead, uncertainty time.Duration }

const pings = 16

// align compares this rank's clock with rank 0's. Every rank calls it.
//
// The first rank of each node asks rank 0 for the time, and keeps the answer that
// came fastest: that was given within half a round trip of the trip's middle.
// The node's other ranks need no messages, since they share its clock.
func align(net transport.Transport, c Clock, nodeOf func(rank int) int) (fix, error) {
	me, leaders := net.Info().Rank, map[int]int{}
	var asking []int
	for rank := range net.Info().Ranks {
		if _, seen := leaders[nodeOf(rank)]; !seen {
			leaders[nodeOf(rank)], asking = rank, append(asking, rank)
		}
	}
	var mine fix
	err := withLink(net, 8, func(l *link) (err error) {
		if me != 0 && leaders[nodeOf(me)] == me {
			mine, err = ask(l, c)
		}
		for i := 1; me == 0 && i < len(asking) && err == nil; i++ {
			err = answer(l, c, asking[i])
		}
		return err
	})
	if err != nil {
		return fix{}, err
	}
	all, err := share(net, mine.ahead-c.Zero, mine.uncertainty)
	if err != nil {
		return fix{}, err
	}
	leader := all[leaders[nodeOf(me)]]
	return fix{c.Now(), leader[0] + c.Zero, leader[1]}, nil
}

func ask(l *link, c Clock) (best fix, err error) {
	for i := range pings {
		before := c.Now()
		if err := l.send(0, nil); err != nil {
			return best, err
		}
		reply, err := l.receive(0, 8)
		if err != nil {
			return best, err
		}
		if half := (c.Now() - before + 1) / 2; i == 0 || half < best.uncertainty {
			best = fix{ahead: time.Duration(binary.LittleEndian.Uint64(reply)) - before - half, uncertainty: half}
		}
	}
	return best, nil
}

func answer(l *link, c Clock, rank int) error {
	for range pings {
		if _, err := l.receive(rank, 0); err != nil {
			return err
		}
		if err := l.send(rank, binary.LittleEndian.AppendUint64(nil, uint64(c.Now()))); err != nil {
			return err
		}
	}
	return nil
}

// between returns the function from this rank's times to rank 0's. It takes the
// clocks to drift apart evenly from one fix to the other.
func between(first, last fix) func(time.Duration) time.Duration {
	drift := 0.0
	if last.at > first.at {
		// Fixes of a short run differ more by their errors than by any drift.
		const most = 1e-3
		drift = min(max(float64(last.ahead-first.ahead)/float64(last.at-first.at), -most), most)
	}
	return func(t time.Duration) time.Duration {
		return t + first.ahead + time.Duration(drift*float64(t-first.at))
	}
}
