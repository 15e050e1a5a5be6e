package inproc

import (
	"fmt"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/celerity-go/celerity/internal/transport"
)

// An endpoint is one rank's end of a Network.
type endpoint struct {
	network *Network
	info    transport.Info
	wake    func()
	news    atomic.Bool // done is not empty
	pulsed  atomic.Bool

	mu      sync.Mutex
	mailbox map[address]half // of the messages to this rank
	done    []int
}

// An address tells apart the messages to one rank.
type address struct{ from, tag int }

// A half is a send or a receive.
type half struct {
	transport.Message
	sends bool
}

func (h half) memory() []byte { return unsafe.Slice((*byte)(h.Data), h.Bytes) }

func (e *endpoint) Info() transport.Info              { return e.info }
func (e *endpoint) TakesDevicePointers(string) bool   { return false }
func (e *endpoint) Communicator() (int, bool)         { return 0, false }
func (e *endpoint) Close(err error) error             { return e.network.close(e.info.Rank, err) }
func (e *endpoint) Send(m transport.Message) error    { return e.post(half{m, true}) }
func (e *endpoint) Receive(m transport.Message) error { return e.post(half{m, false}) }
func (e *endpoint) Exchange(mine []byte) ([][]byte, error) {
	return e.network.exchange(e.info.Rank, mine)
}

func (e *endpoint) Pulse(send bool) (heard bool, _ error) {
	if send {
		e.network.ends[(e.info.Rank+1)%e.info.Ranks].pulsed.Store(true)
	}
	return e.pulsed.Swap(false), nil
}

func (e *endpoint) post(h half) error {
	if err := e.info.Check(h.Message); err != nil {
		return err
	}
	peer := &e.network.ends[h.Peer]
	from, to := e, peer
	if !h.sends {
		from, to = peer, e
	}
	other, met := to.meet(address{from.info.Rank, h.Tag}, h)
	switch {
	case !met:
		return nil
	case other.sends == h.sends:
		return fmt.Errorf("two messages from rank %d to rank %d share tag %d", from.info.Rank, to.info.Rank, h.Tag)
	case other.Bytes != h.Bytes:
		return fmt.Errorf("message %d from rank %d to rank %d has %d bytes at one end and %d at the other",
			h.Tag, from.info.Rank, to.info.Rank, h.Bytes, other.Bytes)
	case h.sends:
		copy(other.memory(), h.memory())
	default:
		copy(h.memory(), other.memory())
	}
	peer.complete(other.ID)
	e.complete(h.ID)
	return nil
}

// meet takes the half that waits at an address, or leaves h there.
func (e *endpoint) meet(at address, h half) (other half, met bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	other, met = e.mailbox[at]
	if met {
		delete(e.mailbox, at)
		return other, true
	}
	if e.mailbox == nil {
		e.mailbox = map[address]half{}
	}
	e.mailbox[at] = h
	return half{}, false
}

func (e *endpoint) complete(id int) {
	e.mu.Lock()
	e.done = append(e.done, id)
	e.news.Store(true)
	e.mu.Unlock()
	e.wake()
}

func (e *endpoint) Poll(done []int) ([]int, error) {
	if f := e.network.failure.Load(); f != nil {
		return done, f
	}
	if e.news.Load() {
		e.mu.Lock()
		done = append(done, e.done...)
		e.done = e.done[:0]
		e.news.Store(false)
		e.mu.Unlock()
	}
	return done, nil
}
