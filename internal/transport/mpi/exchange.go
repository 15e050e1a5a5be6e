//go:build mpi && cgo

package mpi

// #include <stdlib.h>
import "C"

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"runtime"
	"slices"
	"time"
	"unsafe"

	"github.com/celerity-go/celerity/internal/transport"
)

// exchangeID marks the messages of Exchange. They also share one tag, and rely
// on MPI to keep them in order.
const exchangeID = math.MinInt32

// Exchange is Bruck's all-gather: a rank holds the values of the ranks from
// itself upwards, and doubles their number in each round.
func (l *link) Exchange(mine []byte) ([][]byte, error) {
	rank, ranks := l.info.Rank, l.info.Ranks
	values := [][]byte{bytes.Clone(mine)}
	for have := 1; have < ranks; have *= 2 {
		to, from := (rank-have+ranks)%ranks, (rank+have)%ranks
		packed := pack(values[:min(have, ranks-have)])
		size, err := l.swap(binary.LittleEndian.AppendUint64(nil, uint64(len(packed))), to, from, 8)
		if err != nil {
			return nil, err
		}
		packed, err = l.swap(packed, to, from, int(binary.LittleEndian.Uint64(size)))
		if err != nil {
			return nil, err
		}
		values = unpack(values, packed)
	}
	return slices.Concat(values[ranks-rank:], values[:ranks-rank]), nil
}

func pack(values [][]byte) (packed []byte) {
	for _, v := range values {
		packed = append(binary.AppendUvarint(packed, uint64(len(v))), v...)
	}
	return packed
}

func unpack(values [][]byte, packed []byte) [][]byte {
	for len(packed) > 0 {
		size, n := binary.Uvarint(packed)
		values = append(values, slices.Clip(packed[n:][:size]))
		packed = packed[n:][size:]
	}
	return values
}

// swap sends to one rank, and returns the given number of bytes from another.
func (l *link) swap(out []byte, to, from, size int) ([]byte, error) {
	if max(len(out), size) > transport.MaxBytes {
		return nil, fmt.Errorf("the ranks cannot exchange more than %d bytes at start-up", transport.MaxBytes)
	}
	sent, received := C.CBytes(out), C.malloc(C.size_t(size))
	l.scratch = append(l.scratch, sent, received)
	l.exchanging += 2
	err := l.post(transport.Message{ID: exchangeID, Peer: from, Tag: l.info.Tags, Data: received, Bytes: size}, 0)
	if err == nil {
		err = l.post(transport.Message{ID: exchangeID, Peer: to, Tag: l.info.Tags, Data: sent, Bytes: len(out)}, 1)
	}
	for start := time.Now(); err == nil; pause(start) {
		l.early, err = l.progress(l.early)
		switch {
		case l.failure != nil:
			return nil, l.failure
		case err == nil && l.exchanging == 0:
			defer l.freeScratch()
			return bytes.Clone(unsafe.Slice((*byte)(received), size)), nil
		}
	}
	return nil, err
}

func (l *link) freeScratch() {
	for _, p := range l.scratch {
		C.free(p)
	}
	l.scratch = nil
}

// pause goes between the polls of a wait that began at start. The longer that
// has lasted, the less of a core it takes.
func pause(start time.Time) {
	if waited := time.Since(start); waited < 200*time.Microsecond {
		runtime.Gosched()
	} else {
		time.Sleep(min(waited/16, 5*time.Millisecond))
	}
}
