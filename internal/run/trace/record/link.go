package record

import (
	"encoding/binary"
	"runtime"
	"slices"
	"time"
	"unsafe"

	"github.com/celerity-go/celerity/internal/device/hostmem"
	"github.com/celerity-go/celerity/internal/transport"
)

// A link passes one message at a time. It may be used only while no rank's
// executor runs, since it borrows their tags.
//
// After an error its memory is never freed: the transport may touch that until
// it is closed.
type link struct {
	net    transport.Transport
	memory unsafe.Pointer
	size   int
	done   []int
}

// pass sends or receives the first bytes of the memory.
func (l *link) pass(post func(transport.Message) error, peer, bytes int) error {
	const id = 0 // no instruction or agreement has it
	err := post(transport.Message{ID: id, Peer: peer, Tag: l.net.Info().Tags - 1, Data: l.memory, Bytes: bytes})
	for start := time.Now(); err == nil; {
		l.done, err = l.net.Poll(l.done[:0])
		if slices.Contains(l.done, id) {
			break
		}
		if waited := time.Since(start); waited < 2*time.Millisecond {
			runtime.Gosched()
		} else {
			time.Sleep(min(waited/32, time.Millisecond))
		}
	}
	return err
}

// withLink calls f with a link for messages of up to size bytes.
func withLink(net transport.Transport, size int, f func(*link) error) error {
	memory, err := hostmem.Alloc(size)
	if err != nil {
		return err
	}
	if err := f(&link{net: net, memory: memory, size: size}); err != nil {
		return err
	}
	return hostmem.Free(memory, size)
}

func (l *link) send(peer int, data []byte) error {
	return l.pass(l.net.Send, peer, copy(hostmem.Bytes(l.memory, l.size), data))
}

// receive returns bytes that are valid until the link's next use.
func (l *link) receive(peer, bytes int) ([]byte, error) {
	return hostmem.Bytes(l.memory, bytes), l.pass(l.net.Receive, peer, bytes)
}

// share returns every rank's numbers, by rank. All give as many.
func share[T ~int | ~int64](net transport.Transport, mine ...T) ([][]T, error) {
	if net.Info().Ranks == 1 {
		return [][]T{mine}, nil
	}
	var encoded []byte
	for _, n := range mine {
		encoded = binary.LittleEndian.AppendUint64(encoded, uint64(n))
	}
	parts, err := net.Exchange(encoded)
	all := make([][]T, len(parts))
	for rank, part := range parts {
		for word := range slices.Chunk(part, 8) {
			all[rank] = append(all[rank], T(binary.LittleEndian.Uint64(word)))
		}
	}
	return all, err
}
