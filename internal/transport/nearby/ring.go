package nearby

import (
	"sync/atomic"
	"unsafe"
)

const (
	line      = 64
	ringBytes = 32 << 10
	// A record is a header and the message, and starts at a cache line. The header
	// is 0 until the message is whole, and then present | bytes<<32 | tag.
	headerBytes = 8
	present     = 1 << 63
)

// ringMemory is shared by one sender and one receiver.
type ringMemory struct {
	taken atomic.Uint64 // a position that the receiver has reached
	_     [2*line - 8]byte
	data  [ringBytes]byte
}

// A ring is one side's view of a ringMemory. Positions count bytes from the first message.
type ring struct {
	*ringMemory
	next  uint64 // where the next record is written, or read
	known uint64 // taken, as it was last read, or written
}

func recordBytes(bytes int) uint64 { return uint64(headerBytes+bytes+line-1) &^ (line - 1) }

func (r *ring) header(position uint64) *uint64 {
	return (*uint64)(unsafe.Pointer(&r.data[position%ringBytes]))
}

// put writes a message, if there is room.
func (r *ring) put(tag int, data []byte) bool {
	end := r.next + recordBytes(len(data))
	if end+line-r.known > ringBytes {
		r.known = r.taken.Load()
		if end+line-r.known > ringBytes {
			return false
		}
	}
	*r.header(end) = 0 // it may hold the bytes of an old message
	if n := copy(r.data[r.next%ringBytes+headerBytes:], data); n < len(data) {
		copy(r.data[:], data[n:])
	}
	atomic.StoreUint64(r.header(r.next), present|uint64(len(data))<<32|uint64(tag))
	r.next = end
	return true
}

// peek describes the next message, if there is one.
func (r *ring) peek() (tag, bytes int, ok bool) {
	h := atomic.LoadUint64(r.header(r.next))
	return int(uint32(h)), int(h &^ present >> 32), h != 0
}

// take moves the next message into data, which has its size, and returns data.
func (r *ring) take(data []byte) []byte {
	if n := copy(data, r.data[r.next%ringBytes+headerBytes:]); n < len(data) {
		copy(data[n:], r.data[:])
	}
	r.next += recordBytes(len(data))
	// The sender hears of the room in large steps, which still leaves it enough for any message.
	if r.next-r.known >= ringBytes/4 {
		r.known = r.next
		r.taken.Store(r.next)
	}
	return data
}
