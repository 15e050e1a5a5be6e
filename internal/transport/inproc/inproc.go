// Package inproc connects ranks that live in one process.
//
// The network has no goroutines and no buffers. A send and its receive meet in
// the receiver's mailbox, and whichever is posted second copies the bytes from
// one rank's memory to the other's. So, as with MPI's large messages, a send is
// not done until its receive has been posted.
package inproc

import (
	"bytes"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/celerity-go/celerity/internal/transport"
)

// A Network joins a fixed number of ranks for one run.
type Network struct {
	ends     []endpoint
	shuffled bool
	seed     uint64

	// failure is what Poll returns: the verdict so far. It changes under mu.
	failure atomic.Pointer[transport.Failure]

	mu      sync.Mutex
	changed sync.Cond // a round is complete, or a rank has closed
	round   *round    // the Exchange that ranks are arriving at, if any
	closed  int
	ownSeen bool // failure is some rank's own error
}

// A round is one Exchange.
type round struct {
	values  [][]byte
	arrived int
}

// New returns a network of one or more ranks.
func New(ranks int) *Network {
	n := &Network{ends: make([]endpoint, ranks)}
	n.changed.L = &n.mu
	for rank := range n.ends {
		n.ends[rank].network = n
		n.ends[rank].info = transport.Info{Rank: rank, Ranks: ranks, Tags: 1 << 30, Wakes: true, AnyThread: true}
	}
	return n
}

// NewShuffled returns a network that holds messages back for a random number of
// polls, and so reorders them. It also scribbles over the memory of a receive
// as soon as that is posted. It is for tests.
func NewShuffled(ranks int, seed uint64) *Network {
	n := New(ranks)
	n.shuffled, n.seed = true, seed
	return n
}

// Open returns a rank's end. Every rank must be opened once, and closed. Any
// goroutine may call wake, which must not block.
func (n *Network) Open(rank int, wake func()) transport.Transport {
	e := &n.ends[rank]
	if wake == nil {
		wake = func() {}
	}
	n.mu.Lock()
	e.wake = wake
	n.mu.Unlock()
	if n.shuffled {
		return newShuffler(e, n.seed)
	}
	return e
}

func (n *Network) exchange(rank int, mine []byte) ([][]byte, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.round == nil {
		n.round = &round{values: make([][]byte, len(n.ends))}
	}
	r := n.round
	r.values[rank] = bytes.Clone(mine)
	r.arrived++
	if r.arrived == len(n.ends) {
		n.round = nil
		n.changed.Broadcast()
	}
	for r.arrived < len(n.ends) {
		if f := n.failure.Load(); f != nil {
			return nil, f
		}
		n.changed.Wait()
	}
	return slices.Clone(r.values), nil
}

func (n *Network) close(rank int, err error) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if err != nil {
		n.fail(rank, err)
	}
	n.closed++
	n.changed.Broadcast()
	for n.closed < len(n.ends) {
		n.changed.Wait()
	}
	if f := n.failure.Load(); f != nil {
		return f
	}
	return nil
}

// fail records a rank's error if it is the best verdict so far.
func (n *Network) fail(rank int, err error) {
	known := n.failure.Load()
	if relayed, ok := errors.AsType[*transport.Failure](err); ok {
		n.failure.CompareAndSwap(nil, relayed)
	} else if !n.ownSeen || rank < known.Rank {
		n.ownSeen = true
		n.failure.Store(&transport.Failure{Rank: rank, Err: err})
	}
	if known != nil {
		return
	}
	for i := range n.ends {
		if wake := n.ends[i].wake; wake != nil {
			wake()
		}
	}
}
