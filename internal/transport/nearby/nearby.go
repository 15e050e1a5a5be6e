// Package nearby carries the small messages between the ranks of one node
// through shared memory, and leaves all others to the transport that it wraps.
//
// In a step of a few microseconds, MPI's matching and locking and the cgo calls
// around them cost as much as the kernel. Both ends know a message's size, so
// they choose the same way for it without a word.
package nearby

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/celerity-go/celerity/internal/base/fifo"
	"github.com/celerity-go/celerity/internal/transport"
)

// maxBytes is the largest message that is worth copying twice.
const maxBytes = 4 << 10

// While only shared memory is in use, the wrapped transport is still polled this
// often, for word of failures.
const pollEvery = 32

type link struct {
	transport.Transport
	info     transport.Info
	peers    []*peer // by rank; nil on other nodes
	mappings [][]byte

	busy    []*peer // those that may have sends or receives waiting
	done    []int
	spare   [][]byte // for early messages
	wrapped int      // messages in flight on the wrapped transport
	skipped int      // polls of it
}

type peer struct {
	in, out  ring
	busy     bool
	sends    fifo.Queue[transport.Message] // that wait for room
	receives []transport.Message
	// early is what was taken out of the ring to get at later messages, oldest first.
	early []parcel
}

type parcel struct {
	tag  int
	data []byte
}

func (l *link) Info() transport.Info { return l.info }

func bytesOf(m *transport.Message) []byte { return unsafe.Slice((*byte)(m.Data), m.Bytes) }

// peerOf returns nil for a message that takes the wrapped transport.
func (l *link) peerOf(m *transport.Message) *peer {
	if uint(m.Bytes) > maxBytes || uint(m.Peer) >= uint(len(l.peers)) || uint(m.Tag) >= uint(l.info.Tags) {
		return nil
	}
	return l.peers[m.Peer]
}

func (l *link) Send(m transport.Message) error {
	switch p := l.peerOf(&m); {
	case p == nil:
		l.wrapped++
		return l.Transport.Send(m)
	case p.sends.Len() == 0 && p.out.put(m.Tag, bytesOf(&m)):
		l.done = append(l.done, m.ID)
	default:
		p.sends.Push(m)
		l.watch(p)
	}
	return nil
}

func (l *link) Receive(m transport.Message) error {
	p := l.peerOf(&m)
	if p == nil {
		l.wrapped++
		return l.Transport.Receive(m)
	}
	for i, early := range p.early {
		if early.tag != m.Tag {
			continue
		}
		if len(early.data) != m.Bytes {
			return wrongSize(&m, len(early.data))
		}
		copy(bytesOf(&m), early.data)
		p.early, l.spare, l.done = remove(p.early, i), append(l.spare, early.data), append(l.done, m.ID)
		return nil
	}
	p.receives = append(p.receives, m)
	l.watch(p)
	return nil
}

func remove[T any](list []T, i int) []T { return append(list[:i], list[i+1:]...) }

func wrongSize(m *transport.Message, sent int) error {
	return fmt.Errorf("message %d from rank %d has %d bytes at one end and %d at the other", m.Tag, m.Peer, sent, m.Bytes)
}

func (l *link) watch(p *peer) {
	if !p.busy {
		p.busy, l.busy = true, append(l.busy, p)
	}
}

func (l *link) Poll(done []int) (_ []int, err error) {
	busy := l.busy[:0]
	for _, p := range l.busy {
		if err == nil {
			err = l.serve(p)
		}
		p.busy = len(p.receives) > 0 || p.sends.Len() > 0
		if p.busy {
			busy = append(busy, p)
		}
	}
	active := len(busy) > 0 || len(l.done) > 0
	done = append(done, l.done...)
	l.busy, l.done = busy, l.done[:0]
	l.skipped++
	wrappedCanWait := active && l.wrapped == 0 && l.skipped < pollEvery
	if err != nil || wrappedCanWait {
		return done, err
	}
	before := len(done)
	done, err = l.Transport.Poll(done)
	l.wrapped, l.skipped = l.wrapped-(len(done)-before), 0
	return done, err
}

// serve moves a peer's messages. Those that come in stay in the ring until some
// receive is posted, so that they are seldom copied a third time.
func (l *link) serve(p *peer) error {
	for p.sends.Len() > 0 {
		m := p.sends.Front()
		if !p.out.put(m.Tag, bytesOf(&m)) {
			break
		}
		l.done = append(l.done, p.sends.Pop().ID)
	}
	for len(p.receives) > 0 {
		tag, bytes, ok := p.in.peek()
		if !ok {
			break
		}
		i := 0
		for i < len(p.receives) && p.receives[i].Tag != tag {
			i++
		}
		if i == len(p.receives) {
			p.early = append(p.early, parcel{tag, p.in.take(l.buffer(bytes))})
			continue
		}
		m := &p.receives[i]
		if m.Bytes != bytes {
			return wrongSize(m, bytes)
		}
		p.in.take(bytesOf(m))
		l.done = append(l.done, m.ID)
		p.receives = remove(p.receives, i)
	}
	return nil
}

func (l *link) buffer(bytes int) (data []byte) {
	if last := len(l.spare) - 1; last >= 0 {
		data, l.spare = l.spare[last], l.spare[:last]
	}
	return slices.Grow(data[:0], bytes)[:bytes]
}

func (l *link) Close(err error) error {
	defer l.unmap()
	return l.Transport.Close(err)
}
