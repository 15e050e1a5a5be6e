package gputest

import (
	"cmp"
	"errors"
	"fmt"
	"time"
	"unsafe"

	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/device/gpu"
)

// A session is one backend's life. After its first error it does nothing more,
// as the executor would.
type session struct {
	backend  device.Backend
	err      error
	last     *device.Op // what the next op follows, unless it is done
	inFlight int
	done     []*device.Op
}

// use opens a backend, runs a program on it and closes it.
func use(d gpu.Driver, config device.Config, program func(*session)) error {
	backend, err := gpu.Open(d, config)
	if err != nil {
		return err
	}
	s := &session{backend: backend}
	program(s)
	return errors.Join(s.err, backend.Close())
}

var oneDevice = device.Config{Devices: 1}

// An array is an allocation of 32-bit words.
type array struct {
	memory device.Memory
	data   unsafe.Pointer
	words  int
}

func (a array) slice() []uint32 { return unsafe.Slice((*uint32)(a.data), a.words) }

func (a array) side() device.Side {
	return device.Side{Memory: a.memory, Data: a.data, RowPitch: 4 * a.words, PlanePitch: 4 * a.words}
}

func (s *session) alloc(m device.Memory, words int) array {
	a := array{memory: m, words: words}
	if s.err == nil {
		a.data, s.err = s.backend.Alloc(m, 4*words)
	}
	return a
}

func (s *session) free(a array) {
	if s.err == nil {
		s.err = s.backend.Free(a.memory, a.data, 4*a.words)
	}
}

// counting returns pinned memory that holds 0, 1, 2, …
func (s *session) counting(words int) array {
	a := s.alloc(device.Pinned, words)
	if s.err == nil {
		for i := range a.slice() {
			a.slice()[i] = uint32(i)
		}
	}
	return a
}

// then submits an op that follows the one before.
func (s *session) then(op *device.Op) {
	if s.err != nil {
		return
	}
	op.After = op.After[:0]
	if s.last != nil {
		op.After = append(op.After, s.last)
	}
	s.last, s.err = op, s.backend.Submit(op)
	s.inFlight++
}

func copyOp(dst, src array) *device.Op {
	return &device.Op{Kind: device.KindCopy, Copy: device.Copy{Dst: dst.side(), Src: src.side(), Width: 4 * src.words, Rows: 1, Planes: 1}}
}

// moved returns a new copy of an array.
func (s *session) moved(a array, to device.Memory) array {
	b := s.alloc(to, a.words)
	s.then(copyOp(b, a))
	return b
}

// finish waits for everything that was submitted.
func (s *session) finish() {
	s.done = s.done[:0]
	for deadline := time.Now().Add(time.Minute); s.err == nil && len(s.done) < s.inFlight; {
		s.done, _, s.err = s.backend.Poll(s.done)
		if time.Now().After(deadline) {
			s.err = cmp.Or(s.err, errors.New("the work has not finished in a minute"))
		}
	}
	s.last, s.inFlight = nil, 0
}

var errWrong = errors.New("wrong result")

// expect reads an array back and compares each word.
func (s *session) expect(a array, want func(i int) int) {
	got := s.moved(a, device.Host)
	s.finish()
	for i := 0; s.err == nil && i < a.words; i++ {
		if word := got.slice()[i]; word != uint32(want(i)) {
			s.err = fmt.Errorf("%w: word %d is %#x, want %#x", errWrong, i, word, want(i))
		}
	}
	s.free(got)
}
